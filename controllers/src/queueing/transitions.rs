//! The changes that a Workload's status goes through, whichever controller writes them.
//!
//! Each edits the Workload in place and is idempotent. Those that return a `bool` tell whether
//! anything changed. Write the result with the `resourceVersion` that was read.

use batch_api::kueue::{
    Admission, AdmissionCheckState, CheckState,
    ConditionType::{Admitted, Evicted, Finished, Preempted, QuotaReserved, Requeued},
    Conditioned, Reason, ReclaimablePod, Workload,
};
use k8s_openapi::jiff::Timestamp;

/// Records that quota is reserved, which ends any earlier eviction.
pub(super) fn reserve_quota(workload: &mut Workload, admission: Admission, now: Timestamp) {
    let message = format!("Quota reserved in ClusterQueue {}", admission.cluster_queue);
    workload.status_mut().admission = Some(admission);
    workload.set_condition(QuotaReserved, true, Reason::QuotaReserved, message, now);
    for past in [Evicted, Preempted] {
        if let Some(condition) = workload.condition(past).filter(|_| workload.is_true(past)) {
            let message = format!("Previously: {}", condition.message);
            workload.set_condition(past, false, Reason::QuotaReserved, message, now);
        }
    }
}

/// Asks the job to stop. The quota stays reserved until [`release_quota`].
///
/// Every check starts over in the same write, so none carries into the next attempt.
pub(crate) fn evict(workload: &mut Workload, reason: Reason, message: &str, now: Timestamp) -> bool {
    if workload.is_evicted() {
        return false;
    }
    workload.set_condition(Evicted, true, reason, message, now);
    reset_checks(workload, now);
    true
}

/// Evicts the Workload in favour of another of its ClusterQueue.
pub(super) fn preempt(workload: &mut Workload, message: &str, now: Timestamp) {
    if evict(workload, Reason::Preempted, message, now) {
        workload.set_condition(Preempted, true, Reason::InClusterQueue, message, now);
    }
}

/// Gives back the quota of an evicted Workload. Call this only once its job has stopped.
///
/// A preempted Workload is queued again at once. After any other eviction `Requeued` is false
/// until the queueing controller sees that the cause has gone.
pub(crate) fn release_quota(workload: &mut Workload, now: Timestamp) -> bool {
    let Some(eviction) = workload.condition(Evicted).cloned() else { return false };
    if !workload.is_evicted() || !workload.has_quota() || workload.is_finished() {
        return false;
    }
    let preempted = workload.reason(Evicted) == Some(Reason::Preempted);
    workload.set_condition(Requeued, preempted, &eviction.reason, &eviction.message, now);
    drop_reservation(workload, Reason::Pending, &eviction.message, now);
    true
}

/// Takes the quota from a Workload whose job is not running.
pub(crate) fn drop_reservation(workload: &mut Workload, reason: Reason, message: &str, now: Timestamp) {
    workload.set_condition(QuotaReserved, false, reason, message, now);
    if workload.is_admitted() {
        workload.set_condition(Admitted, false, Reason::NoReservation, "No quota is reserved", now);
    }
    // A check's controller may have answered between the eviction and now.
    reset_checks(workload, now);
    let status = workload.status_mut();
    status.admission = None;
    status.cluster_name = None;
    status.nominated_cluster_names.clear();
}

/// Ends the Workload for good, which frees its quota. The first outcome stands.
pub(crate) fn finish(workload: &mut Workload, reason: Reason, message: &str, now: Timestamp) -> bool {
    !workload.is_finished() && workload.set_condition(Finished, true, reason, message, now)
}

/// Records the pods that need no more quota.
///
/// While quota is reserved a count never falls: that quota may already be another's.
pub(crate) fn set_reclaimable(workload: &mut Workload, spare: &[ReclaimablePod]) -> bool {
    let counts = workload.spec.pod_sets.iter().map(|pod_set| {
        let given = spare.iter().find(|pods| pods.name == pod_set.name).map_or(0, |pods| pods.count);
        let floor = if workload.has_quota() { workload.reclaimable(&pod_set.name) } else { 0 };
        ReclaimablePod { name: pod_set.name.clone(), count: given.max(floor).min(pod_set.count) }
    });
    let counts: Vec<_> = counts.collect();
    if counts.iter().all(|pods| pods.count == workload.reclaimable(&pods.name)) {
        return false;
    }
    workload.status_mut().reclaimable_pods = counts.into_iter().filter(|pods| pods.count > 0).collect();
    true
}

fn reset_checks(workload: &mut Workload, now: Timestamp) {
    for check in &mut workload.status_mut().admission_checks {
        if check.state != CheckState::Pending {
            let retried = check.state == CheckState::Retry;
            *check = AdmissionCheckState {
                message: format!("Reset after an eviction; it was {}", check.state),
                retry_count: retried.then(|| check.retry_count.unwrap_or(0).saturating_add(1)),
                ..AdmissionCheckState::pending(&check.name, now)
            };
        }
    }
}
