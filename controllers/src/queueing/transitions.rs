//! The changes that a Workload's status goes through, whichever controller writes them.
//!
//! Each edits the Workload in place and is idempotent. Those that return a `bool` tell whether
//! anything changed. Write the result with the `resourceVersion` that was read.

use batch_api::kueue::{
    Admission, AdmissionCheckState, CheckState,
    ConditionType::{Admitted, Evicted, Finished, PodsReady, Preempted, QuotaReserved, Requeued},
    Conditioned, Reason, ReclaimablePod, Workload,
};
use k8s_openapi::jiff::Timestamp;

const NOT_READY: &str = "A Pod is neither ready nor has it succeeded";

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

/// Evicts the Workload in favour of another.
pub(super) fn preempt(workload: &mut Workload, reason: Reason, message: &str, now: Timestamp) {
    if evict(workload, Reason::Preempted, message, now) {
        workload.set_condition(Preempted, true, reason, message, now);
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
    if let Some(admission) = workload.condition(Admitted).filter(|_| workload.is_admitted()) {
        let seconds =
            i32::try_from(now.as_second() - admission.last_transition_time.0.as_second()).unwrap_or(0);
        let past = workload.status_mut().accumulated_past_execution_time_seconds.get_or_insert(0);
        *past = past.saturating_add(seconds.max(0));
        workload.set_condition(Admitted, false, Reason::NoReservation, "No quota is reserved", now);
    }
    if workload.condition(PodsReady).is_some() {
        await_start(workload, now);
    }
    // A check's controller may have answered between the eviction and now.
    reset_checks(workload, now);
    let status = workload.status_mut();
    status.admission = None;
    status.cluster_name = None;
    status.nominated_cluster_names.clear();
}

/// Records that the Pods of the next admission have yet to be ready.
pub(super) fn await_start(workload: &mut Workload, now: Timestamp) {
    workload.set_condition(PodsReady, false, Reason::WaitForStart, NOT_READY, now);
}

/// What `PodsReady` should say, unless it does already or the Workload is not running.
pub(crate) fn pods_ready_change(workload: &Workload, are_ready: bool) -> Option<Reason> {
    if !workload.is_admitted() || workload.is_evicted() || workload.is_finished() {
        return None;
    }
    let said = workload.reason(PodsReady);
    let wanted = match (said, are_ready) {
        (Some(Reason::WaitForRecovery | Reason::Recovered), true) => Reason::Recovered,
        (_, true) => Reason::Started,
        (Some(Reason::Started | Reason::Recovered | Reason::WaitForRecovery), false) => {
            Reason::WaitForRecovery
        }
        (_, false) => Reason::WaitForStart,
    };
    (said != Some(wanted)).then_some(wanted)
}

pub(crate) fn set_pods_ready(workload: &mut Workload, reason: Reason, now: Timestamp) -> bool {
    let (are_ready, message) = match reason {
        Reason::Started | Reason::Recovered => (true, "All Pods are ready or have succeeded"),
        _ => (false, NOT_READY),
    };
    workload.set_condition(PodsReady, are_ready, reason, message, now)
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
