//! The kinds of job that are switched on.

use std::path::Path;
use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kind_file::KindFile;
use kube::core::ApiResource;
use serde_json::Value;
use yaml::{Document, Invalid, KeyPath};

/// A kind of job that is queued by suspending it.
#[derive(Debug, PartialEq, Eq)]
pub struct JobKind {
    pub file: KindFile,
    pub resource: ApiResource,
}

impl JobKind {
    pub fn new(file: KindFile) -> Arc<Self> {
        Arc::new(Self { resource: file.resource(), file })
    }

    /// In whichever version.
    pub fn is(&self, api_version: &str, kind: &str) -> bool {
        let group = api_version.split_once('/').map_or("", |(group, _)| group);
        self.resource.kind == kind && self.resource.group == group
    }

    pub fn is_of(&self, owner: &OwnerReference) -> bool {
        self.is(&owner.api_version, &owner.kind)
    }
}

/// The entries of `integrations.kindFiles`. Paths are relative to `folder`.
pub(super) fn read(
    entries: &[Value],
    document: &Document,
    folder: &Path,
) -> Result<Vec<KindFile>, yaml::Error> {
    let (list, mut files) = (KeyPath::named("integrations").key("kindFiles"), Vec::new());
    for (position, entry) in entries.iter().enumerate() {
        let locate = |invalid: Invalid| document.locate(invalid.within(&list.index(position)));
        files.push(match entry {
            Value::String(path) => KindFile::read(&folder.join(path))?,
            inline => KindFile::from_value(inline).map_err(locate)?,
        });
        kind_file::check_distinct(&files)
            .map_err(|invalid| locate(Invalid { path: KeyPath::default(), ..invalid }))?;
    }
    Ok(files)
}

/// The shipped kinds that `frameworks` names and that `own` does not replace, and then `own`.
pub(super) fn switched_on(frameworks: &[&str], own: Vec<KindFile>) -> Vec<Arc<JobKind>> {
    let is_on = |shipped: &&KindFile| {
        shipped.framework.as_deref().is_some_and(|name| frameworks.contains(&name))
            && !own.iter().any(|file| file.is_same_kind(shipped))
    };
    let shipped: Vec<_> = kind_file::shipped().iter().filter(is_on).cloned().collect();
    shipped.into_iter().chain(own).map(JobKind::new).collect()
}
