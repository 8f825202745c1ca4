//! Watches the Pods that have a topology request, and writes those that the plan ungates.

use std::sync::{Arc, OnceLock};

use batch_api::kueue::Workload;
use futures::{StreamExt, stream};
use kube::ResourceExt;

use super::plan::plan;
use crate::queueing::{PodView, watch_with_topologies};
use crate::runtime::{Cache, Context, Index, Key, Next, Queue, Result};

const WORKERS: usize = 4;
const CONCURRENT_WRITES: usize = 8;

/// Its keys are Workloads. The cache shows our writes at once, so no place is given twice.
struct Reconciler {
    workloads: Cache<Workload>,
    /// Unset until there is a Topology.
    pods: OnceLock<(Cache<PodView>, Index<PodView>)>,
}

pub fn start(context: &Context) {
    let reconciler = Arc::new(Reconciler { workloads: context.cache(), pods: OnceLock::new() });
    let (queue, watches) = (Queue::new("topology-ungater"), watch_with_topologies(context));
    let (waiting, followed) = (Arc::clone(&reconciler), queue.clone());
    context.spawn(async move {
        let (_, pods) = watches.await;
        let by_workload = pods.index(|pod| workload_of(pod).iter().map(Key::to_string).collect());
        waiting.pods.get_or_init(|| (pods.clone(), by_workload.clone()));
        followed.follow(&pods, workload_of);
        followed.follow(&waiting.workloads, move |workload| {
            Some(Key::of(workload)).filter(|key| !by_workload.get(&key.to_string()).is_empty())
        });
    });
    context.run(queue, WORKERS, move |key| Arc::clone(&reconciler).reconcile(key));
}

fn workload_of(pod: &PodView) -> Option<Key> {
    Some(Key::new(pod.namespace()?, pod.pod_set()?.0))
}

impl Reconciler {
    async fn reconcile(self: Arc<Self>, key: Key) -> Result<Next> {
        let Some(((cache, by_workload), workload)) = self.pods.get().zip(self.workloads.get(&key)) else {
            return Ok(Next::Done);
        };
        let held = by_workload.get(&key.to_string());
        let edits = plan(&workload, &held.iter().map(Arc::as_ref).collect::<Vec<_>>());
        let writes: Vec<_> = edits.iter().map(|(read, edited)| cache.patch(read, edited)).collect();
        let outcomes: Vec<_> = stream::iter(writes).buffer_unordered(CONCURRENT_WRITES).collect().await;
        outcomes.into_iter().try_for_each(|outcome| outcome.map(drop)).map(|()| Next::Done)
    }
}
