//! The status that the manager's job shows for its copy, within what the API server accepts.

use batch_api::jobset::JobSetStatus;
use batch_api::mpi::MpiJobStatus;
use k8s_openapi::api::batch::v1::JobStatus;
use k8s_openapi::api::core::v1::{PodCondition, PodStatus};

#[derive(Clone, Debug, PartialEq)]
pub(in crate::multikueue) enum Status {
    Job(Box<JobStatus>),
    JobSet(Box<JobSetStatus>),
    MpiJob(Box<MpiJobStatus>),
    Pod(Box<PodStatus>),
}

macro_rules! wraps {
    ($($kind:ident($status:ty)),*) => {$(
        impl From<$status> for Status {
            fn from(status: $status) -> Self {
                Self::$kind(Box::new(status))
            }
        }
    )*};
}

wraps!(Job(JobStatus), JobSet(JobSetStatus), MpiJob(MpiJobStatus), Pod(PodStatus));

const POD_SCHEDULED: &str = "PodScheduled";

impl Status {
    /// Whether the job has succeeded or failed.
    pub fn is_final(&self) -> bool {
        let ends = |type_: &str, status: &str| {
            status == "True" && matches!(type_, "Complete" | "Completed" | "Succeeded" | "Failed")
        };
        match self {
            Self::Job(job) => job.conditions.iter().flatten().any(|it| ends(&it.type_, &it.status)),
            Self::JobSet(set) => set.conditions.iter().any(|it| ends(&it.type_, &it.status)),
            Self::MpiJob(job) => job.conditions.iter().any(|it| ends(&it.type_, &it.status)),
            Self::Pod(pod) => matches!(pod.phase.as_deref(), Some("Succeeded" | "Failed")),
        }
    }

    /// What this status should become, given that of the copy.
    pub fn following(&self, copy: &Self) -> Self {
        match (self, copy) {
            (Self::Job(own), Self::Job(theirs)) => follow_job(own, theirs, copy.is_final()).into(),
            (Self::Pod(own), Self::Pod(theirs)) => follow_pod(own, theirs).into(),
            _ => copy.clone(),
        }
    }

    /// What this status should become when the job runs nowhere. Quota is released only after that.
    pub fn idle(&self) -> Self {
        let mut idle = self.clone();
        match &mut idle {
            Self::Job(job) => {
                for count in [&mut job.active, &mut job.ready, &mut job.terminating] {
                    *count = count.filter(|count| *count == 0);
                }
            }
            Self::JobSet(set) => {
                for jobs in &mut set.replicated_jobs_status {
                    (jobs.active, jobs.ready) = (0, 0);
                }
            }
            Self::MpiJob(job) => {
                job.conditions.retain(|condition| condition.type_ != "Running");
                for replicas in job.replica_statuses.values_mut() {
                    replicas.active = 0;
                }
            }
            Self::Pod(pod) => {
                if pod.phase.as_deref() == Some("Running") || is_scheduled(pod) {
                    let waiting = PodStatus { phase: Some("Pending".into()), ..PodStatus::default() };
                    **pod = follow_pod(pod, &waiting);
                }
            }
        }
        idle
    }
}

/// A second copy counts from zero and starts later, but the API server refuses to lower a count, to move
/// `startTime`, or to withdraw an announced outcome.
fn follow_job(own: &JobStatus, copy: &JobStatus, is_final: bool) -> JobStatus {
    let start_time = own.start_time.clone().or_else(|| copy.start_time.clone());
    let mut conditions = copy.conditions.clone().unwrap_or_default();
    conditions.retain(|it| is_final || !matches!(it.type_.as_str(), "SuccessCriteriaMet" | "FailureTarget"));
    JobStatus {
        succeeded: own.succeeded.max(copy.succeeded),
        failed: own.failed.max(copy.failed),
        completion_time: copy.completion_time.clone().and_then(|end| start_time.clone().max(Some(end))),
        start_time,
        conditions: Some(conditions).filter(|conditions| !conditions.is_empty()),
        // These name Pods on the worker, and would cost a write for each.
        uncounted_terminated_pods: own.uncounted_terminated_pods.clone().filter(|_| !is_final),
        ..copy.clone()
    }
}

/// An autoscaler adds nodes for a Pod that is `Unschedulable`, so until the copy has a node this one says
/// that it is gated.
fn follow_pod(own: &PodStatus, copy: &PodStatus) -> PodStatus {
    let mut status =
        PodStatus { qos_class: own.qos_class.clone(), nominated_node_name: None, ..copy.clone() };
    if !is_scheduled(copy) {
        let gated = scheduled(own).filter(|_| !is_scheduled(own)).cloned().unwrap_or_else(|| PodCondition {
            type_: POD_SCHEDULED.into(),
            status: "False".into(),
            reason: Some("SchedulingGated".into()),
            ..PodCondition::default()
        });
        let conditions = status.conditions.get_or_insert_default();
        conditions.retain(|condition| condition.type_ != POD_SCHEDULED);
        conditions.push(gated);
    }
    status
}

fn scheduled(pod: &PodStatus) -> Option<&PodCondition> {
    pod.conditions.iter().flatten().find(|condition| condition.type_ == POD_SCHEDULED)
}

fn is_scheduled(pod: &PodStatus) -> bool {
    scheduled(pod).is_some_and(|condition| condition.status == "True")
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn parse<S: serde::de::DeserializeOwned + Into<Status>>(yaml: &str) -> Status {
        serde_yaml::from_str::<S>(&format!("{{{yaml}}}")).unwrap().into()
    }

    fn job(yaml: &str) -> Status {
        parse::<JobStatus>(yaml)
    }

    fn pod(phase: &str, scheduled: &str) -> Status {
        parse::<PodStatus>(&format!("phase: {phase}, conditions: [{{type: PodScheduled, {scheduled}}}]"))
    }

    const GATED: &str = "status: 'False', reason: SchedulingGated";
    const BOUND: &str = "status: 'True'";
    const DOOMED: &str = "conditions: [{type: FailureTarget, status: 'True'}]";
    const FAILED: &str =
        "conditions: [{type: FailureTarget, status: 'True'}, {type: Failed, status: 'True'}]";

    #[rstest]
    #[case::activity(job(""), job("active: 2, ready: 1"), job("active: 2, ready: 1"))]
    #[case::counts_never_fall(
        job("succeeded: 2, failed: 1"),
        job("succeeded: 1"),
        job("succeeded: 2, failed: 1")
    )]
    #[case::start_never_moves(
        job("startTime: '2026-01-01T00:00:00Z'"),
        job("startTime: '2026-01-02T00:00:00Z'"),
        job("startTime: '2026-01-01T00:00:00Z'")
    )]
    #[case::end_never_precedes_start(
        job("startTime: '2026-01-02T00:00:00Z'"),
        job("completionTime: '2026-01-01T00:00:00Z'"),
        job("startTime: '2026-01-02T00:00:00Z', completionTime: '2026-01-02T00:00:00Z'")
    )]
    #[case::announced_outcome_waits(job(""), job(DOOMED), job(""))]
    #[case::outcome_comes_whole(job(""), job(FAILED), job(FAILED))]
    #[case::unschedulable_stays_gated(
        pod("Pending", GATED),
        pod("Pending", "status: 'False', reason: Unschedulable"),
        pod("Pending", GATED)
    )]
    #[case::scheduled_is_copied(pod("Pending", GATED), pod("Running", BOUND), pod("Running", BOUND))]
    fn the_original_follows_its_copy(#[case] own: Status, #[case] copy: Status, #[case] expected: Status) {
        assert_eq!(own.following(&copy), expected);
        assert_eq!(expected.following(&copy), expected, "a second round must write nothing");
    }

    #[rstest]
    #[case::job(job("active: 2, ready: 1, terminating: 1, succeeded: 1"), job("succeeded: 1"))]
    #[case::job_at_rest(job("ready: 0"), job("ready: 0"))]
    #[case::job_set(
        parse::<JobSetStatus>("replicatedJobsStatus: [{name: a, active: 1, ready: 1, succeeded: 1}]"),
        parse::<JobSetStatus>("replicatedJobsStatus: [{name: a, succeeded: 1}]"),
    )]
    #[case::mpi_job(
        parse::<MpiJobStatus>("conditions: [{type: Running}], replicaStatuses: {Worker: {active: 2, succeeded: 0, failed: 0}}"),
        parse::<MpiJobStatus>("replicaStatuses: {Worker: {active: 0, succeeded: 0, failed: 0}}"),
    )]
    #[case::pod(pod("Running", BOUND), pod("Pending", GATED))]
    fn an_idle_job_shows_nothing_active(#[case] own: Status, #[case] expected: Status) {
        assert_eq!(own.idle(), expected);
        assert_eq!(expected.idle(), expected, "a second round must write nothing");
    }
}
