//! Suspends a queued job before it is stored, and guards its queueing labels.

use batch_api::kueue::{AdmissionCheck, ClusterQueue, LocalQueue, names};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::core::{Expression, Selector};

use super::kinds::QueuedJob;
use super::management::{Management, apply_default_queue, has_default_queue};
use super::metadata::{Update, queue_name, validate_metadata, validate_metadata_update};
use crate::runtime::Operation::{self, Create};
use crate::runtime::{Context, Hook, Key, Object, Refusal, Result, Review};

/// Spares the API server a call where [`validate`] has nothing to refuse: for the writes that start and stop a job,
/// and for the creation of one whose only mark is a queue name without dots, underscores or capitals.
const MARKS_NEED_CHECKING: &str = "request.operation == 'CREATE' \
    ? object.metadata.labels.exists(key, key.startsWith('kueue.x-k8s.io/') && (key != 'kueue.x-k8s.io/queue-name' \
        || !object.metadata.labels[key].matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'))) \
        || object.metadata.?annotations.orValue({}).exists(key, key.startsWith('kueue.x-k8s.io/')) \
    : object.metadata.?labels.orValue({}) != oldObject.metadata.?labels.orValue({}) \
    || object.metadata.?annotations.orValue({}) != oldObject.metadata.?annotations.orValue({})";

pub(super) fn hooks<K: Object + QueuedJob>(name: &'static str) -> [Hook; 2] {
    let is_queued = Selector::from(Expression::Exists(names::QUEUE_NAME_LABEL.to_owned()));
    [
        Hook::mutating(name, &[Create], default::<K>),
        Hook::validating(name, &[Create, Operation::Update], validate::<K>)
            .selecting(is_queued.into())
            .when("marks-need-checking", MARKS_NEED_CHECKING),
    ]
}

async fn default<K: Object + QueuedJob>(context: Context, review: Review<K>) -> Result<K, Refusal> {
    let mut job = review.object;
    if context.config().integrates(job.job_kind().framework()) {
        apply_default_queue(&context, job.meta_mut()).await?;
        hold(&context, &mut job).await?;
    }
    Ok(job)
}

async fn hold(context: &Context, job: &mut dyn QueuedJob) -> Result<()> {
    if !Management::of(context, job.object_meta()).await?.should_suspend() {
        return Ok(());
    }
    job.set_suspended(true);
    let runs_here = job.managed_by().is_none_or(|name| name == job.job_kind().built_in_controller());
    if runs_here && is_for_multikueue(context, job.object_meta()).await? {
        job.set_managed_by(names::MULTIKUEUE_CONTROLLER);
    }
    Ok(())
}

/// `managedBy` can never be set later, so an object that a cache lacks is asked for before giving up.
async fn is_for_multikueue(context: &Context, meta: &ObjectMeta) -> Result<bool> {
    let Some(name) = queue_name(meta).filter(|_| validate_metadata(meta).is_empty()) else {
        return Ok(false);
    };
    let key = Key::new(Key::from_meta(meta).namespace, name);
    let Some(local) = context.cache::<LocalQueue>().get_or_fetch(&key).await? else { return Ok(false) };
    let key = Key::cluster(&local.spec.cluster_queue);
    let Some(queue) = context.cache::<ClusterQueue>().get_or_fetch(&key).await? else { return Ok(false) };
    for rule in queue.spec.checks() {
        let check = context.cache::<AdmissionCheck>().get_or_fetch(&Key::cluster(&rule.name)).await?;
        if check.is_some_and(|check| check.is_multikueue()) {
            return Ok(true);
        }
    }
    Ok(false)
}

async fn validate<K: Object + QueuedJob>(context: Context, review: Review<K>) -> Result<(), Refusal> {
    let Review { object: job, old } = review;
    if !context.config().integrates(job.job_kind().framework()) {
        return Ok(());
    }
    let mut refusals = validate_metadata(job.meta());
    if let Some(old) = old {
        let has_default_queue = has_default_queue(&context, job.meta()).await;
        refusals.extend(validate_metadata_update(
            old.meta(),
            job.meta(),
            Update { is_waiting: job.suspended(), has_default_queue },
        ));
    }
    Refusal::all(refusals)
}
