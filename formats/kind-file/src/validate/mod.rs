//! What a kind file must satisfy beyond its types.

mod names;
mod pod_sets;
mod sample;
mod status;

use yaml::{Invalid, KeyPath};

use crate::kind::{FORMAT_VERSION, KindFile};

type Check = Result<(), Invalid>;

impl KindFile {
    /// Finds the first fault. Plain deserialization does not call this.
    pub fn validate(&self) -> Result<(), Invalid> {
        format_version(self.format_version.into())?;
        names::check(self)?;
        sample::check(self)?;
        pod_sets::check(self)?;
        status::check(self)
    }

    /// Refuses to share a name, a kind or a framework with `other`, which the message calls `called`.
    pub fn check_differs_from(&self, other: &Self, called: &str) -> Result<(), Invalid> {
        let taken = |key, value: &str, help| {
            Err(Invalid::new(KeyPath::named(key), format!("`{value}` is also the {key} of {called}"), help))
        };
        if self.name == other.name {
            return taken("name", &self.name, "give each kind file a name of its own");
        }
        if self.is_same_kind(other) {
            return taken("kind", &self.kind, "describe each kind in one file, under one name");
        }
        match &self.framework {
            Some(name) if self.framework == other.framework => {
                taken("framework", name, "name this kind's own framework, or leave the key out")
            }
            _ => Ok(()),
        }
    }
}

/// Checks that no two share a name, a kind or a framework. The fault's path starts at the index of the later one.
pub fn check_distinct(kinds: &[KindFile]) -> Result<(), Invalid> {
    for (index, kind) in kinds.iter().enumerate() {
        for earlier in &kinds[..index] {
            kind.check_differs_from(earlier, &format!("the kind file `{}`", earlier.name))
                .map_err(|invalid| invalid.within(&KeyPath::default().index(index)))?;
        }
    }
    Ok(())
}

pub(crate) fn format_version(version: u64) -> Check {
    let known = u64::from(FORMAT_VERSION);
    let help =
        if version > known { "use a later release of this program" } else { "write `formatVersion: 1`" };
    let message = format!("this release reads format version {known}, not {version}");
    require(version == known, &KeyPath::named("formatVersion"), message, help)
}

fn require(holds: bool, path: &KeyPath, message: impl Into<String>, help: impl Into<String>) -> Check {
    if holds { Ok(()) } else { Err(Invalid::new(path.clone(), message, help)) }
}
