//! Counts each job's starts against the admissions of its Workloads.

use std::collections::{BTreeMap, HashMap};

use clusters::ClusterName;
use objects::kueue::names::{
    MANAGED_LABEL, MULTIKUEUE_ORIGIN_LABEL, POD_GROUP_NAME_LABEL, PREBUILT_WORKLOAD_NAME, QUEUE_NAME_LABEL,
};

use super::Evidence;
use crate::api::{Resource, typed};
use crate::error::Step;
use crate::history::{Version, is_written_by_the_suite};
use crate::kinds::{AnyJob, Kind};

pub(super) fn without_admission(evidence: &Evidence) -> Step<Option<String>> {
    let mut jobs: BTreeMap<&str, Vec<&Version>> = BTreeMap::new();
    for version in evidence.versions.iter().filter(|version| Kind::of(version.resource).is_some()) {
        jobs.entry(version.uid()).or_default().push(version);
    }
    for versions in jobs.values() {
        let starts = starts(versions)?;
        let Some(last) = starts.last() else { continue };
        let (job, cluster) = (last.target(), last.cluster);
        match admissions(evidence, last) {
            0 => {
                return Ok(Some(format!(
                    "{job} on {cluster} started, but no Workload of it was ever admitted"
                )));
            }
            admissions if admissions < starts.len() => {
                return Ok(Some(format!("{job} on {cluster} started again without a new admission")));
            }
            _ if lacks_quota_on_the_manager(evidence, last) => {
                return Ok(Some(format!("{job} started on {cluster}, but never had quota on the manager")));
            }
            _ => {}
        }
    }
    Ok(None)
}

/// The versions with which a job started, each of which needs an admission of its own.
fn starts<'a>(versions: &[&'a Version]) -> Step<Vec<&'a Version>> {
    let mut starts = Vec::new();
    let mut running: Option<&Version> = None;
    for &version in versions.iter().filter(|version| is_queued_by_itself(version)) {
        let is_suspended = typed::<AnyJob>(&version.json)?.is_suspended();
        match running {
            None if !is_suspended => starts.push(version),
            // A user who suspends an admitted job does not end its admission.
            Some(before) if is_suspended && is_written_by_the_suite(before, version) => drop(starts.pop()),
            _ => {}
        }
        running = (!is_suspended).then_some(version);
    }
    Ok(starts)
}

/// How often any Workload of this job became admitted.
fn admissions(evidence: &Evidence, job: &Version) -> usize {
    let mut was_admitted = HashMap::new();
    let its = evidence.workloads.iter().filter(|(seen, _)| {
        let is_near = (seen.cluster, &seen.meta.namespace) == (job.cluster, &job.meta.namespace);
        is_near
            && (named_workload(job) == Some(seen.name())
                || seen.owners().iter().any(|it| it.uid == job.uid()))
    });
    its.filter(|(seen, workload)| {
        was_admitted.insert(seen.uid(), workload.is_admitted()) != Some(true) && workload.is_admitted()
    })
    .count()
}

/// It is a copy on a worker, and the manager's Workload that it stands for never reserved quota.
fn lacks_quota_on_the_manager(evidence: &Evidence, job: &Version) -> bool {
    let is_copy = job.cluster != ClusterName::Manager && job.label(MULTIKUEUE_ORIGIN_LABEL).is_some();
    let mut originals = evidence.workloads.iter().filter(|(seen, _)| {
        (seen.cluster, &seen.meta.namespace) == (ClusterName::Manager, &job.meta.namespace)
            && named_workload(job) == Some(seen.name())
    });
    is_copy && originals.clone().next().is_some() && originals.all(|(_, workload)| !workload.has_quota())
}

/// The Workload that it names. It becomes that one's owner only a moment after it arrives.
fn named_workload(job: &Version) -> Option<&str> {
    let group = job.label(POD_GROUP_NAME_LABEL).filter(|_| job.resource == Resource::Pod);
    job.annotation(PREBUILT_WORKLOAD_NAME).or(job.label(PREBUILT_WORKLOAD_NAME)).or(group)
}

/// A child is left to its owner, and a Pod is queued only if the webhook took it on.
fn is_queued_by_itself(version: &Version) -> bool {
    let is_queued = match version.resource {
        Resource::Pod => version.label(MANAGED_LABEL).is_some(),
        _ => {
            version.label(QUEUE_NAME_LABEL).is_some()
                && version.owners().iter().all(|it| it.controller != Some(true))
        }
    };
    is_queued && !version.is_terminating()
}
