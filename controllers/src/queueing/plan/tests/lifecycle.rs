use batch_api::kueue::{
    AdmissionCheck, AdmissionCheckSpec, CheckState, ClusterQueue,
    ConditionType::{Active, Evicted, Finished, QuotaReserved, Requeued},
    Conditioned, LocalQueue, Reason, StopPolicy, Workload, names,
};
use rstest::rstest;
use serde_json::{Value, json};

use super::world::World;
use crate::queueing::fixtures::{patched, workload};

fn add_check(world: &mut World, name: &str, controller: &str, active: bool) {
    let mut check = AdmissionCheck::new(
        name,
        AdmissionCheckSpec { controller_name: controller.into(), parameters: None },
    );
    check.set_condition(Active, active, Reason::Active, "", world.now);
    world.put(check);
}

fn with_rules(rules: &Value) -> World {
    World::new(&[("a", 1), ("b", 1)], &json!({ "admissionChecksStrategy": { "admissionChecks": rules } }))
}

/// The Workload `x` has reserved quota, and awaits the checks `one` and `two`.
fn checked() -> World {
    let mut world =
        with_rules(&json!([{ "name": "one" }, { "name": "two" }, { "name": "b", "onFlavors": ["b"] }]));
    for name in ["one", "two", "b"] {
        add_check(&mut world, name, "example.com/check", true);
    }
    world.submit("x", 1, 0);
    world
}

fn answer(world: &mut World, check: &str, state: CheckState) {
    world.edit("x", |it: &mut Workload, now| it.check_mut(check).unwrap().set(state, "", now));
}

fn states(world: &World) -> Vec<CheckState> {
    world.workload("x").status().admission_checks.iter().map(|check| check.state).collect()
}

fn set_active(world: &mut World, active: bool) {
    world.edit("x", |it: &mut Workload, _| it.spec.active = active);
}

fn stop_cluster_queue(world: &mut World, policy: StopPolicy) {
    world.edit("pool", |queue: &mut ClusterQueue, _| queue.spec.stop_policy = policy);
}

fn stop_local_queue(world: &mut World, policy: StopPolicy) {
    world.edit("main", |queue: &mut LocalQueue, _| queue.spec.stop_policy = policy);
}

#[test]
fn admission_awaits_every_check_that_applies() {
    let mut world = checked();
    assert_eq!(states(&world), [CheckState::Pending; 2]);
    answer(&mut world, "one", CheckState::Ready);
    assert!(world.workload("x").has_quota() && world.running().is_empty());
    answer(&mut world, "two", CheckState::Ready);
    assert_eq!(world.running(), ["x"]);
}

#[test]
fn a_retry_starts_every_check_over() {
    let mut world = checked();
    answer(&mut world, "one", CheckState::Ready);
    answer(&mut world, "two", CheckState::Retry);
    assert_eq!(world.says("x", Evicted), "True/AdmissionCheck");
    assert_eq!(states(&world), [CheckState::Pending; 2]);
    answer(&mut world, "one", CheckState::Ready);
    world.release("x");
    assert_eq!(world.says("x", Requeued), "True/BackoffFinished");
    assert!(world.workload("x").has_quota());
    assert_eq!(states(&world), [CheckState::Pending; 2]);
}

#[test]
fn a_retry_waits_as_long_as_the_check_asks() {
    let mut world = checked();
    world.change("x", |it: &mut Workload, _| it.check_mut("one").unwrap().requeue_after_seconds = Some(3));
    answer(&mut world, "one", CheckState::Retry);
    world.release("x");
    assert!(!world.workload("x").has_quota());
    world.settle();
    assert!(world.workload("x").has_quota());
}

#[test]
fn a_rejection_deactivates() {
    let mut world = checked();
    answer(&mut world, "one", CheckState::Rejected);
    assert!(!world.workload("x").spec.active);
    assert_eq!(world.says("x", Evicted), "True/DeactivatedDueToAdmissionCheck");
    world.release("x");
    set_active(&mut world, true);
    assert!(world.workload("x").has_quota());
}

#[rstest]
#[case::usable(json!([{ "name": "dispatch" }]), Reason::Ready)]
#[case::missing(json!([{ "name": "absent" }]), Reason::AdmissionCheckNotFound)]
#[case::inactive(json!([{ "name": "off" }]), Reason::AdmissionCheckInactive)]
#[case::two_dispatchers(json!([{ "name": "dispatch" }, { "name": "too" }]), Reason::MultipleMultiKueueAdmissionChecks)]
#[case::some_flavors(json!([{ "name": "dispatch", "onFlavors": ["a"] }]), Reason::MultiKueueAdmissionCheckAppliedPerFlavor)]
#[case::all_flavors_by_name(json!([{ "name": "dispatch", "onFlavors": ["a", "b"] }]), Reason::Ready)]
fn a_queue_is_active_only_with_usable_checks(#[case] rules: Value, #[case] reason: Reason) {
    let mut world = with_rules(&rules);
    for (name, active) in [("dispatch", true), ("too", true), ("off", false)] {
        add_check(&mut world, name, names::MULTIKUEUE_CONTROLLER, active);
    }
    world.settle();
    assert_eq!(world.pool().reason(Active), Some(reason));
}

#[rstest]
#[case::cluster_queue(stop_cluster_queue, "ClusterQueue")]
#[case::local_queue(stop_local_queue, "LocalQueue")]
fn hold_admits_nothing_and_drain_evicts(#[case] stop: fn(&mut World, StopPolicy), #[case] kind: &str) {
    let mut world = World::new(&[("a", 2)], &json!({}));
    world.submit("x", 1, 0);
    stop(&mut world, StopPolicy::Hold);
    world.submit("y", 1, 0);
    assert_eq!((world.running(), world.says("y", QuotaReserved).as_str()), (vec!["x"], "False/Inadmissible"));

    stop(&mut world, StopPolicy::HoldAndDrain);
    assert_eq!(world.says("x", Evicted), format!("True/{kind}Stopped"));
    world.release("x");
    stop(&mut world, StopPolicy::None);
    assert_eq!(world.says("x", Requeued), format!("True/{kind}Restarted"));
    assert_eq!(world.running(), ["x", "y"]);
}

#[test]
fn hold_takes_back_a_reservation_that_is_not_admitted_yet() {
    let mut world = checked();
    stop_cluster_queue(&mut world, StopPolicy::Hold);
    assert_eq!(world.says("x", QuotaReserved), "False/Inadmissible");
    assert_eq!(world.workload("x").admission(), None);
}

#[test]
fn an_inactive_workload_gets_no_quota_even_after_a_restart() {
    let mut world = World::new(&[("a", 1)], &json!({}));
    world.submit("x", 1, 0);
    set_active(&mut world, false);
    assert_eq!(world.says("x", Evicted), "True/Deactivated");
    world.release("x");
    world.restart();
    world.settle();
    assert_eq!(world.says("x", Requeued), "False/Deactivated");
    assert!(!world.workload("x").has_quota());
    set_active(&mut world, true);
    assert_eq!((world.running(), world.says("x", Requeued).as_str()), (vec!["x"], "True/Reactivated"));
}

#[test]
fn without_an_owner_the_quota_of_an_evicted_workload_is_released_here() {
    let mut world = World::new(&[("a", 1)], &json!({}));
    world.put(patched(&workload("x", 1, 0), &json!({ "metadata": { "ownerReferences": null } })));
    world.submit("y", 1, 0);
    set_active(&mut world, false);
    assert_eq!(world.running(), ["y"]);
}

#[test]
fn the_workload_of_a_job_that_left_orphans_is_finished_and_let_go() {
    let mut world = World::new(&[("a", 1)], &json!({}));
    let metadata = json!({
        "ownerReferences": null,
        "labels": { names::JOB_UID_LABEL: "u" },
        "finalizers": [names::RESOURCE_IN_USE_FINALIZER],
    });
    world.put(patched(&workload("x", 1, 0), &json!({ "metadata": metadata })));
    world.settle();
    assert_eq!(world.says("x", Finished), "True/OwnerNotFound");
    assert_eq!(world.workload("x").metadata.finalizers, Some(Vec::new()));
}
