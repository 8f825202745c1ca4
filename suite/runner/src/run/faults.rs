//! Replays the scenarios that passed, with a fault at each of their writes.
//!
//! One replay meets its fault at every write. Only a scenario that fails so is replayed for each write apart.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use clusters::{Fault, Injection, WriteId};
use harness::driver::Case;
use harness::{Alone, Resource};
use report::{Event, Finding, Outcome, Replays, ScenarioResult};
use tokio_util::sync::CancellationToken;

use super::attempt::{Attempt, Conclusion};
use super::schedule::restarts;
use super::{Removal, Runner};

/// With a crash at every write, the controllers are down for most of the time, and one wait spans many restarts.
const STRETCH_FOR_CRASHES: u32 = 4;

pub(crate) struct FaultPlan {
    pub faults: BTreeSet<Fault>,
    /// By default, each write that a plain run makes.
    pub write: Option<WriteId>,
    /// Shared equally among the faults.
    pub budget: Option<Duration>,
}

impl Runner {
    /// Runs each scenario once, and then with each fault. A finding takes the place of its scenario's plain result.
    pub(crate) async fn with_faults(
        &self,
        chosen: &[Arc<Case>],
        plan: &FaultPlan,
    ) -> (Vec<ScenarioResult>, Vec<Replays>) {
        let usual = self.removal.get();
        let lightest = if usual == Removal::RunningPods { Removal::Objects } else { usual };
        self.removal.set(if plan.faults.contains(&Fault::Crash) { lightest } else { usual });
        let (mut results, mut runs) = self.plain_runs(1, chosen).await;
        runs.sort_by(|a, b| a.result.scenario.id.cmp(&b.result.scenario.id));
        fastrand::Rng::with_seed(self.session.options.seed).shuffle(&mut runs);

        let (mut summaries, mut budget) = (Vec::new(), plan.budget);
        for (&fault, left) in plan.faults.iter().zip((1..=plan.faults.len()).rev()) {
            self.removal.set(if fault == Fault::Crash { lightest } else { usual });
            let attempts: Vec<_> =
                runs.iter().flat_map(|it| replays_of(it, fault, plan.write.as_ref())).collect();
            let mut summary = Replays {
                fault: fault.to_string(),
                scenarios: scenarios_among(&attempts),
                writes: attempts.iter().map(|it| writes_of(it).len()).sum(),
                ..Replays::default()
            };
            let began = Instant::now();
            let share = budget.map(|budget| budget / u32::try_from(left).unwrap_or(1));
            let deadline = share.map(|share| began + share);
            let purpose = format!("Replaying with the fault {fault}");
            // One at a time, the few that restart the controller would use up a budget.
            let (last, first) = attempts.into_iter().partition(|it| budget.is_some() && restarts(&it.case));
            let mut replays = self.replay(&purpose, first, deadline).await;
            replays.extend(self.replay(&purpose, last, deadline).await);
            (summary.replayed, summary.writes_hit) = (
                scenarios_among(replays.iter().map(|it| &it.attempt)),
                replays.iter().map(|it| it.traffic.hit.len()).sum(),
            );

            replays.retain(|it| it.result.outcome != Outcome::Passed);
            let mut findings = self.narrow(&replays, deadline).await;
            budget =
                budget.zip(share).map(|(budget, share)| budget.saturating_sub(began.elapsed().min(share)));
            summary.findings = findings.len();
            for suspect in replays.iter().filter(|it| !findings.iter().any(|found| found.is_of(it))) {
                let said = suspect.result.headline().unwrap_or_default();
                summary.unconfirmed.push(format!("{}: {said}", suspect.result.scenario.id));
            }
            for run in &mut runs {
                if let Some(place) = findings.iter().position(|found| found.is_of(run)) {
                    run.result = into_finding(findings.swap_remove(place));
                    self.show(&Event::ScenarioFinished(&run.result));
                }
            }
            summaries.push(summary);
        }
        results.extend(runs.into_iter().map(|it| it.result));
        (results, summaries)
    }

    pub(super) async fn replay(
        &self,
        purpose: &str,
        attempts: Vec<Arc<Attempt>>,
        deadline: Option<Instant>,
    ) -> Vec<Conclusion> {
        let is_late = deadline.is_some_and(|it| Instant::now() > it);
        if attempts.is_empty() || is_late || self.halt.reason().is_some() {
            return Vec::new();
        }
        self.show(&Event::ReplaysStarted { purpose, replays: attempts.len() });
        let crash_often = attempts.iter().any(|it| it.crashes_often());
        self.session.stretch_waits(if crash_often { STRETCH_FOR_CRASHES } else { 1 });
        let done = CancellationToken::new();
        let replays = async {
            let _done = done.drop_guard_ref();
            self.side_by_side(1, attempts, deadline).await
        };
        let (concluded, ()) = tokio::join!(replays, self.serve_crashes(&done));
        concluded
    }

    async fn serve_crashes(&self, done: &CancellationToken) {
        let serve = async {
            while let Some(due) = done.run_until_cancelled(self.session.environment.crash_is_due()).await {
                due?;
                self.session.crash_and_restart().await?;
            }
            // The last replay may have ended just as a controller came to a crash.
            self.session.crash_and_restart().await
        };
        if let Err(stop) = serve.await {
            self.halt.because(format!("a controller could not be restarted: {stop}"));
        }
    }
}

fn replays_of(plain: &Conclusion, fault: Fault, only: Option<&WriteId>) -> Vec<Arc<Attempt>> {
    let Conclusion { attempt, result, traffic, .. } = plain;
    // One that runs alone stops the controller itself, or must beat a time-out.
    let can_crash = !attempt.case.has_alone(Alone::Controller);
    let made = traffic
        .writes
        .iter()
        .filter(|it| it.has_succeeded && (fault != Fault::Crash || it.writer.is_queueing));
    let at: BTreeSet<_> =
        only.map_or_else(|| made.map(|it| it.id.clone()).collect(), |id| [id.clone()].into());
    let applies = result.outcome == Outcome::Passed
        && !result.listed_as_known_failure
        && (can_crash || fault != Fault::Crash);
    // If all kinds lagged at once, they would stay in step.
    let is_apart = |id: &WriteId| fault == Fault::Lag && id.plural() == Resource::Workload.plural;
    let parts: [BTreeSet<_>; 2] = at.into_iter().partition(is_apart).into();
    let parts = parts.into_iter().filter(|at| applies && !at.is_empty());
    parts.map(|at| Attempt::replay(&attempt.case, Injection { fault, at })).collect()
}

fn scenarios_among<'a>(attempts: impl IntoIterator<Item = &'a Arc<Attempt>>) -> usize {
    attempts.into_iter().map(|it| &it.case.info.id).collect::<HashSet<_>>().len()
}

fn writes_of(attempt: &Attempt) -> Vec<&WriteId> {
    attempt.injection.iter().flat_map(|it| &it.at).collect()
}

fn into_finding(Conclusion { attempt, mut result, .. }: Conclusion) -> ScenarioResult {
    let Some(Injection { fault, at }) = &attempt.injection else { return result };
    let write = at.first().filter(|_| at.len() == 1).map(ToString::to_string);
    let only =
        write.as_ref().map(|write| format!(" --write {}", shlex::try_quote(write).unwrap_or_default()));
    result.rerun = format!("{} --faults {fault}{}", result.rerun, only.unwrap_or_default());
    let finding = Finding { fault: fault.to_string(), write };
    if let Some(failure) = &mut result.failure {
        failure.message = format!("With {finding}: {}", failure.message);
    }
    ScenarioResult { fault: Some(finding), ..result }
}
