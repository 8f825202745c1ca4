//! The controllers of one implementation on one local cluster.

use std::path::{Path, PathBuf};

use futures::future::{join_all, try_join_all};
use kube::Client;

use super::child::Processes;
use super::control_plane::ControlPlane;
use super::controller::{Sandbox, await_webhooks};
use crate::backend::Stop;
use crate::error::Result;
use crate::implementation::{Controller, Implementation};
use crate::install::{Object, webhooks_answer};
use crate::{ClusterName, Profile, Writer};

pub(super) struct Installation {
    cluster: ClusterName,
    client: Client,
    /// In the order of the implementation.
    controllers: Vec<(Controller, Sandbox)>,
    /// The place of the queueing controller in that order.
    queueing: usize,
}

impl Installation {
    /// Each controller gets a folder in `home`. Nothing is installed or started yet.
    pub(super) fn new(
        implementation: &Implementation,
        cluster: ClusterName,
        home: &Path,
        control_plane: &ControlPlane,
        client: &Client,
        processes: &Processes,
    ) -> Result<Self> {
        let mut controllers = Vec::new();
        for (place, controller) in implementation.controllers.iter().enumerate() {
            let address = control_plane
                .address_for(Writer { cluster, is_queueing: place == implementation.queueing() });
            let kubeconfig = control_plane.kubeconfig(&controller.service_account.user(), address)?;
            let sandbox =
                Sandbox::new(controller, cluster, home.join(&controller.name), &kubeconfig, processes)?;
            controllers.push((controller.clone(), sandbox));
        }
        Ok(Self { cluster, client: client.clone(), controllers, queueing: implementation.queueing() })
    }

    pub(super) fn objects(&self) -> Vec<Object> {
        self.controllers.iter().flat_map(|(controller, sandbox)| sandbox.objects(controller)).collect()
    }

    pub(super) fn queueing(&self) -> &Sandbox {
        &self.controllers[self.queueing].1
    }

    /// Returns when the webhooks answer.
    pub(super) async fn start(&self) -> Result<()> {
        let starts =
            self.controllers.iter().map(|(it, sandbox)| sandbox.start(it, Profile::DEFAULT, &self.client));
        try_join_all(starts).await?;
        await_webhooks(self.cluster, &self.client).await
    }

    pub(super) async fn start_queueing(&self, profile: Profile) -> Result<()> {
        let (controller, sandbox) = &self.controllers[self.queueing];
        sandbox.start(controller, profile, &self.client).await?;
        await_webhooks(self.cluster, &self.client).await
    }

    pub(super) async fn stop(&self) {
        join_all(self.controllers.iter().map(|(_, sandbox)| sandbox.stop(Stop::Gracefully))).await;
    }

    pub(super) async fn probe(&self) -> Result<()> {
        try_join_all(self.controllers.iter().map(|(_, sandbox)| sandbox.probe_again())).await?;
        webhooks_answer(&self.client).await
    }

    /// The name and the log of each controller that has been started.
    pub(super) fn logs(&self) -> impl Iterator<Item = (String, PathBuf)> {
        let logs =
            self.controllers.iter().map(|(controller, sandbox)| (controller.name.clone(), sandbox.log()));
        logs.filter(|(_, log)| log.exists())
    }
}
