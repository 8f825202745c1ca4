//! Tracks each cluster's queueing controller, so that a provider is only asked for real changes.

use std::time::SystemTime;

use crate::backend::{Backend, Stop};
use crate::error::Result;
use crate::install::{HEALTH_TIMEOUT, until};
use crate::{ClusterName, Crash, Profile};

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
        backend.stop_controller(self.cluster, how).await?;
        if let Some(proxy) = backend.proxy() {
            proxy.has_ended(self.cluster);
        }
        Ok(())
    }

    pub(super) fn is_started(&self) -> bool {
        self.started.is_some()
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
        Ok(!backend.crashes().await?.iter().any(|crash| self.is_behind(crash) && crash.at >= started))
    }

    pub(super) fn is_behind(&self, crash: &Crash) -> bool {
        crash.cluster == self.cluster && crash.process == self.name && !crash.control_plane
    }

    /// Says so if the cluster's controllers do not answer, unless a request to stop or a crash explains that.
    pub(super) async fn check_health(&self, backend: &impl Backend) -> Option<Crash> {
        let started = self.started?;
        let explains = |crash: &Crash| crash.cluster == self.cluster && crash.at >= started;
        let attempt = async || match backend.probe(self.cluster).await {
            Err(_) if backend.crashes().await?.iter().any(explains) => Ok(()),
            answer => answer,
        };
        let error = until("an answer", HEALTH_TIMEOUT, attempt).await.err()?;
        Some(Crash::unresponsive(self.cluster, &error))
    }
}
