//! Follows the copies of each job across the workers.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use clusters::ClusterName;
use objects::kueue::names::MULTIKUEUE_ORIGIN_LABEL;

use super::Evidence;
use crate::api::Target;
use crate::history::{Version, latest};
use crate::kinds::Kind;

/// A job moves only by an eviction or by being created anew, so without either it has one worker for life.
pub(super) fn job_on_both_workers(evidence: &Evidence) -> Option<String> {
    let mut workers: BTreeMap<Target, BTreeSet<ClusterName>> = BTreeMap::new();
    for copy in evidence.versions.iter().filter(|version| is_copy_of_a_job(version)) {
        workers.entry(copy.target()).or_default().insert(copy.cluster);
    }
    let existing = latest(evidence.versions);
    let (job, _) = workers.into_iter().filter(|(_, workers)| workers.len() > 1).find(|(job, _)| {
        let originals =
            evidence.versions.iter().filter(|it| it.cluster == ClusterName::Manager && it.target() == *job);
        let originals: HashSet<_> = originals.map(|version| version.uid()).collect();
        let was_taken_back = evidence.workloads.iter().any(|(seen, workload)| {
            let is_its = seen.owners().iter().any(|it| originals.contains(it.uid.as_str()));
            is_its && (workload.is_evicted() || seen.deleted)
        });
        let could_move = originals.len() > 1 || was_taken_back;
        let copies =
            existing.iter().filter(|it| it.target() == *job && is_copy_of_a_job(it) && !it.is_terminating());
        !originals.is_empty() && (!could_move || copies.count() > 1)
    })?;
    Some(format!("{job} was on both workers"))
}

fn is_copy_of_a_job(version: &Version) -> bool {
    let is_job = Kind::of(version.resource).is_some() && version.owners().is_empty();
    is_job && version.cluster != ClusterName::Manager && version.label(MULTIKUEUE_ORIGIN_LABEL).is_some()
}
