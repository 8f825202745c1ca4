//! The kinds of job that a run knows: the shipped ones, and those of the user's kind files.

use std::collections::BTreeSet;
use std::path::PathBuf;

use kind_file::KindFile;
use requirements::Feature;

use crate::error::Result;

/// The features that each come with a shipped kind.
pub(crate) const KINDS_OF_FEATURES: [(Feature, &str); 3] =
    [(Feature::QUEUEING, "job"), (Feature::JOB_SET, "job_set"), (Feature::MPI_JOB, "mpi_job")];

/// The shipped kinds and then the user's, checked. A file with the name and kind of a shipped one replaces it.
pub fn kinds(files: &[PathBuf]) -> Result<Vec<KindFile>> {
    Ok(merge(kind_file::shipped(), &read(files)?))
}

/// The user's kinds alone.
pub(crate) fn read(files: &[PathBuf]) -> Result<Vec<KindFile>> {
    Ok(kind_file::read_all(files)?)
}

/// `base`, with each of `given` in place of its namesake or else at the end.
pub(crate) fn merge(base: &[KindFile], given: &[KindFile]) -> Vec<KindFile> {
    let replaced = base.iter().map(|kind| given.iter().find(|it| it.name == kind.name).unwrap_or(kind));
    let added = given.iter().filter(|kind| base.iter().all(|it| it.name != kind.name));
    replaced.chain(added).cloned().collect()
}

/// What an implementation claims that lists no kinds.
pub(crate) fn of_features(features: &BTreeSet<Feature>) -> Vec<KindFile> {
    let is_claimed = |name: &str| KINDS_OF_FEATURES.iter().any(|it| it.1 == name && features.contains(&it.0));
    kind_file::shipped().iter().filter(|kind| is_claimed(&kind.name)).cloned().collect()
}

/// The feature without which a kind means nothing.
pub(crate) fn required_feature(kind: &KindFile) -> Feature {
    KINDS_OF_FEATURES.iter().find(|it| it.1 == kind.name).map_or(Feature::QUEUEING, |it| it.0)
}
