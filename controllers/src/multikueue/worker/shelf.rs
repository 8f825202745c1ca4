//! The objects of one kind and of our origin on one worker.

use std::collections::HashSet;
use std::fmt::Debug;
use std::sync::Arc;

use batch_api::kueue::names::{MULTIKUEUE_ORIGIN_LABEL, PREBUILT_WORKLOAD_NAME};
use futures::future::BoxFuture;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::Client;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio::sync::watch::Receiver;

use super::copies::{Identity, JobCopy, KUEUE_FINALIZERS, annotation};
use crate::multikueue::form::{Draft, Form, WriteOnly};
use crate::multikueue::job::Dispatchable;
use crate::runtime::{Cache, Health, Index, Key, Object, Propagation, Queue, Result, Scope, controller_of};

/// Only what carries our origin is watched, and only what is watched is ever changed or deleted.
pub(super) struct Shelf<K, Status> {
    pub cache: Cache<Form<K, WriteOnly, Status>>,
    /// The uids of the objects that we have deleted and that the watch still shows.
    deleted: Arc<Mutex<HashSet<String>>>,
}

impl<K: Object, Status: Clone + Debug + DeserializeOwned + Send + Sync + 'static> Shelf<K, Status> {
    pub fn watch(client: Client, origin: &str) -> Self {
        let cache = Cache::<Form<K, WriteOnly, Status>>::watch(
            client,
            Scope::labelled(MULTIKUEUE_ORIGIN_LABEL, origin),
        );
        let deleted = Arc::<Mutex<HashSet<String>>>::default();
        let pending = Arc::clone(&deleted);
        cache.subscribe(move |change| {
            if let (Some(uid), None) = (change.old.and_then(|old| old.metadata.uid.as_ref()), change.new) {
                pending.lock().remove(uid);
            }
        });
        Self { cache, deleted }
    }

    pub async fn create(&self, draft: Draft) -> Result<()> {
        self.cache.create(&draft.into()).await.map(drop)
    }

    /// Deletes the object, and lifts the finalizers that the worker would otherwise keep for a job's outcome.
    pub async fn remove(&self, id: &Identity) -> Result<()> {
        let current =
            || self.cache.get(&id.key).filter(|object| object.metadata.uid.as_ref() == Some(&id.uid));
        let live = current().filter(|object| object.metadata.deletion_timestamp.is_none());
        if let Some(object) = live.filter(|_| self.deleted.lock().insert(id.uid.clone())) {
            let outcome = self.cache.delete(&object, Propagation::Background).await;
            if outcome.is_err() || current().is_none() {
                self.deleted.lock().remove(&id.uid);
            }
            outcome?;
        }
        if let Some(object) = current().filter(|object| object.metadata.deletion_timestamp.is_some()) {
            let mut released = Form::clone(&object);
            if let Some(finalizers) = &mut released.metadata.finalizers {
                finalizers.retain(|name| !KUEUE_FINALIZERS.contains(&name.as_str()));
            }
            match self.cache.patch(&object, &released).await {
                Err(error) if !error.is_not_found() => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }
}

/// A [`Shelf`] of jobs of any kind.
pub(super) trait Jobs: Send + Sync {
    fn health(&self) -> Receiver<Health>;
    /// From now on, a change to a job adds its Workload to `queue`.
    fn announce(&self, queue: &Queue<Key>);
    /// The Workloads that the jobs name.
    fn workloads(&self) -> Vec<Key>;
    fn get(&self, key: &Key) -> Option<JobCopy>;
    fn of_workload(&self, workload: &Key) -> Vec<JobCopy>;
    fn create(&self, draft: Draft) -> BoxFuture<'_, Result<()>>;
    fn remove<'a>(&'a self, id: &'a Identity) -> BoxFuture<'a, Result<()>>;
}

pub(super) struct JobShelf<K: Dispatchable> {
    shelf: Shelf<K, K::Status>,
    by_workload: Index<Form<K, WriteOnly, K::Status>>,
}

impl<K: Dispatchable> JobShelf<K> {
    pub fn watch(client: Client, origin: &str) -> Self {
        let shelf = Shelf::watch(client, origin);
        let by_workload =
            shelf.cache.index(|job| workload_of(&job.metadata).iter().map(Key::to_string).collect());
        Self { shelf, by_workload }
    }

    fn view(job: &Form<K, WriteOnly, K::Status>) -> JobCopy {
        let status = job.status.clone().unwrap_or_default().into();
        JobCopy { id: Identity::new(Some(K::KIND), &job.metadata), status }
    }
}

impl<K: Dispatchable> Jobs for JobShelf<K> {
    fn health(&self) -> Receiver<Health> {
        self.shelf.cache.health()
    }

    fn announce(&self, queue: &Queue<Key>) {
        queue.follow(&self.shelf.cache, |job| workload_of(&job.metadata));
    }

    fn workloads(&self) -> Vec<Key> {
        self.shelf.cache.all().iter().filter_map(|job| workload_of(&job.metadata)).collect()
    }

    fn get(&self, key: &Key) -> Option<JobCopy> {
        self.shelf.cache.get(key).as_deref().map(Self::view)
    }

    fn of_workload(&self, workload: &Key) -> Vec<JobCopy> {
        self.by_workload.get(&workload.to_string()).iter().map(|job| Self::view(job)).collect()
    }

    fn create(&self, draft: Draft) -> BoxFuture<'_, Result<()>> {
        Box::pin(self.shelf.create(draft))
    }

    fn remove<'a>(&'a self, id: &'a Identity) -> BoxFuture<'a, Result<()>> {
        Box::pin(self.shelf.remove(id))
    }
}

/// The Workload that a copy was sent for. A copy has no owner: an object with one has inherited its labels.
fn workload_of(job: &ObjectMeta) -> Option<Key> {
    let name = annotation(job, PREBUILT_WORKLOAD_NAME)
        .or_else(|| job.labels.as_ref()?.get(PREBUILT_WORKLOAD_NAME))?;
    controller_of(job).is_none().then(|| Key::new(job.namespace.clone().unwrap_or_default(), name))
}
