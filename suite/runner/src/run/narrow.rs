//! Turns a replay that has failed into a finding: a fault that fails twice, at one write if one is enough.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use clusters::Injection;

use super::Runner;
use super::attempt::{Attempt, Conclusion};

/// The search ends at the first write that is confirmed, and a scenario that runs alone takes its turns one by one.
const WRITES_AT_A_TIME: usize = 8;

impl Runner {
    /// After the `deadline`, no further writes are tried apart.
    pub(super) async fn narrow(&self, suspects: &[Conclusion], deadline: Option<Instant>) -> Vec<Conclusion> {
        let mut findings = Vec::<Conclusion>::new();
        for tried in (0..).step_by(WRITES_AT_A_TIME) {
            let open = suspects.iter().filter(|it| !findings.iter().any(|found| found.is_of(it)));
            let next = open.flat_map(|it| at_single_writes(it).skip(tried).take(WRITES_AT_A_TIME)).collect();
            let singles = self.replay("Trying writes apart", next, deadline).await;
            if singles.is_empty() {
                break;
            }
            self.confirm(&singles, &mut findings).await;
        }
        // Beside others that crash at every write, a controller may never live long enough to come to a scenario.
        let at_a_time = if suspects.iter().any(|it| it.attempt.crashes_often()) { 1 } else { usize::MAX };
        for suspects in suspects.chunks(at_a_time) {
            self.confirm(suspects, &mut findings).await;
        }
        findings
    }

    /// Repeats the failed replays of each scenario in turn, until it has a finding.
    async fn confirm(&self, replays: &[Conclusion], findings: &mut Vec<Conclusion>) {
        let mut candidates: Vec<_> = replays.iter().filter(|it| it.has_failed()).collect();
        while !candidates.is_empty() {
            candidates.retain(|it| !findings.iter().any(|found| found.is_of(it)));
            let mut taken = HashSet::new();
            let first_of_each = candidates.extract_if(.., |it| taken.insert(&it.attempt.case.info.id));
            let again = first_of_each.map(|it| Arc::clone(&it.attempt)).collect();
            let repeated = self.replay("Confirming", again, None).await;
            findings.extend(repeated.into_iter().filter(Conclusion::has_failed));
        }
    }
}

/// A random walk gets none: it makes hundreds of writes, in another order each time.
fn at_single_writes(suspect: &Conclusion) -> impl Iterator<Item = Arc<Attempt>> {
    let Conclusion { attempt, traffic, is_seeded, .. } = suspect;
    let at_several = attempt.injection.iter().filter(move |it| it.at.len() > 1 && !is_seeded);
    at_several.flat_map(move |&Injection { fault, .. }| {
        let at = move |id: &_| Injection { fault, at: [Clone::clone(id)].into() };
        traffic.hit.iter().map(move |id| Attempt::replay(&attempt.case, at(id)))
    })
}
