//! What follows a scenario's last step: its objects come to rest, its writes are judged, and it is cleaned up.

use std::time::{Duration, Instant, SystemTime};

use clusters::Traffic;
use harness::driver::{Scope, check_traffic, digest, write_habits};
use harness::{Error, Step};
use report::{Outcome, ScenarioResult, Tally};

use super::attempt::Conclusion;
use super::execute::Execution;
use super::{Runner, cleanup};

/// Objects that have not changed for this long are at rest. Kueue and the Job controller gather changes for a second.
const QUIET: Duration = Duration::from_millis(2500);
/// On a busy machine, a controller may have this many requests for other objects to make first.
const BACKLOG: u32 = 30;
const LONGEST_UNREST: Duration = Duration::from_secs(15);

impl Runner {
    pub(super) async fn conclude(&self, execution: Execution) -> Conclusion {
        let Execution { attempt, mut result, scope, ended, .. } = execution;
        let (has_passed, has_proxy) =
            (result.outcome == Outcome::Passed, self.session.environment.has_proxy());
        let awaits_rest = has_passed && attempt.injection.is_none() && self.looks_into_passes();
        let is_seeded = scope.state.lock().is_seeded;
        let is_at_rest = awaits_rest && self.comes_to_rest(&scope).await;
        let (versions, rested) = (scope.journal.versions(), SystemTime::now());

        let (mut traffic, verdict) =
            if has_proxy { self.judge_traffic(&scope, ended).await } else { (Traffic::default(), Ok(())) };
        if has_passed && let Err(stop) = verdict {
            let judged = self.judge(
                &attempt.case,
                result.round,
                Err(Error::unplaced(stop)),
                Instant::now(),
                Duration::ZERO,
            );
            let ScenarioResult { outcome, reason, failure, .. } = judged;
            result = ScenarioResult { outcome, reason, failure, ..result };
        }
        let has_digest = is_at_rest && !is_seeded && result.outcome == Outcome::Passed;
        if has_digest {
            result.behaviour = Some(digest(&versions));
            result.habits = Tally::of_each(write_habits(&versions));
        }
        traffic.writes.retain(|write| write.at <= ended);

        if let Err(stop) = cleanup::after_scenario(&self.session, &scope, self.removal.get()).await {
            // What is left, such as a connection that keeps collecting, could falsify later scenarios.
            self.halt.because(format!("cleaning up after {} failed: {stop}", result.scenario.id));
        }
        self.session.close_scope(&scope);
        let digested = has_digest.then(|| (scope.name.clone(), rested));
        Conclusion { attempt, result, traffic, is_seeded, digested }
    }

    /// Otherwise nobody sees more of a pass than its line.
    pub(super) fn looks_into_passes(&self) -> bool {
        self.takes_digests || self.session.environment.has_proxy()
    }

    async fn judge_traffic(&self, scope: &Scope, ended: SystemTime) -> (Traffic, Step) {
        match self.session.environment.take_traffic(&scope.name).await {
            Ok(traffic) => {
                let (case, versions) = (&scope.case, scope.journal.versions());
                let verdict =
                    check_traffic(case.profile, |it| case.is_waived(it), &versions, &traffic.writes, ended);
                (traffic, verdict)
            }
            Err(error) => (Traffic::default(), Err(error.into())),
        }
    }

    async fn comes_to_rest(&self, scope: &Scope) -> bool {
        let quiet = QUIET + self.load.recent_latency() * BACKLOG;
        tokio::select! {
            is_at_rest = scope.journal.at_rest(quiet, tokio::time::Instant::now() + LONGEST_UNREST) => is_at_rest,
            _ = self.halt.called() => false,
        }
    }
}
