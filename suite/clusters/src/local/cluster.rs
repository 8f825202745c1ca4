//! One local cluster with the implementation installed.

use std::path::PathBuf;

use futures::future::try_join_all;
use kube::Client;
use rustix::process::Pid;

use super::Tools;
use super::child::Processes;
use super::control_plane::ControlPlane;
use super::controller::{Sandbox, await_webhooks};
use crate::backend::{Plan, Stop};
use crate::error::Result;
use crate::run_dir::RunDir;
use crate::{ClusterName, Meter, Profile, install};

pub(super) struct Cluster {
    name: ClusterName,
    client: Client,
    /// One for each controller of the implementation, in its order.
    sandboxes: Vec<Sandbox>,
    /// The place of the queueing controller in that order.
    queueing: usize,
    control_plane: ControlPlane,
}

fn home(plan: &Plan, cluster: ClusterName) -> PathBuf {
    plan.dir.state().join(cluster.to_string())
}

pub(super) fn controller_home(plan: &Plan, cluster: ClusterName, controller: &str) -> PathBuf {
    home(plan, cluster).join("controllers").join(controller)
}

impl Cluster {
    /// Starts etcd and the API server.
    pub(super) async fn create(
        name: ClusterName,
        plan: &Plan,
        tools: &Tools,
        processes: &Processes,
    ) -> Result<Self> {
        let implementation = &plan.specs[name].implementation;
        let accounts: Vec<_> = implementation.controllers.iter().map(|it| &it.service_account).collect();
        let (control_plane, client) =
            ControlPlane::start(name, home(plan, name), &accounts, tools, processes).await?;
        let mut sandboxes = Vec::new();
        for controller in &implementation.controllers {
            let kubeconfig =
                control_plane.kubeconfig(&controller.service_account.user(), control_plane.address())?;
            let home = controller_home(plan, name, &controller.name);
            sandboxes.push(Sandbox::new(controller, name, home, &kubeconfig, processes)?);
        }
        Ok(Self { name, client, sandboxes, queueing: implementation.queueing(), control_plane })
    }

    /// Installs and starts the implementation, and writes the kubeconfigs.
    pub(super) async fn install(&mut self, plan: &Plan, tools: &Tools) -> Result<()> {
        let controllers = || self.sandboxes.iter().zip(&plan.specs[self.name].implementation.controllers);
        let objects: Vec<_> =
            controllers().flat_map(|(sandbox, controller)| sandbox.objects(controller)).collect();
        install::apply(&self.client, &objects).await?;
        self.control_plane.start_controller_manager(tools)?;
        try_join_all(controllers().map(|(sandbox, it)| sandbox.start(it, Profile::DEFAULT, &self.client)))
            .await?;
        await_webhooks(self.name, &self.client).await?;

        let kubeconfig = self.control_plane.admin_kubeconfig(self.control_plane.address())?;
        RunDir::write(plan.dir.kubeconfig(self.name), &kubeconfig)?;
        if self.name != ClusterName::Manager {
            RunDir::write(plan.dir.internal_kubeconfig(self.name), &kubeconfig)?;
        }
        Ok(())
    }

    pub(super) async fn probe(&self) -> Result<()> {
        try_join_all(self.sandboxes.iter().map(Sandbox::probe_again)).await?;
        install::webhooks_answer(&self.client).await
    }

    pub(super) fn control_plane(&self) -> &ControlPlane {
        &self.control_plane
    }

    pub(super) async fn processes(&self) -> Vec<(Meter, Pid)> {
        let queueing = self.sandboxes[self.queueing].pid().await.map(|pid| (Meter::QueueingController, pid));
        self.control_plane.processes().chain(queueing).collect()
    }

    pub(super) async fn stop_queueing(&self, how: Stop) {
        self.sandboxes[self.queueing].stop(how).await;
    }

    pub(super) async fn start_queueing(&self, plan: &Plan, profile: Profile) -> Result<()> {
        self.sandboxes[self.queueing]
            .start(&plan.specs[self.name].implementation.controllers[self.queueing], profile, &self.client)
            .await?;
        await_webhooks(self.name, &self.client).await
    }
}
