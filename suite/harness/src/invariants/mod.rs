//! What must hold in every scenario, whatever it is about.
//!
//! Watches have no common order, so each rule reads one kind in order, or several kinds without order.

mod cohorts;
mod domains;
mod placement;
mod quota;
mod start;
#[cfg(test)]
mod tests;
mod traffic;

use std::collections::HashSet;
use std::sync::Arc;

use objects::Conditioned;
use objects::kueue::{ConditionType, Reason, Workload};

pub use self::traffic::check_traffic;
use crate::api::{Resource, typed};
use crate::error::{Step, Stop};
use crate::history::Version;
use crate::names::without_scope;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumIter)]
pub enum Invariant {
    /// A queued job, or its copy on a worker, starts no more often than its Workloads are admitted.
    StartedOnlyWhenAdmitted,
    /// Unfinished usage, less reclaimable Pods, never exceeds the highest quota seen, with what may be borrowed.
    QuotaIsNeverExceeded,
    /// The end of a deleted job's Workload is left to STR-14, as upstream can lose it in any scenario.
    FinishedStaysFinished,
    /// With all links healthy, a job is on at most one worker.
    OneWorkerAtATime,
    /// No domain has more live, ungated Pods of a pod set than a topology assignment gave it.
    PodsFollowTheirAssignment,
    NoControllerCrashes,
    /// Once a scenario is over, no controller writes to one object again and again. Only the proxy sees it.
    ControllersComeToRest,
    /// No controller changes an object that is none of its business. Only the proxy sees it.
    OnlyOwnObjectsAreWritten,
}

/// A history, with its Workloads parsed once for all rules.
pub(crate) struct Evidence<'a> {
    versions: &'a [Arc<Version>],
    workloads: Vec<(&'a Version, Workload)>,
}

impl Invariant {
    #[doc(hidden)]
    pub fn broken(self, how: &str) -> Stop {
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
            Invariant::StartedOnlyWhenAdmitted => start::without_admission(self)?,
            Invariant::QuotaIsNeverExceeded => quota::excess(self)?,
            Invariant::FinishedStaysFinished => self.revived_workload(),
            Invariant::OneWorkerAtATime => placement::job_on_both_workers(self),
            Invariant::PodsFollowTheirAssignment => domains::misplaced_pod(self)?,
            // These are in no object's history: the runner asks the provider.
            Invariant::NoControllerCrashes
            | Invariant::ControllersComeToRest
            | Invariant::OnlyOwnObjectsAreWritten => None,
        };
        violation.map_or(Ok(()), |how| Err(invariant.broken(&how)))
    }

    fn revived_workload(&self) -> Option<String> {
        let mut finished = HashSet::new();
        let (revived, _) = self.workloads.iter().find(|(seen, workload)| {
            let end = workload.condition(ConditionType::Finished).filter(|_| workload.is_finished());
            if end.is_some_and(|end| end.reason != Reason::OwnerNotFound.as_ref()) {
                finished.insert(seen.uid());
            }
            !workload.is_finished() && finished.contains(seen.uid())
        })?;
        Some(format!("{} on {} was finished, and then no longer", revived.target(), revived.cluster))
    }
}
