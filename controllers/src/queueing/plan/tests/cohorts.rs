use std::sync::Arc;

use batch_api::kueue::ConditionType::Preempted;
use batch_api::kueue::{Cohort, CohortSpec, LocalQueue, LocalQueueSpec};
use serde_json::json;

use super::world::World;
use crate::queueing::fixtures::{self, NAMESPACE};
use crate::queueing::plan::Event;
use crate::runtime::Key;

/// `pool` and `other` have two CPUs each, in the cohort `all`, and `pool` reclaims.
fn pair() -> World {
    let mut world = World::new(
        &[("f", 2)],
        &json!({ "cohortName": "all", "preemption": { "reclaimWithinCohort": "Any" } }),
    );
    let mut other = fixtures::cluster_queue(&[("f", 2)], &json!({ "cohortName": "all" }));
    other.metadata.name = Some("other".into());
    world.put(other);
    let mut local =
        LocalQueue::new("other", LocalQueueSpec { cluster_queue: "other".into(), ..Default::default() });
    local.metadata.namespace = Some(NAMESPACE.into());
    world.put(local);
    world
}

fn submit_to_other(world: &mut World, name: &str, cpu: i32, priority: i32) {
    world.put(fixtures::patched(
        &fixtures::workload(name, cpu, priority),
        &json!({ "spec": { "queueName": "other" } }),
    ));
    world.settle();
}

#[test]
fn reclaimed_quota_goes_to_its_owner_though_a_victim_outranks_it() {
    let mut world = pair();
    submit_to_other(&mut world, "own", 2, 9);
    submit_to_other(&mut world, "a", 1, 5);
    submit_to_other(&mut world, "b", 1, 5);
    world.submit("owner", 2, 0);
    assert_eq!(world.evicted(), ["a", "b"]);
    assert_eq!(world.says("a", Preempted), "True/InCohortReclamation");

    world.release("a");
    assert_eq!(world.running(), ["own"]);
    world.release("b");
    assert_eq!(world.running(), ["own", "owner"]);
}

#[test]
fn preemptor_overtakes_a_borrower_of_its_own_queue() {
    let mut world = pair();
    submit_to_other(&mut world, "victim", 4, 9);
    world.submit("borrower", 3, 0);
    world.submit("owner", 2, 0);

    world.release("victim");
    assert_eq!(world.running(), ["owner"]);
}

#[test]
fn cohorts_in_a_circle_admit_nothing_until_it_is_broken() {
    let mut world = pair();
    let set_parent = |world: &mut World, name: &str, parent: Option<&str>| {
        let spec = CohortSpec { parent_name: parent.map(str::to_owned), ..CohortSpec::default() };
        world.events.push_back(Event::Cohort(Key::cluster(name), Some(Arc::new(Cohort::new(name, spec)))));
        world.settle();
    };
    set_parent(&mut world, "all", Some("top"));
    set_parent(&mut world, "top", Some("all"));
    world.submit("a", 3, 0);
    assert!(world.running().is_empty());

    set_parent(&mut world, "top", None);
    assert_eq!(world.running(), ["a"]);
}
