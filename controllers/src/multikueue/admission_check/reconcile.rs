//! Keeps the `Active` condition of every MultiKueue check true to its workers.

use std::sync::Arc;

use batch_api::kueue::{AdmissionCheck, ConditionType, Conditioned, MultiKueueCluster};
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;

use super::Checks;
use super::plan::{Plan, Snapshot, plan};
use crate::runtime::{Cache, Context, Key, Next, Queue, Result};

const WORKERS: usize = 4;

struct Reconciler {
    checks: Checks,
    clusters: Cache<MultiKueueCluster>,
}

pub(in crate::multikueue) fn start(context: &Context) -> Checks {
    let (checks, clusters) = (Checks::watch(context), context.cache::<MultiKueueCluster>());
    let queue = Queue::new("multikueue_admissioncheck");
    let (on_definition, on_worker) = (queue.clone(), checks.clone());
    checks.on_definition(move |check| on_definition.add(check));
    queue.follow(&clusters, move |cluster| on_worker.using(&cluster.name_any()));
    let reconciler = Arc::new(Reconciler { checks: checks.clone(), clusters });
    context.run(queue, WORKERS, move |name| Arc::clone(&reconciler).reconcile(name));
    checks
}

impl Reconciler {
    async fn reconcile(self: Arc<Self>, name: String) -> Result<Next> {
        if let Some(check) = self.checks.cache.get(&Key::cluster(&name)).filter(|check| check.is_multikueue())
        {
            self.apply(&check, plan(&self.snapshot(&name))).await?;
        }
        Ok(Next::Done)
    }

    fn snapshot(&self, check: &str) -> Snapshot {
        let with_state = |worker: String| {
            let cluster = self.clusters.get(&Key::cluster(&worker));
            (worker, cluster.map(|cluster| cluster.is_true(ConditionType::Active)))
        };
        Snapshot { workers: self.checks.workers(check).map(|all| all.into_iter().map(with_state).collect()) }
    }

    async fn apply(&self, check: &AdmissionCheck, Plan { active, reason, message }: Plan) -> Result<()> {
        let mut edited = check.clone();
        if edited.set_condition(ConditionType::Active, active, reason, message, Timestamp::now()) {
            self.checks.cache.patch_status(check, &edited).await?;
        }
        Ok(())
    }
}
