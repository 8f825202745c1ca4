//! Which kinds of job an implementation file claims.

use kind_file::KindFile;
use yaml::KeyPath;

use super::file::File;
use super::source::Source;
use crate::error::{Help, Result};
use crate::job_kinds::{self, KINDS_OF_FEATURES};

/// The kinds that the file lists or its features imply, and those that the user has `given`.
pub(super) fn kinds(source: &Source, file: &File, given: &[KindFile]) -> Result<Vec<KindFile>> {
    let known = job_kinds::merge(kind_file::shipped(), given);
    let implied = job_kinds::of_features(&file.features).into_iter().map(|kind| kind.name).collect();
    let (listed, at) = (file.kinds.as_ref().unwrap_or(&implied), KeyPath::named("kinds"));
    for (index, name) in listed.iter().enumerate() {
        let is_known = known.iter().any(|kind| kind.name == *name);
        source.require(is_known, &at.index(index), &format!("unknown kind `{name}`")).help(|| {
            let names: Vec<_> = kind_file::shipped().iter().map(|kind| kind.name.as_str()).collect();
            format!("name one of {}, or give its file with --kind-file", names.join(", "))
        })?;
    }
    let is_claimed =
        |name: &str| listed.iter().any(|it| it == name) || given.iter().any(|it| it.name == name);
    for (feature, name) in KINDS_OF_FEATURES.into_iter().filter(|it| file.features.contains(&it.0)) {
        source.require(
            is_claimed(name),
            &at,
            &format!("the feature {feature} needs the kind `{name}` too"),
        )?;
    }
    let claimed: Vec<_> = known.into_iter().filter(|kind| is_claimed(&kind.name)).collect();
    for kind in &claimed {
        let feature = job_kinds::required_feature(kind);
        let problem = format!("the kind `{}` needs the feature {feature} too", kind.name);
        source.require(file.features.contains(&feature), &KeyPath::named("features"), &problem)?;
    }
    Ok(claimed)
}
