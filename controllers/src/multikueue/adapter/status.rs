//! The status that the manager's job shows for its copy, within what the API server accepts.

use k8s_openapi::api::core::v1::{PodCondition, PodStatus};
use k8s_openapi::jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Kind, LocalJob};
use crate::jobs::kinds::{integration, outcome};

const POD_SCHEDULED: &str = "PodScheduled";

impl Kind {
    /// Whether a job with this status has succeeded or failed.
    pub fn has_ended(&self, status: &Value) -> bool {
        match self {
            Self::Job(kind) => outcome(kind, status).is_some(),
            Self::Pod => matches!(status["phase"].as_str(), Some("Succeeded" | "Failed")),
        }
    }
}

impl LocalJob {
    /// What its status should become, given that of the copy.
    pub fn status_following(&self, copy: &Value) -> Value {
        match &self.kind {
            Kind::Job(kind) => integration(kind).follow_status(&self.status, copy, self.kind.has_ended(copy)),
            Kind::Pod => json!(follow_pod(&pod_status(&self.status), &pod_status(copy))),
        }
    }

    /// What its status should become while its copy runs and it is still suspended itself.
    pub fn status_until_resumed(&self, now: Timestamp) -> Value {
        match &self.kind {
            Kind::Job(kind) => integration(kind).suspended_status(self.status.clone(), now),
            Kind::Pod => self.status.clone(),
        }
    }

    /// What its status should become when it runs nowhere. Quota is released only after that.
    pub fn idle_status(&self, now: Timestamp) -> Value {
        if let Kind::Job(kind) = &self.kind {
            let idle = integration(kind).idle_status(kind, &self.key.name, &self.status, now);
            return if self.suspended { integration(kind).suspended_status(idle, now) } else { idle };
        }
        let own = pod_status(&self.status);
        if own.phase.as_deref() == Some("Running") || is_scheduled(&own) {
            json!(follow_pod(&own, &PodStatus { phase: Some("Pending".into()), ..PodStatus::default() }))
        } else {
            self.status.clone()
        }
    }
}

fn pod_status(status: &Value) -> PodStatus {
    PodStatus::deserialize(status).unwrap_or_default()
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

    fn local(kind: Kind, yaml: &str) -> LocalJob {
        let status = serde_yaml::from_str(&format!("{{{yaml}}}")).unwrap();
        LocalJob { kind, status, ..LocalJob::example() }
    }

    fn of_kind(name: &str, yaml: &str) -> LocalJob {
        local(Kind::Job(crate::jobs::fixtures::kind(name)), yaml)
    }

    fn job(yaml: &str) -> LocalJob {
        of_kind("job", yaml)
    }

    fn pod(phase: &str, scheduled: &str) -> LocalJob {
        local(Kind::Pod, &format!("phase: {phase}, conditions: [{{type: PodScheduled, {scheduled}}}]"))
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
    fn the_original_follows_its_copy(
        #[case] own: LocalJob,
        #[case] copy: LocalJob,
        #[case] expected: LocalJob,
    ) {
        assert_eq!(own.status_following(&copy.status), expected.status);
        assert_eq!(
            expected.status_following(&copy.status),
            expected.status,
            "a second round must write nothing"
        );
    }

    const SUSPENDED: &str = "conditions: [{type: Suspended, status: 'True', reason: JobSuspended, lastTransitionTime: '1970-01-01T00:00:00Z'}]";

    #[rstest]
    #[case::job(job("active: 2, ready: 1, terminating: 1, succeeded: 1"), job(&format!("succeeded: 1, {SUSPENDED}")))]
    #[case::job_at_rest(job("ready: 0"), job(&format!("ready: 0, {SUSPENDED}")))]
    #[case::job_set(
        of_kind("job_set", "replicatedJobsStatus: [{name: a, active: 1, ready: 1, succeeded: 1}]"),
        of_kind("job_set", "replicatedJobsStatus: [{name: a, active: 0, ready: 0, succeeded: 1}]")
    )]
    #[case::mpi_job(
        of_kind(
            "mpi_job",
            "conditions: [{type: Running}], replicaStatuses: {Worker: {active: 2, succeeded: 0, failed: 0}}"
        ),
        of_kind(
            "mpi_job",
            "conditions: [], replicaStatuses: {Worker: {active: 0, succeeded: 0, failed: 0}}"
        )
    )]
    #[case::pod(pod("Running", BOUND), pod("Pending", GATED))]
    fn an_idle_job_shows_nothing_active(#[case] own: LocalJob, #[case] expected: LocalJob) {
        assert_eq!(own.idle_status(Timestamp::UNIX_EPOCH), expected.status);
        assert_eq!(
            expected.idle_status(Timestamp::UNIX_EPOCH),
            expected.status,
            "a second round must write nothing"
        );
    }
}
