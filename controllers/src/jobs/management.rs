//! Whether a job or Pod is ours to queue, given its namespace, its labels and its owners.

use std::sync::Arc;

use batch_api::kueue::{LocalQueue, names};
use k8s_openapi::api::core::v1::Namespace;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::ResourceExt;
use kube::core::SelectorExt;

use super::kinds::Job;
use super::metadata::queue_name;
use crate::config::JobKind;
use crate::runtime::{Context, Key, Packed, Result, controller_of};

/// Owner references can form a cycle.
const MAX_ANCESTORS: usize = 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Management {
    /// It asks for no queue, or its namespace is outside the selector.
    Unmanaged,
    /// It waits for a Workload of its own.
    Queued,
    /// It runs under the admission of its topmost queued ancestor.
    Child { ancestor_uid: String, has_ancestor_ended: bool },
    /// It asks for a queue, but its owner has gone and it is about to be collected.
    Orphaned,
}

impl Management {
    pub(crate) async fn of(context: &Context, meta: &ObjectMeta) -> Result<Self> {
        let asks_for_queue =
            |meta: &ObjectMeta| context.config().manage_jobs_without_queue_name || queue_name(meta).is_some();
        let may_matter = asks_for_queue(meta) || owning_kind(context, meta).is_some();
        if !may_matter || !is_in_managed_namespace(context, meta).await? {
            return Ok(Self::Unmanaged);
        }
        let mut management = if asks_for_queue(meta) { Self::Queued } else { Self::Unmanaged };
        let mut ancestor: Option<Job> = None;
        for _ in 0..MAX_ANCESTORS {
            let current = ancestor.as_ref().map_or(meta, Job::meta);
            let Some(kind) = owning_kind(context, current) else { break };
            let Some(owner) = controlling_job(context, kind, current).await? else {
                return Ok(if management == Self::Queued { Self::Orphaned } else { management });
            };
            if asks_for_queue(owner.meta()) {
                let ancestor_uid = owner.meta().uid.clone().unwrap_or_default();
                let has_ancestor_ended =
                    owner.outcome().is_some() || owner.meta().deletion_timestamp.is_some();
                management = Self::Child { ancestor_uid, has_ancestor_ended };
            }
            ancestor = Some(owner);
        }
        Ok(management)
    }

    /// Whether it must be created suspended, or gated.
    pub(crate) fn should_suspend(&self) -> bool {
        matches!(self, Self::Queued | Self::Orphaned)
    }
}

/// At creation: gives an object that names no queue the namespace's default one, if there is one.
pub(crate) async fn apply_default_queue(context: &Context, meta: &mut ObjectMeta) -> Result<()> {
    // What a job creates shares that job's fate, even if the job is older than the default queue.
    let applies = queue_name(meta).is_none()
        && owning_kind(context, meta).is_none()
        && has_default_queue(context, meta).await
        && is_in_managed_namespace(context, meta).await?;
    if applies {
        let labels = meta.labels.get_or_insert_default();
        labels.insert(names::QUEUE_NAME_LABEL.to_owned(), names::DEFAULT_LOCAL_QUEUE.to_owned());
    }
    Ok(())
}

pub(crate) async fn has_default_queue(context: &Context, meta: &ObjectMeta) -> bool {
    let queues = context.cache::<LocalQueue>();
    queues.synced().await;
    queues.get(&Key::new(Key::from_meta(meta).namespace, names::DEFAULT_LOCAL_QUEUE)).is_some()
}

pub(crate) async fn is_in_managed_namespace(context: &Context, meta: &ObjectMeta) -> Result<bool> {
    let key = Key::cluster(Key::from_meta(meta).namespace);
    let namespace = context.cache::<Namespace>().get_or_fetch(&key).await?;
    Ok(namespace.is_some_and(|namespace| context.config().managed_namespaces().matches(namespace.labels())))
}

/// The kind of the controller owner, if we queue that kind. No other owner is ever read.
fn owning_kind<'a>(context: &'a Context, meta: &ObjectMeta) -> Option<&'a Arc<JobKind>> {
    context.config().kind_of(controller_of(meta)?)
}

async fn controlling_job(context: &Context, kind: &Arc<JobKind>, meta: &ObjectMeta) -> Result<Option<Job>> {
    let Some(owner) = controller_of(meta) else { return Ok(None) };
    let (jobs, key) =
        (context.optional_cache(&kind.resource), Key::new(Key::from_meta(meta).namespace, &owner.name));
    let is_owner = |job: &Arc<Packed>| job.metadata.uid.as_ref() == Some(&owner.uid);
    // A child can be quicker than the watch of its owner.
    let job = match jobs.get(&key).filter(is_owner) {
        Some(job) => Some(job),
        None => jobs.fetch(&key).await?.filter(is_owner),
    };
    Ok(job.map(|job| Job::unpack(kind, &job)))
}
