//! Selects scenarios, runs them side by side where they allow it, and gathers the outcomes.

mod attempt;
mod capture;
mod cleanup;
mod complaints;
mod conclude;
mod crashes;
mod diagnosis;
mod durations;
mod execute;
mod faults;
mod lanes;
mod load;
mod log;
mod narrow;
mod obstacle;
mod preflight;
mod schedule;
mod select;
mod shard;
mod shrink;
mod upgrade;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use attempt::{Attempt, Conclusion};
pub(crate) use capture::{configure_insta, install_panic_hook};
pub(crate) use cleanup::{Leftovers, Removal, after_scenario, sweep};
use clusters::{ClusterName, Feature, Profile, Traffic};
pub(crate) use crashes::Crashes;
pub(crate) use durations::Forecast;
pub(crate) use faults::FaultPlan;
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use harness::driver::{Case, Session};
use harness::{Alone, Step};
pub(crate) use lanes::Lanes;
pub(crate) use load::Load;
pub(crate) use obstacle::obstacle;
pub(crate) use preflight::{check_pods_are_left_alone, guard_workers};
use report::{Event, ScenarioResult, Terminal};
use schedule::Schedule;
pub(crate) use select::Selection;
pub(crate) use shard::{Part, deal};

use crate::halt::Halt;

/// Makes the command that runs one scenario again.
pub(crate) type Rerun = Rc<dyn Fn(&str) -> String>;

pub(crate) struct Runner {
    pub(crate) session: Arc<Session>,
    /// How many scenarios may run at once.
    pub(crate) jobs: usize,
    pub(crate) keep: bool,
    pub(crate) removal: Cell<Removal>,
    /// Whether each scenario that passes gets a digest of its behaviour.
    pub(crate) takes_digests: bool,
    pub(crate) rerun: Rerun,
    pub(crate) halt: Halt,
    pub(crate) began: Instant,
    pub(crate) crashes: Crashes,
    pub(crate) load: Load,
    pub(crate) terminal: Rc<RefCell<Terminal>>,
}

impl Runner {
    /// Runs each scenario once.
    pub(crate) async fn round(&self, round: u32, chosen: &[Arc<Case>]) -> Vec<ScenarioResult> {
        let (mut results, concluded) = self.plain_runs(round, chosen).await;
        results.extend(concluded.into_iter().map(|it| it.result));
        results
    }

    /// The results of those that cannot run here or that belong to an upgrade, and what came of the others.
    async fn plain_runs(&self, round: u32, chosen: &[Arc<Case>]) -> (Vec<ScenarioResult>, Vec<Conclusion>) {
        let (mut results, mut upgrading, mut attempts) = (Vec::new(), Vec::new(), Vec::new());
        for case in chosen {
            match obstacle(&self.session.environment, case) {
                Some(stop) => results.push(self.announce(self.unrun(case, round, stop))),
                None if case.needs.contains(&Feature::UPGRADE) => upgrading.push(case.clone()),
                None => attempts.push(Attempt::plain(case)),
            }
        }
        results.extend(self.upgrade(round, &upgrading).await);
        let began = SystemTime::now();
        let mut concluded = self.side_by_side(round, attempts, None).await;
        if self.takes_digests && self.halt.reason().is_none() {
            complaints::add_to(&mut concluded, &self.session.environment, began).await;
        }
        (results, concluded)
    }

    /// Each profile is started once. Those that have not begun by the `deadline` are left out.
    async fn side_by_side(
        &self,
        round: u32,
        attempts: Vec<Arc<Attempt>>,
        deadline: Option<Instant>,
    ) -> Vec<Conclusion> {
        let mut schedule = Schedule::new(self.jobs);
        for attempt in attempts {
            schedule.add(attempt);
        }
        let unrun = |attempt: Arc<Attempt>, stop| Conclusion {
            result: self.unrun(&attempt.case, round, stop),
            attempt,
            traffic: Traffic::default(),
            is_seeded: false,
            digested: None,
        };
        let may_start = || self.halt.reason().is_none() && deadline.is_none_or(|it| Instant::now() < it);
        let (mut running, mut resting) = (FuturesUnordered::new(), FuturesUnordered::new());
        let (mut concluded, mut in_force) = (Vec::new(), Some(Profile::DEFAULT));
        loop {
            while let Some(attempt) = may_start().then(|| schedule.start_next()).flatten() {
                if let Err(stop) = self.enter(attempt.case.profile, &mut in_force).await {
                    schedule.finish(&attempt);
                    let conclusion = unrun(attempt, stop);
                    self.show(&conclusion.event());
                    concluded.push(conclusion);
                    continue;
                }
                self.show(&Event::ScenarioStarted(&attempt.case.info));
                running.push(self.execute(attempt, round));
            }
            tokio::select! {
                Some(execution) = running.next() => {
                    schedule.rest(&execution.attempt);
                    schedule.adapt(self.load.is_high());
                    if execution.met_a_crash || execution.attempt.case.has_alone(Alone::Controller) {
                        in_force = None;
                    }
                    resting.push(self.conclude(execution));
                }
                Some(conclusion) = resting.next() => {
                    schedule.finish(&conclusion.attempt);
                    self.show(&conclusion.event());
                    concluded.push(conclusion);
                }
                else => break,
            }
        }
        if self.halt.reason().is_some() {
            for attempt in schedule.into_waiting() {
                concluded.push(unrun(attempt, self.halt.called().await));
            }
        } else if let Err(stop) = self.enter(Profile::DEFAULT, &mut in_force).await {
            self.halt.because(format!("the controller could not be restored: {stop}"));
        }
        concluded
    }

    /// Has every controller running, and the manager's in this profile. `None` is an unknown state.
    async fn enter(&self, profile: Profile, in_force: &mut Option<Profile>) -> Step {
        let environment = &self.session.environment;
        if *in_force == Some(profile) || !environment.can_inject_faults() {
            return Ok(());
        }
        *in_force = None;
        if profile.declaration().is_some_and(|it| it.without_earlier_workloads) {
            // Its webhook must answer for that.
            environment.start_controller(ClusterName::Manager).await?;
            self.session.finish_earlier_workloads().await?;
        }
        environment.use_profile(profile).await?;
        for cluster in environment.clusters() {
            environment.start_controller(cluster).await?;
        }
        *in_force = Some(profile);
        Ok(())
    }

    fn announce(&self, result: ScenarioResult) -> ScenarioResult {
        self.show(&Event::ScenarioFinished(&result));
        result
    }

    pub(crate) fn show(&self, event: &Event) {
        self.terminal.borrow_mut().handle(event);
    }
}
