//! A pod group that has its Workload.

use batch_api::kueue::ConditionType::{Evicted, WaitingForReplacementPods};
use batch_api::kueue::names::MULTIKUEUE_ORIGIN_LABEL;
use batch_api::kueue::{Conditioned, Reason, Workload};
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;

use super::membership::{Membership, Owners};
use super::{Obstacle, Plan, Snapshot, is_of_stateful_set, lifecycle};
use crate::pods::ext::PodExt;
use crate::queueing::transitions::{finish, set_reclaimable};

pub(super) fn plan<'a>(snapshot: &Snapshot, members: &[&'a Pod], workload: &Workload) -> Plan<'a> {
    let owners = Owners::of(workload);
    let membership = Membership::new(members, workload, &owners);
    let mut plan = Plan::default();

    if workload.is_finished() {
        plan.delete_excess(membership.to_delete());
        if plan.pods.is_empty() {
            lifecycle::finalize(&mut plan, members, workload);
        }
        return plan;
    }
    if workload.metadata.deletion_timestamp.is_some() {
        lifecycle::stop_and_finalize(&mut plan, members, workload);
        return plan;
    }

    if snapshot.is_namespace_deleted {
        // No replacement can be created, and Kubernetes deletes the Workload only once the Pods have gone.
        plan.remove_finalizers(members.iter().copied().filter(|pod| pod.is_terminating()));
        return plan;
    }

    remove_excess(&mut plan, &membership);
    let mut wanted = workload.clone();
    let is_serving = is_of_stateful_set(workload) || members.iter().any(|pod| pod.is_serving());
    let newcomers: Vec<_> = membership.placed.iter().filter(|pod| !owners.include(pod)).collect();
    if !newcomers.is_empty() {
        // First of all, or releasing the Pods that they replace could leave the Workload without an owner.
        let has_namesake =
            |it: &OwnerReference| it.kind == "Pod" && newcomers.iter().any(|pod| pod.name_any() == it.name);
        wanted.owner_references_mut().retain(|owner| !has_namesake(owner));
        wanted.owner_references_mut().extend(newcomers.into_iter().map(|pod| owner(pod)));
    } else if is_serving || !finish_if_done(&mut wanted, &membership, snapshot.now) {
        plan.remove_finalizers(membership.replaced.iter().copied());
        // A manager deletes a lost copy to make room for its namesake, and has no right to release it.
        let copies =
            membership.awaited.iter().copied().filter(|pod| pod.label(MULTIKUEUE_ORIGIN_LABEL).is_some());
        plan.remove_finalizers(copies.filter(|pod| pod.is_terminating() && !pod.may_be_running()));
        if !is_serving {
            set_reclaimable(&mut wanted, &membership.successes);
        } else if workload.is_evicted() {
            // A server's replacement often has its name, and cannot be created while it is there.
            let stopped = membership.placed.iter().chain(&membership.awaited).copied();
            plan.remove_finalizers(stopped.filter(|pod| pod.is_terminating() && !pod.may_be_running()));
        }
        // A StatefulSet may make its next Pod only once the last is ready, so it must not be waited for.
        if !is_of_stateful_set(workload) {
            report_absent_pods(&mut wanted, &membership, snapshot.now);
        }
        lifecycle::follow(&mut plan, snapshot, &membership.placed, &mut wanted, |pod| {
            pod.role().to_ascii_lowercase()
        });
        lifecycle::report_pods_ready(snapshot, &membership.placed, membership.absent == 0, &mut wanted);
        lifecycle::track_labels(&mut plan, &membership.placed, workload, &mut wanted);
    }
    plan.update(workload, wanted);
    plan
}

/// A reference that does not make the Pod the Workload's controller.
pub(super) fn owner(pod: &Pod) -> OwnerReference {
    OwnerReference {
        api_version: "v1".to_owned(),
        kind: "Pod".to_owned(),
        name: pod.name_any(),
        uid: pod.uid().unwrap_or_default(),
        ..OwnerReference::default()
    }
}

/// Deals with the Pods that have no place.
fn remove_excess<'a>(plan: &mut Plan<'a>, membership: &Membership<'a>) {
    plan.delete_excess(membership.to_delete());
    plan.remove_finalizers(membership.excess.iter().copied().filter(|pod| pod.is_terminating()));

    plan.stop(
        membership.unmatched.iter().copied().filter(|pod| pod.is_started()),
        &lifecycle::not_admitted(),
    );
    plan.remove_finalizers(membership.unmatched.iter().copied().filter(|pod| pod.is_terminating()));
    plan.obstacle = membership.unmatched.first().map(|pod| Obstacle::UnknownRole(pod.name_any()));
}

/// Finishes the Workload if nothing more will run, and tells whether it did.
fn finish_if_done(workload: &mut Workload, membership: &Membership, now: Timestamp) -> bool {
    let total: i64 = workload.spec.pod_sets.iter().map(|pod_set| i64::from(pod_set.count)).sum();
    let successes = membership.success_count();
    let unretriable = membership.placed.iter().chain(&membership.awaited).any(|pod| pod.is_unretriable());
    let reason = if successes == total {
        Reason::Succeeded
    } else if unretriable && membership.placed.iter().all(|pod| pod.has_ended()) {
        Reason::Failed
    } else {
        return false;
    };
    finish(workload, reason, &format!("{successes} of {total} Pods succeeded"), now)
}

/// The message gives no count, so that a further loss causes no write.
fn report_absent_pods(workload: &mut Workload, membership: &Membership, now: Timestamp) {
    let reported = workload.condition(WaitingForReplacementPods).is_some();
    // The Pods of a prebuilt Workload arrive after it, and one that is yet to come is not lost.
    let arriving =
        !reported && membership.awaited.is_empty() && membership.placed.iter().all(|pod| pod.is_prebuilt());
    let needs_no_more = membership.placed.iter().any(|pod| pod.is_fast_admitted());
    if membership.absent > 0 && !arriving && !needs_no_more {
        let (reason, message) = match workload.condition(Evicted).filter(|_| workload.is_evicted()) {
            Some(eviction) => (eviction.reason.clone(), eviction.message.clone()),
            None => (Reason::PodsFailed.to_string(), "Lost Pods have yet to be replaced".to_owned()),
        };
        workload.set_condition(WaitingForReplacementPods, true, reason, message, now);
    } else if reported {
        workload.set_condition(
            WaitingForReplacementPods,
            false,
            Reason::PodsReady,
            "Every role is full",
            now,
        );
    }
}
