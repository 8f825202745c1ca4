//! Learns the manager's origin from a copy that it makes.

use objects::kueue::Workload;
use objects::kueue::names::MULTIKUEUE_ORIGIN_LABEL;

use crate::error::Step;
use crate::expect::satisfies;
use crate::kinds::Kind;
use crate::scenario::{Cluster, Scenario};

impl Scenario {
    /// Has the manager offer a job to a worker without room, and takes the label of that offer for the whole run.
    #[doc(hidden)]
    pub async fn observe_origin(&self, worker: &Cluster) -> Step {
        let origin = |offer: &Workload| offer.metadata.labels.as_ref()?.get(MULTIKUEUE_ORIGIN_LABEL).cloned();
        let queue = self.federation().worker(worker.queue().millicpu(0)).create().await?;
        let job = queue.submit(Kind::Job.build("origin")).await?;
        let offer = job.workload().on(worker).await?;
        let offer = offer.first(satisfies("it has an origin", move |it| origin(it).is_some())).await?;
        self.manager.session.observed_origin.get_or_init(|| origin(&offer).unwrap_or_default());
        job.delete().await
    }
}
