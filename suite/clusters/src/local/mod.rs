//! The `local` provider: control planes and controllers as processes on loopback.

mod child;
mod cluster;
mod control_plane;
mod controller;
mod log;
mod manifests;
mod pki;
mod relay;
mod usage;

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use futures::future::try_join_all;
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use self::child::Processes;
use self::cluster::Cluster;
use self::relay::Relay;
use crate::backend::{Backend, LinkId, Plan, Progress, Stop};
use crate::download::{KubernetesVersion, Tool, fetch};
use crate::error::{Context, Error, Result};
use crate::per_cluster::PerCluster;
use crate::{ClusterName, Crash, LinkState, LogLine, Profile, Usage};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Tools {
    etcd: PathBuf,
    api_server: PathBuf,
    controller_manager: PathBuf,
}

pub(crate) fn check_platform() -> Result<()> {
    if cfg!(all(target_os = "linux", target_arch = "x86_64")) {
        return Ok(());
    }
    Err(Error::new("the local provider needs Linux on x86-64").with_help("use --provider kind"))
}

pub(crate) async fn prepare(kubernetes: KubernetesVersion) -> Result<Tools> {
    check_platform()?;
    let (etcd, api_server) =
        tokio::try_join!(fetch(Tool::Etcd, kubernetes), fetch(Tool::ApiServer, kubernetes))?;
    Ok(Tools { etcd, api_server, controller_manager: fetch(Tool::ControllerManager, kubernetes).await? })
}

pub(crate) struct Local {
    plan: Arc<Plan>,
    processes: Processes,
    clusters: BTreeMap<ClusterName, Cluster>,
    links: Mutex<HashMap<LinkId, Relay>>,
}

impl Backend for Local {
    type Tools = Tools;

    async fn start(plan: Arc<Plan>, tools: PerCluster<Tools>, progress: Progress) -> Result<Self> {
        let version = plan.describe(|spec| spec.kubernetes.to_string());
        let name = plan.describe(|spec| spec.implementation.description.name.clone());
        progress(&format!("Starting three Kubernetes {version} control planes with {name}"));
        let processes = Processes::new();
        let creations = ClusterName::ALL.map(|name| Cluster::create(name, &plan, &tools[name], &processes));
        let clusters = processes.set_up(try_join_all(creations)).await?;
        let mut clusters: BTreeMap<_, _> = ClusterName::ALL.into_iter().zip(clusters).collect();
        let installations = clusters.iter_mut().map(|(name, cluster)| cluster.install(&plan, &tools[*name]));
        processes.set_up(try_join_all(installations)).await?;
        Ok(Self { plan, processes, clusters, links: Mutex::default() })
    }

    /// The processes ended when the value was dropped, or else with the supervisor.
    async fn remove(_: &str, _: &Tools) -> Result<()> {
        Ok(())
    }

    async fn stop_controller(&self, cluster: ClusterName, how: Stop) -> Result<()> {
        self.clusters[&cluster].stop_queueing(how).await;
        Ok(())
    }

    async fn start_controller(&self, cluster: ClusterName, profile: Profile) -> Result<()> {
        self.clusters[&cluster].start_queueing(&self.plan, profile).await
    }

    async fn open_link(&self, link: LinkId, worker: ClusterName) -> Result<String> {
        let control_plane = self.clusters[&worker].control_plane();
        let relay = Relay::open(control_plane.address()).await?;
        let kubeconfig = control_plane.admin_kubeconfig(relay.address())?;
        self.links.lock().await.insert(link, relay);
        Ok(kubeconfig)
    }

    async fn set_link(&self, link: LinkId, state: LinkState) -> Result<()> {
        let mut links = self.links.lock().await;
        links.get_mut(&link).ok_or_else(|| Error::new("the link is closed"))?.set(state).await
    }

    async fn close_link(&self, link: LinkId) -> Result<()> {
        let relay = self.links.lock().await.remove(&link);
        match relay {
            Some(mut relay) => relay.set(LinkState::Cut).await,
            None => Ok(()),
        }
    }

    async fn logs(&self, since: SystemTime, containing: &str) -> Result<Vec<LogLine>> {
        let (plan, containing) = (self.plan.clone(), containing.to_owned());
        let search = move || {
            let mut lines = Vec::new();
            for cluster in ClusterName::ALL {
                for controller in &plan.specs[cluster].implementation.controllers {
                    let path =
                        cluster::controller_home(&plan, cluster, &controller.name).join(log::FILE_NAME);
                    let found = log::search(&path, since, &containing)?.into_iter();
                    lines.extend(found.map(|(at, text)| LogLine {
                        cluster,
                        process: controller.name.clone(),
                        at,
                        text,
                    }));
                }
            }
            Ok(lines)
        };
        tokio::task::spawn_blocking(search).await.context(|| "cannot search the logs")?
    }

    async fn crashes(&self) -> Result<Vec<Crash>> {
        Ok(self.processes.crashes().await)
    }

    async fn probe(&self, cluster: ClusterName) -> Result<()> {
        self.clusters[&cluster].probe().await
    }

    async fn usage(&self) -> Result<Vec<Usage>> {
        let mut usage = Vec::new();
        for (name, cluster) in &self.clusters {
            for (meter, pid) in cluster.processes().await {
                usage.push(usage::of(*name, meter, pid)?);
            }
        }
        Ok(usage)
    }

    async fn control_plane_failure(&self) -> Crash {
        self.processes.control_plane_failure().await
    }
}
