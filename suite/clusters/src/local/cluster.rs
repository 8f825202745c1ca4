//! One local cluster with the implementation installed.

use std::path::PathBuf;

use futures::future::try_join_all;
use kube::Client;
use rustix::process::Pid;

use super::Tools;
use super::child::Family;
use super::control_plane::{ControlPlane, failed_to_start};
use super::controller::{Host, await_webhooks};
use crate::backend::{Plan, Stop};
use crate::error::Result;
use crate::run_dir::RunDir;
use crate::{ClusterName, Meter, Profile, install};

pub(super) struct Cluster {
    name: ClusterName,
    client: Client,
    /// One for each controller of the implementation, in its order.
    hosts: Vec<Host>,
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
    pub(super) async fn start(
        name: ClusterName,
        plan: &Plan,
        tools: &Tools,
        family: &Family,
    ) -> Result<Self> {
        let controllers = &plan.implementation.controllers;
        let accounts: Vec<_> = controllers.iter().map(|controller| &controller.service_account).collect();
        let (mut control_plane, client) =
            ControlPlane::start(name, home(plan, name), &accounts, tools, family).await?;

        let (mut hosts, mut objects) = (Vec::new(), Vec::new());
        for controller in controllers {
            let kubeconfig =
                control_plane.kubeconfig(&controller.service_account.user(), control_plane.address())?;
            let host = Host::new(
                controller,
                name,
                controller_home(plan, name, &controller.name),
                &kubeconfig,
                family,
            )?;
            objects.extend(host.objects(controller));
            hosts.push(host);
        }
        if let Err(error) = install::apply(&client, &objects).await {
            return Err(family.cause_of_failed_request().await.as_ref().map_or(error, failed_to_start));
        }
        control_plane.start_controller_manager(tools)?;
        let starts = hosts
            .iter()
            .zip(controllers)
            .map(|(host, controller)| host.start(controller, Profile::DEFAULT, &client));
        try_join_all(starts).await?;
        await_webhooks(name, &client).await?;

        let kubeconfig = control_plane.admin_kubeconfig(control_plane.address())?;
        RunDir::write(plan.dir.kubeconfig(name), &kubeconfig)?;
        if name != ClusterName::Manager {
            RunDir::write(plan.dir.internal_kubeconfig(name), &kubeconfig)?;
        }
        let queueing = controllers.iter().position(|controller| controller.queueing).unwrap_or_default();
        Ok(Self { name, client, hosts, queueing, control_plane })
    }

    pub(super) fn control_plane(&self) -> &ControlPlane {
        &self.control_plane
    }

    pub(super) async fn processes(&self) -> Vec<(Meter, Pid)> {
        let queueing = self.hosts[self.queueing].pid().await.map(|pid| (Meter::QueueingController, pid));
        self.control_plane.processes().chain(queueing).collect()
    }

    pub(super) async fn stop_queueing(&self, how: Stop) {
        self.hosts[self.queueing].stop(how).await;
    }

    pub(super) async fn start_queueing(&self, plan: &Plan, profile: Profile) -> Result<()> {
        self.hosts[self.queueing]
            .start(&plan.implementation.controllers[self.queueing], profile, &self.client)
            .await?;
        await_webhooks(self.name, &self.client).await
    }
}
