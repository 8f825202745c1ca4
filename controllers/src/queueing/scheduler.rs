//! One scheduling cycle over a ClusterQueue: who gets quota, who must make room, and why the rest wait.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use batch_api::kueue::{FlavorSearch, PodSetAssignment, QueueingStrategy};

use super::{
    assignment::{Occupancy, Quota},
    cache::{ClusterQueueState, Position, Reservation},
    demand::Demand,
    preemption,
    usage::Usage,
};
use crate::runtime::Key;

#[derive(Debug, PartialEq)]
pub(super) enum Action {
    Reserve {
        workload: Key,
        assignments: Vec<PodSetAssignment>,
    },
    Preempt {
        victim: Key,
        preemptor: Key,
    },
    /// The head of a StrictFIFO queue waits, and those behind it are not looked at.
    Block {
        workload: Key,
        explanation: String,
    },
    /// What is left of a class waits.
    MarkInadmissible {
        class: Arc<str>,
        explanation: String,
    },
}

pub(super) struct Snapshot<'a> {
    pub quota: Quota<'a>,
    pub state: &'a ClusterQueueState,
    pub selects_namespace: &'a dyn Fn(&str) -> bool,
    /// Whether a write to this Workload is still unconfirmed.
    pub is_busy: &'a dyn Fn(&Key) -> bool,
    /// The most reservations to make.
    pub limit: usize,
}

/// Usage as the cycle has changed it.
struct Tally<'a> {
    used: Usage,
    /// Once the victims have left and their preemptors have come. Quota that is freed for a
    /// preemptor must not go to another, or the preemption would start again.
    projected: Usage,
    victims: HashSet<&'a Key>,
}

enum Nomination<'a> {
    Fits(Vec<PodSetAssignment>),
    /// It waits, for these victims if there are any.
    Waits(Vec<&'a Reservation>),
}

impl<'a> Snapshot<'a> {
    pub fn plan(&self) -> Vec<Action> {
        let used = self.state.totals.reservation.clone();
        let mut tally = Tally { projected: used.clone(), used, victims: HashSet::new() };
        let mut actions = Vec::new();
        let mut reserved = 0;
        let mut heads = BTreeMap::new();
        for class in self.state.classes.values() {
            let mut members = class.members.iter();
            heads.extend(members.next().map(|head| (head, (class, members))));
        }

        while let Some((head, (class, mut behind))) = heads.pop_first() {
            let mark_inadmissible =
                |explanation| Action::MarkInadmissible { class: Arc::clone(&class.id), explanation };
            if !(self.selects_namespace)(&class.demand.namespace) {
                actions.push(mark_inadmissible(
                    "The ClusterQueue's namespaceSelector does not select this namespace".into(),
                ));
                continue;
            }
            if let Some(violation) = &class.demand.violation {
                actions.push(mark_inadmissible(violation.clone()));
                continue;
            }
            match self.nominate(head, &class.demand, &mut tally) {
                // Nobody may overtake it. The event that ends its write starts another cycle.
                Nomination::Fits(_) if reserved == self.limit || (self.is_busy)(&head.key) => break,
                Nomination::Fits(assignments) => {
                    actions.push(Action::Reserve { workload: head.key.clone(), assignments });
                    reserved += 1;
                    heads.extend(behind.next().map(|next| (next, (class, behind))));
                }
                Nomination::Waits(victims) => {
                    actions.extend(victims.iter().filter(|victim| !victim.evicted).map(|victim| {
                        Action::Preempt { victim: victim.position.key.clone(), preemptor: head.key.clone() }
                    }));
                    let explanation = self.explain(&class.demand);
                    if self.quota.spec.queueing_strategy == QueueingStrategy::StrictFifo {
                        actions.push(Action::Block { workload: head.key.clone(), explanation });
                        break;
                    }
                    actions.push(mark_inadmissible(explanation));
                }
            }
        }
        actions
    }

    fn nominate(&self, head: &Position, demand: &Demand, tally: &mut Tally<'a>) -> Nomination<'a> {
        let spec = self.quota.spec;
        let current = tally.used.max(&tally.projected);
        let mut assignments = match spec.flavor_fungibility.when_can_preempt {
            FlavorSearch::TryNextFlavor => self.quota.assign(demand, Occupancy::fixed(&current)).ok(),
            FlavorSearch::MayStopSearch => None,
        };
        let mut candidates = Vec::new();
        if assignments.is_none() {
            candidates = preemption::candidates(self.state, spec.preemption.within_cluster_queue, head);
            candidates.retain(|candidate| !tally.victims.contains(&candidate.position.key));
            let mut irreducible = tally.projected.clone();
            for candidate in &candidates {
                irreducible.subtract(&candidate.usage);
            }
            assignments =
                self.quota.assign(demand, Occupancy { current: &current, irreducible: &irreducible }).ok();
        }
        let Some(assignments) = assignments else { return Nomination::Waits(Vec::new()) };

        let wanted = Usage::of(&assignments);
        let verdict = if self.quota.has_room(&wanted, &current) {
            tally.used.add(&wanted);
            Nomination::Fits(assignments)
        } else {
            let victims = preemption::victims(self.quota, &wanted, &tally.projected, &candidates);
            for &victim in &victims {
                tally.projected.subtract(&victim.usage);
                tally.victims.insert(&victim.position.key);
            }
            Nomination::Waits(victims)
        };
        tally.projected.add(&wanted);
        verdict
    }

    /// Says nothing of the present usage, or every admission would rewrite every waiting Workload.
    fn explain(&self, demand: &Demand) -> String {
        match self.quota.assign(demand, Occupancy::fixed(&Usage::default())) {
            Ok(_) => "Waiting for quota that other Workloads hold".to_owned(),
            Err(no_fit) => no_fit.to_string(),
        }
    }
}
