//! Expectations about dispatch.

use objects::kueue::{ConditionType, Reason, Workload};

use super::connection::Connection;
use crate::expect::{Expect, has, true_because};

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
