//! The `local` provider: control planes and controllers as processes on loopback.

mod child;
mod cluster;
mod control_plane;
mod controller;
mod installation;
mod log;
mod manifests;
mod pki;
mod relay;
mod usage;

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use futures::future::{join_all, try_join_all};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use self::child::Processes;
use self::cluster::Cluster;
use self::installation::Installation;
use self::relay::Relay;
pub use self::usage::{cores, own_cpu};
use crate::backend::{Backend, LinkId, Plan, Progress, Stop};
use crate::download::{KubernetesVersion, Tool, architecture, fetch};
use crate::error::{Context, Error, Result};
use crate::per_cluster::PerCluster;
use crate::proxy::Proxy;
use crate::{ClusterName, Crash, LinkState, LogLine, Profile, Usage};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Tools {
    etcd: PathBuf,
    api_server: PathBuf,
    controller_manager: PathBuf,
    /// Whether this etcd is recent enough for streaming lists.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    streams_lists: bool,
}

pub(crate) async fn prepare(kubernetes: KubernetesVersion) -> Result<Tools> {
    architecture()?;
    let (etcd, api_server) =
        tokio::try_join!(fetch(Tool::Etcd, kubernetes), fetch(Tool::ApiServer, kubernetes))?;
    let controller_manager = fetch(Tool::ControllerManager, kubernetes).await?;
    Ok(Tools { etcd, api_server, controller_manager, streams_lists: !kubernetes.is_packaged() })
}

pub(crate) struct Local {
    processes: Processes,
    clusters: BTreeMap<ClusterName, Cluster>,
    links: Mutex<HashMap<LinkId, Relay>>,
    proxy: Option<Arc<Proxy>>,
}

impl Backend for Local {
    type Tools = Tools;

    async fn start(plan: Arc<Plan>, tools: PerCluster<Tools>, progress: Progress) -> Result<Self> {
        let version = plan.describe(|spec| spec.kubernetes.to_string());
        let name = plan.describe(|spec| {
            spec.upgrade_from.as_ref().unwrap_or(&spec.implementation).description.name.clone()
        });
        progress(&match plan.clusters[..] {
            [_] => format!("Starting a Kubernetes {version} control plane with {name}"),
            _ => format!("Starting three Kubernetes {version} control planes with {name}"),
        });
        let processes = Processes::new();
        let proxy = plan.has_proxy.then(Arc::default);
        let creations = plan
            .clusters
            .iter()
            .map(|&name| Cluster::create(name, &plan, &tools[name], &processes, proxy.clone()));
        let clusters = processes.set_up(try_join_all(creations)).await?;
        let mut clusters: BTreeMap<_, _> = plan.clusters.iter().copied().zip(clusters).collect();
        let installations = clusters.iter_mut().map(|(name, cluster)| cluster.install(&plan, &tools[*name]));
        processes.set_up(try_join_all(installations)).await?;
        Ok(Self { processes, clusters, links: Mutex::default(), proxy })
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
        self.clusters[&cluster].running().start_queueing(profile).await
    }

    /// The manager comes back last. Otherwise it would see its workers' CRDs change, and with the short
    /// `workerLostTimeout` of a test it might give them up.
    async fn upgrade(&self) -> Result<()> {
        join_all(self.clusters.values().map(|cluster| cluster.running().stop())).await;
        try_join_all(ClusterName::WORKERS.map(|worker| self.clusters[&worker].upgrade())).await?;
        self.clusters[&ClusterName::Manager].upgrade().await
    }

    fn proxy(&self) -> Option<&Proxy> {
        self.proxy.as_deref()
    }

    fn hold_controller_manager(&self, cluster: ClusterName, is_held: bool) {
        self.clusters[&cluster].control_plane().hold_controller_manager(is_held);
    }

    async fn open_link(&self, link: LinkId, worker: ClusterName) -> Result<String> {
        let cluster = &self.clusters[&worker];
        let access = cluster.access().ok_or_else(|| Error::new(format!("{worker} is no worker")))?;
        let relay = Relay::open(cluster.address_for_the_manager()).await?;
        let kubeconfig = access.kubeconfig(&format!("https://{}", relay.address()))?;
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
        let mut files = Vec::new();
        for (name, cluster) in &self.clusters {
            files.extend(cluster.installations().flat_map(Installation::logs).map(|log| (*name, log)));
        }
        let containing = containing.to_owned();
        let search = move || {
            let mut lines = Vec::new();
            for (cluster, (process, path)) in files {
                let found = log::search(&path, since, &containing)?.into_iter();
                lines.extend(found.map(|(at, text)| LogLine { cluster, process: process.clone(), at, text }));
            }
            Ok(lines)
        };
        tokio::task::spawn_blocking(search).await.context(|| "cannot search the logs")?
    }

    async fn crashes(&self) -> Result<Vec<Crash>> {
        Ok(self.processes.crashes().await)
    }

    async fn probe(&self, cluster: ClusterName) -> Result<()> {
        self.clusters[&cluster].running().probe().await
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
