//! A MultiKueue queue on the manager, with a queue of the same name on each of its workers.

use batch_api::kueue::names::{GROUP, MULTIKUEUE_CONTROLLER};
use batch_api::kueue::{
    AdmissionCheck, AdmissionCheckSpec, MultiKueueConfig, MultiKueueConfigSpec, ParametersReference,
};
use clusters::ClusterName;
use futures::future::try_join_all;

use super::Connection;
use crate::Step;
use crate::scenario::{Handle, Kind, Queue, QueueBuilder, Scenario, managed_by};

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
        let Self { cx, manager, workers } = self;
        let (names, queues): (Vec<_>, Vec<_>) = workers.into_iter().unzip();
        let (connections, worker_queues) = futures::try_join!(
            try_join_all(names.iter().map(|&name| cx.connect(cx.cluster(name)))),
            try_join_all(queues.into_iter().map(QueueBuilder::create)),
        )?;
        let name = cx.manager.unique("multikueue");
        let clusters = connections.iter().map(|connection| connection.cluster.name().to_owned()).collect();
        let spec = MultiKueueConfigSpec { clusters, ..MultiKueueConfigSpec::default() };
        let config = cx.manager.create(MultiKueueConfig::new(&name, spec)).await?;
        let parameters = ParametersReference {
            api_group: GROUP.to_owned(),
            kind: "MultiKueueConfig".to_owned(),
            name: name.clone(),
        };
        let spec = AdmissionCheckSpec {
            controller_name: MULTIKUEUE_CONTROLLER.to_owned(),
            parameters: Some(parameters),
        };
        let check = cx.manager.create(AdmissionCheck::new(&name, spec)).await?;
        let queue = manager.check(&name).create().await?;
        // The webhook reads a cache, and a job that misses the default can never be dispatched.
        let probe = Kind::Job.build("probe").queue(&queue);
        cx.manager.dry_run_until(probe, managed_by(Some(MULTIKUEUE_CONTROLLER))).await?;
        Ok(Federation { queue, check, config, connections, worker_queues })
    }
}
