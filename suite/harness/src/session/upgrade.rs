//! Where the scenarios of an upgrade meet: it happens once, when each of them is ready for it or has ended.

use std::collections::BTreeSet;

use clusters::Environment;
use tokio::sync::{SetOnce, watch};

use crate::case::Case;
use crate::error::{Step, Stop};

#[derive(Default)]
pub struct Upgrade {
    /// The ids of the cases that it no longer waits for.
    ready: watch::Sender<BTreeSet<String>>,
    outcome: SetOnce<Result<(), clusters::Error>>,
}

impl Upgrade {
    pub fn stop_waiting_for(&self, case: &Case) {
        self.ready.send_modify(|ready| ready.extend([case.info.id.clone()]));
    }

    /// Upgrades the clusters once it waits for none of so many cases.
    pub async fn carry_out(&self, environment: &Environment, cases: usize) {
        drop(self.ready.subscribe().wait_for(|ready| ready.len() >= cases).await);
        drop(self.outcome.set(environment.upgrade().await));
    }

    pub async fn outcome(&self) -> Step {
        self.outcome.wait().await.clone().map_err(|error| match error.exited_at_start() {
            Some(lines) => Stop::failed(format!("After the upgrade, {error}:\n{}", lines.join("\n"))),
            None => error.into(),
        })
    }
}
