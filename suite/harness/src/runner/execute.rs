//! Runs one scenario, judges it, and explains a failure.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use clusters::Crash;
use report::{Outcome, ScenarioInfo, ScenarioResult};

use super::capture::capture;
use super::{Runner, cleanup, closing, diagnosis, log, select};
use crate::history::timeline;
use crate::scenario::Scope;
use crate::{Definition, Error, Invariant, Result, Scenario, Stop, millis};

pub(super) struct Trial {
    pub(super) definition: &'static Definition,
    pub(super) info: ScenarioInfo,
    pub(super) round: u32,
}

pub(super) struct Execution {
    pub(super) result: ScenarioResult,
    pub(super) met_a_crash: bool,
}

/// Makes the command that runs one scenario again.
pub(crate) type Rerun = Box<dyn Fn(&str) -> String>;

impl Runner {
    pub(super) async fn execute(&self, trial: Trial) -> Execution {
        let (began, began_at) = (Instant::now(), SystemTime::now());
        let scope = self.session.open_scope(trial.definition);
        let mut verdict = self.on_own_thread(&scope).await;
        let duration = began.elapsed();

        let crashes = self.session.environment.crashes().await.unwrap_or_default();
        let crash =
            crashes.into_iter().filter(|crash| crash.at >= began_at).max_by_key(|crash| crash.control_plane);
        let waives_crashes =
            trial.definition.waives.iter().any(|(it, _)| *it == Invariant::NoControllerCrashes);
        if let Some(crash) = crash.as_ref().filter(|crash| crash.control_plane || !waives_crashes) {
            verdict = Err(Error::unplaced(blame(crash)));
        } else if let Some(gap) = self.session.gap_since(began) {
            verdict = Err(Error::unplaced(Stop::Inconclusive(gap)));
        }

        let versions = scope.journal.versions();
        let mut result = self.judge(trial, verdict, began, duration);
        result.timeline = timeline(&versions, began);
        let notes = std::mem::take(&mut scope.state.lock().notes);
        if let Some(failure) = result.failure.as_mut().filter(|_| !notes.is_empty()) {
            let steps =
                notes.iter().map(|(at, step)| format!("{:7.2}s  {step}", (*at - began).as_secs_f64()));
            let (seed, steps) = (self.session.options.seed, steps.collect::<Vec<_>>().join("\n"));
            failure.message = format!("Steps, with seed {seed}:\n{steps}\n\n{}", failure.message);
        }
        if let Some(failure) = &mut result.failure
            && let Some(finding) = diagnosis::missing_webhooks(&self.session, &scope).await
        {
            failure.message = format!("{finding}\n\n{}", failure.message);
        }
        if !matches!(result.outcome, Outcome::Passed | Outcome::Skipped) {
            result.log = log::of(&self.session, &scope, began_at).await;
        }
        if let Err(stop) = cleanup::after_scenario(&self.session, &scope, self.keep).await {
            // What is left, such as a connection that keeps collecting, could falsify later scenarios.
            self.halt.because(format!("cleaning up after {} failed: {stop}", result.scenario.id));
        }
        self.session.close_scope(&scope);
        Execution { result, met_a_crash: crash.is_some() }
    }

    pub(super) fn unrun(&self, trial: Trial, stop: Stop) -> ScenarioResult {
        self.judge(trial, Err(Error::unplaced(stop)), Instant::now(), Duration::ZERO)
    }

    /// insta keeps its state per thread, and scenarios need not be `Send`.
    async fn on_own_thread(&self, scope: &Arc<Scope>) -> Result {
        let (session, scope, halt) = (self.session.clone(), scope.clone(), self.halt.clone());
        let runtime = tokio::runtime::Handle::current();
        let thread = tokio::task::spawn_blocking(move || {
            let cx = Scenario::new(&session, &scope);
            cx.clone().install();
            let whole = async {
                (scope.definition.run)().await?;
                closing::check(&cx).await.map_err(Error::unplaced)
            };
            capture(|| {
                runtime.block_on(async {
                    tokio::select! {
                        biased;
                        stop = halt.called() => Err(Error::unplaced(stop)),
                        verdict = whole => verdict,
                    }
                })
            })
        });
        thread.await.unwrap_or_else(|error| Err(Error::unplaced(Stop::Inconclusive(error.to_string()))))
    }

    fn judge(&self, trial: Trial, verdict: Result, began: Instant, duration: Duration) -> ScenarioResult {
        let known_failures = &self.session.environment.implementation().known_failures;
        let listed = known_failures.iter().find(|known| select::matches(&known.matches, &trial.info));
        let listed_reason = listed.map(|known| known.reason.clone());
        let (outcome, reason, failure) = match verdict {
            Ok(()) => (Outcome::Passed, listed_reason, None),
            Err(Error { stop: Stop::Skipped(reason), .. }) => (Outcome::Skipped, Some(reason), None),
            Err(Error { stop: Stop::Inconclusive(reason), .. }) => {
                (Outcome::Inconclusive, Some(reason), None)
            }
            Err(error) if listed.is_some() => {
                (Outcome::KnownFailure, listed_reason, Some(error.into_failure()))
            }
            Err(error) => (Outcome::Failed, None, Some(error.into_failure())),
        };
        ScenarioResult {
            rerun: (self.rerun)(&trial.info.id),
            scenario: trial.info,
            round: trial.round,
            outcome,
            started_ms: millis(began.saturating_duration_since(self.began)),
            duration_ms: millis(duration),
            reason,
            unclaimed: None,
            listed_as_known_failure: listed.is_some(),
            failure,
            timeline: Vec::new(),
            log: Vec::new(),
        }
    }
}

fn blame(crash: &Crash) -> Stop {
    let Crash { cluster, process, status, last_lines, .. } = crash;
    let what = format!("{process} on {cluster} ended ({status})");
    if crash.control_plane {
        return Stop::Inconclusive(what);
    }
    Invariant::NoControllerCrashes.broken(&format!("{what}. Its last lines:\n{}", last_lines.join("\n")))
}

#[cfg(test)]
mod tests {
    use clusters::ClusterName;

    use super::*;

    #[test]
    fn a_controllers_crash_is_a_failure_and_the_control_planes_is_not() {
        let crash = |control_plane| Crash {
            cluster: ClusterName::Manager,
            process: "it".to_owned(),
            control_plane,
            at: SystemTime::UNIX_EPOCH,
            status: "exit status 2".to_owned(),
            last_lines: vec!["nil pointer".to_owned()],
        };
        assert!(
            matches!(blame(&crash(false)), Stop::Failed { message, .. } if message.ends_with("nil pointer"))
        );
        assert!(matches!(blame(&crash(true)), Stop::Inconclusive(_)));
    }
}
