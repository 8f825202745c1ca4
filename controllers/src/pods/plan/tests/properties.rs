//! Generated histories of a group of two, in which any write of ours may be lost.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

#[derive(Clone, Debug)]
enum Event {
    Create,
    End {
        pod: usize,
        phase: &'static str,
    },
    Delete {
        pod: usize,
    },
    /// One reconcile, of which only the writes whose bit is set get through.
    Reconcile {
        writes: u8,
    },
}

fn event() -> impl Strategy<Value = Event> {
    prop_oneof![
        2 => Just(Event::Create),
        2 => (0..8usize, prop_oneof![Just("failed"), Just("succeeded")])
            .prop_map(|(pod, phase)| Event::End { pod, phase }),
        1 => (0..8usize).prop_map(|pod| Event::Delete { pod }),
        4 => any::<u8>().prop_map(|writes| Event::Reconcile { writes }),
    ]
}

struct World {
    pods: Vec<Pod>,
    workload: Workload,
    created: usize,
}

impl World {
    fn apply(&mut self, event: &Event) {
        match *event {
            Event::Create => {
                self.created += 1;
                // Names that sort before the earlier ones, within the same second.
                self.pods.push(member(&format!("{}", 999 - self.created), "gated"));
            }
            Event::End { pod, phase } => {
                if let Some(pod) = self.pods.get_mut(pod).filter(|pod| pod.is_started()) {
                    pod.status = member("", phase).status;
                }
            }
            Event::Delete { pod } => {
                if let Some(pod) = self.pods.get_mut(pod) {
                    pod.metadata.deletion_timestamp = Some(Time(NOW));
                }
            }
            Event::Reconcile { writes } => drop(self.reconcile(writes)),
        }
    }

    /// Tells whether there was anything to write.
    fn reconcile(&mut self, writes: u8) -> bool {
        self.pods.retain(|pod| pod.has_finalizer() || !pod.is_terminating());
        let before = self.pods.clone();
        let plan = plan_for(&before, Some(&self.workload), false);
        let gets_through = |position: usize| writes & (1 << (position % 8)) != 0;
        if let Some(WorkloadAction::Edit(edited) | WorkloadAction::Status(edited)) = &plan.workload
            && gets_through(7)
        {
            self.workload = edited.clone();
        }
        for (_, (target, write)) in plan.pods.iter().enumerate().filter(|(at, _)| gets_through(*at)) {
            let pod = self.pods.iter_mut().find(|pod| pod.uid() == target.uid()).unwrap();
            match write {
                PodAction::Start(ungated) => pod.clone_from(ungated),
                PodAction::RemoveFinalizer => pod.metadata.finalizers = None,
                PodAction::Stop(_) | PodAction::DeleteExcess => {
                    assert!(pod.is_gated(), "a Pod of an admitted group was stopped");
                    pod.metadata.deletion_timestamp = Some(Time(NOW));
                }
            }
        }
        plan.workload.is_some() || !plan.pods.is_empty()
    }

    fn count(&self, matches: impl Fn(&Pod) -> bool) -> usize {
        self.pods.iter().filter(|pod| matches(pod)).count()
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(128)
    })]

    #[test]
    fn no_more_pods_run_than_have_quota_and_the_group_settles(events in prop::collection::vec(event(), 0..40)) {
        let mut world = World { pods: pods(&["gated", "gated"]), workload: workload("admitted"), created: 0 };
        for event in &events {
            world.apply(event);
            let spare = usize::try_from(world.workload.reclaimable("worker")).unwrap();
            prop_assert!(world.count(Pod::is_started) + spare <= 2);
        }

        prop_assert!((0..8).any(|_| !world.reconcile(u8::MAX)), "it keeps writing");
        let places = if world.workload.is_finished() { 0 } else { 2 };
        prop_assert_eq!(world.count(Pod::has_finalizer), places, "one Pod is held for each place");
    }
}
