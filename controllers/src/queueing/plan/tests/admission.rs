use batch_api::{
    kueue::{
        ClusterQueue,
        ConditionType::{Active, QuotaReserved, WaitingForReplacementPods},
        Conditioned, LocalQueue, Reason, ReclaimablePod, ResourceFlavor, ResourceFlavorSpec, StopPolicy,
        Workload,
    },
    quantity::Amount,
};
use rstest::rstest;
use serde_json::{Value, json};
use tracing_test::traced_test;

use super::world::World;
use crate::queueing::{
    fixtures::{patched, pod_set, workload},
    transitions,
};

fn hold(world: &mut World, policy: StopPolicy) {
    world.edit("pool", |queue: &mut ClusterQueue, _| queue.spec.stop_policy = policy);
}

#[test]
#[traced_test]
fn what_fits_is_admitted_in_one_write() {
    let mut world = World::new(&[("a", 2)], &json!({}));
    world.put(workload("x", 2, 0));
    let writes = world.plan();
    assert_eq!(writes.len(), 1);
    world.apply(&writes[0]);
    world.settle();
    assert_eq!(world.running(), ["x"]);
    assert!(logs_contain(r#"workload admitted namespace="team" name="x" cluster_queue="pool""#));
}

#[rstest]
#[case::best_effort("BestEffortFIFO", &["first", "small"])]
#[case::strict("StrictFIFO", &["first"])]
fn only_best_effort_passes_a_blocked_head(#[case] strategy: &str, #[case] running: &[&str]) {
    let mut world = World::new(&[("a", 3)], &json!({ "queueingStrategy": strategy }));
    for (name, cpu) in [("first", 2), ("head", 2), ("small", 1)] {
        world.submit(name, cpu, 0);
    }
    assert_eq!(world.running(), running);
    assert_eq!(world.says("head", QuotaReserved), "False/Pending");
    world.finish("first");
    assert_eq!(world.running(), ["head", "small"]);
}

#[test]
fn higher_priority_goes_first_and_then_the_older() {
    let mut world = World::new(&[("a", 1)], &json!({ "stopPolicy": "Hold" }));
    for (name, priority) in [("old", 0), ("new", 0), ("urgent", 5)] {
        world.submit(name, 1, priority);
    }
    hold(&mut world, StopPolicy::None);
    for name in ["urgent", "old", "new"] {
        assert_eq!(world.running(), [name]);
        world.finish(name);
    }
}

#[rstest]
#[case::first_with_room(&[2], &["a"])]
#[case::never_split(&[3], &["b"])]
#[case::earlier_pod_sets_count(&[2, 1], &["a", "b"])]
#[case::later_pod_set_may_go_back(&[3, 2], &["b", "a"])]
#[case::all_or_nothing(&[3, 3], &[])]
fn each_pod_set_gets_one_flavor(#[case] counts: &[i32], #[case] expected: &[&str]) {
    let mut world = World::new(&[("a", 2), ("b", 3)], &json!({}));
    let pod_sets: Vec<_> = counts
        .iter()
        .enumerate()
        .map(|(n, count)| pod_set(&format!("s{n}"), *count, &json!({ "cpu": 1 })))
        .collect();
    world.put(patched(&workload("x", 1, 0), &json!({ "spec": { "podSets": pod_sets } })));
    world.settle();
    let assignments = world.workload("x").admission().map_or(&[][..], |it| &it.pod_set_assignments);
    assert_eq!(assignments.iter().map(|it| it.flavors["cpu"].as_str()).collect::<Vec<_>>(), expected);
}

#[rstest]
#[case::held_by_others(json!({ "cpu": 2 }), "Waiting for quota that other Workloads hold")]
#[case::too_large(json!({ "cpu": 3 }), "flavor a has no room for 3 cpu in its quota of 2")]
#[case::uncovered(json!({ "memory": "1Gi" }), "the ClusterQueue has no quota for memory")]
fn a_waiting_workload_says_why(#[case] requests: Value, #[case] why: &str) {
    let mut world = World::new(&[("a", 2)], &json!({}));
    world.submit("other", 1, 0);
    world.put(patched(
        &workload("x", 1, 0),
        &json!({ "spec": { "podSets": [pod_set("main", 1, &requests)] } }),
    ));
    world.settle();
    let message = &world.workload("x").condition(QuotaReserved).unwrap().message;
    assert!(message.ends_with(why), "{message}");
}

#[rstest]
#[case::absent(json!(null))]
#[case::other_namespaces(json!({ "matchLabels": { "team": "other" } }))]
fn an_unselected_namespace_waits(#[case] selector: Value) {
    let mut world = World::new(&[("a", 1)], &json!({ "namespaceSelector": selector }));
    world.submit("x", 1, 0);
    assert_eq!(world.says("x", QuotaReserved), "False/Pending");
}

#[test]
fn reclaimable_pods_make_room() {
    let mut world = World::new(&[("a", 3)], &json!({}));
    world.submit("x", 3, 0);
    world.submit("y", 2, 0);
    for (count, running) in [(1, &["x"][..]), (2, &["x", "y"])] {
        let spare = [ReclaimablePod { name: "main".into(), count }];
        world.edit("x", |it, _| assert!(transitions::set_reclaimable(it, &spare)));
        assert_eq!(world.running(), running);
    }
}

#[test]
fn a_group_that_awaits_replacements_reserves_nothing() {
    let mut world = World::new(&[("a", 1)], &json!({}));
    let mut group = workload("x", 1, 0);
    group.set_condition(WaitingForReplacementPods, true, Reason::Preempted, "", world.now);
    world.put(group);
    world.settle();
    assert!(!world.workload("x").has_quota());
    world.edit("x", |it: &mut Workload, now| {
        it.set_condition(WaitingForReplacementPods, false, Reason::PodsReady, "", now);
    });
    assert_eq!(world.running(), ["x"]);
}

#[test]
fn both_queues_report_the_totals() {
    let mut world = World::new(&[("a", 3)], &json!({}));
    for (name, cpu) in [("done", 1), ("running", 2), ("waiting", 2)] {
        world.submit(name, cpu, 0);
    }
    world.finish("done");
    for status in [&world.pool().status, &world.local_queues.find("main").unwrap().status] {
        let status = status.as_ref().unwrap();
        assert_eq!(
            (status.pending_workloads, status.reserving_workloads, status.admitted_workloads),
            (1, 1, 1)
        );
        assert_eq!(status.flavors_usage[0].resources[0].total, Amount::units(2));
    }
}

#[test]
#[traced_test]
fn a_missing_flavor_shows_on_the_queues_and_the_workload_until_it_comes() {
    let mut world = World::new(&[("a", 1)], &json!({}));
    world.edit("pool", |queue: &mut ClusterQueue, _| {
        queue.spec.resource_groups[0].flavors[0].name = "b".into();
    });
    world.submit("x", 1, 0);
    let local: &LocalQueue = world.local_queues.find("main").unwrap();
    assert_eq!(local.reason(Active), Some(Reason::ClusterQueueIsInactive));
    assert_eq!(world.pool().reason(Active), Some(Reason::FlavorNotFound));
    assert_eq!(world.says("x", QuotaReserved), "False/Inadmissible");
    assert!(logs_contain(r#"ClusterQueue changed state name="pool" reason=FlavorNotFound"#));

    world.put(ResourceFlavor::new("b", ResourceFlavorSpec::default()));
    world.settle();
    assert_eq!(world.running(), ["x"]);
}

#[test]
fn a_deleted_queue_and_its_flavor_stay_for_the_last_job() {
    let mut world = World::new(&[("a", 2)], &json!({}));
    world.submit("x", 1, 0);
    world.delete::<ResourceFlavor>("a");
    world.delete::<ClusterQueue>("pool");
    world.submit("y", 1, 0);
    assert_eq!(world.pool().reason(Active), Some(Reason::Terminating));
    assert_eq!((world.running(), world.flavors.all().count()), (vec!["x"], 1));
    world.finish("x");
    assert_eq!((world.cluster_queues.all().count(), world.flavors.all().count()), (0, 0));
}

#[test]
fn a_long_queue_drains_with_two_writes_a_workload() {
    let mut world = World::new(&[("a", 10)], &json!({}));
    let names: Vec<_> = (0..200).map(|n| format!("w{n:03}")).collect();
    for name in &names {
        world.put(workload(name, 1, 0));
    }
    for batch in names.chunks(10) {
        world.settle();
        assert_eq!(world.running(), batch);
        for name in batch {
            world.change(name, |it, now| assert!(transitions::finish(it, Reason::Succeeded, "", now)));
        }
    }
    assert_eq!(world.workload_writes, 10 + 190 * 2, "one to admit, and one before it for those that wait");
}

#[test]
fn a_workload_with_resource_claims_waits_and_names_them() {
    let (mut world, mut workload) =
        (World::new(&[("f", 4)], &json!({})), crate::queueing::fixtures::workload("a", 1, 0));
    let claims = serde_json::from_value(json!([{ "name": "gpu" }])).unwrap();
    workload.spec.pod_sets[0].template.spec.as_mut().unwrap().resource_claims = claims;
    world.put(workload);
    world.settle();

    assert!(world.running().is_empty());
    assert!(world.workload("a").conditions()[0].message.contains("resourceClaims"));
}
