//! Logs, counts and announces what has happened to a Workload.

use batch_api::kueue::{
    ConditionType::{self, Admitted, Evicted, Finished, Preempted, QuotaReserved, Requeued},
    Conditioned, Reason, Workload,
};
use k8s_openapi::jiff::Timestamp;
use kube::Resource;
use kube::runtime::events::EventType;

use super::metrics::Metrics;
use crate::runtime::Events;

/// The Event for a write of ours that says why a Workload waits or is preempted.
pub(super) fn announce(old: &Workload, new: &Workload, events: &Events) {
    let changed = |type_| new.condition(type_).filter(|it| old.condition(type_) != Some(it));
    if let Some(preemption) = changed(Preempted).filter(|_| new.is_true(Preempted)) {
        events.record(new.object_ref(&()), EventType::Normal, Preempted.as_ref(), &preemption.message);
    } else if let Some(wait) = changed(QuotaReserved).filter(|it| it.reason == Reason::Pending.as_ref()) {
        events.record(new.object_ref(&()), EventType::Warning, &wait.reason, &wait.message);
    }
}

/// For a change by anyone.
pub(super) fn record(old: &Workload, new: &Workload, metrics: &Metrics, now: Timestamp) {
    let Some(admission) = new.admission() else { return };
    let (namespace, name) = (new.metadata.namespace.as_deref(), new.metadata.name.as_deref());
    let cluster_queue = admission.cluster_queue.as_str();
    let turned =
        |type_: ConditionType| new.condition(type_).filter(|_| new.is_true(type_) && !old.is_true(type_));
    let waited = || {
        let requeued = new.condition(Requeued).map(|condition| &condition.last_transition_time);
        let since = requeued.or(new.metadata.creation_timestamp.as_ref());
        since.map_or(0.0, |since| now.duration_since(since.0).as_secs_f64())
    };

    if turned(QuotaReserved).is_some() {
        metrics.reserved(cluster_queue, waited());
        if !new.is_admitted() {
            tracing::info!(namespace, name, cluster_queue, "quota reserved, waiting for admission checks");
        }
    }
    if turned(Admitted).is_some() {
        metrics.admitted(cluster_queue, waited());
        tracing::info!(namespace, name, cluster_queue, "workload admitted");
    }
    if let Some(eviction) = turned(Evicted) {
        metrics.evicted(cluster_queue, &eviction.reason);
        tracing::info!(
            namespace,
            name,
            cluster_queue,
            reason = eviction.reason,
            detail = eviction.message,
            "workload evicted"
        );
    }
    if let Some(preemption) = turned(Preempted) {
        metrics.preempted(cluster_queue, &preemption.reason);
    }
    if turned(Finished).is_some() {
        metrics.finished(cluster_queue);
    }
}
