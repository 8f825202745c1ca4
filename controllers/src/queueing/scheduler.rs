//! One pass over a ClusterQueue: who gets quota, who must make room, and why the rest wait.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use batch_api::kueue::{FlavorSearch, PodSetAssignment, QueueingStrategy};

use super::{
    assignment::{Occupancy, Quota},
    demand::Demand,
    ledger::{Book, Holder, Position},
    preemption,
    usage::Usage,
};
use crate::runtime::Key;

#[derive(Debug, PartialEq)]
pub(super) enum Decision {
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
    /// What is left of a line waits.
    Park {
        line: Arc<str>,
        explanation: String,
    },
}

pub(super) struct Pass<'a> {
    pub quota: Quota<'a>,
    pub book: &'a Book,
    pub selects_namespace: &'a dyn Fn(&str) -> bool,
    /// Whether a write to this Workload is still unconfirmed.
    pub is_busy: &'a dyn Fn(&Key) -> bool,
    /// The most reservations to make.
    pub limit: usize,
}

/// Usage as the pass has changed it.
struct Tally<'a> {
    used: Usage,
    /// Once the victims have left and their preemptors have come. Quota that is freed for a
    /// preemptor must not go to another, or the preemption would start again.
    projected: Usage,
    victims: HashSet<&'a Key>,
}

enum Verdict<'a> {
    Fits(Vec<PodSetAssignment>),
    /// It waits, for these victims if there are any.
    Waits(Vec<&'a Holder>),
}

impl<'a> Pass<'a> {
    pub fn run(&self) -> Vec<Decision> {
        let used = self.book.totals.reservation.clone();
        let mut tally = Tally { projected: used.clone(), used, victims: HashSet::new() };
        let mut decisions = Vec::new();
        let mut reserved = 0;
        let mut heads = BTreeMap::new();
        for line in self.book.lines.values() {
            let mut members = line.members.iter();
            heads.extend(members.next().map(|head| (head, (line, members))));
        }

        while let Some((head, (line, mut behind))) = heads.pop_first() {
            let park = |explanation| Decision::Park { line: Arc::clone(&line.id), explanation };
            if !(self.selects_namespace)(&line.demand.namespace) {
                decisions
                    .push(park("The ClusterQueue's namespaceSelector does not select this namespace".into()));
                continue;
            }
            match self.judge(head, &line.demand, &mut tally) {
                // Nobody may overtake it. The event that ends its write starts another pass.
                Verdict::Fits(_) if reserved == self.limit || (self.is_busy)(&head.key) => break,
                Verdict::Fits(assignments) => {
                    decisions.push(Decision::Reserve { workload: head.key.clone(), assignments });
                    reserved += 1;
                    heads.extend(behind.next().map(|next| (next, (line, behind))));
                }
                Verdict::Waits(victims) => {
                    decisions.extend(victims.iter().filter(|victim| !victim.evicted).map(|victim| {
                        Decision::Preempt { victim: victim.position.key.clone(), preemptor: head.key.clone() }
                    }));
                    let explanation = self.explain(&line.demand);
                    if self.quota.spec.queueing_strategy == QueueingStrategy::StrictFifo {
                        decisions.push(Decision::Block { workload: head.key.clone(), explanation });
                        break;
                    }
                    decisions.push(park(explanation));
                }
            }
        }
        decisions
    }

    fn judge(&self, head: &Position, demand: &Demand, tally: &mut Tally<'a>) -> Verdict<'a> {
        let spec = self.quota.spec;
        let current = tally.used.max(&tally.projected);
        let mut assignments = match spec.flavor_fungibility.when_can_preempt {
            FlavorSearch::TryNextFlavor => self.quota.assign(demand, Occupancy::fixed(&current)).ok(),
            FlavorSearch::MayStopSearch => None,
        };
        let mut candidates = Vec::new();
        if assignments.is_none() {
            candidates = preemption::candidates(self.book, spec.preemption.within_cluster_queue, head);
            candidates.retain(|candidate| !tally.victims.contains(&candidate.position.key));
            let mut irreducible = tally.projected.clone();
            for candidate in &candidates {
                irreducible.subtract(&candidate.usage);
            }
            assignments =
                self.quota.assign(demand, Occupancy { current: &current, irreducible: &irreducible }).ok();
        }
        let Some(assignments) = assignments else { return Verdict::Waits(Vec::new()) };

        let wanted = Usage::of(&assignments);
        let verdict = if self.quota.has_room(&wanted, &current) {
            tally.used.add(&wanted);
            Verdict::Fits(assignments)
        } else {
            let victims = preemption::victims(self.quota, &wanted, &tally.projected, &candidates);
            for &victim in &victims {
                tally.projected.subtract(&victim.usage);
                tally.victims.insert(&victim.position.key);
            }
            Verdict::Waits(victims)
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
