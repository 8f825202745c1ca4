use batch_api::kueue::ConditionType::{Evicted, Preempted, Requeued};
use rstest::rstest;
use serde_json::json;
use tracing_test::traced_test;

use super::world::World;

fn preempting(policy: &str, flavors: &[(&str, i32)]) -> World {
    World::new(flavors, &json!({ "preemption": { "withinClusterQueue": policy } }))
}

/// Holders are name, CPUs and priority, in the order of admission. The newcomer has priority 5.
#[rstest]
#[case::never("Never", &[("a", 4, 0)], 1, &[])]
#[case::equal_priority("LowerPriority", &[("a", 4, 5)], 1, &[])]
#[case::older_of_equal_priority("LowerOrNewerEqualPriority", &[("a", 4, 5)], 1, &[])]
#[case::could_never_fit("LowerPriority", &[("a", 4, 0)], 5, &[])]
#[case::would_still_not_fit("LowerPriority", &[("a", 2, 0), ("b", 2, 9)], 3, &[])]
#[case::lowest_priority_first("LowerPriority", &[("a", 2, 0), ("b", 2, 1)], 2, &["a"])]
#[case::then_latest_admitted("LowerPriority", &[("a", 2, 0), ("b", 2, 0)], 2, &["b"])]
#[case::free_quota_counts("LowerPriority", &[("a", 1, 0), ("b", 1, 1)], 3, &["a"])]
#[case::needless_victim_is_spared("LowerPriority", &[("a", 1, 0), ("b", 3, 1)], 3, &["b"])]
#[case::as_many_as_needed("LowerPriority", &[("a", 1, 0), ("b", 1, 1), ("c", 2, 2)], 2, &["a", "b"])]
fn victims_are_as_few_and_as_cheap_as_can_be(
    #[case] policy: &str,
    #[case] reservations: &[(&str, i32, i32)],
    #[case] cpu: i32,
    #[case] victims: &[&str],
) {
    let mut world = preempting(policy, &[("f", 4)]);
    for &(name, cpu, priority) in reservations {
        world.submit(name, cpu, priority);
    }
    world.submit("newcomer", cpu, 5);
    assert_eq!(world.evicted(), victims);
}

#[test]
#[traced_test]
fn quota_that_is_freed_for_a_preemptor_goes_to_no_other() {
    let mut world = preempting("LowerPriority", &[("f", 2)]);
    world.submit("a", 1, 0);
    world.submit("b", 1, 0);
    world.submit("urgent", 2, 5);
    assert_eq!(world.says("a", Preempted), "True/InClusterQueue");
    assert!(logs_contain(
        r#"workload evicted namespace="team" name="a" cluster_queue="pool" reason="Preempted""#
    ));

    world.release("a");
    assert_eq!(world.says("a", Requeued), "True/Preempted");
    assert!(world.running().is_empty());
    world.release("b");
    assert_eq!(world.running(), ["urgent"]);

    world.finish("urgent");
    assert_eq!(world.running(), ["a", "b"]);
    assert_eq!(world.says("a", Evicted), "False/QuotaReserved");
}

#[test]
fn two_preemptors_do_not_count_on_the_same_victim() {
    let mut world = preempting("LowerPriority", &[("f", 4)]);
    for (name, cpu, priority) in [("a", 2, 0), ("b", 2, 0), ("first", 2, 5), ("second", 1, 5)] {
        world.submit(name, cpu, priority);
    }
    assert_eq!(world.evicted(), ["a", "b"]);
}

#[test]
fn an_older_workload_of_equal_priority_may_preempt_a_newer() {
    let mut world = preempting("LowerOrNewerEqualPriority", &[("f", 2)]);
    for (name, cpu) in [("first", 1), ("large", 2), ("overtaker", 1)] {
        world.submit(name, cpu, 0);
    }
    world.finish("first");
    assert_eq!(world.evicted(), ["overtaker"]);
}

#[rstest]
#[case::try_next_flavor("TryNextFlavor", &[])]
#[case::may_stop_search("MayStopSearch", &["low"])]
fn a_later_flavor_with_room_is_taken_unless_the_queue_says_not(
    #[case] search: &str,
    #[case] victims: &[&str],
) {
    let spec = json!({
        "preemption": { "withinClusterQueue": "LowerPriority" },
        "flavorFungibility": { "whenCanPreempt": search },
    });
    let mut world = World::new(&[("f", 1), ("g", 1)], &spec);
    world.submit("low", 1, 0);
    world.submit("high", 1, 5);
    assert_eq!(world.evicted(), victims);
}
