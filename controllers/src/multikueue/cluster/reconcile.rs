//! Watches MultiKueueClusters and their Secrets, and starts and stops links as the plan asks.

use std::sync::Arc;

use batch_api::kueue::{ConditionType, Conditioned, MultiKueueCluster};
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;

use super::link::Shared;
use super::plan::{Action, Snapshot, active_condition, plan, secret_name};
use super::workers::Workers;
use crate::multikueue::adapter::Kind;
use crate::runtime::{Cache, Context, Key, Next, Queue, Result};

const WORKERS: usize = 4;

struct Reconciler {
    clusters: Cache<MultiKueueCluster>,
    secrets: Cache<Secret>,
    namespace: String,
    workers: Arc<Workers>,
}

/// A change to a copy adds its Workload to `dispatch`. `changed` is told when a worker comes or goes.
pub(in crate::multikueue) fn start(
    context: &Context,
    dispatch: &Queue<Key>,
    changed: impl Fn(&str) + Send + Sync + 'static,
) -> Arc<Workers> {
    let (clusters, secrets) = (context.cache::<MultiKueueCluster>(), context.cache::<Secret>());
    let queue = Queue::new("multikueuecluster");
    let by_secret = clusters.index(|cluster| secret_name(cluster).map(str::to_owned).into_iter().collect());
    queue.follow(&clusters, |cluster| Some(cluster.name_any()));
    queue.follow(&secrets, move |secret| {
        by_secret.get(&secret.name_any()).into_iter().map(|cluster| cluster.name_any())
    });

    let (config, report) = (context.config(), queue.clone());
    let shared = Shared {
        config: config.multi_kueue.clone(),
        kinds: Kind::all(config).into_iter().filter(Kind::is_dispatchable).collect(),
        workloads: context.cache(),
        dispatch: dispatch.clone(),
        changed: Box::new(move |worker| {
            report.add(worker.to_owned());
            changed(worker);
        }),
    };
    let workers = Arc::new(Workers::new(clusters.clone(), shared));
    let namespace = config.namespace.clone();
    let reconciler = Arc::new(Reconciler { clusters, secrets, namespace, workers: Arc::clone(&workers) });
    context.run(queue, WORKERS, move |name| Arc::clone(&reconciler).reconcile(name));
    workers
}

impl Reconciler {
    async fn reconcile(self: Arc<Self>, name: String) -> Result<Next> {
        let cluster = self.clusters.get(&Key::cluster(&name));
        let secret = cluster.as_deref().and_then(secret_name);
        let secret = secret.and_then(|secret| self.secrets.get(&Key::new(&self.namespace, secret)));
        let snapshot =
            Snapshot { cluster: cluster.as_deref(), namespace: &self.namespace, secret: secret.as_deref() };
        self.apply(plan(&snapshot), &name, snapshot.cluster).await.map(|()| Next::Done)
    }

    async fn apply(&self, action: Action, name: &str, cluster: Option<&MultiKueueCluster>) -> Result<()> {
        let (Action::Connect(kubeconfig), Some(cluster)) = (action, cluster) else {
            self.workers.disconnect(name);
            return Ok(());
        };
        self.workers.connect(name, kubeconfig);
        let Some((active, reason, message)) = active_condition(self.workers.state(name)) else {
            return Ok(());
        };
        let mut edited = cluster.clone();
        if edited.set_condition(ConditionType::Active, active, reason, message, Timestamp::now()) {
            self.clusters.patch_status(cluster, &edited).await?;
        }
        Ok(())
    }
}
