//! The held queues of each drain, and the Job that goes into them.

use futures::{StreamExt, TryStreamExt, stream};
use harness::{BLOCK, Cluster, Draft, Flavor, Queue, QueueBuilder, RACK, Step};
use objects::kueue::names::{HOSTNAME_LABEL, REQUIRED_TOPOLOGY_ANNOTATION};
use objects::kueue::{PreemptionPolicy, StopPolicy};
use serde::{Deserialize, Serialize};

use super::{CLIENTS, idle_job};

const NODES: u16 = 500;
/// Of borrowers, and of lenders.
const QUEUES: u16 = 5;

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Drain {
    /// One queue with room for all, after the latencies
    #[default]
    Plain,
    /// Half of the Jobs borrow in a tree of cohorts, and the other half preempts them
    Cohorts,
    /// Each Job needs one rack for its two Pods, among 500 Nodes
    Topology,
}

/// Queues that are released together, and the number of Jobs that they share.
pub(super) struct Wave {
    pub queues: Vec<Queue>,
    pub jobs: u16,
}

impl Drain {
    pub(super) fn job(self, queue: &Queue) -> Draft {
        let job = idle_job("job", queue).generate_name();
        if self == Self::Topology {
            job.pods(2).pod_annotation(REQUIRED_TOPOLOGY_ANNOTATION, RACK)
        } else {
            job
        }
    }

    pub(super) async fn prepare(self, cluster: &Cluster, size: u16) -> Step<Vec<Wave>> {
        let queue = cluster.queue().named("drain");
        let only = async |queue| Ok(vec![Wave { queues: vec![held(queue).await?], jobs: size }]);
        match self {
            Self::Plain => only(queue.millicpu(size.into())).await,
            Self::Cohorts => cohorts(cluster, size).await,
            Self::Topology => {
                let room = 2 * i64::from(size.div_ceil(NODES));
                let nodes = stream::iter(0..NODES)
                    .map(|at| cluster.add_node(cluster.node(&format!("{at:03}"), room)));
                nodes.buffer_unordered(CLIENTS).try_for_each(|_| async { Ok(()) }).await?;
                cluster.create(cluster.topology(&[BLOCK, RACK, HOSTNAME_LABEL])).await?;
                only(queue.flavor(cluster.site_flavor().millicpu(2 * i64::from(size)))).await
            }
        }
    }
}

async fn held(queue: QueueBuilder) -> Step<Queue> {
    queue.edit(|spec| spec.stop_policy = Some(StopPolicy::Hold)).create_without_waiting().await
}

/// The lenders' quota is exactly what their own Jobs need.
async fn cohorts(cluster: &Cluster, size: u16) -> Step<Vec<Wave>> {
    let mut waves = Vec::new();
    for (cohort, jobs, has_quota) in [("borrowers", size / 2, false), ("lenders", size.div_ceil(2), true)] {
        cluster.create(cluster.cohort(cohort, Some("root"), &[])).await?;
        let mut queues = Vec::new();
        for at in 0..QUEUES {
            let quota = if has_quota { jobs.saturating_sub(at).div_ceil(QUEUES) } else { 0 };
            let queue = cluster.queue().named(&format!("{cohort}-{at}")).flavor(Flavor::pool(quota.into()));
            queues.push(held(queue.cohort(cohort).reclaiming(PreemptionPolicy::Any)).await?);
        }
        waves.push(Wave { queues, jobs });
    }
    Ok(waves)
}
