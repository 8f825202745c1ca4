//! Choosing the Workloads that must make room.

mod by_priority;
mod by_share;
mod search;

use std::collections::HashSet;

use batch_api::kueue::PreemptionPolicy;

use self::search::Search;
pub(super) use self::search::Victim;
use super::cache::{Position, Reservation};
use super::occupancy::{Member, Occupancy, Request};
use crate::config::PreemptionStrategy;
use crate::runtime::Key;

/// A waiting Workload, and all that it might preempt.
#[derive(Clone, Copy)]
pub(super) struct Preemptor<'s, 'a> {
    pub position: &'s Position,
    pub home: &'a Member<'a>,
    pub members: &'a [Member<'a>],
    /// Those that already make room for another.
    pub spoken_for: &'s HashSet<&'a Key>,
    /// Empty unless fair sharing is on.
    pub strategies: &'a [PreemptionStrategy],
}

impl<'a> Preemptor<'_, 'a> {
    /// As few victims as will do, and the occupancy without them.
    pub fn make_room(
        self,
        occupancy: &Occupancy<'a>,
        request: &Request,
    ) -> Option<(Vec<Victim<'a>>, Occupancy<'a>)> {
        let search = Search::new(self.home, occupancy, request);
        if search.fits(true) {
            return Some(search.finish(true));
        }
        if !self.may_preempt_for(occupancy, request) {
            return None;
        }
        let mut candidates = Vec::new();
        for member in self.members {
            let policy = if member.node == self.home.node {
                self.home.spec.preemption.within_cluster_queue
            } else if search.is_borrowing(member.node) {
                self.home.spec.preemption.reclaim_within_cohort
            } else {
                PreemptionPolicy::Never
            };
            let allowed = self.allowed_in(member, policy).filter(|it| search.is_in_the_way(it));
            candidates.extend(allowed.map(|reservation| (member.node, reservation)));
        }
        // Those that are leaving anyway cost nothing.
        candidates.sort_by_key(|(_, it)| (!it.evicted, it.preemption_order()));
        if self.strategies.is_empty() {
            by_priority::victims(&search, self.position.priority(), &candidates)
        } else {
            by_share::victims(search, self.strategies, candidates)
        }
    }

    /// What could never run on the quota of its own queue, or of a cohort below the root, needs a policy to preempt.
    fn may_preempt_for(self, occupancy: &Occupancy, request: &Request) -> bool {
        let (Occupancy { tree, ledger, .. }, node, policies) =
            (occupancy, self.home.node, &self.home.spec.preemption);
        let while_borrowing = match self.strategies {
            [] => policies.borrow_within_cohort.policy,
            _ => policies.reclaim_within_cohort,
        };
        let mut scarce = tree.columns(&request.quota).filter(|wanted| !tree.has_room(ledger, node, *wanted));
        while_borrowing != PreemptionPolicy::Never
            || scarce.all(|it| it.1 <= tree.quota(node, it.0) || !tree.is_root(tree.source(ledger, node, it)))
    }

    fn allowed_in(
        self,
        member: &'a Member,
        policy: PreemptionPolicy,
    ) -> impl Iterator<Item = &'a Reservation> {
        let priority = self.position.priority();
        let by_priority = member.state.reservations.values().map(AsRef::<Reservation>::as_ref);
        let low_enough = by_priority.take_while(move |it| match policy {
            PreemptionPolicy::Never => false,
            PreemptionPolicy::LowerPriority => it.position.priority() < priority,
            PreemptionPolicy::LowerOrNewerEqualPriority => it.position.priority() <= priority,
            PreemptionPolicy::Any => true,
        });
        low_enough.filter(move |it| {
            let is_older_peer =
                it.position.priority() == priority && it.position.since <= self.position.since;
            (policy == PreemptionPolicy::Any || !is_older_peer) && !self.spoken_for.contains(&it.position.key)
        })
    }
}
