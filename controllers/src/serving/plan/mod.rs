//! What to do about the Workload of one StatefulSet.

#[cfg(test)]
mod tests;

use batch_api::kueue::ConditionType::{QuotaReserved, Requeued};
use batch_api::kueue::{Conditioned, PodSet, Reason, Workload};
use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::jiff::Timestamp;

use super::group;
use crate::jobs::metadata::queue_name;
use crate::jobs::priority::is_relabelled;
use crate::jobs::workload::same_size;
use crate::pods::{PodExt, all_overdue_at};
use crate::queueing::transitions::{drop_reservation, evict};

/// All that a plan depends on.
pub(super) struct Snapshot<'a> {
    pub set: &'a StatefulSet,
    pub workload: Option<&'a Workload>,
    pub pods: &'a [&'a Pod],
    pub now: Timestamp,
}

#[derive(Debug, Default)]
pub(super) struct Plan<'a> {
    pub workload: Option<Action>,
    /// Gated Pods, as read and with what the StatefulSet now says.
    pub pods: Vec<(&'a Pod, Pod)>,
    /// When the plan changes even if nothing happens.
    pub requeue_at: Option<Timestamp>,
}

#[derive(Debug)]
pub(super) enum Action {
    /// With the priority that the StatefulSet asks for.
    Create(Workload),
    /// Give it the priority that the StatefulSet now asks for.
    Prioritize,
    /// The spec.
    Edit(Workload),
    Status(Workload),
}

pub(super) fn plan<'a>(snapshot: &Snapshot<'a>) -> Plan<'a> {
    let Snapshot { set, workload, pods, now } = *snapshot;
    let mut plan = Plan::default();
    if set.metadata.deletion_timestamp.is_some() {
        return plan;
    }
    let has_replicas = group::replicas(set) > 0;
    match workload {
        None => plan.workload = has_replicas.then(|| Action::Create(group::workload(set))),
        Some(workload) if workload.is_finished() || workload.metadata.deletion_timestamp.is_some() => {}
        Some(workload) if has_replicas => plan.workload = follow(set, workload, now),
        Some(workload) if is_on_hold(workload) => {}
        Some(workload) if workload.has_quota() && pods.iter().any(|pod| pod.uses_quota(now)) => {
            plan.requeue_at = all_overdue_at(pods, now);
        }
        Some(workload) => plan.workload = Some(put_on_hold(workload, now)),
    }
    let updated = |pod: &&'a Pod| {
        let mut wanted = Pod::clone(pod);
        group::join(&mut wanted, set);
        (wanted.metadata != pod.metadata).then_some((*pod, wanted))
    };
    let waiting = pods.iter().filter(|pod| has_replicas && pod.is_gated() && !pod.is_terminating());
    plan.pods = waiting.filter_map(updated).collect();
    plan
}

fn is_on_hold(workload: &Workload) -> bool {
    workload.reason(QuotaReserved) == Some(Reason::OnHold)
}

fn put_on_hold(workload: &Workload, now: Timestamp) -> Action {
    let mut held = workload.clone();
    drop_reservation(&mut held, Reason::OnHold, "The StatefulSet is scaled to zero", now);
    Action::Status(held)
}

/// The spec is brought up to date first, so that the Workload is never queued again at its old size.
fn follow(set: &StatefulSet, workload: &Workload, now: Timestamp) -> Option<Action> {
    let (mut wanted, needed) = (workload.clone(), group::pod_set(set));
    let recorded = workload.spec.pod_sets.first().filter(|recorded| has_same_pods(recorded, &needed));
    if workload.has_quota() {
        // The subresource `scale` passes no webhook. Fewer replicas can run on, but more have no quota.
        if recorded.is_none_or(|recorded| recorded.count < needed.count) {
            let message = "The StatefulSet needs other quota than it has";
            return evict(&mut wanted, Reason::Resized, message, now).then_some(Action::Status(wanted));
        }
    } else {
        queue_name(&set.metadata).unwrap_or_default().clone_into(&mut wanted.spec.queue_name);
        if recorded.is_none_or(|recorded| recorded.count != needed.count) {
            wanted.spec.pod_sets = vec![needed];
        }
    }
    if wanted.spec != workload.spec {
        return Some(Action::Edit(wanted));
    }
    if is_relabelled(&set.metadata, workload) {
        return Some(Action::Prioritize);
    }
    if is_on_hold(workload) {
        wanted.set_condition(
            QuotaReserved,
            false,
            Reason::Pending,
            "The StatefulSet has replicas again",
            now,
        );
    }
    if workload.reason(Requeued) == Some(Reason::Resized) {
        wanted.set_condition(Requeued, true, Reason::Resized, "The Workload has its new size", now);
    }
    (wanted.status != workload.status).then_some(Action::Status(wanted))
}

fn has_same_pods(recorded: &PodSet, needed: &PodSet) -> bool {
    let specs = recorded.template.spec.as_ref().zip(needed.template.spec.as_ref());
    specs.is_some_and(|(recorded, needed)| same_size(recorded, needed))
}
