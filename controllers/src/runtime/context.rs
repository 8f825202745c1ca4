//! What the areas share within one process.

use std::any::{Any, TypeId};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::Client;
use parking_lot::{Mutex, MutexGuard};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::registry::Registry;
use tokio::sync::watch::Receiver;
use tokio::task::JoinSet;

use super::cache::until_watching;
use super::queue::{QueueKey, Reconcile};
use super::{Cache, Error, Health, Next, Object, Queue, Result, Scope};
use crate::config::Config;

/// The API groups that come from CRDs, any of which a cluster may lack.
const CUSTOM_GROUPS: [&str; 3] =
    ["kueue.x-k8s.io/v1beta2", "jobset.x-k8s.io/v1alpha2", "kubeflow.org/v2beta1"];

/// Cheap to clone.
#[derive(Clone)]
pub struct Context(Arc<Shared>);

struct Shared {
    client: Client,
    config: Config,
    /// The API version and kind of each custom resource that was served at start.
    custom_kinds: HashSet<(String, String)>,
    caches: Mutex<HashMap<TypeId, SharedCache>>,
    tasks: Mutex<Vec<BoxFuture<'static, ()>>>,
    metrics: Mutex<Registry>,
    reconciles: Family<[(&'static str, &'static str); 2], Counter>,
}

struct SharedCache {
    kind: String,
    cache: Box<dyn Any + Send>,
    health: Receiver<Health>,
}

impl Context {
    /// Asks the cluster which of the custom resources it serves.
    pub async fn discover(client: Client, config: Config) -> Result<Self> {
        let mut custom_kinds = HashSet::new();
        let replies = join_all(CUSTOM_GROUPS.map(|group| client.list_api_group_resources(group))).await;
        for (group, reply) in CUSTOM_GROUPS.into_iter().zip(replies) {
            match reply.map_err(|error| Error::from_kube(format!("discover {group}"), error)) {
                Ok(list) => {
                    custom_kinds.extend(list.resources.into_iter().map(|r| (group.to_owned(), r.kind)));
                }
                Err(error) if error.is_not_found() => tracing::info!(group, "not installed, so not watched"),
                Err(error) => return Err(error),
            }
        }
        let (mut metrics, reconciles) = (Registry::default(), Family::default());
        metrics.register(
            "controller_runtime_reconcile",
            "Reconciles by controller and result",
            reconciles.clone(),
        );
        let (caches, tasks, metrics) = (Mutex::default(), Mutex::default(), Mutex::new(metrics));
        Ok(Self(Arc::new(Shared { client, config, custom_kinds, caches, tasks, metrics, reconciles })))
    }

    pub fn client(&self) -> Client {
        self.0.client.clone()
    }

    pub fn config(&self) -> &Config {
        &self.0.config
    }

    /// Where to register metrics.
    pub fn metrics(&self) -> MutexGuard<'_, Registry> {
        self.0.metrics.lock()
    }

    /// Whether the cluster has this kind. Ask before watching one whose CRD is optional.
    pub fn serves<K: Object>(&self) -> bool {
        let api_version = K::api_version(&());
        !CUSTOM_GROUPS.contains(&&*api_version)
            || self.0.custom_kinds.contains(&(api_version.into_owned(), K::kind(&()).into_owned()))
    }

    /// The one cache of this kind, whose watch starts on first use. That of Pods holds only those that we
    /// manage, and that of Secrets only those in our namespace.
    pub fn cache<K: Object>(&self) -> Cache<K> {
        self.cache_of(|| match TypeId::of::<K>() {
            id if id == TypeId::of::<Pod>() => Scope::labelled("kueue.x-k8s.io/managed", "true"),
            id if id == TypeId::of::<Secret>() => Scope::namespace(&self.config().namespace),
            _ => Scope::default(),
        })
    }

    /// Like [`Context::cache`], for a kind that one area alone watches, and only in part.
    pub fn cache_of<K: Object>(&self, scope: impl FnOnce() -> Scope) -> Cache<K> {
        let mut caches = self.0.caches.lock();
        if let Some(cache) = caches.get(&TypeId::of::<K>()).and_then(|shared| shared.cache.downcast_ref()) {
            return Cache::clone(cache);
        }
        let cache = Cache::<K>::watch(self.client(), scope());
        let shared =
            SharedCache { kind: K::kind(&()).into(), cache: Box::new(cache.clone()), health: cache.health() };
        caches.insert(TypeId::of::<K>(), shared);
        cache
    }

    /// From an area's `start`: runs `task` once every shared cache is complete, for as long as we lead.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.0.tasks.lock().push(task.boxed());
    }

    /// Like [`Context::spawn`]: reconciles the keys of `queue`, up to `workers` at a time. After an error or
    /// a panic the key is tried again with a backoff, quietly if the error [is stale](Error::is_stale).
    pub fn run<T: QueueKey, F: Future<Output = Result<Next>> + Send + 'static>(
        &self,
        queue: &Queue<T>,
        workers: usize,
        reconcile: impl Fn(T) -> F + Send + Sync + 'static,
    ) {
        let reconcile: Arc<Reconcile<T>> = Arc::new(move |key| reconcile(key).boxed());
        for _ in 0..workers {
            let (queue, reconcile, counts) =
                (queue.clone(), Arc::clone(&reconcile), self.0.reconciles.clone());
            self.spawn(async move {
                let count = |result| {
                    counts.get_or_create(&[("controller", queue.name()), ("result", result)]).inc();
                };
                queue.work(&*reconcile, &count).await;
            });
        }
    }

    /// Runs what the areas have spawned. It returns only if a task panics, and dropping it ends them all.
    pub async fn run_tasks(&self) -> Error {
        let watches: Vec<_> = self.0.caches.lock().values().map(|shared| shared.health.clone()).collect();
        join_all(watches.into_iter().map(until_watching)).await;
        let mut tasks: JoinSet<()> = std::mem::take(&mut *self.0.tasks.lock()).into_iter().collect();
        tracing::info!("controllers started");
        while let Some(outcome) = tasks.join_next().await {
            if let Err(error) = outcome {
                return Error::other(error);
            }
        }
        std::future::pending().await
    }

    /// For each shared cache that does not follow the API server, why not.
    pub fn unhealthy_caches(&self) -> Vec<String> {
        let describe = |SharedCache { kind, health, .. }: &SharedCache| match &*health.borrow() {
            Health::Watching => None,
            Health::Starting => Some(format!("{kind} is not listed yet")),
            Health::Failing(cause) => Some(format!("the watch of {kind} fails: {cause}")),
        };
        self.0.caches.lock().values().filter_map(describe).collect()
    }
}
