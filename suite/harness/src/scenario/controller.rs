//! Faults of the manager's queueing controller.

use clusters::{ClusterName, Environment, Feature, Profile};

use super::cluster::Cluster;
use super::context::Scenario;
use crate::case::Alone;
use crate::error::{Step, Stop};

/// Stops and starts the manager's queueing controller. The runner restores it after the scenario.
pub struct Controller {
    manager: Cluster,
}

impl Scenario {
    /// Returns when every cluster has the new controllers and CRDs. The scenario must declare `needs = [Upgrade]`.
    pub async fn upgrade(&self) -> Step {
        let Cluster { session, scope, .. } = &self.manager;
        if !scope.case.needs.contains(&Feature::UPGRADE) {
            return Err(Stop::misuse("it must declare `needs = [Upgrade]`"));
        }
        session.upgrade.stop_waiting_for(&scope.case);
        session.upgrade.outcome().await
    }

    /// The manager's queueing controller. The scenario must declare `alone = [Controller]`.
    pub fn controller(&self) -> Controller {
        Controller { manager: self.manager.clone() }
    }
}

impl Controller {
    /// Asks it to shut down, and returns once it has.
    pub async fn stop(&self) -> Step {
        Ok(self.environment()?.stop_controller(ClusterName::Manager).await?)
    }

    /// Ends it with no chance to finish what it is doing.
    pub async fn kill(&self) -> Step {
        Ok(self.environment()?.kill_controller(ClusterName::Manager).await?)
    }

    /// Returns once its webhooks answer.
    pub async fn start(&self) -> Step {
        self.environment()?.start_controller(ClusterName::Manager).await.map_err(failure_to_start)
    }

    pub async fn restart(&self) -> Step {
        self.stop().await?;
        self.start().await
    }

    /// Started with this configuration it exits, and its last words contain `cause`.
    pub async fn refuses_to_start(&self, profile: &str, cause: &str) -> Step {
        let profile: Profile = profile.parse().map_err(Stop::misuse)?;
        let environment = self.environment()?;
        if !environment.implementation().profiles.contains(&profile) {
            return Err(Stop::Skipped(format!("the implementation has no profile {profile}")));
        }
        let actual = match environment.use_profile(profile).await {
            Ok(()) => "runs".to_owned(),
            Err(error) => match error.exited_at_start() {
                Some(lines) if lines.iter().any(|line| line.contains(cause)) => return Ok(()),
                Some(lines) => format!("exits, saying:\n{}", lines.join("\n")),
                None => return Err(error.into()),
            },
        };
        let message = format!("The controller did not refuse the configuration {profile}");
        Err(Stop::mismatch(message, format!("exits, naming `{cause}`"), actual))
    }

    fn environment(&self) -> Step<&Environment> {
        if !self.manager.scope.case.has_alone(Alone::Controller) {
            return Err(Stop::misuse("it must declare `alone = [Controller]`"));
        }
        Ok(&self.manager.session.environment)
    }
}

fn failure_to_start(error: clusters::Error) -> Stop {
    match error.exited_at_start() {
        Some(lines) => {
            Stop::failed(format!("The controller exited when started again:\n{}", lines.join("\n")))
        }
        None => error.into(),
    }
}
