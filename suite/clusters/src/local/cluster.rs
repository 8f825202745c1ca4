//! One local cluster with the implementation installed.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use kube::Client;
use rustix::process::Pid;

use super::Tools;
use super::child::Processes;
use super::control_plane::ControlPlane;
use super::installation::Installation;
use crate::backend::{Plan, Stop};
use crate::error::Result;
use crate::proxy::Proxy;
use crate::run_dir::RunDir;
use crate::worker_access::{Lifetime, WorkerAccess};
use crate::{ClusterName, Meter, Writer, client, install};

pub(super) struct Cluster {
    name: ClusterName,
    client: Client,
    installation: Installation,
    /// What runs first, if there is to be an upgrade.
    earlier: Option<Installation>,
    is_upgraded: AtomicBool,
    /// A worker has it once it is installed.
    access: Option<WorkerAccess>,
    control_plane: ControlPlane,
}

impl Cluster {
    /// Starts etcd and the API server.
    pub(super) async fn create(
        name: ClusterName,
        plan: &Plan,
        tools: &Tools,
        processes: &Processes,
        proxy: Option<Arc<Proxy>>,
    ) -> Result<Self> {
        let (spec, home) = (&plan.specs[name], plan.dir.state().join(name.to_string()));
        let controllers =
            spec.upgrade_from.iter().chain([&spec.implementation]).flat_map(|it| &it.controllers);
        let accounts: Vec<_> = controllers.map(|it| &it.service_account).collect();
        let (mut control_plane, client) =
            ControlPlane::start(name, home.clone(), &accounts, tools, processes).await?;
        if let Some(proxy) = proxy {
            control_plane.put_behind(proxy).await?;
        }

        let prepare = |implementation, folder| {
            Installation::new(implementation, name, &home.join(folder), &control_plane, &client, processes)
        };
        let installation = prepare(&spec.implementation, "controllers")?;
        let earlier =
            spec.upgrade_from.as_ref().map(|old| prepare(old, "earlier-controllers")).transpose()?;
        Ok(Self {
            name,
            client,
            installation,
            earlier,
            is_upgraded: false.into(),
            access: None,
            control_plane,
        })
    }

    /// Installs and starts the implementation, and writes the kubeconfigs.
    pub(super) async fn install(&mut self, plan: &Plan, tools: &Tools) -> Result<()> {
        let (address, path) = (self.control_plane.address(), plan.dir.kubeconfig(self.name));
        RunDir::write(&path, self.control_plane.admin_kubeconfig(address)?)?;
        if self.name != ClusterName::Manager {
            let kinds = &plan.specs[ClusterName::Manager].implementation.description.kinds;
            let admin = client::load(path).await?;
            let access = WorkerAccess::grant(self.name, &admin, kinds, Lifetime::OfTheCluster).await?;
            RunDir::write(
                plan.dir.internal_kubeconfig(self.name),
                access.kubeconfig(&format!("https://{address}"))?,
            )?;
            self.access = Some(access);
        }

        install::apply(&self.client, &self.running().objects()).await?;
        self.control_plane.start_controller_manager(tools)?;
        self.running().start().await
    }

    pub(super) fn running(&self) -> &Installation {
        self.earlier
            .as_ref()
            .filter(|_| !self.is_upgraded.load(Ordering::Relaxed))
            .unwrap_or(&self.installation)
    }

    pub(super) fn installations(&self) -> impl Iterator<Item = &Installation> {
        self.earlier.iter().chain([&self.installation])
    }

    /// Replaces the stopped, earlier installation. CRDs and namespaces are never removed, since they hold users' data.
    pub(super) async fn upgrade(&self) -> Result<()> {
        let (old, new) = (self.running().objects(), self.installation.objects());
        self.is_upgraded.store(true, Ordering::Relaxed);
        let is_dropped = |object: &&install::Object| !new.iter().any(|it| it.is_version_of(object));
        let dropped = old.iter().filter(is_dropped).filter(|it| !it.is_crd() && it.kind() != "Namespace");
        install::remove(&self.client, &dropped.collect::<Vec<_>>()).await?;
        install::apply(&self.client, &new).await?;
        self.installation.start().await
    }

    pub(super) fn control_plane(&self) -> &ControlPlane {
        &self.control_plane
    }

    pub(super) fn address_for_the_manager(&self) -> SocketAddr {
        self.control_plane.address_for(Writer::MANAGER)
    }

    pub(super) fn access(&self) -> Option<&WorkerAccess> {
        self.access.as_ref()
    }

    pub(super) async fn processes(&self) -> Vec<(Meter, Pid)> {
        let queueing = self.running().queueing().pid().await.map(|pid| (Meter::QueueingController, pid));
        self.control_plane.processes().chain(queueing).collect()
    }

    pub(super) async fn stop_queueing(&self, how: Stop) {
        self.running().queueing().stop(how).await;
    }
}
