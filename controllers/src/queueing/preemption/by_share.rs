//! Preemption under fair sharing: whoever has the greatest share gives way, as far as the strategies allow.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use batch_api::kueue::Reason;

use super::search::{Candidate, Search, Victim};
use crate::config::PreemptionStrategy;
use crate::queueing::occupancy::Occupancy;
use crate::queueing::tree::Share;

pub(super) fn victims<'a>(
    mut search: Search<'_, 'a>,
    strategies: &[PreemptionStrategy],
    candidates: Vec<Candidate<'a>>,
) -> Option<(Vec<Victim<'a>>, Occupancy<'a>)> {
    let mut by_queue: BTreeMap<usize, Vec<Candidate<'a>>> = BTreeMap::new();
    for candidate in candidates {
        by_queue.entry(candidate.0).or_default().push(candidate);
    }
    let is_owed = search.occupancy.borrowing_height(search.home.node, search.request) == 0;
    for &strategy in strategies {
        loop {
            let offers = by_queue.values().filter_map(|all| Offer::best(&search, strategy, is_owed, all));
            let Some(Offer { candidate, position, reason, .. }) = offers.max_by(Offer::compare) else {
                break;
            };
            search.take(candidate, reason);
            by_queue.entry(candidate.0).or_default().remove(position);
            if search.fits(true) {
                return Some(search.finish(true));
            }
        }
    }
    None
}

/// The first Workload of one ClusterQueue that may be preempted.
struct Offer<'a> {
    candidate: Candidate<'a>,
    position: usize,
    reason: Reason,
    /// The share of the highest node that holds it and not the preemptor, and then that of its queue.
    shares: [Share; 2],
}

impl<'a> Offer<'a> {
    fn best(
        search: &Search,
        strategy: PreemptionStrategy,
        is_owed: bool,
        all: &[Candidate<'a>],
    ) -> Option<Self> {
        let (home, node, tree) = (search.home.node, all.first()?.0, search.occupancy.tree);
        if !search.can_take_from(node) {
            return None;
        }
        let mut ledger = search.occupancy.ledger.clone();
        tree.charge(&mut ledger, home, &search.request.quota, 1);
        let [ours, theirs] = [(home, node), (node, home)].map(|(a, b)| tree.branch(a, b).last().unwrap_or(a));
        let (our_share, shares) =
            (tree.share(&ledger, ours), [theirs, node].map(|it| tree.share(&ledger, it)));
        let is_fair = |(_, reservation): &Candidate| match strategy {
            PreemptionStrategy::LessThanInitialShare => our_share < shares[0],
            PreemptionStrategy::LessThanOrEqualToFinalShare => {
                tree.charge(&mut ledger, node, &reservation.usage, -1);
                let left = tree.share(&ledger, theirs);
                tree.charge(&mut ledger, node, &reservation.usage, 1);
                our_share <= left
            }
        };
        let (position, reason) = if node == home {
            (0, Reason::InClusterQueue)
        } else if is_owed {
            (0, Reason::InCohortReclamation)
        } else if our_share > shares[0] {
            return None;
        } else {
            (all.iter().position(is_fair)?, Reason::InCohortFairSharing)
        };
        Some(Self { candidate: all[position], position, reason, shares })
    }

    fn compare(&self, other: &Self) -> Ordering {
        let [ours, theirs] = [self, other].map(|offer| offer.candidate.1);
        (ours.evicted.cmp(&theirs.evicted))
            .then(self.shares[0].compare(other.shares[0]))
            .then(self.shares[1].compare(other.shares[1]))
            .then(theirs.preemption_order().cmp(&ours.preemption_order()))
    }
}
