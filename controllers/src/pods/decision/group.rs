//! A pod group that has its Workload.

use batch_api::kueue::ConditionType::{Evicted, WaitingForReplacementPods};
use batch_api::kueue::{Conditioned, Reason, Workload};
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;

use super::roster::{Owners, Roster};
use super::{Obstacle, Plan, Seen, lifecycle};
use crate::pods::facts::PodFacts;
use crate::queueing::transitions::{finish, set_reclaimable};

pub(super) fn decide<'a>(seen: &Seen, members: &[&'a Pod], workload: &Workload) -> Plan<'a> {
    let owners = Owners::of(workload);
    let roster = Roster::new(members, workload, &owners);
    let mut plan = Plan::default();

    if workload.is_finished() {
        plan.dismiss(roster.excess.iter().copied().filter(|pod| !pod.is_terminating()));
        if plan.pods.is_empty() {
            lifecycle::wind_up(&mut plan, members, workload);
        }
        return plan;
    }
    if workload.metadata.deletion_timestamp.is_some() {
        lifecycle::tear_down(&mut plan, members, workload);
        return plan;
    }

    turn_away(&mut plan, &roster);
    let mut wanted = workload.clone();
    let newcomers: Vec<_> = roster.placed.iter().filter(|pod| !owners.include(pod)).collect();
    if !newcomers.is_empty() {
        // First of all, or releasing the Pods that they replace could leave the Workload without an owner.
        wanted.owner_references_mut().extend(newcomers.into_iter().map(|pod| owner(pod)));
    } else if !conclude(&mut wanted, &roster, seen.now) {
        plan.release(roster.replaced.iter().copied());
        set_reclaimable(&mut wanted, &roster.successes);
        report_vacancies(&mut wanted, &roster, seen.now);
        lifecycle::follow(&mut plan, seen, &roster.placed, &mut wanted, |pod| {
            pod.role().to_ascii_lowercase()
        });
        lifecycle::track_labels(&mut plan, &roster.placed, workload, &mut wanted);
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
fn turn_away<'a>(plan: &mut Plan<'a>, roster: &Roster<'a>) {
    let (going, staying): (Vec<&Pod>, Vec<&Pod>) = roster.excess.iter().partition(|pod| pod.is_terminating());
    plan.dismiss(staying);
    plan.release(going);

    plan.stop(roster.misfits.iter().copied().filter(|pod| pod.is_started()), &lifecycle::not_admitted());
    plan.release(roster.misfits.iter().copied().filter(|pod| pod.is_terminating()));
    plan.obstacle = roster.misfits.first().map(|pod| Obstacle::UnknownRole(pod.name_any()));
}

/// Finishes the Workload if nothing more will run, and tells whether it did.
fn conclude(workload: &mut Workload, roster: &Roster, now: Timestamp) -> bool {
    let total: i64 = workload.spec.pod_sets.iter().map(|pod_set| i64::from(pod_set.count)).sum();
    let successes = roster.success_count();
    let unretriable = roster.placed.iter().chain(&roster.awaited).any(|pod| pod.is_unretriable());
    let reason = if successes == total {
        Reason::Succeeded
    } else if unretriable && roster.placed.iter().all(|pod| pod.has_ended()) {
        Reason::Failed
    } else {
        return false;
    };
    finish(workload, reason, &format!("{successes} of {total} Pods succeeded"), now)
}

/// The message gives no count, so that a further loss causes no write.
fn report_vacancies(workload: &mut Workload, roster: &Roster, now: Timestamp) {
    let reported = workload.condition(WaitingForReplacementPods).is_some();
    // The Pods of a prebuilt Workload arrive after it, and one that is yet to come is not lost.
    let arriving =
        !reported && roster.awaited.is_empty() && roster.placed.iter().all(|pod| pod.is_prebuilt());
    if roster.vacancies > 0 && !arriving {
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
