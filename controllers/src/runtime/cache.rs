//! A live, indexed copy of the objects of one kind.

use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use kube::Client;
use kube::core::ApiResource;
use kube::runtime::watcher::Event;
use tokio::sync::watch::{Receiver, channel};
use tokio_util::task::AbortOnDropHandle;

use super::api::parse;
use super::store::{BY_CONTROLLER_UID, Store};
use super::watch::{Raw, follow};
use super::{AnyObject, Api, Change, Health, Key, Object, Result, Scope};

/// Cheap to clone. It is also the [`Api`] of its kind, and a write through it is visible in it on return.
#[derive(Clone)]
pub struct Cache<K> {
    api: Api<K>,
    store: Arc<Store<K>>,
    health: Receiver<Health>,
    /// Ends with the last clone.
    _watch: Arc<AbortOnDropHandle<()>>,
}

/// Finds the objects of a cache by the terms that were derived from them.
#[derive(Clone)]
pub struct Index<K> {
    store: Arc<Store<K>>,
    position: usize,
}

impl<K: Object> Cache<K> {
    /// Starts a watch of its own. For this cluster, share one through [`Context::cache`](super::Context::cache).
    pub fn watch(client: Client, scope: Scope) -> Self {
        Self::watch_resource(client, ApiResource::erase::<K>(&()), scope)
    }
}

impl<K: AnyObject> Cache<K> {
    /// Like [`Cache::watch`], for a kind that the type does not say.
    pub fn watch_resource(client: Client, resource: ApiResource, scope: Scope) -> Self {
        let store = Arc::new(Store::new(scope.labels.clone()));
        let (report, health) = channel(Health::Starting);
        let fed = Arc::clone(&store);
        let sink = Box::new(move |event| {
            // The panic hook has logged it. One odd object must not end the watch for all the others.
            let _ = catch_unwind(AssertUnwindSafe(|| feed(&fed, event)));
        });
        let watch = tokio::spawn(follow(client.clone(), resource.clone(), scope, report, sink));
        Self {
            api: Api::new(client, resource).cached(Arc::clone(&store)),
            store,
            health,
            _watch: Arc::new(AbortOnDropHandle::new(watch)),
        }
    }

    pub fn get(&self, key: &Key) -> Option<Arc<K>> {
        self.store.get(key)
    }

    /// Asks the API server about an object that the cache lacks: it may be newer than the watch.
    pub async fn get_or_fetch(&self, key: &Key) -> Result<Option<Arc<K>>> {
        match self.get(key) {
            Some(object) => Ok(Some(object)),
            None => self.fetch(key).await,
        }
    }

    /// Every object, in the order of their keys, like the other lists.
    pub fn all(&self) -> Vec<Arc<K>> {
        self.store.all()
    }

    pub fn in_namespace(&self, namespace: &str) -> Vec<Arc<K>> {
        self.store.in_namespace(namespace)
    }

    /// The objects whose controller owner has this uid.
    pub fn controlled_by(&self, uid: &str) -> Vec<Arc<K>> {
        self.store.indexed(BY_CONTROLLER_UID, uid)
    }

    /// Adds an index. `terms` must depend on the object alone.
    pub fn index(&self, terms: impl Fn(&K) -> Vec<String> + Send + Sync + 'static) -> Index<K> {
        Index { store: Arc::clone(&self.store), position: self.store.add_index(Box::new(terms)) }
    }

    /// Calls `subscriber` for each object held now, then for each change, our own writes included, in order
    /// and once the cache shows it. It may read any cache and add to queues, but must not block or subscribe.
    pub fn subscribe(&self, subscriber: impl Fn(&Change<'_, K>) + Send + Sync + 'static) {
        self.store.subscribe(Box::new(subscriber));
    }

    /// The state of the watch, now and as it changes.
    pub fn health(&self) -> Receiver<Health> {
        self.health.clone()
    }

    /// Waits until the cache has been complete.
    pub async fn synced(&self) {
        until(self.health(), Health::has_synced).await;
    }
}

impl<K> Deref for Cache<K> {
    type Target = Api<K>;

    fn deref(&self) -> &Api<K> {
        &self.api
    }
}

impl<K: AnyObject> Index<K> {
    pub fn get(&self, term: &str) -> Vec<Arc<K>> {
        self.store.indexed(self.position, term)
    }
}

pub(super) async fn until(mut health: Receiver<Health>, holds: fn(&Health) -> bool) {
    if health.wait_for(holds).await.is_err() {
        // A stopped cache never becomes complete.
        std::future::pending::<()>().await;
    }
}

fn feed<K: AnyObject>(store: &Store<K>, event: Event<Raw>) {
    match event {
        Event::Init => store.list_began(),
        Event::InitDone => store.list_ended(),
        Event::Delete(raw) => store.deleted(&raw.meta),
        Event::Apply(raw) | Event::InitApply(raw) => store.applied(&raw.meta, || parse_or_skip(&raw)),
    }
}

fn parse_or_skip<K: AnyObject>(Raw { meta, json }: &Raw) -> Option<Arc<K>> {
    let skip =
        |error: &_| tracing::warn!(namespace = meta.namespace, name = meta.name, %error, "object skipped");
    parse(json.get()).inspect_err(skip).ok()
}
