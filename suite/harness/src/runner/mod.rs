//! Selects scenarios, runs them side by side where they allow it, and gathers the outcomes.

mod capture;
mod cleanup;
mod closing;
mod diagnosis;
mod execute;
mod guard;
mod log;
mod schedule;
mod select;

use std::sync::Arc;
use std::time::Instant;

pub(crate) use capture::{configure_insta, install_panic_hook};
pub(crate) use cleanup::{Leftovers, after_scenario, sweep};
use clusters::{ClusterName, Feature, Profile};
pub(crate) use execute::Rerun;
use execute::{Execution, Trial};
use futures::StreamExt;
use futures::stream::FuturesUnordered;
pub(crate) use guard::guard_worker;
use report::{Event, ScenarioInfo, ScenarioResult, Terminal};
use schedule::Schedule;
pub(crate) use schedule::connectable_workers;
pub(crate) use select::Selection;
use tokio_util::sync::CancellationToken;

use crate::session::Session;
use crate::{Alone, Definition, Stop};

pub(crate) type Chosen = (&'static Definition, ScenarioInfo);

pub(crate) struct Runner {
    pub(crate) session: Arc<Session>,
    /// How many scenarios may run at once.
    pub(crate) jobs: usize,
    pub(crate) keep: bool,
    pub(crate) rerun: Rerun,
    pub(crate) halt: Halt,
    pub(crate) began: Instant,
}

/// Ends a run early, for a reason that makes all unfinished scenarios inconclusive.
#[derive(Clone, Default)]
pub(crate) struct Halt {
    token: CancellationToken,
    reason: Arc<std::sync::OnceLock<String>>,
}

impl Halt {
    pub(crate) fn because(&self, reason: String) {
        self.reason.get_or_init(|| reason);
        self.token.cancel();
    }

    pub(crate) fn reason(&self) -> Option<&str> {
        self.reason.get().map(String::as_str)
    }

    pub(crate) async fn called(&self) -> Stop {
        self.token.cancelled().await;
        // The details are printed once, at the end of the run.
        Stop::Inconclusive(
            self.reason().and_then(|reason| reason.lines().next()).unwrap_or_default().to_owned(),
        )
    }
}

impl Runner {
    /// Runs each scenario once, grouped so that each profile is started once.
    pub(crate) async fn round(
        &self,
        round: u32,
        chosen: &[Chosen],
        terminal: &mut Terminal,
    ) -> Vec<ScenarioResult> {
        let mut results = Vec::new();
        let mut schedule = Schedule::new(self.jobs);
        for (definition, info) in chosen {
            let trial = Trial { definition, info: info.clone(), round };
            match self.obstacle(definition) {
                Some(reason) => results.push(announce(terminal, self.unrun(trial, Stop::Skipped(reason)))),
                None => schedule.add(definition, trial),
            }
        }
        let mut running = FuturesUnordered::new();
        let mut in_force = Some(Profile::DEFAULT);
        while self.halt.reason().is_none() || !running.is_empty() {
            while let Some(trial) = self.halt.reason().is_none().then(|| schedule.start_next()).flatten() {
                let definition = trial.definition;
                if let Err(stop) = self.enter(definition.profile(), &mut in_force).await {
                    schedule.finish(definition);
                    results.push(announce(terminal, self.unrun(trial, stop)));
                    continue;
                }
                terminal.handle(&Event::ScenarioStarted(&trial.info));
                running.push(async move { (definition, self.execute(trial).await) });
            }
            let Some((definition, Execution { result, met_a_crash })) = running.next().await else { break };
            schedule.finish(definition);
            if met_a_crash || definition.has_alone(Alone::Controller) {
                in_force = None;
            }
            results.push(announce(terminal, result));
        }
        match self.halt.reason() {
            Some(_) => {
                for trial in schedule.into_waiting() {
                    results.push(self.unrun(trial, self.halt.called().await));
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

    /// Why the scenario cannot run here, as far as its declaration tells.
    pub(crate) fn obstacle(&self, definition: &Definition) -> Option<String> {
        let environment = &self.session.environment;
        let implementation = environment.implementation();
        let connects = schedule::connects(definition);
        let mut needs = definition.needs().into_iter().chain(connects.then_some(Feature::MULTIKUEUE));
        if let Some(feature) = needs.find(|feature| !implementation.features.contains(feature)) {
            Some(format!("{feature} is not claimed or not installed"))
        } else if connects && !environment.can_reach_workers() {
            Some("the manager has no way to the workers: see the internal kubeconfigs".to_owned())
        } else if !environment.can_inject_faults() && !definition.alone.is_empty() {
            Some(
                "it needs a controller or a worker to itself, which existing clusters cannot give".to_owned(),
            )
        } else if !environment.can_inject_faults() && definition.profile() != Profile::DEFAULT {
            Some("it changes the configuration, which the suite never does on existing clusters".to_owned())
        } else if definition.profile() != Profile::DEFAULT
            && !implementation.profiles.contains(&definition.profile())
        {
            Some(format!("the implementation has no profile {}", definition.profile()))
        } else {
            None
        }
    }

    /// Has every controller running, and the manager's in this profile. `None` is an unknown state.
    async fn enter(&self, profile: Profile, in_force: &mut Option<Profile>) -> crate::Step {
        let environment = &self.session.environment;
        if *in_force == Some(profile) || !environment.can_inject_faults() {
            return Ok(());
        }
        *in_force = None;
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
