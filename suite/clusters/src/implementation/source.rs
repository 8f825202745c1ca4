//! An implementation file as it is written: parsed, with its variables expanded, and able to point at its lines.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use super::embedded;
use super::file::{FORMAT_VERSION, File};
use super::variables::{Lookup, Problem, expand_all};
use crate::Provider;
use crate::error::{Error, Help, Result};
use crate::yaml::{Document, Field, MIB, YamlFile};

const SIZE_LIMIT: usize = MIB;
pub(super) const MANIFEST_SIZE_LIMIT: usize = 32 * MIB;
const SEE_SCHEMA: &str = "docs/implementation-files.md describes every key";

pub(super) struct Source {
    yaml: YamlFile,
    document: usize,
    /// What relative paths start from.
    folder: PathBuf,
    is_embedded: bool,
}

impl Source {
    /// Reads the file at `path`, or the built-in one. Only variables that `provider` needs have to be set.
    pub(super) fn open(path: Option<&Path>, provider: Provider, lookup: Lookup<'_>) -> Result<(Self, File)> {
        let (yaml, location) = if let Some(path) = path {
            let yaml =
                YamlFile::read(path, SIZE_LIMIT).help(|| "--implementation takes the path of a YAML file")?;
            (yaml, std::path::absolute(path).unwrap_or_else(|_| path.to_owned()))
        } else {
            let path = Path::new(embedded::DEFAULT_IMPLEMENTATION);
            (embedded::read(path, SIZE_LIMIT)?, path.to_owned())
        };
        let Document { index, mut value } = match <[_; 1]>::try_from(yaml.documents()?) {
            Ok([document]) => document,
            Err(documents) => {
                let message = format!("{} holds {} YAML documents, not one", yaml.name(), documents.len());
                return Err(Error::new(message).with_help(SEE_SCHEMA));
            }
        };
        let folder = location.parent().unwrap_or(&location).to_owned();
        let source = Self { yaml, document: index, folder, is_embedded: path.is_none() };

        source.check_format_version(value.as_object_mut().and_then(|keys| keys.remove("formatVersion")))?;
        let problems = expand_all(&mut value, &Field::default(), lookup);
        let file: File = serde_path_to_error::deserialize(value).map_err(|error| {
            let field = Field::from(error.path());
            match problems.iter().find(|(at, _)| *at == field) {
                Some((_, problem)) => source.variable_error(&field, problem),
                None => source.error(&field, error.inner()).with_help(SEE_SCHEMA),
            }
        })?;
        let unused = unused_fields(&file, provider);
        match problems.iter().find(|(field, _)| !unused.iter().any(|outer| field.is_within(outer))) {
            Some((field, problem)) => Err(source.variable_error(field, problem)),
            None => Ok((source, file)),
        }
    }

    /// Comes first, so that a newer file is refused for its version and not for its new keys.
    fn check_format_version(&self, found: Option<serde_json::Value>) -> Result<()> {
        let field = Field::named("formatVersion");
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

    fn variable_error(&self, field: &Field, problem: &Problem) -> Error {
        match problem {
            Problem::Unset(name) => self
                .error(field, format!("the variable {name} is not set"))
                .with_help(format!("export {name}, or give it a default with ${{{name}:-default}}")),
            Problem::Malformed => self
                .error(field, "malformed variable")
                .with_help("write ${NAME} or ${NAME:-default}, or $${ for a literal ${"),
        }
    }

    pub(super) fn position(&self, field: &Field) -> String {
        self.yaml.position(self.document, field)
    }

    pub(super) fn error(&self, field: &Field, problem: impl Display) -> Error {
        if field.is_root() {
            return Error::new(format!("{}: {problem}", self.position(field)));
        }
        Error::new(format!("{}: {field}: {problem}", self.position(field)))
    }

    pub(super) fn path(&self, written: &str) -> PathBuf {
        if self.is_embedded { written.into() } else { self.folder.join(written) }
    }

    pub(super) fn manifest(&self, written: &str) -> Result<YamlFile> {
        let read = if self.is_embedded { embedded::read } else { YamlFile::read };
        read(&self.folder.join(written), MANIFEST_SIZE_LIMIT)
    }
}

/// The parts of the file that a provider never looks at.
fn unused_fields(file: &File, provider: Provider) -> Vec<Field> {
    let mut unused = Vec::new();
    if provider == Provider::Existing {
        unused.extend(["profiles", "requiredFiles"].map(Field::named));
    }
    for (index, controller) in file.controllers.iter().enumerate() {
        let keys: &[&str] = match provider {
            Provider::Local => &["image", "kind"],
            Provider::Kind if controller.image.is_empty() => &["local", "certificateSecret"],
            Provider::Kind => &["local", "certificateSecret", "binary"],
            Provider::Existing => &[
                "manifests",
                "omit",
                "omitVersions",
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
        unused.extend(keys.iter().map(|key| Field::named("controllers").index(index).key(key)));
    }
    unused
}
