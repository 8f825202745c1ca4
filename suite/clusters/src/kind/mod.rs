//! The `kind` provider: three kind clusters, with the controllers as Deployments.

mod claim;
mod cli;
mod cluster;
mod command;
mod config;
mod controller;
mod crashes;
mod creators;
mod deployment;
mod docker;
mod images;
mod inotify;
mod node;
mod node_image;
mod pod;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures::FutureExt;
use futures::future::{BoxFuture, Shared, join_all, select_all, try_join_all};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use self::claim::{Claim, Claims};
use self::cli::KindCli;
use self::cluster::{Cluster, Delivery};
use self::controller::Controller;
use self::deployment::Template;
use self::docker::Docker;
use self::images::Image;
use self::node_image::{Choice, NodeImage};
use crate::backend::{Backend, ClusterSpec, LinkId, Plan, Progress, Stop};
use crate::download::{KubernetesVersion, Tool, architecture, fetch};
use crate::error::{Error, Result};
use crate::implementation::Program;
use crate::install::until;
use crate::per_cluster::PerCluster;
use crate::{Check, ClusterName, Crash, LinkState, LogLine, Profile};

const WORKLOAD_IMAGE: &str = "busybox:1.37.0";
/// Part of the offline node image.
const OFFLINE_WORKLOAD_IMAGE: &str = "localhost/busybox:offline";
const CREATORS_TIMEOUT: Duration = Duration::from_mins(2);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Tools {
    docker: Docker,
    kind: PathBuf,
    node_image: NodeImage,
    /// One for each controller, in their order.
    controller_images: Vec<Image>,
    /// `None` if the node has it already.
    workload_image: Option<Image>,
}

impl Tools {
    /// The image of the scenarios' pods.
    pub(crate) fn workload_image(&self) -> &str {
        self.workload_image.as_ref().map_or(OFFLINE_WORKLOAD_IMAGE, |image| &image.name)
    }

    /// Writes into `folder` the images that nodes cannot pull. `set` tells the files from those of other tools.
    async fn export_images(&self, folder: &Path, set: usize) -> Result<Vec<Delivery<'_>>> {
        let images = self.controller_images.iter().chain(&self.workload_image).enumerate();
        try_join_all(images.map(async |(number, image)| {
            let archive = folder.join(format!("image-{set}-{number}.tar"));
            let exported = image.export(&self.docker, &archive).await?;
            Ok(if exported { Delivery::Load(archive) } else { Delivery::Pull(&image.name) })
        }))
        .await
    }
}

/// Checks the machine and fetches what is needed. It starts nothing and writes nothing into `plan.dir`.
pub(crate) async fn prepare(plan: &Plan) -> Result<PerCluster<Tools>> {
    architecture()?;
    let docker = Docker::find().await?;
    clean().await?;
    plan.specs.try_map(|_, spec| tools_for(spec, plan.workload_image.as_deref(), docker.clone())).await
}

async fn tools_for(spec: &ClusterSpec, workload_image: Option<&str>, docker: Docker) -> Result<Tools> {
    let kind = fetch(Tool::Kind, spec.kubernetes).await?;
    let node_image = Choice::for_this_machine(spec.kubernetes)?.obtain(&docker, spec.kubernetes).await?;

    let mut controller_images = Vec::new();
    for (number, controller) in spec.implementation.controllers.iter().enumerate() {
        let image = match &controller.program {
            Program::Binary(path) => Image::wrapping(path, number).await?,
            Program::Image(name) => Image::named(name, &docker, &node_image).await?,
        };
        // A Deployment that cannot be used is reported now, not after a minute of starting clusters.
        Template::new(controller, &image.name)?.running(Profile::DEFAULT)?;
        controller_images.push(image);
    }
    let workload_image = match workload_image {
        None | Some(OFFLINE_WORKLOAD_IMAGE) if node_image.offline => None,
        name => Some(Image::named(name.unwrap_or(WORKLOAD_IMAGE), &docker, &node_image).await?),
    };
    Ok(Tools { docker, kind, node_image, controller_images, workload_image })
}

pub(crate) async fn doctor(kubernetes: KubernetesVersion) -> Vec<Check> {
    let choice = Choice::for_this_machine(kubernetes);
    // The offline node runs no systemd, and needs few.
    let limits =
        (choice.as_ref().ok() != Some(&Choice::Offline)).then(|| Check::of("inotify", inotify::check()));
    let checks = [
        Check::of("Docker", Docker::find().await.map(|docker| docker.version)),
        Check::of("node image", choice.map(|choice| choice.describe())),
    ];
    checks.into_iter().chain(limits).collect()
}

/// Removes the containers of runs whose supervisor is gone, and names them.
pub(crate) async fn clean() -> Result<Vec<String>> {
    let mut removed = Vec::new();
    for claim in Claims::of_this_user()?.abandoned() {
        remove_run(&claim.id, &Docker::find().await?).await?;
        removed.push(format!("the kind clusters {}-*", cli::prefix(&claim.id)));
    }
    Ok(removed)
}

async fn remove_run(id: &str, docker: &Docker) -> Result<()> {
    let prefix = cli::prefix(id);
    let claims = Claims::of_this_user()?;
    let creators = claims.creators(id);
    let creators_end = async || {
        if creators.have_ended()? {
            return Ok(());
        }
        // kind gives up once its node is gone.
        docker.remove_containers(&prefix).await?;
        Err(Error::new("kind or Docker is still creating a node"))
    };
    let ended = until("an unfinished set-up to end", CREATORS_TIMEOUT, creators_end).await;
    docker.remove_containers(&prefix).await?;
    docker.remove_network(&prefix).await?;
    // While one may still appear, the claim stays, so that `clean` looks again.
    ended.and_then(|()| claims.forget(id))
}

pub(crate) struct Kind {
    clusters: BTreeMap<ClusterName, Cluster>,
    links: Mutex<BTreeMap<LinkId, ClusterName>>,
    failure: Shared<BoxFuture<'static, Crash>>,
    _claim: Claim,
}

impl Kind {
    fn controllers(&self) -> impl Iterator<Item = &Controller> {
        self.clusters.values().flat_map(|cluster| &cluster.controllers)
    }
}

impl Backend for Kind {
    type Tools = Tools;

    async fn start(plan: Arc<Plan>, tools: PerCluster<Tools>, progress: Progress) -> Result<Self> {
        let claims = Claims::of_this_user()?;
        let (claim, creators) = (claims.add(&plan.id)?, claims.creators(&plan.id));
        let folder = plan.dir.state().join("kind");
        config::extract(&folder)?;
        let kind = |name| KindCli { tools: &tools[name], id: &plan.id, folder: &folder, creators: &creators };

        progress("creating three kind clusters");
        tools[ClusterName::Manager].docker.create_network(&cli::prefix(&plan.id), &creators).await?;
        let clusters =
            try_join_all(ClusterName::ALL.map(async |name| Cluster::create(name, &kind(name), &plan).await));
        let images = tools.try_map(|set, tools| tools.export_images(&folder, set));
        let (mut clusters, images) = tokio::try_join!(clusters, images)?;

        progress(&format!(
            "installing {}",
            plan.describe(|spec| spec.implementation.description.name.clone())
        ));
        try_join_all(clusters.iter_mut().map(async |cluster| {
            let name = cluster.node.cluster;
            cluster.install(&plan.specs[name].implementation, &kind(name), &images[name]).await
        }))
        .await?;

        let failures = clusters.iter().map(|cluster| cluster.node.clone().control_plane_failure().boxed());
        Ok(Self {
            failure: select_all(failures).map(|(crash, ..)| crash).boxed().shared(),
            clusters: ClusterName::ALL.into_iter().zip(clusters).collect(),
            links: Mutex::default(),
            _claim: claim,
        })
    }

    async fn remove(id: &str, tools: &Tools) -> Result<()> {
        // Claimed again, so that no other run takes the clusters for abandoned meanwhile. On a full disk that
        // fails, and they must go all the same.
        let _claim = Claims::of_this_user()?.add(id);
        remove_run(id, &tools.docker).await
    }

    async fn stop_controller(&self, cluster: ClusterName, how: Stop) -> Result<()> {
        // Stopping ends the watch for crashes, which must first have seen those that came before.
        self.clusters[&cluster].await_crash_records().await;
        self.clusters[&cluster].queueing_controller().stop(how).await
    }

    async fn start_controller(&self, cluster: ClusterName, profile: Profile) -> Result<()> {
        self.clusters[&cluster].queueing_controller().start(profile).await?;
        self.clusters[&cluster].until_webhooks_answer().await
    }

    async fn open_link(&self, link: LinkId, worker: ClusterName) -> Result<String> {
        self.links.lock().insert(link, worker);
        self.clusters[&worker].node.open_link(link).await
    }

    async fn set_link(&self, link: LinkId, state: LinkState) -> Result<()> {
        let worker = self.links.lock().get(&link).copied();
        let worker = worker.ok_or_else(|| Error::new(format!("link {link} is not open")))?;
        self.clusters[&worker].node.set_link(link, state).await
    }

    async fn close_link(&self, link: LinkId) -> Result<()> {
        let Some(worker) = self.links.lock().remove(&link) else { return Ok(()) };
        self.clusters[&worker].node.set_link(link, LinkState::Cut).await
    }

    async fn logs(&self, since: SystemTime, containing: &str) -> Result<Vec<LogLine>> {
        Ok(join_all(self.controllers().map(|controller| controller.logs(since, containing))).await.concat())
    }

    async fn crashes(&self) -> Result<Vec<Crash>> {
        join_all(self.clusters.values().map(Cluster::await_crash_records)).await;
        Ok(self.controllers().flat_map(Controller::crashes).chain(self.failure.peek().cloned()).collect())
    }

    async fn probe(&self, cluster: ClusterName) -> Result<()> {
        self.clusters[&cluster].probe().await
    }

    async fn control_plane_failure(&self) -> Crash {
        self.failure.clone().await
    }
}
