//! Random trees of cohorts, in which preemption must come to an end.

use std::sync::Arc;

use batch_api::kueue::{Cohort, LocalQueue, LocalQueueSpec};
use proptest::{option, prelude::*, sample::Index, test_runner::RngSeed};
use serde_json::{Value, from_value, json};

use super::world::World;
use crate::queueing::fixtures::{self, NAMESPACE};
use crate::queueing::plan::Event;
use crate::runtime::Key;

/// The parent of each node: a root, two cohorts, and five queues.
const PARENTS: [Option<usize>; 8] = [None, Some(0), Some(0), Some(0), Some(1), Some(1), Some(2), Some(2)];
const FIRST_QUEUE: usize = 3;
/// Far more than one job can set off.
const MOST_VICTIMS: usize = 50;

#[derive(Clone, Copy, Debug)]
struct Node {
    nominal: i32,
    borrowing: Option<i32>,
    lending: Option<i32>,
    reclaims: bool,
}

fn node() -> impl Strategy<Value = Node> {
    (0..4, option::weighted(0.3, 0..3), option::weighted(0.3, 0..4), any::<bool>()).prop_map(
        |(nominal, borrowing, lending, reclaims)| Node {
            nominal,
            borrowing,
            lending: lending.map(|limit: i32| limit.min(nominal)),
            reclaims,
        },
    )
}

fn resource_groups(node: Node, has_parent: bool) -> Value {
    let [borrowing, lending] = [node.borrowing, node.lending].map(|limit| limit.filter(|_| has_parent));
    let cpu = json!({ "name": "cpu", "nominalQuota": node.nominal, "borrowingLimit": borrowing, "lendingLimit": lending });
    json!([{ "coveredResources": ["cpu"], "flavors": [{ "name": "f", "resources": [cpu] }] }])
}

fn world_of(nodes: [Node; PARENTS.len()]) -> World {
    let mut world = World::new(&[("f", 0)], &json!({}));
    for (at, node) in nodes.into_iter().enumerate() {
        let (name, parent) = (format!("n{at}"), PARENTS[at].map(|it| format!("n{it}")));
        let groups = resource_groups(node, parent.is_some());
        if at < FIRST_QUEUE {
            let spec = from_value(json!({ "parentName": parent, "resourceGroups": groups })).unwrap();
            world
                .events
                .push_back(Event::Cohort(Key::cluster(&name), Some(Arc::new(Cohort::new(&name, spec)))));
            continue;
        }
        let preemption = json!({ "reclaimWithinCohort": if node.reclaims { "Any" } else { "Never" } });
        let spec = json!({ "cohortName": parent, "resourceGroups": groups, "preemption": preemption });
        let mut queue = fixtures::cluster_queue(&[], &spec);
        queue.metadata.name = Some(name.clone());
        world.put(queue);
        let mut local =
            LocalQueue::new(&name, LocalQueueSpec { cluster_queue: name.clone(), ..Default::default() });
        local.metadata.namespace = Some(NAMESPACE.into());
        world.put(local);
    }
    world
}

fn leaving(world: &World) -> Vec<String> {
    let leaving = world.workloads.all().filter(|it| it.is_evicted() && it.has_quota());
    leaving.filter_map(|it| it.metadata.name.clone()).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn preemption_comes_to_an_end(
        nodes in prop::array::uniform8(node()),
        jobs in prop::collection::vec((FIRST_QUEUE..PARENTS.len(), 1..4, 0..2, any::<Index>()), 1..14),
    ) {
        let mut world = world_of(nodes);
        for (number, (queue, cpu, priority, first_to_stop)) in jobs.into_iter().enumerate() {
            let workload = fixtures::workload(&format!("w{number}"), cpu, priority);
            world.put(fixtures::patched(&workload, &json!({ "spec": { "queueName": format!("n{queue}") } })));
            world.settle();
            for victims in 0.. {
                let leaving = leaving(&world);
                if leaving.is_empty() {
                    break;
                }
                prop_assert!(victims < MOST_VICTIMS, "{leaving:?} is preempted without end");
                world.release(first_to_stop.get::<String>(&leaving));
            }
        }
    }
}
