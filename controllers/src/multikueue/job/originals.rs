//! The manager's jobs of every kind, behind one interface.

use std::collections::BTreeMap;

use batch_api::jobset::JobSet;
use batch_api::kueue::Workload;
use batch_api::mpi::MpiJob;
use futures::future::BoxFuture;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;

use super::{Dispatchable, Kind, Original, Status, draft};
use crate::config::Framework;
use crate::multikueue::form::{Draft, Verbatim};
use crate::runtime::{Api, Cache, Context, Index, Key, Queue, Result};

pub(in crate::multikueue) struct Originals(BTreeMap<Kind, Box<dyn Source>>);

impl Originals {
    /// Watches the kinds that are enabled. A change to a job adds its Workload to `queue`.
    pub fn watch(context: &Context, queue: &Queue<Key>) -> Self {
        let by_owner = context.cache::<Workload>().index(|workload| {
            let status = workload.status();
            let concerned = !status.admission_checks.is_empty() || status.cluster_name.is_some();
            workload.owner_references().iter().filter(|_| concerned).map(|owner| owner.uid.clone()).collect()
        });
        let sources = [
            source::<Job>(context, Framework::Job, queue, &by_owner),
            source::<JobSet>(context, Framework::JobSet, queue, &by_owner),
            source::<MpiJob>(context, Framework::MpiJob, queue, &by_owner),
            source::<Pod>(context, Framework::Pod, queue, &by_owner),
        ];
        Self(sources.into_iter().flatten().collect())
    }

    pub fn kinds(&self) -> Vec<Kind> {
        self.0.keys().copied().collect()
    }

    /// The kind of the Workload's job, if it has one and that kind is enabled.
    pub fn kind_of(&self, workload: &Workload) -> Option<Kind> {
        let owners = workload.owner_references();
        let owner = owners.iter().find(|owner| owner.controller == Some(true)).or(owners.first())?;
        Kind::of(owner).filter(|kind| self.0.contains_key(kind))
    }

    /// The Workload's job, or the Pods of its group.
    pub fn of(&self, workload: &Workload) -> Vec<Original> {
        let Some(source) = self.kind_of(workload).and_then(|kind| self.0.get(&kind)) else {
            return Vec::new();
        };
        let namespace = workload.namespace().unwrap_or_default();
        (workload.owner_references().iter())
            .filter_map(|owner| {
                source.get(Key::new(&namespace, &owner.name)).filter(|job| job.uid == owner.uid)
            })
            .collect()
    }

    /// The copy to create on a worker, unless the job has gone meanwhile.
    pub async fn draft(&self, job: &Original, workload: &str, origin: &str) -> Result<Option<Draft>> {
        let Some(source) = self.0.get(&job.kind) else { return Ok(None) };
        let stored = source.fetch(&job.key).await?;
        Ok(stored
            .filter(|stored| stored.metadata.uid.as_ref() == Some(&job.uid))
            .map(|stored| draft::copy_of(job.kind, stored, workload, origin)))
    }

    /// Does nothing if the job has changed since it was read: that change causes another reconcile.
    pub async fn set_status(&self, job: &Original, status: &Status) -> Result<()> {
        match self.0.get(&job.kind) {
            Some(source) => source.set_status(job, status).await,
            None => Ok(()),
        }
    }
}

trait Source: Send + Sync {
    fn get(&self, key: Key) -> Option<Original>;
    fn fetch<'a>(&'a self, key: &'a Key) -> BoxFuture<'a, Result<Option<Draft>>>;
    fn set_status<'a>(&'a self, job: &'a Original, status: &'a Status) -> BoxFuture<'a, Result<()>>;
}

struct Typed<K> {
    cache: Cache<K>,
    verbatim: Api<Verbatim<K>>,
}

fn source<K: Dispatchable>(
    context: &Context,
    framework: Framework,
    queue: &Queue<Key>,
    by_owner: &Index<Workload>,
) -> Option<(Kind, Box<dyn Source>)> {
    if !context.config().integrates(framework) {
        return None;
    }
    let (cache, by_owner) = (context.cache::<K>(), by_owner.clone());
    queue.follow(&cache, move |job| {
        let workloads = by_owner.get(job.meta().uid.as_deref().unwrap_or_default());
        workloads.into_iter().map(|workload| Key::of(&*workload))
    });
    Some((
        K::KIND,
        Box::new(Typed {
            cache,
            verbatim: Api::new(context.client(), kube::core::ApiResource::erase::<K>(&())),
        }),
    ))
}

impl<K: Dispatchable> Source for Typed<K> {
    fn get(&self, key: Key) -> Option<Original> {
        let job = self.cache.get(&key)?;
        Some(Original {
            kind: K::KIND,
            key,
            uid: job.uid()?,
            version: job.resource_version(),
            terminating: job.meta().deletion_timestamp.is_some(),
            suspended: job.suspended(),
            runs_here: job.runs_here(),
            status: job.status(),
        })
    }

    fn fetch<'a>(&'a self, key: &'a Key) -> BoxFuture<'a, Result<Option<Draft>>> {
        Box::pin(async move {
            let stored = self.verbatim.fetch(key).await?;
            Ok(stored.map(|stored| Draft { metadata: stored.metadata.clone(), spec: stored.spec.clone() }))
        })
    }

    fn set_status<'a>(&'a self, job: &'a Original, status: &'a Status) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let Some(read) =
                self.cache.get(&job.key).filter(|read| read.meta().resource_version == job.version)
            else {
                return Ok(());
            };
            let mut edited = K::clone(&read);
            edited.set_status(status.clone());
            self.cache.patch_status(&read, &edited).await.map(drop)
        })
    }
}
