//! Preemption without fair sharing: borrowers go before the preemptor's own Workloads, each by priority.

use batch_api::kueue::{PreemptionPolicy, Reason};

use super::search::{Candidate, Search, Victim};
use crate::queueing::occupancy::Occupancy;

/// On what ground a candidate can be preempted.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ground {
    /// It borrows from a part of the tree that holds the preemptor and has the quota for it.
    Owed,
    /// `borrowWithinCohort` lets the preemptor borrow in its place.
    Outranked,
    /// Only if the preemptor then needs to borrow nothing.
    Borrows,
    SameQueue,
}

pub(super) fn victims<'a>(
    start: &Search<'_, 'a>,
    priority: i32,
    candidates: &[Candidate<'a>],
) -> Option<(Vec<Victim<'a>>, Occupancy<'a>)> {
    let (home, tree) = (start.home.node, start.occupancy.tree);
    let rule = &start.home.spec.preemption.borrow_within_cohort;
    let may_outrank = rule.policy != PreemptionPolicy::Never;
    let height = start.occupancy.borrowing_height(home, start.request);
    let ground = |&(node, reservation): &Candidate| {
        let theirs = reservation.position.priority();
        if node == home {
            Ground::SameQueue
        } else if tree.branch(home, node).any(|at| tree.height(at) >= height) {
            Ground::Owed
        } else if may_outrank
            && theirs < priority
            && rule.max_priority_threshold.is_none_or(|it| theirs <= it)
        {
            Ground::Outranked
        } else {
            Ground::Borrows
        }
    };
    let mut ranked: Vec<_> = candidates.iter().map(|candidate| (*candidate, ground(candidate))).collect();
    ranked.sort_by_key(|((_, it), ground)| {
        (!it.evicted, *ground == Ground::SameQueue, *ground != Ground::Owed)
    });

    let attempt = |may_borrow: bool| {
        let mut search = start.clone();
        for &(candidate, ground) in &ranked {
            let reason = match ground {
                Ground::Borrows if may_borrow => continue,
                Ground::Owed | Ground::Borrows => Reason::InCohortReclamation,
                Ground::Outranked => Reason::InCohortReclaimWhileBorrowing,
                Ground::SameQueue => Reason::InClusterQueue,
            };
            if search.can_take_from(candidate.0) {
                search.take(candidate, reason);
                if search.fits(may_borrow) {
                    return Some(search.finish(may_borrow));
                }
            }
        }
        None
    };
    let has = |wanted| ranked.iter().any(|(_, ground)| *ground == wanted);
    let attempts: &[bool] = match (has(Ground::Borrows), may_outrank || has(Ground::Owed)) {
        (true, true) => &[true, false],
        (true, false) if start.has_unused_quota() => &[false, true],
        _ => &[true],
    };
    attempts.iter().copied().find_map(attempt)
}
