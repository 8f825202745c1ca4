//! Tracks each cluster's queueing controller, so that a provider is only asked for real changes.

use std::time::SystemTime;

use crate::backend::{Backend, Stop};
use crate::error::Result;
use crate::{ClusterName, Profile};

pub(super) struct QueueingController {
    cluster: ClusterName,
    name: String,
    /// The last one that it started with.
    profile: Profile,
    /// `None` while it is stopped.
    started: Option<SystemTime>,
}

impl QueueingController {
    pub(super) fn running(cluster: ClusterName, name: String) -> Self {
        Self { cluster, name, profile: Profile::DEFAULT, started: Some(SystemTime::UNIX_EPOCH) }
    }

    pub(super) async fn stop(&mut self, backend: &impl Backend, how: Stop) -> Result<()> {
        self.started = None;
        backend.stop_controller(self.cluster, how).await
    }

    /// Leaves it running with `profile`, or by default with the one it had.
    pub(super) async fn run(&mut self, backend: &impl Backend, profile: Option<Profile>) -> Result<()> {
        let profile = profile.unwrap_or(self.profile);
        if profile == self.profile && self.is_running(backend).await? {
            return Ok(());
        }
        self.stop(backend, Stop::Gracefully).await?;
        let started = SystemTime::now();
        backend.start_controller(self.cluster, profile).await?;
        (self.profile, self.started) = (profile, Some(started));
        Ok(())
    }

    async fn is_running(&self, backend: &impl Backend) -> Result<bool> {
        let Some(started) = self.started else { return Ok(false) };
        let crashes = backend.crashes().await?;
        Ok(!crashes
            .iter()
            .any(|crash| crash.cluster == self.cluster && crash.process == self.name && crash.at >= started))
    }
}
