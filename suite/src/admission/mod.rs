//! Workloads and admission.

mod checks;
mod deletion;
mod edits;
mod ending;
mod eviction;
mod gates;
mod holding;
mod kinds;
mod order;
mod partial;
mod policies;
mod prebuilt;
mod preemption;
mod queues;
mod quota;
mod reasons;
mod refusals;
mod time_limit;
mod validation;
mod workloads;

use k8s_openapi::api::core::v1::{Container, PodSpec, ResourceRequirements};
use objects::kueue::{ClusterQueue, ResourceFlavor, StopPolicy};
use objects::quantity::Amount;

use crate::prelude::*;

/// The Workload has exactly these pod sets, each as name and count.
fn pod_sets(wanted: &[(&str, i32)]) -> Expect<Workload> {
    let read = |workload: &Workload| -> Vec<_> {
        workload.spec.pod_sets.iter().map(|pod_set| (pod_set.name.clone(), pod_set.count)).collect()
    };
    has("podSets", read, wanted.iter().map(|&(name, count)| (name.to_owned(), Some(count))).collect())
}

/// A container like the Pod's first, with this request.
fn helper(pod: &PodSpec, name: &str, millicpu: i64) -> Container {
    let requests = Some([("cpu".to_owned(), Amount::millis(millicpu).into())].into());
    let resources = Some(ResourceRequirements { requests, ..ResourceRequirements::default() });
    Container { name: name.to_owned(), resources, ..pod.containers[0].clone() }
}

async fn set_parallelism(job: &Handle<AnyJob>, parallelism: i32) -> Result {
    job.cast::<Job>().edit(|job| job.spec.get_or_insert_default().parallelism = Some(parallelism)).await?;
    Ok(())
}

fn reserved() -> Expect<Workload> {
    is_true(ConditionType::QuotaReserved)
}

/// The Job has its CPU from this flavor.
fn admitted_on(flavor: &Handle<ResourceFlavor>) -> Expect<Workload> {
    let read = |workload: &Workload| workload.assignment("main")?.flavors.get("cpu").cloned();
    admitted().and(has("flavor", read, Some(flavor.name().to_owned())))
}

fn evicted() -> Expect<Workload> {
    is_true(ConditionType::Evicted)
}

/// It has been looked at, and holds no quota.
fn without_quota() -> Expect<Workload> {
    let admission = has("status.admission", |workload: &Workload| workload.admission().cloned(), None);
    is_false(ConditionType::QuotaReserved).and(admission)
}

fn inadmissible() -> Expect<Workload> {
    false_because(ConditionType::QuotaReserved, Reason::Inadmissible)
}

fn pending_workloads(count: i32) -> Expect<ClusterQueue> {
    let read = |queue: &ClusterQueue| queue.status.as_ref()?.pending_workloads;
    has("pendingWorkloads", read, Some(count))
}

/// Sets the ClusterQueue's `stopPolicy`, and waits until its status shows whether it is stopped.
async fn stop_cluster_queue(queue: &Queue, policy: StopPolicy) -> Result {
    queue.set_stop_policy(policy).await?;
    queue.cluster_queue.eventually(activity_under(policy)).await?;
    Ok(())
}

fn activity_under<K: serde::Serialize + 'static>(policy: StopPolicy) -> Expect<K> {
    match policy {
        StopPolicy::None => is_true(ConditionType::Active),
        StopPolicy::Hold | StopPolicy::HoldAndDrain => false_because(ConditionType::Active, Reason::Stopped),
    }
}
