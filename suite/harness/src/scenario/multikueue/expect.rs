//! Expectations about dispatch.

use batch_api::kueue::{ConditionType, Reason, Workload};
use batch_api::mpi::MpiConditionType;

use super::Connection;
use crate::scenario::any_job::phase;
use crate::scenario::{AnyJob, Expect, Phase, has, true_because};

/// `clusterName` names this worker.
pub fn runs_on(worker: &Connection) -> Expect<Workload> {
    cluster_name(Some(worker.name()))
}

/// `clusterName` is not set.
pub fn runs_nowhere() -> Expect<Workload> {
    cluster_name(None)
}

fn cluster_name(name: Option<&str>) -> Expect<Workload> {
    has("clusterName", |workload: &Workload| workload.status().cluster_name.clone(), name.map(str::to_owned))
}

/// `nominatedClusterNames` lists exactly these workers, in any order.
pub fn nominates(workers: &[Connection]) -> Expect<Workload> {
    let sorted = |mut names: Vec<String>| {
        names.sort();
        names
    };
    let wanted = sorted(workers.iter().map(|worker| worker.name().to_owned()).collect());
    has(
        "nominatedClusterNames",
        move |it: &Workload| sorted(it.status().nominated_cluster_names.clone()),
        wanted,
    )
}

/// A check has sent the Workload back to its queue. This can last milliseconds: look for it with `first`.
pub fn requeued() -> Expect<Workload> {
    true_because(ConditionType::Evicted, Reason::AdmissionCheck)
}

/// Its own status shows a Pod that is running.
pub fn shows_running() -> Expect<AnyJob> {
    let running = |job: &AnyJob| match job {
        AnyJob::Job(job) => job.status.iter().any(|it| it.ready > Some(0) && it.start_time.is_some()),
        AnyJob::JobSet(set) => {
            set.status.iter().flat_map(|it| &it.replicated_jobs_status).any(|it| it.ready > 0)
        }
        AnyJob::MpiJob(job) => job.true_condition(MpiConditionType::Running).is_some(),
        AnyJob::Pod(pod) => phase(pod) == Phase::Running,
    };
    has("status shows a running Pod", running, true)
}

/// Its own status shows nothing active.
pub fn shows_idle() -> Expect<AnyJob> {
    let active = |job: &AnyJob| match job {
        AnyJob::Job(job) => job.status.iter().filter_map(|it| it.active).sum(),
        AnyJob::JobSet(set) => {
            set.status.iter().flat_map(|it| &it.replicated_jobs_status).map(|it| it.active).sum()
        }
        AnyJob::MpiJob(job) => {
            job.status.iter().flat_map(|it| it.replica_statuses.values()).map(|it| it.active).sum()
        }
        AnyJob::Pod(pod) => i32::from(phase(pod) == Phase::Running),
    };
    has("active", active, 0)
}
