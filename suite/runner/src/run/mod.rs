//! Selects scenarios, runs them side by side where they allow it, and gathers the outcomes.

mod capture;
mod cleanup;
mod crashes;
mod diagnosis;
mod execute;
mod log;
mod obstacle;
mod preflight;
mod schedule;
mod select;
mod shrink;
mod upgrade;

use std::sync::Arc;
use std::time::Instant;

pub(crate) use capture::{configure_insta, install_panic_hook};
pub(crate) use cleanup::{Leftovers, after_scenario, sweep};
use clusters::{ClusterName, Feature, Profile};
pub(crate) use crashes::Crashes;
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use harness::driver::{Case, Session};
use harness::{Alone, Step};
pub(crate) use obstacle::obstacle;
pub(crate) use preflight::{check_pods_are_left_alone, guard_workers};
use report::{Event, ScenarioResult, Terminal};
use schedule::Schedule;
pub(crate) use select::Selection;

use crate::halt::Halt;

/// Makes the command that runs one scenario again.
pub(crate) type Rerun = Box<dyn Fn(&str) -> String>;

pub(crate) struct Runner {
    pub(crate) session: Arc<Session>,
    /// How many scenarios may run at once.
    pub(crate) jobs: usize,
    pub(crate) keep: bool,
    pub(crate) rerun: Rerun,
    pub(crate) halt: Halt,
    pub(crate) began: Instant,
    pub(crate) crashes: Crashes,
}

impl Runner {
    /// Runs each scenario once, grouped so that each profile is started once.
    pub(crate) async fn round(
        &self,
        round: u32,
        chosen: &[Arc<Case>],
        terminal: &mut Terminal,
    ) -> Vec<ScenarioResult> {
        let mut results = Vec::new();
        let mut schedule = Schedule::new(self.jobs);
        let mut upgrading = Vec::new();
        for case in chosen {
            match obstacle(&self.session.environment, case) {
                Some(stop) => results.push(announce(terminal, self.unrun(case, round, stop))),
                None if case.needs.contains(&Feature::UPGRADE) => upgrading.push(case.clone()),
                None => schedule.add(case.clone()),
            }
        }
        results.extend(self.upgrade(round, &upgrading, terminal).await);
        let mut running = FuturesUnordered::new();
        let mut in_force = Some(Profile::DEFAULT);
        while self.halt.reason().is_none() || !running.is_empty() {
            while let Some(case) = self.halt.reason().is_none().then(|| schedule.start_next()).flatten() {
                if let Err(stop) = self.enter(case.profile, &mut in_force).await {
                    schedule.finish(&case);
                    results.push(announce(terminal, self.unrun(&case, round, stop)));
                    continue;
                }
                terminal.handle(&Event::ScenarioStarted(&case.info));
                running.push(async move { (self.execute(&case, round).await, case) });
            }
            let Some((execution, case)) = running.next().await else { break };
            schedule.finish(&case);
            if execution.met_a_crash || case.has_alone(Alone::Controller) {
                in_force = None;
            }
            results.push(announce(terminal, execution.result));
        }
        match self.halt.reason() {
            Some(_) => {
                for case in schedule.into_waiting() {
                    results.push(self.unrun(&case, round, self.halt.called().await));
                }
            }
            None => {
                if let Err(stop) = self.enter(Profile::DEFAULT, &mut in_force).await {
                    self.halt.because(format!("the controller could not be restored: {stop}"));
                }
            }
        }
        results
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
        for cluster in ClusterName::ALL {
            environment.start_controller(cluster).await?;
        }
        *in_force = Some(profile);
        Ok(())
    }
}

fn announce(terminal: &mut Terminal, result: ScenarioResult) -> ScenarioResult {
    terminal.handle(&Event::ScenarioFinished(&result));
    result
}
