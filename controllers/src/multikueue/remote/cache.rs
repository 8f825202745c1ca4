//! The objects of one kind and of our origin on one worker.

use batch_api::kueue::names::RESOURCE_IN_USE_FINALIZER;
use std::collections::HashSet;
use std::sync::Arc;

use batch_api::kueue::names::{MULTIKUEUE_ORIGIN_LABEL, PREBUILT_WORKLOAD_NAME};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::Client;
use kube::core::{ApiResource, NotUsed, Object};
use parking_lot::Mutex;
use serde_json::Value;

use super::copies::{Identity, JobCopy, annotation};
use crate::multikueue::adapter::{Kind, status_or_empty};
use crate::runtime::{AnyObject, Cache, Index, Key, Propagation, Result, Scope, controller_of};

/// A copy's spec is never read back, so that caches of copies stay small.
pub(super) type Remote<Status> = Object<Option<NotUsed>, Status>;

/// Only what carries our origin is watched, and only what is watched is ever changed or deleted.
pub(super) struct RemoteCache<K> {
    pub cache: Cache<K>,
    /// The uids of the objects that we have deleted and that the watch still shows.
    deleted: Arc<Mutex<HashSet<String>>>,
}

impl<K: AnyObject> RemoteCache<K> {
    pub fn watch(client: Client, resource: ApiResource, origin: &str) -> Self {
        let cache =
            Cache::<K>::watch_resource(client, resource, Scope::labelled(MULTIKUEUE_ORIGIN_LABEL, origin));
        let deleted = Arc::<Mutex<HashSet<String>>>::default();
        let pending = Arc::clone(&deleted);
        cache.subscribe(move |change| {
            if let (Some(uid), None) = (change.old.and_then(|old| old.meta().uid.as_ref()), change.new) {
                pending.lock().remove(uid);
            }
        });
        Self { cache, deleted }
    }

    /// Deletes the object, and lifts the finalizers that the worker would otherwise keep for a job's outcome.
    pub async fn remove(&self, id: &Identity) -> Result<()> {
        let current = || self.cache.get(&id.key).filter(|object| object.meta().uid.as_ref() == Some(&id.uid));
        let live = current().filter(|object| object.meta().deletion_timestamp.is_none());
        if let Some(object) = live.filter(|_| self.deleted.lock().insert(id.uid.clone())) {
            let outcome = self.cache.delete(&object, Propagation::Background).await;
            if outcome.is_err() || current().is_none() {
                self.deleted.lock().remove(&id.uid);
            }
            outcome?;
        }
        // A manager may patch only Workloads. The worker releases a group's Pods once their Workload has gone.
        if let Some(object) =
            current().filter(|object| id.kind.is_none() && object.meta().deletion_timestamp.is_some())
        {
            let mut released = K::clone(&object);
            if let Some(finalizers) = &mut released.meta_mut().finalizers {
                finalizers.retain(|name| name != RESOURCE_IN_USE_FINALIZER);
            }
            match self.cache.patch(&object, &released).await {
                Err(error) if !error.is_not_found() => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }
}

/// The copies of the jobs of one kind.
pub(super) struct RemoteJobs {
    pub kind: Kind,
    pub objects: RemoteCache<Remote<Value>>,
    by_workload: Index<Remote<Value>>,
}

impl RemoteJobs {
    pub fn watch(client: Client, kind: Kind, origin: &str) -> Self {
        let objects = RemoteCache::<Remote<Value>>::watch(client, kind.resource(), origin);
        let by_workload =
            objects.cache.index(|job| workload_of(&job.metadata).iter().map(Key::to_string).collect());
        Self { kind, objects, by_workload }
    }

    pub fn get(&self, key: &Key) -> Option<JobCopy> {
        self.objects.cache.get(key).map(|job| self.view(&job))
    }

    pub fn of_workload(&self, workload: &Key) -> Vec<JobCopy> {
        self.by_workload.get(&workload.to_string()).iter().map(|job| self.view(job)).collect()
    }

    fn view(&self, job: &Remote<Value>) -> JobCopy {
        let status = status_or_empty(job.status.as_ref());
        JobCopy {
            id: Identity::new(Some(self.kind.clone()), &job.metadata),
            has_ended: self.kind.has_ended(&status),
            status,
        }
    }
}

/// The Workload that a copy was sent for. A copy has no owner: an object with one has inherited its labels.
pub(super) fn workload_of(job: &ObjectMeta) -> Option<Key> {
    let name = annotation(job, PREBUILT_WORKLOAD_NAME)
        .or_else(|| job.labels.as_ref()?.get(PREBUILT_WORKLOAD_NAME))?;
    controller_of(job).is_none().then(|| Key::new(job.namespace.clone().unwrap_or_default(), name))
}
