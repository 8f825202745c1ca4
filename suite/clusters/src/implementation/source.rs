//! An implementation file as it is written: parsed, with its variables expanded, and able to point at its lines.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use yaml::{Document, Invalid, KeyPath, MIB, Position};

use super::embedded;
use super::file::{FORMAT_VERSION, File};
use super::release::Release;
use super::variables::{Lookup, Problem, expand_all};
use crate::Provider;
use crate::error::{Error, Result};

const SIZE_LIMIT: usize = MIB;
pub(super) const MANIFEST_SIZE_LIMIT: usize = 32 * MIB;
const SEE_SCHEMA: &str = "docs/implementation-files.md describes every key";

pub(super) struct Source {
    document: Document,
    /// What relative paths start from.
    folder: PathBuf,
    is_embedded: bool,
    /// It is one file for many releases, so what it omits need not be in each.
    pub is_release: bool,
}

impl Source {
    /// Reads the file at `path`, or the built-in one. Only variables that `provider` needs have to be set.
    pub(super) fn open(path: Option<&Path>, provider: Provider, lookup: Lookup<'_>) -> Result<(Self, File)> {
        let release = path.map(Release::named_by).transpose()?.flatten();
        let path = path.filter(|_| release.is_none());
        let (text, location) = if let Some(path) = path {
            let text = yaml::File::read(path, SIZE_LIMIT).map_err(|error| {
                Error::from(error).with_help("an implementation is the path of a YAML file, or kueue@VERSION")
            })?;
            (text, std::path::absolute(path).unwrap_or_else(|_| path.to_owned()))
        } else {
            let path = Path::new(if release.is_some() {
                embedded::UPSTREAM
            } else {
                embedded::DEFAULT_IMPLEMENTATION
            });
            (embedded::read(path, SIZE_LIMIT)?, path.to_owned())
        };
        let mut document = text.document()?;
        let mut value = document.value.take();
        if let Some(release) = &release {
            release.adapt(&mut value);
        }
        let folder = location.parent().unwrap_or(&location).to_owned();
        let source = Self { document, folder, is_embedded: path.is_none(), is_release: release.is_some() };

        source.check_format_version(value.as_object_mut().and_then(|keys| keys.remove("formatVersion")))?;
        let problems = expand_all(&mut value, &KeyPath::default(), lookup);
        let mut file: File =
            yaml::from_value(&value).map_err(|Invalid { path, message, .. }| {
                match problems.iter().find(|(at, _)| *at == path) {
                    Some((_, problem)) => source.variable_error(&path, problem),
                    None => source.error(&path, message).with_help(SEE_SCHEMA),
                }
            })?;
        // A binary whose variable is not set gives way to an image.
        for (index, controller) in file.controllers.iter_mut().enumerate() {
            let is_unset = |key| problems.iter().any(|(field, _)| *field == controller_key(index, key));
            if is_unset("binary") && !controller.image.is_empty() && !is_unset("image") {
                controller.binary.clear();
            }
        }
        let unused = unused_fields(&file, provider);
        match problems.iter().find(|(field, _)| !unused.iter().any(|outer| field.is_within(outer))) {
            Some((field, problem)) => Err(source.variable_error(field, problem)),
            None => Ok((source, file)),
        }
    }

    /// Comes first, so that a newer file is refused for its version and not for its new keys.
    fn check_format_version(&self, found: Option<serde_json::Value>) -> Result<()> {
        let field = KeyPath::named("formatVersion");
        match found {
            Some(version) if version == FORMAT_VERSION => Ok(()),
            Some(version) => Err(self
                .error(&field, format!("this suite reads version {FORMAT_VERSION}, not {version}"))
                .with_help("use the batch-conformance that the file was written for")),
            None => Err(self.error(&field, "missing").with_help(format!(
                "an implementation file has `formatVersion: {FORMAT_VERSION}`; {SEE_SCHEMA}"
            ))),
        }
    }

    fn variable_error(&self, field: &KeyPath, problem: &Problem) -> Error {
        match problem {
            Problem::Unset(name) => self
                .error(field, format!("the variable {name} is not set"))
                .with_help(format!("export {name}, or give it a default with ${{{name}:-default}}")),
            Problem::Malformed => self
                .error(field, "malformed variable")
                .with_help("write ${NAME} or ${NAME:-default}, or $${ for a literal ${"),
        }
    }

    pub(super) fn position(&self, field: &KeyPath) -> Position {
        self.document.position(field)
    }

    pub(super) fn error(&self, field: &KeyPath, problem: impl Display) -> Error {
        self.document.locate(Invalid { path: field.clone(), message: problem.to_string(), help: None }).into()
    }

    pub(super) fn require(&self, holds: bool, field: &KeyPath, problem: &str) -> Result<()> {
        if holds { Ok(()) } else { Err(self.error(field, problem)) }
    }

    pub(super) fn path(&self, written: &str) -> PathBuf {
        if self.is_embedded { written.into() } else { self.folder.join(written) }
    }

    pub(super) fn manifest(&self, written: &str) -> Result<yaml::File> {
        let path = self.folder.join(written);
        if self.is_embedded {
            return embedded::read(&path, MANIFEST_SIZE_LIMIT);
        }
        Ok(yaml::File::read(&path, MANIFEST_SIZE_LIMIT)?)
    }
}

/// The parts of the file that a provider never looks at.
fn unused_fields(file: &File, provider: Provider) -> Vec<KeyPath> {
    let mut unused = Vec::new();
    if provider == Provider::Existing {
        unused.extend(["profiles", "requiredFiles", "minimalCrds"].map(KeyPath::named));
    }
    for (index, controller) in file.controllers.iter().enumerate() {
        let keys: &[&str] = match provider {
            Provider::Local if controller.binary.is_empty() => &["binary", "kind"],
            Provider::Local => &["image", "kind"],
            Provider::Kind if controller.image.is_empty() => &["local", "certificateSecret"],
            Provider::Kind => &["local", "certificateSecret", "binary"],
            Provider::Existing => &[
                "manifests",
                "omit",
                "omitVersions",
                "kindWebhooks",
                "binary",
                "image",
                "args",
                "env",
                "config",
                "certificateSecret",
                "local",
                "kind",
            ],
        };
        unused.extend(keys.iter().map(|key| controller_key(index, key)));
    }
    unused
}

fn controller_key(index: usize, key: &str) -> KeyPath {
    KeyPath::named("controllers").index(index).key(key)
}
