//! The writes that can be planned, and the change that each makes.

use batch_api::kueue::{ConditionType, Conditioned, Reason, ReclaimablePod, Workload};
use k8s_openapi::jiff::Timestamp;
use tracing::{debug, info, warn};

use crate::jobs::directives::Directives;
use crate::jobs::kinds::{Job, Outcome, PodSetError};
use crate::queueing::transitions;
use crate::runtime::Key;

#[derive(Debug, PartialEq, strum::IntoStaticStr)]
pub(in crate::jobs) enum Action {
    CreateWorkload,
    /// Become the owner of the prebuilt Workload.
    AdoptWorkload,
    /// Make the waiting Workload ask for what the job now asks for.
    UpdateWorkload,
    UpdatePriority,
    UpdateGates,
    /// A job that is still queued then gets a new one.
    DeleteWorkload,
    Reclaim(Vec<ReclaimablePod>),
    ReportPodsReady(Reason),
    ReleaseQuota,
    Finish(Outcome),
    RemoveFinalizer,
    /// Unsuspend, with these directives for the pod sets.
    Start(Vec<Directives>),
    /// Give the pod sets these directives, and stay suspended.
    Inject(Vec<Directives>),
    Suspend {
        cause: Cause,
        restore: Option<Vec<Directives>>,
    },
    ClearStartTime,
    Restore(Vec<Directives>),
    AwaitFlavor(String),
    AwaitPodSets(PodSetError),
}

/// Why a job is suspended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub(in crate::jobs) enum Cause {
    #[strum(to_string = "it has no Workload")]
    NoWorkload,
    #[strum(to_string = "its Workload is not admitted")]
    NotAdmitted,
    #[strum(to_string = "its Workload is evicted")]
    Evicted,
    #[strum(to_string = "its Workload is being deleted")]
    WorkloadDeleted,
    #[strum(to_string = "it no longer matches its Workload")]
    Changed,
    #[strum(to_string = "its owner is not admitted")]
    OwnerNotAdmitted,
}

impl Action {
    /// Makes this action's change to the job, and tells whether the action is about the job at all.
    pub(in crate::jobs) fn edit_job(&self, job: &mut Job) -> bool {
        let (suspend, directives) = match self {
            Self::Start(directives) => (false, directives.as_slice()),
            Self::Inject(directives) | Self::Restore(directives) => (true, directives.as_slice()),
            Self::Suspend { restore, .. } => (true, restore.as_deref().unwrap_or_default()),
            Self::ClearStartTime => {
                job.clear_start_time();
                return true;
            }
            _ => return false,
        };
        job.set_suspended(suspend);
        if !directives.is_empty() {
            job.set_directives(directives);
        }
        true
    }

    /// Makes this action's change, if it has one, to the Workload's status.
    pub(in crate::jobs) fn edit_status(&self, workload: &mut Workload, now: Timestamp) -> bool {
        match self {
            Self::Reclaim(spare) => transitions::set_reclaimable(workload, spare),
            Self::ReportPodsReady(reason) => transitions::set_pods_ready(workload, *reason, now),
            Self::ReleaseQuota => transitions::release_quota(workload, now),
            Self::Finish(Outcome { reason, message }) => transitions::finish(workload, *reason, message, now),
            _ => false,
        }
    }

    /// For the user, if this action suspends the job.
    pub(in crate::jobs) fn why_stopped(&self, workload: Option<&Workload>) -> Option<String> {
        let Self::Suspend { cause, .. } = self else { return None };
        let eviction = workload.and_then(|it| it.condition(ConditionType::Evicted));
        Some(match eviction.filter(|_| *cause == Cause::Evicted) {
            Some(eviction) => eviction.message.clone(),
            None => format!("The job is suspended because {cause}"),
        })
    }

    /// Tells operators what was done to a job, and why.
    pub(in crate::jobs) fn log(&self, kind: &str, job: &Key) {
        let Key { namespace, name } = job;
        match self {
            Self::Start(_) => info!(%kind, namespace, name, "job started"),
            Self::Suspend { cause, .. } => info!(%kind, namespace, name, %cause, "job suspended"),
            Self::Finish(Outcome { reason: Reason::FailedToStart | Reason::OutOfSync, message }) => {
                warn!(%kind, namespace, name, cause = message, "job cannot start");
            }
            Self::Finish(Outcome { reason, .. }) => info!(%kind, namespace, name, %reason, "job finished"),
            Self::DeleteWorkload => info!(%kind, namespace, name, "outdated Workload deleted"),
            action => debug!(%kind, namespace, name, action = <&str>::from(action), "action taken"),
        }
    }
}
