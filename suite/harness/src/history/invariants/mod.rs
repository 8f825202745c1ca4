//! What must hold in every scenario, whatever it is about.
//!
//! Watches have no common order, so each rule reads one kind in order, or several kinds without order.

mod quota;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use batch_api::kueue::Workload;
use batch_api::kueue::names::{
    MANAGED_LABEL, MULTIKUEUE_ORIGIN_LABEL, POD_GROUP_NAME_LABEL, QUEUE_NAME_LABEL,
};
use clusters::ClusterName;

use super::{Version, latest};
use crate::api::{Resource, typed};
use crate::scenario::{AnyJob, without_scope};
use crate::{Step, Stop};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumIter)]
pub enum Invariant {
    /// A queued job that started has a Workload with an admitted version.
    StartedOnlyWhenAdmitted,
    /// Unfinished usage, less reclaimable Pods, never exceeds the highest quota seen.
    QuotaIsNeverExceeded,
    FinishedStaysFinished,
    /// With all links healthy, a job is on at most one worker.
    OneWorkerAtATime,
    NoControllerCrashes,
}

/// A history, with its Workloads parsed once for all rules.
pub(crate) struct Evidence<'a> {
    versions: &'a [Arc<Version>],
    workloads: Vec<(&'a Version, Workload)>,
}

impl Invariant {
    pub(crate) fn broken(self, how: &str) -> Stop {
        Stop::failed(without_scope(&format!("The invariant {self} is broken: {how}")))
    }
}

impl<'a> Evidence<'a> {
    pub(crate) fn new(versions: &'a [Arc<Version>]) -> Step<Self> {
        let workloads = versions.iter().filter(|version| version.resource == Resource::Workload);
        let workloads =
            workloads.map(|version| Ok((&**version, typed(&version.json)?))).collect::<Step<_>>()?;
        Ok(Self { versions, workloads })
    }

    pub(crate) fn check(&self, invariant: Invariant) -> Step {
        let violation = match invariant {
            Invariant::StartedOnlyWhenAdmitted => self.start_without_admission()?,
            Invariant::QuotaIsNeverExceeded => quota::excess(self)?,
            Invariant::FinishedStaysFinished => self.revived_workload(),
            Invariant::OneWorkerAtATime => self.job_on_both_workers(),
            // A crash is in no object's history: the runner asks the provider.
            Invariant::NoControllerCrashes => None,
        };
        violation.map_or(Ok(()), |how| Err(invariant.broken(&how)))
    }

    fn start_without_admission(&self) -> Step<Option<String>> {
        for version in self.versions.iter().filter(|version| is_queued_by_itself(version)) {
            let group = version.label(POD_GROUP_NAME_LABEL).filter(|_| version.resource == Resource::Pod);
            let was_admitted = self.workloads.iter().any(|(seen, workload)| {
                let is_near =
                    (seen.cluster, &seen.meta.namespace) == (version.cluster, &version.meta.namespace);
                let is_its =
                    group == Some(seen.name()) || seen.owners().iter().any(|it| it.uid == version.uid());
                is_near && is_its && workload.is_admitted()
            });
            // A copy on a worker names its Workload, and becomes its owner only a moment after it arrives.
            let is_copy = version.label(MULTIKUEUE_ORIGIN_LABEL).is_some();
            if !was_admitted && !is_copy && !typed::<AnyJob>(&version.json)?.is_suspended() {
                let (job, cluster) = (version.target(), version.cluster);
                return Ok(Some(format!(
                    "{job} on {cluster} started, but no Workload of it was ever admitted"
                )));
            }
        }
        Ok(None)
    }

    fn revived_workload(&self) -> Option<String> {
        let mut finished = HashSet::new();
        let (revived, _) = self.workloads.iter().find(|(seen, workload)| {
            if workload.is_finished() {
                finished.insert(seen.uid());
            }
            !workload.is_finished() && finished.contains(seen.uid())
        })?;
        Some(format!("{} on {} was finished, and then no longer", revived.target(), revived.cluster))
    }

    /// A job moves only by an eviction or by being created anew, so without either it has one home for life.
    fn job_on_both_workers(&self) -> Option<String> {
        let mut homes: BTreeMap<_, BTreeSet<ClusterName>> = BTreeMap::new();
        for copy in self.versions.iter().filter(|version| is_copy_of_a_job(version)) {
            homes.entry((copy.resource, &copy.meta.namespace, copy.name())).or_default().insert(copy.cluster);
        }
        let standing = latest(self.versions);
        let ((resource, _, name), _) =
            homes.into_iter().filter(|(_, homes)| homes.len() > 1).find(|(job, _)| {
                let is_it = |version: &&Arc<Version>| {
                    (version.resource, &version.meta.namespace, version.name()) == *job
                };
                let originals = self
                    .versions
                    .iter()
                    .filter(is_it)
                    .filter(|version| version.cluster == ClusterName::Manager);
                let originals: HashSet<_> = originals.map(|version| version.uid()).collect();
                let its_workloads = self
                    .workloads
                    .iter()
                    .filter(|(seen, _)| seen.owners().iter().any(|it| originals.contains(it.uid.as_str())));
                let could_move = originals.len() > 1
                    || its_workloads
                        .into_iter()
                        .any(|(seen, workload)| workload.is_evicted() || seen.deleted);
                let copies = standing
                    .iter()
                    .filter(is_it)
                    .filter(|copy| is_copy_of_a_job(copy) && !copy.is_terminating());
                !originals.is_empty() && (!could_move || copies.count() > 1)
            })?;
        Some(format!("{resource} {name} was on both workers"))
    }
}

fn is_copy_of_a_job(version: &Version) -> bool {
    let is_job = Resource::JOBS.contains(&version.resource) && version.owners().is_empty();
    is_job && version.cluster != ClusterName::Manager && version.label(MULTIKUEUE_ORIGIN_LABEL).is_some()
}

/// A child is left to its owner, and a Pod is queued only if the webhook took it on.
fn is_queued_by_itself(version: &Version) -> bool {
    let mark = if version.resource == Resource::Pod { MANAGED_LABEL } else { QUEUE_NAME_LABEL };
    Resource::JOBS.contains(&version.resource)
        && version.label(mark).is_some()
        && version.owners().iter().all(|owner| owner.controller != Some(true))
        && !version.is_terminating()
}
