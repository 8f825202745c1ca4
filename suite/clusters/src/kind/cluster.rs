//! One kind cluster with the implementation installed.

use std::path::PathBuf;
use std::time::Duration;

use futures::future::{join_all, try_join_all};
use kube::Client;

use super::cli::KindCli;
use super::controller::Controller;
use super::deployment::{Template, is_deployment};
use super::node::Node;
use crate::backend::Plan;
use crate::error::{Context, Help, Result};
use crate::implementation::Implementation;
use crate::install::{self, Object};
use crate::run_dir::RunDir;
use crate::worker_access::{Lifetime, WorkerAccess};
use crate::{ClusterName, client};

/// How long the kubelet may take to report an exit.
const REPORT_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct Cluster {
    pub node: Node,
    /// In the order of the implementation's.
    pub controllers: Vec<Controller>,
    /// The place of the queueing controller in that order.
    queueing: usize,
    client: Client,
}

/// How an image gets into a node.
pub(super) enum Delivery<'a> {
    Load(PathBuf),
    Pull(&'a str),
}

impl Cluster {
    /// Creates the cluster, and writes its kubeconfigs.
    pub(super) async fn create(name: ClusterName, kind: &KindCli<'_>, plan: &Plan) -> Result<Self> {
        let (dir, queueing) = (&plan.dir, plan.specs[name].implementation.queueing());
        let kubeconfig = kind.create_cluster(name).await?;
        RunDir::write(dir.kubeconfig(name), kubeconfig)?;
        let admin = client::load(dir.kubeconfig(name)).await?;
        let kinds = &plan.specs[ClusterName::Manager].implementation.description.kinds;
        let access = match name {
            ClusterName::Manager => None,
            worker => Some(WorkerAccess::grant(worker, &admin, kinds, Lifetime::OfTheCluster).await?),
        };
        let node = Node::new(name, kind.tools.docker.clone(), kind.container(name), access).await?;
        if name != ClusterName::Manager {
            node.offer_links().await?;
            RunDir::write(dir.internal_kubeconfig(name), node.internal_kubeconfig()?)?;
        }
        let client = client::connect(admin)?;
        Ok(Self { node, controllers: Vec::new(), queueing, client })
    }

    pub(super) async fn install(
        &mut self,
        implementation: &Implementation,
        kind: &KindCli<'_>,
        images: &[Delivery<'_>],
    ) -> Result<()> {
        let images = try_join_all(images.iter().map(|image| self.receive(image)));
        tokio::try_join!(images, self.define_kinds(implementation))?;

        // One after the other: the webhooks of one controller may stand in the way of the next one's pod.
        for (controller, image) in implementation.controllers.iter().zip(&kind.tools.controller_images) {
            let rest = controller.objects.iter().filter(|object| !is_deployment(object) && !object.is_crd());
            install::apply(&self.client, &rest.cloned().collect::<Vec<_>>()).await?;
            let template = Template::new(controller, &image.name)?;
            let running = Controller::new(&controller.name, template, self.node.clone(), self.client.clone());
            running.install().await?;
            self.controllers.push(running);
        }
        self.until_webhooks_answer().await
    }

    async fn receive(&self, image: &Delivery<'_>) -> Result<()> {
        let cluster = self.node.cluster;
        match image {
            Delivery::Load(archive) => self.node.import(archive).await,
            Delivery::Pull(name) => (self.node.pull(name).await)
                .context(|| format!("{cluster} cannot pull {name}"))
                .help(|| "check the name; an image that Docker already has is loaded from there"),
        }
    }

    async fn define_kinds(&self, implementation: &Implementation) -> Result<()> {
        let objects = implementation.controllers.iter().flat_map(|controller| &controller.objects);
        let definitions: Vec<Object> = objects.filter(|object| object.is_crd()).cloned().collect();
        install::apply(&self.client, &definitions).await?;
        // Its garbage collector looks for new kinds when it starts, and then only every 30 s. It also runs the
        // Deployments, so it is back by the time that a controller is ready.
        self.node.restart_controller_manager().await
    }

    pub(super) fn queueing_controller(&self) -> &Controller {
        &self.controllers[self.queueing]
    }

    /// Returns when each controller that has ended has its crash on record. A pod's status trails its container
    /// by a second or more, so this asks containerd. The death of the node or API server is reported elsewhere.
    pub(super) async fn await_crash_records(&self) {
        let records = async {
            // The pods first, so that no container is taken for dead because it is younger than the list.
            let latest = join_all(self.controllers.iter().map(Controller::latest_container)).await;
            let Ok(running) = self.node.running_containers().await else { return };
            for (controller, container) in self.controllers.iter().zip(latest) {
                if let Some(ended) = container.filter(|id| !running.contains(id)) {
                    controller.await_crash_record(&ended).await;
                }
            }
        };
        // An exit that is never reported leaves a controller that does not answer, which `probe` finds.
        let _ = tokio::time::timeout(REPORT_TIMEOUT, records).await;
    }

    pub(super) async fn probe(&self) -> Result<()> {
        install::webhooks_answer(&self.client).await
    }

    pub(super) async fn until_webhooks_answer(&self) -> Result<()> {
        let what = format!("the webhooks on {} to answer", self.node.cluster);
        install::until(&what, Duration::from_mins(1), async || install::webhooks_answer(&self.client).await)
            .await
    }
}
