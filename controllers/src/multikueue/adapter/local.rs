//! The manager's jobs of every kind, and its Pods, behind one interface.

use std::sync::Arc;

use batch_api::kueue::Workload;
use batch_api::kueue::names::{ADMISSION_GATE, MULTIKUEUE_CONTROLLER};
use k8s_openapi::api::core::v1::Pod;
use kube::core::DynamicObject;
use kube::{Client, ResourceExt};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Kind, LocalJob, copy, status_or_empty};
use crate::config::JobKind;
use crate::jobs::kinds::Job;
use crate::runtime::{AnyObject, Api, Cache, Context, Index, Key, Packed, Queue, Result};

pub(in crate::multikueue) struct LocalJobs {
    client: Client,
    sources: Vec<(Kind, Source)>,
}

/// The caches are those of the queueing controllers.
enum Source {
    Jobs(Arc<JobKind>, Cache<Packed>),
    Pods(Cache<Pod>),
}

impl LocalJobs {
    /// Watches the kinds that are switched on. A change to a job adds its Workload to `queue`.
    pub fn watch(context: &Context, queue: &Queue<Key>) -> Self {
        let by_owner = context.cache::<Workload>().index(|workload| {
            let status = workload.status();
            let concerned = !status.admission_checks.is_empty() || status.cluster_name.is_some();
            workload.owner_references().iter().filter(|_| concerned).map(|owner| owner.uid.clone()).collect()
        });
        let sources = Kind::all(context.config()).into_iter().map(|kind| {
            let source = match &kind {
                Kind::Job(kind) => Source::Jobs(
                    Arc::clone(kind),
                    follow(context.optional_cache(&kind.resource), queue, &by_owner),
                ),
                Kind::Pod => Source::Pods(follow(context.cache(), queue, &by_owner)),
            };
            (kind, source)
        });
        Self { client: context.client(), sources: sources.collect() }
    }

    /// The kind of the Workload's job, if it has one and that kind is switched on.
    pub fn kind_of(&self, workload: &Workload) -> Option<&Kind> {
        self.source_of(workload).map(|(kind, _)| kind)
    }

    /// Whether the kind of the Workload's job has ever been listed. Until then the job would seem to have gone.
    pub fn has_synced(&self, workload: &Workload) -> bool {
        !matches!(self.source_of(workload), Some((_, Source::Jobs(_, jobs))) if !jobs.health().borrow().has_synced())
    }

    /// The Workload's job, or the Pods of its group.
    pub fn of(&self, workload: &Workload) -> Vec<LocalJob> {
        let Some((_, source)) = self.source_of(workload) else { return Vec::new() };
        let namespace = workload.namespace().unwrap_or_default();
        (workload.owner_references().iter())
            .filter_map(|owner| {
                source.get(&Key::new(&namespace, &owner.name)).filter(|job| job.uid == owner.uid)
            })
            .collect()
    }

    /// The copy to create on a worker, unless the job has gone meanwhile.
    pub async fn copy_of(
        &self,
        job: &LocalJob,
        workload: &str,
        origin: &str,
    ) -> Result<Option<DynamicObject>> {
        // The cache of Pods lacks the fields that are newer than our types.
        let stored =
            Api::<DynamicObject>::new(self.client.clone(), job.kind.resource()).fetch(&job.key).await?;
        Ok(stored
            .filter(|stored| stored.metadata.uid.as_ref() == Some(&job.uid))
            .map(|stored| copy::copy_of(&job.kind, Arc::unwrap_or_clone(stored), workload, origin)))
    }

    /// Does nothing if the job has changed since it was read: that change causes another reconcile.
    pub async fn set_status(&self, job: &LocalJob, status: &Value) -> Result<()> {
        match self.sources.iter().find(|(kind, _)| *kind == job.kind) {
            Some((_, Source::Jobs(_, jobs))) => {
                let set = |packed: &mut Packed| {
                    let mut object = packed.unpack();
                    object.data["status"] = status.clone();
                    *packed = object.into();
                };
                update(jobs, job, set).await
            }
            Some((_, Source::Pods(pods))) => {
                let status = Deserialize::deserialize(status)?;
                update(pods, job, |pod| pod.status = status).await
            }
            None => Ok(()),
        }
    }

    fn source_of(&self, workload: &Workload) -> Option<&(Kind, Source)> {
        let owners = workload.owner_references();
        let owner = owners.iter().find(|owner| owner.controller == Some(true)).or(owners.first())?;
        self.sources.iter().find(|(kind, _)| kind.is_of(owner))
    }
}

impl Source {
    fn get(&self, key: &Key) -> Option<LocalJob> {
        let (kind, meta, suspended, runs_here, status) = match self {
            Self::Jobs(kind, jobs) => {
                let job = Job::unpack(kind, &*jobs.get(key)?);
                let status = status_or_empty(Some(job.status()));
                (
                    Kind::Job(Arc::clone(kind)),
                    job.meta().clone(),
                    job.is_suspended(),
                    job_runs_here(&job),
                    status,
                )
            }
            Self::Pods(pods) => {
                let pod = pods.get(key)?;
                let status = status_or_empty(Some(&json!(pod.status)));
                (Kind::Pod, pod.metadata.clone(), false, pod_runs_here(&pod), status)
            }
        };
        Some(LocalJob {
            key: key.clone(),
            uid: meta.uid?,
            version: meta.resource_version,
            terminating: meta.deletion_timestamp.is_some(),
            has_ended: kind.has_ended(&status),
            kind,
            suspended,
            runs_here,
            status,
        })
    }
}

fn follow<K: AnyObject>(cache: Cache<K>, queue: &Queue<Key>, by_owner: &Index<Workload>) -> Cache<K> {
    let by_owner = by_owner.clone();
    queue.follow(&cache, move |job| {
        let workloads = by_owner.get(job.meta().uid.as_deref().unwrap_or_default());
        workloads.into_iter().map(|workload| Key::of(&*workload))
    });
    cache
}

async fn update<K: AnyObject>(cache: &Cache<K>, job: &LocalJob, edit: impl FnOnce(&mut K)) -> Result<()> {
    let Some(read) = cache.get(&job.key).filter(|read| read.meta().resource_version == job.version) else {
        return Ok(());
    };
    let mut edited = K::clone(&read);
    edit(&mut edited);
    cache.patch_status(&read, &edited).await.map(drop)
}

fn job_runs_here(job: &Job) -> Option<String> {
    match job.managed_by() {
        Some(MULTIKUEUE_CONTROLLER) => None,
        _ if job.kind.file.managed_by.is_none() => Some("its kind has no managedBy".to_owned()),
        other => Some(format!(
            "its managedBy is {}, and must be {MULTIKUEUE_CONTROLLER}",
            other.unwrap_or("unset")
        )),
    }
}

fn pod_runs_here(pod: &Pod) -> Option<String> {
    let mut gates = pod.spec.iter().flat_map(|spec| spec.scheduling_gates.iter().flatten());
    (!gates.any(|gate| gate.name == ADMISSION_GATE)).then(|| format!("it lacks the gate {ADMISSION_GATE}"))
}
