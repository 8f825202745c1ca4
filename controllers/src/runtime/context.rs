//! What the areas share within one process.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::Client;
use kube::core::ApiResource;
use parking_lot::{Mutex, MutexGuard};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::registry::Registry;
use tokio::sync::watch::Receiver;
use tokio::task::JoinSet;

use super::cache::until;
use super::queue::QueueKey;
use super::{AnyObject, Cache, Error, Events, Health, Next, Object, Queue, Result, Scope};
use crate::config::Config;

/// Cheap to clone.
#[derive(Clone)]
pub struct Context(Arc<Shared>);

struct Shared {
    client: Client,
    config: Config,
    events: Events,
    caches: Mutex<HashMap<(TypeId, ApiResource), SharedCache>>,
    tasks: Mutex<Vec<BoxFuture<'static, ()>>>,
    metrics: Mutex<Registry>,
    reconciles: Family<[(&'static str, String); 2], Counter>,
}

struct SharedCache {
    is_required: bool,
    cache: Box<dyn Any + Send>,
    health: Receiver<Health>,
}

impl Context {
    pub fn new(client: Client, config: Config) -> Self {
        let (mut metrics, reconciles) = (Registry::default(), Family::default());
        metrics.register(
            "controller_runtime_reconcile",
            "Reconciles by controller and result",
            reconciles.clone(),
        );
        let (caches, tasks, metrics) = (Mutex::default(), Mutex::default(), Mutex::new(metrics));
        let events = Events::new(client.clone());
        Self(Arc::new(Shared { client, config, events, caches, tasks, metrics, reconciles }))
    }

    pub fn client(&self) -> Client {
        self.0.client.clone()
    }

    pub fn config(&self) -> &Config {
        &self.0.config
    }

    pub fn events(&self) -> &Events {
        &self.0.events
    }

    /// Where to register metrics.
    pub fn metrics(&self) -> MutexGuard<'_, Registry> {
        self.0.metrics.lock()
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
        self.shared(&ApiResource::erase::<K>(&()), true, scope)
    }

    /// The one cache of a kind that may be missing or broken, which then holds up neither other kinds nor readiness.
    pub fn optional_cache<K: AnyObject>(&self, resource: &ApiResource) -> Cache<K> {
        self.shared(resource, false, Scope::default)
    }

    fn shared<K: AnyObject>(
        &self,
        resource: &ApiResource,
        is_required: bool,
        scope: impl FnOnce() -> Scope,
    ) -> Cache<K> {
        let (mut caches, key) = (self.0.caches.lock(), (TypeId::of::<K>(), resource.clone()));
        if let Some(cache) = caches.get(&key).and_then(|shared| shared.cache.downcast_ref()) {
            return Cache::clone(cache);
        }
        let cache = Cache::<K>::watch_resource(self.client(), resource.clone(), scope());
        caches
            .insert(key, SharedCache { cache: Box::new(cache.clone()), health: cache.health(), is_required });
        cache
    }

    /// From an area's `start`: runs `task` once every required cache is complete, for as long as we lead.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.0.tasks.lock().push(task.boxed());
    }

    /// Like [`Context::spawn`]: reconciles the keys of `queue`, up to `workers` at a time. After an error or
    /// a panic the key is tried again with a backoff, quietly if the error [is stale](Error::is_stale).
    pub fn run<T: QueueKey, F: Future<Output = Result<Next>> + Send + 'static>(
        &self,
        queue: Queue<T>,
        workers: usize,
        reconcile: impl Fn(T) -> F + Send + Sync + 'static,
    ) {
        let (name, counts) = (queue.name().to_owned(), self.0.reconciles.clone());
        let count = move |result: &str| {
            counts.get_or_create(&[("controller", name.clone()), ("result", result.to_owned())]).inc();
        };
        self.spawn(queue.run(workers, Box::new(move |key| reconcile(key).boxed()), Box::new(count)));
    }

    /// Runs what the areas have spawned. It returns only if a task panics, and dropping it ends them all.
    pub async fn run_tasks(&self) -> Error {
        let wait = |SharedCache { health, is_required, .. }: &SharedCache| {
            let has_answered = |health: &Health| *health != Health::Starting;
            until(health.clone(), if *is_required { Health::has_synced } else { has_answered })
        };
        let waits: Vec<_> = self.0.caches.lock().values().map(wait).collect();
        join_all(waits).await;
        let mut tasks: JoinSet<()> = std::mem::take(&mut *self.0.tasks.lock()).into_iter().collect();
        tracing::info!("controllers started");
        while let Some(outcome) = tasks.join_next().await {
            if let Err(error) = outcome {
                return Error::other(error);
            }
        }
        std::future::pending().await
    }

    /// For each required cache that does not follow the API server, why not.
    pub fn unhealthy_caches(&self) -> Vec<String> {
        let caches = self.0.caches.lock();
        let required = caches.iter().filter(|(_, shared)| shared.is_required);
        let problems =
            required.filter_map(|((_, ApiResource { kind, .. }), shared)| match &*shared.health.borrow() {
                Health::Watching | Health::Absent => None,
                Health::Starting => Some(format!("{kind} is not listed yet")),
                Health::Failing { cause, .. } => Some(format!("the watch of {kind} fails: {cause}")),
            });
        problems.collect()
    }
}
