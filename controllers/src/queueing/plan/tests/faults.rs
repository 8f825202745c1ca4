use std::sync::Arc;

use batch_api::{
    kueue::{Reason, ReclaimablePod, Workload, names::JOB_UID_LABEL},
    quantity::Amount,
};
use k8s_openapi::jiff::SignedDuration;
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};
use rstest::rstest;
use serde_json::json;

use super::world::World;
use crate::queueing::{
    fixtures::workload,
    plan::writes::{Failure, Write},
    transitions,
};

const QUOTAS: [(&str, i32); 2] = [("a", 3), ("b", 4)];

#[rstest]
#[case::refused_write_frees_its_quota(Failure::Refused, "y")]
#[case::unanswered_write_keeps_it(Failure::Unknown, "x")]
fn a_failed_reservation_counts_while_it_may_have_happened(#[case] failure: Failure, #[case] admitted: &str) {
    let mut world = World::new(&[("a", 1)], &json!({}));
    world.put(workload("x", 1, 0));
    let reservation = world.plan().remove(0);
    world.planner.write_failed(&reservation, failure, world.now);
    world.submit("y", 1, 0);
    assert_eq!(world.running(), [admitted]);
}

#[test]
fn an_orphans_quota_is_not_given_away_before_it_has_finished() {
    let mut world = World::new(&[("a", 1)], &json!({}));
    world.submit("x", 1, 0);
    world.submit("y", 1, 0);

    world.change("x", |x: &mut Workload, _| {
        x.metadata.owner_references = None;
        x.metadata.labels = Some([(JOB_UID_LABEL.to_owned(), "gone".to_owned())].into());
    });

    let targets: Vec<_> = world.plan().iter().map(|write| write.target.1.name.clone()).collect();
    assert_eq!(targets, ["x"]);
}

#[derive(Clone, Copy, Debug)]
enum Action {
    Submit {
        cpu: i32,
        priority: i32,
    },
    Finish(Index),
    Release(Index),
    Toggle(Index),
    Reclaim(Index),
    SeeOneEvent,
    Plan,
    Apply(Index),
    Refuse(Index),
    /// The planner hears nothing of a write, which happens or not.
    LoseAnswer(Index, bool),
    Restart,
}

fn action() -> impl Strategy<Value = Action> {
    let index = any::<Index>;
    prop_oneof![
        4 => (1..5, 0..3).prop_map(|(cpu, priority)| Action::Submit { cpu, priority }),
        8 => Just(Action::SeeOneEvent),
        6 => Just(Action::Plan),
        6 => index().prop_map(Action::Apply),
        2 => index().prop_map(Action::Release),
        1 => index().prop_map(Action::Finish),
        1 => index().prop_map(Action::Toggle),
        1 => index().prop_map(Action::Reclaim),
        1 => prop_oneof![index().prop_map(Action::Refuse), Just(Action::Restart)],
        1 => (index(), any::<bool>()).prop_map(|(write, happens)| Action::LoseAnswer(write, happens)),
    ]
}

fn change(world: &mut World, which: Index, edit: impl FnOnce(&mut Workload)) {
    let count = world.workloads.all().count();
    if count > 0 {
        world.change(&format!("w{}", which.index(count)), |workload, _| edit(workload));
    }
}

fn perform(world: &mut World, sent: &mut Vec<Arc<Write>>, action: Action) {
    let now = world.now;
    let mut pick = |which: Index| (!sent.is_empty()).then(|| sent.remove(which.index(sent.len())));
    match action {
        Action::Submit { cpu, priority } => {
            world.put(workload(&format!("w{}", world.workloads.all().count()), cpu, priority));
        }
        Action::Finish(which) => {
            change(world, which, |it| _ = transitions::finish(it, Reason::Failed, "", now));
        }
        Action::Release(which) => change(world, which, |it| _ = transitions::release_quota(it, now)),
        Action::Toggle(which) => change(world, which, |it| it.spec.active ^= true),
        Action::Reclaim(which) => change(world, which, |it| {
            let spare = ReclaimablePod { name: "main".into(), count: it.reclaimable("main") + 1 };
            transitions::set_reclaimable(it, &[spare]);
        }),
        Action::SeeOneEvent => {
            if let Some(event) = world.events.pop_front() {
                world.planner.observe(event, now);
            }
        }
        Action::Plan => sent.extend(world.planner.plan(2, now)),
        Action::Apply(which) => pick(which).iter().for_each(|write| world.apply(write)),
        Action::Refuse(which) => {
            if let Some(write) = pick(which) {
                world.planner.write_failed(&write, Failure::Refused, now);
            }
        }
        Action::LoseAnswer(which, happens) => {
            if let Some(write) = pick(which) {
                if happens {
                    world.apply(&write);
                }
                world.planner.write_failed(&write, Failure::Unknown, now);
            }
        }
        Action::Restart => {
            sent.clear();
            world.restart();
        }
    }
    world.now += SignedDuration::from_millis(30);
}

/// Every pod has one CPU, so this counts without the cache's arithmetic.
fn pods_left(workload: &Workload) -> i32 {
    workload.spec.pod_sets[0].count - workload.reclaimable("main")
}

fn used(world: &World, flavor: &str) -> i32 {
    let on_flavor =
        |it: &&Workload| it.assignment("main").is_some_and(|given| given.flavors["cpu"] == flavor);
    world.workloads.all().filter(|it| !it.is_finished()).filter(on_flavor).map(pods_left).sum()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn quota_is_never_exceeded_and_in_the_end_none_is_wasted(actions in prop::collection::vec(action(), 0..150)) {
        let mut world = World::new(&QUOTAS, &json!({ "preemption": { "withinClusterQueue": "LowerPriority" } }));
        let mut sent = Vec::new();
        for action in actions {
            perform(&mut world, &mut sent, action);
            for (flavor, quota) in QUOTAS {
                prop_assert!(used(&world, flavor) <= quota);
            }
        }

        for write in sent {
            world.apply(&write);
        }
        world.now += SignedDuration::from_secs(10);
        world.settle();
        loop {
            let leaving = world.workloads.all().find(|it| it.is_evicted() && it.has_quota() && !it.is_finished());
            let Some(name) = leaving.and_then(|it| it.metadata.name.clone()) else { break };
            world.release(&name);
        }

        let most_free = QUOTAS.map(|(flavor, quota)| quota - used(&world, flavor)).into_iter().max().unwrap();
        prop_assert!(most_free >= 0);
        for waiting in world.workloads.all().filter(|it| it.spec.active && !it.has_quota() && !it.is_finished()) {
            prop_assert!(pods_left(waiting) > most_free, "{:?} would fit", waiting.metadata.name);
        }
        for reported in &world.pool().status.as_ref().unwrap().flavors_reservation {
            prop_assert_eq!(reported.resources[0].total, Amount::units(used(&world, &reported.name).into()));
        }
    }
}
