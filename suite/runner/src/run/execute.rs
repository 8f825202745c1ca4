//! Runs one scenario, judges it, and explains a failure.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use clusters::Injection;
use harness::driver::{Case, Scope, millis, timeline};
use harness::{Error, Invariant, Result, Scenario, Stop};
use report::{Outcome, ScenarioResult};

use super::attempt::Attempt;
use super::capture::capture;
use super::crashes::blame;
use super::{Runner, diagnosis, log, select};

/// A scenario that has taken its last step.
pub(super) struct Execution {
    pub(super) attempt: Arc<Attempt>,
    pub(super) result: ScenarioResult,
    pub(super) met_a_crash: bool,
    pub(super) scope: Arc<Scope>,
    pub(super) ended: SystemTime,
}

impl Runner {
    pub(super) async fn execute(&self, attempt: Arc<Attempt>, round: u32) -> Execution {
        let (case, began, began_at) = (&attempt.case, Instant::now(), SystemTime::now());
        let scope = self.session.open_scope(case.clone());
        let mut verdict = self.observed(&scope, attempt.injection.clone()).await;
        let (duration, ended) = (began.elapsed(), SystemTime::now());

        let crash = self.crashes.since(&self.session.environment, began_at).await.unwrap_or_else(|stop| {
            verdict = Err(Error::unplaced(stop));
            None
        });
        if let Some(crash) = &crash {
            self.crashes.answer_for(crash);
        }
        let blamed =
            crash.as_ref().filter(|it| it.control_plane || !case.is_waived(Invariant::NoControllerCrashes));
        if let Some(crash) = blamed {
            verdict = Err(Error::unplaced(blame(crash)));
        } else if let Some(gap) = self.session.gap_since(began) {
            verdict = Err(Error::unplaced(Stop::Inconclusive(gap)));
        }

        let mut result = self.judge(case, round, verdict, began, duration);
        // A list of known failures is about requirements, and excuses no crash.
        if blamed.is_some() && result.outcome == Outcome::KnownFailure {
            (result.outcome, result.reason, result.listed_as_known_failure) = (Outcome::Failed, None, false);
        }
        if let Some(starvation) = self.load.starvation(duration).filter(|_| blamed.is_none())
            && let Some(failure) = result.failure.take_if(|_| result.outcome == Outcome::Failed)
        {
            result.outcome = Outcome::Inconclusive;
            result.reason = Some(format!("{starvation}. {}", failure.message));
        }
        if result.outcome != Outcome::Passed || self.looks_into_passes() {
            result.timeline = timeline(&scope.journal.versions(), began);
        }
        let notes = std::mem::take(&mut scope.state.lock().notes);
        if let Some(failure) = result.failure.as_mut().filter(|_| !notes.is_empty()) {
            let steps =
                notes.iter().map(|(at, step)| format!("{:7.2}s  {step}", (*at - began).as_secs_f64()));
            let (seed, steps) = (self.session.options.seed, steps.collect::<Vec<_>>().join("\n"));
            // Summaries show the first line, and the diff follows the last.
            let headline = failure.message.lines().next().unwrap_or_default();
            failure.message =
                format!("{headline}\n\nSteps, with seed {seed}:\n{steps}\n\n{}", failure.message);
        }
        if let Some((failure, played)) = result.failure.as_mut().zip(scope.state.lock().played.take()) {
            failure.message = format!("{}\n{played}", failure.message);
        }
        if let Some(failure) = &mut result.failure
            && let Some(finding) = diagnosis::missing_webhooks(&self.session, &scope).await
        {
            failure.message = format!("{finding}\n\n{}", failure.message);
        }
        if !matches!(result.outcome, Outcome::Passed | Outcome::Skipped) {
            result.log = log::of(&self.session, &scope, began_at).await;
        }
        Execution { attempt, result, met_a_crash: crash.is_some(), scope, ended }
    }

    async fn observed(&self, scope: &Arc<Scope>, injection: Option<Injection>) -> Result {
        let environment = &self.session.environment;
        if environment.has_proxy() {
            environment
                .observe(&scope.name, injection)
                .await
                .map_err(|error| Error::unplaced(error.into()))?;
        }
        self.on_own_thread(scope).await
    }

    pub(super) fn unrun(&self, case: &Case, round: u32, stop: Stop) -> ScenarioResult {
        self.judge(case, round, Err(Error::unplaced(stop)), Instant::now(), Duration::ZERO)
    }

    /// insta keeps its state per thread, and scenarios need not be `Send`.
    pub(super) async fn on_own_thread(&self, scope: &Arc<Scope>) -> Result {
        let (session, scope, halt) = (self.session.clone(), scope.clone(), self.halt.clone());
        let runtime = tokio::runtime::Handle::current();
        let thread = tokio::task::spawn_blocking(move || {
            let cx = Scenario::new(&session, &scope);
            let whole = async {
                (scope.case.run)().await?;
                cx.check_closing().await.map_err(Error::unplaced)
            };
            cx.enter(|| {
                capture(|| {
                    runtime.block_on(async {
                        tokio::select! {
                            biased;
                            stop = halt.called() => Err(Error::unplaced(stop)),
                            verdict = whole => verdict,
                        }
                    })
                })
            })
        });
        thread.await.unwrap_or_else(|error| Err(Error::unplaced(Stop::Inconclusive(error.to_string()))))
    }

    pub(super) fn judge(
        &self,
        case: &Case,
        round: u32,
        verdict: Result,
        began: Instant,
        duration: Duration,
    ) -> ScenarioResult {
        let mut result = ScenarioResult {
            rerun: (self.rerun)(&case.info.id),
            scenario: case.info.clone(),
            round,
            outcome: Outcome::Passed,
            started_ms: millis(began.saturating_duration_since(self.began)),
            duration_ms: millis(duration),
            reason: None,
            unclaimed: None,
            listed_as_known_failure: false,
            failure: None,
            fault: None,
            timeline: Vec::new(),
            log: Vec::new(),
            behaviour: None,
            habits: Vec::new(),
        };
        let mut judged = case.info.clone();
        if let Err(error) = verdict {
            let reason = Some(error.stop.to_string());
            match error.stop {
                Stop::Unclaimed(claim) => {
                    (result.outcome, result.reason, result.unclaimed) =
                        (Outcome::Skipped, reason, Some(claim));
                }
                Stop::Skipped(_) => (result.outcome, result.reason) = (Outcome::Skipped, reason),
                Stop::Inconclusive(_) => (result.outcome, result.reason) = (Outcome::Inconclusive, reason),
                Stop::Failed { .. } | Stop::Refused { .. } | Stop::SetUp { .. } => {
                    let mut failure = error.into_failure();
                    failure.set_up.take_if(|relied_on| judged.requirements.contains(relied_on));
                    // That its own requirement is known to fail does not excuse a set-up that broke another.
                    if let Some(relied_on) = &failure.set_up {
                        judged.requirements = vec![relied_on.clone()];
                    }
                    (result.outcome, result.failure) = (Outcome::Failed, Some(failure));
                }
            }
        }
        let known_failures = &self.session.environment.implementation().known_failures;
        if let Some(known) = select::known_failure(known_failures, &judged) {
            result.listed_as_known_failure = true;
            result.reason.get_or_insert_with(|| known.reason.clone());
            if result.outcome == Outcome::Failed {
                result.outcome = Outcome::KnownFailure;
            }
        }
        result
    }
}
