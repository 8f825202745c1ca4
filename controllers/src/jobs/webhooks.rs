//! Suspends a queued job before it is stored, and guards its queueing labels.

use std::sync::Arc;

use batch_api::kueue::{AdmissionCheck, ClusterQueue, LocalQueue, names};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::core::{DynamicObject, Expression, Selector};

use super::gates::validate_gates;
use super::kinds::{Job, JobPodSet, PodSetError, integration};
use super::management::{Management, apply_default_queue, has_default_queue};
use super::metadata::{Update, queue_name, validate_metadata, validate_metadata_update};
use super::partial::validate_partial_admission;
use super::topology::validate_topology;
use crate::config::Config;
use crate::runtime::Operation::{self, Create};
use crate::runtime::{Context, Hook, Key, Refusal, Result, Review};

/// The names under which older configurations call the same two webhooks.
const ALIASES: [&str; 3] = ["queued-job", "queued-jobset", "queued-mpijob"];

/// Spares the API server a call where [`validate`] has nothing to refuse: for the writes that start and stop a job,
/// and for the creation of one whose only label of Kueue is a queue name without dots, underscores or capitals.
const METADATA_NEEDS_VALIDATION: &str = "request.operation == 'CREATE' \
    ? object.metadata.labels.exists(key, key.startsWith('kueue.x-k8s.io/') && (key != 'kueue.x-k8s.io/queue-name' \
        || !object.metadata.labels[key].matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'))) \
        || object.metadata.?annotations.orValue({}).exists(key, key.startsWith('kueue.x-k8s.io/')) \
    : object.metadata.?labels.orValue({}) != oldObject.metadata.?labels.orValue({}) \
    || object.metadata.?annotations.orValue({}) != oldObject.metadata.?annotations.orValue({}) \
    || object.metadata.?annotations[?'kueue.x-k8s.io/job-min-parallelism'].hasValue()";

/// One pair serves every kind, and takes the kind from the request.
pub fn hooks(config: &Config) -> Vec<Hook> {
    let is_queued = Selector::from(Expression::Exists(names::QUEUE_NAME_LABEL.to_owned()));
    let with_rules = config.job_kinds.iter().filter(|kind| integration(kind).validates_spec());
    let with_rules: Vec<_> = with_rules.map(|kind| format!("'{}'", kind.resource.kind)).collect();
    let needs_validation = format!(
        "request.kind.kind in [{}] && (oldObject == null || object.?spec != oldObject.?spec) \
         || ({METADATA_NEEDS_VALIDATION})",
        with_rules.join(", ")
    );
    let pair = |name, resources: Vec<_>| {
        [
            Hook::mutating_for(name, resources.clone(), &[Create], default),
            Hook::validating_for(name, resources, &[Create, Operation::Update], validate)
                .selecting(is_queued.clone().into())
                .when("needs-validation", &needs_validation),
        ]
    };
    let resources = config.job_kinds.iter().map(|kind| kind.resource.clone()).collect();
    pair("job", resources)
        .into_iter()
        .chain(ALIASES.into_iter().flat_map(|name| pair(name, Vec::new())))
        .collect()
}

/// The job, if its kind is switched on.
fn job_of(context: &Context, object: &Arc<DynamicObject>) -> Option<Job> {
    let types = object.types.as_ref()?;
    let kind = context.config().job_kinds.iter().find(|kind| kind.is(&types.api_version, &types.kind))?;
    Some(Job::new(kind, Arc::clone(object)))
}

async fn default(context: Context, review: Review<DynamicObject>) -> Result<DynamicObject, Refusal> {
    let object = Arc::new(review.object);
    let Some(mut job) = job_of(&context, &object).filter(|job| !job.integration().skips(job)) else {
        return Ok(Arc::unwrap_or_clone(object));
    };
    apply_default_queue(&context, &mut Arc::make_mut(&mut job.object).metadata).await?;
    job.integration().apply_defaults(job.data_mut());
    if Management::of(&context, job.meta()).await?.should_suspend() {
        job = job.with_companions(&context).await?;
        check_pod_sets(&job)?;
        if queue_name(job.meta()).is_none() {
            // The validating webhook sees only jobs that name a queue.
            Refusal::all(job.integration().validate(&job))?;
        }
        job.set_suspended(true);
        let runs_here =
            job.managed_by().is_none_or(|name| Some(name) == job.kind.file.default_managed_by.as_deref());
        if runs_here && is_for_multikueue(&context, job.meta()).await? {
            job.set_managed_by(names::MULTIKUEUE_CONTROLLER);
        }
    }
    Ok(Arc::unwrap_or_clone(job.object))
}

/// A job whose Pods cannot be counted would wait for ever, with no Workload to say why.
fn check_pod_sets(job: &Job) -> Result<(), Refusal> {
    match job.pod_set_error() {
        Some(PodSetError::Malformed { field, problem }) => Err(Refusal::invalid(field, problem)),
        Some(missing @ PodSetError::MissingCompanion { .. }) => Err(Refusal::invalid("spec", missing)),
        // Whether a job needs Pods is for its own API to say.
        Some(PodSetError::NoTemplate(_)) => Ok(()),
        None => Refusal::all(
            job.pod_sets()
                .iter()
                .flat_map(|JobPodSet { name, template, .. }| {
                    validate_topology(&format!("podSets[{name}].template."), template.metadata.as_ref())
                })
                .collect::<Vec<_>>(),
        ),
    }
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

async fn validate(context: Context, review: Review<DynamicObject>) -> Result<(), Refusal> {
    let Some(job) = job_of(&context, &Arc::new(review.object)) else { return Ok(()) };
    let old = review.old.map(|old| Job::new(&job.kind, Arc::new(old)));
    let mut refusals = validate_metadata(job.meta());
    if queue_name(job.meta()).is_some() {
        refusals.extend(job.integration().validate(&job));

        refusals.extend(validate_partial_admission(&job, old.as_ref()));
    }
    refusals.extend(validate_gates(job.meta(), old.as_ref().map(Job::meta)));
    if let Some(old) = old {
        let has_default_queue = has_default_queue(&context, job.meta()).await;
        let update = Update { is_waiting: job.is_suspended(), has_default_queue };
        refusals.extend(validate_metadata_update(old.meta(), job.meta(), update));
    }
    Refusal::all(refusals)
}
