//! A MultiKueue queue on the manager, with a queue of the same name on each of its workers.

use clusters::ClusterName;
use futures::future::try_join_all;
use objects::kueue::names::{GROUP, MULTIKUEUE_CONTROLLER};
use objects::kueue::{
    AdmissionCheck, AdmissionCheckSpec, MultiKueueConfig, MultiKueueConfigSpec, ParametersReference,
};

use super::connection::Connection;
use crate::error::Step;
use crate::expect::managed_by;
use crate::kinds::Kind;
use crate::scenario::{Handle, Queue, QueueBuilder, Scenario};

pub struct FederationBuilder {
    cx: Scenario,
    manager: QueueBuilder,
    workers: Vec<(ClusterName, QueueBuilder)>,
}

pub struct Federation {
    /// The manager's queue.
    pub queue: Queue,
    pub check: Handle<AdmissionCheck>,
    pub config: Handle<MultiKueueConfig>,
    /// In the order in which the workers were added, like `worker_queues`.
    pub connections: Vec<Connection>,
    pub worker_queues: Vec<Queue>,
}

impl AsRef<str> for Federation {
    fn as_ref(&self) -> &str {
        self.queue.as_ref()
    }
}

impl Scenario {
    /// `cx.federation().worker(cx.worker1.queue()).worker(cx.worker2.queue().millicpu(0)).create()`
    pub fn federation(&self) -> FederationBuilder {
        FederationBuilder { cx: self.clone(), manager: self.manager.queue(), workers: Vec::new() }
    }

    /// A federation of `worker1` alone.
    pub async fn one_worker(&self) -> Step<Federation> {
        self.federation().worker(self.worker1.queue()).create().await
    }

    /// A federation in which `worker1` has room, and `worker2` has none until [`Federation::make_room`].
    pub async fn two_workers(&self) -> Step<Federation> {
        self.federation().worker(self.worker1.queue()).worker(self.worker2.queue().millicpu(0)).create().await
    }

    /// A MultiKueueConfig that lists these MultiKueueClusters.
    pub async fn multikueue_config(&self, name: &str, clusters: &[&str]) -> Step<Handle<MultiKueueConfig>> {
        let clusters = clusters.iter().map(|&cluster| cluster.to_owned()).collect();
        let spec = MultiKueueConfigSpec { clusters, ..MultiKueueConfigSpec::default() };
        self.manager.create(MultiKueueConfig::new(&self.manager.unique(name), spec)).await
    }

    /// A MultiKueue AdmissionCheck whose parameters are the MultiKueueConfig named `config`.
    pub async fn multikueue_check(&self, name: &str, config: &str) -> Step<Handle<AdmissionCheck>> {
        let (api_group, kind) = (GROUP.to_owned(), "MultiKueueConfig".to_owned());
        let parameters = Some(ParametersReference {
            api_group,
            kind,
            name: self.manager.unique(config),
            ..Default::default()
        });
        let spec = AdmissionCheckSpec {
            controller_name: MULTIKUEUE_CONTROLLER.to_owned(),
            parameters,
            ..Default::default()
        };
        self.manager.create(AdmissionCheck::new(&self.manager.unique(name), spec)).await
    }
}

impl FederationBuilder {
    pub fn manager(self, manager: QueueBuilder) -> Self {
        Self { manager, ..self }
    }

    /// Adds the worker on which this queue is to be.
    pub fn worker(mut self, queue: QueueBuilder) -> Self {
        self.workers.push((queue.cluster().name(), queue));
        self
    }

    /// Returns once a job for the queue would be dispatched.
    pub async fn create(self) -> Step<Federation> {
        const NAME: &str = "multikueue";
        let Self { cx, manager, workers } = self;
        let (names, queues): (Vec<_>, Vec<_>) = workers.into_iter().unzip();
        let (connections, worker_queues) = futures::try_join!(
            try_join_all(names.iter().map(|&name| cx.connect(cx.cluster(name)))),
            try_join_all(queues.into_iter().map(QueueBuilder::create)),
        )?;
        let config =
            cx.multikueue_config(NAME, &connections.iter().map(Connection::name).collect::<Vec<_>>()).await?;
        let check = cx.multikueue_check(NAME, NAME).await?;
        let queue = manager.check(check.name()).create().await?;
        // The webhook reads a cache, and a job that misses the default can never be dispatched.
        let probe = Kind::Job.build("probe").queue(&queue);
        let defaulted = cx.manager.dry_run_until(probe, managed_by(Some(MULTIKUEUE_CONTROLLER)));
        cx.manager.set_up("MBY-08", defaulted).await?;
        Ok(Federation { queue, check, config, connections, worker_queues })
    }
}

impl Federation {
    /// Gives the worker at this position ample quota.
    pub async fn make_room(&self, worker: usize) -> Step {
        self.worker_queues[worker].set_millicpu(0, 1000).await
    }

    /// Takes all quota from the worker at this position. What it has admitted goes on.
    pub async fn take_room(&self, worker: usize) -> Step {
        self.worker_queues[worker].set_millicpu(0, 0).await
    }

    /// Changes which MultiKueueClusters the configuration lists.
    pub async fn list(&self, clusters: &[&str]) -> Step {
        let clusters: Vec<_> = clusters.iter().map(|&cluster| cluster.to_owned()).collect();
        self.config.edit(|config| config.spec.clusters.clone_from(&clusters)).await.map(drop)
    }
}
