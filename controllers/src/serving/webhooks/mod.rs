//! Marks the template of a queued Deployment or StatefulSet, so that its Pods are gated.

mod validation;

use batch_api::kueue::names::{POD_SUSPENDING_PARENT_ANNOTATION, QUEUE_NAME_LABEL};
use k8s_openapi::api::apps::v1::{Deployment, StatefulSet};
use k8s_openapi::api::core::v1::{Pod, PodTemplateSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::group::{self, suspending_parent};
use crate::config::{Config, Framework};
use crate::jobs::management::{Management, apply_default_queue};
use crate::runtime::{Context, Hook, Key, Operation, Refusal, Review, controller_of};

const DEPLOYMENT_PARENT: &str = "deployment";

pub(super) fn hooks(config: &Config) -> Vec<Hook> {
    const WRITES: &[Operation] = &[Operation::Create, Operation::Update];
    let parent = format!("annotations[?{POD_SUSPENDING_PARENT_ANNOTATION:?}]");
    // This spares all other Deployments and StatefulSets the call, so that they can be edited while we are down.
    let is_queued = ["object", "oldObject"].map(|side| {
        let queue = format!("{side}.metadata.?labels[?{QUEUE_NAME_LABEL:?}].hasValue()");
        format!("{queue} || {side}.spec.template.?metadata.?{parent}.hasValue()")
    });
    let is_new_or_queued = format!("oldObject == null || {}", is_queued.join(" || "));
    let of_parent = |hook: Hook| hook.when("new-or-queued", &is_new_or_queued);
    let of_pods = Hook::mutating("statefulset-pod", &[Operation::Create], default_pod)
        .when("of-a-statefulset", format!("object.metadata.?{parent}.orValue('') == {:?}", group::PARENT));
    let hooks = [
        (Framework::Deployment, of_parent(Hook::mutating("deployment", WRITES, default_deployment))),
        (Framework::Deployment, of_parent(Hook::validating("deployment", WRITES, validate_deployment))),
        (Framework::StatefulSet, of_parent(Hook::mutating("statefulset", WRITES, default_stateful_set))),
        (Framework::StatefulSet, of_parent(Hook::validating("statefulset", WRITES, validate_stateful_set))),
        (Framework::StatefulSet, of_pods),
    ];
    // One that is off is in no manifest. It still answers, since the installed manifests may have it.
    let in_use = |(framework, mut hook): (Framework, Hook)| {
        hook.resources.retain(|_| config.integrates(framework));
        hook
    };
    hooks.map(in_use).into()
}

async fn default_deployment(context: Context, review: Review<Deployment>) -> Result<Deployment, Refusal> {
    let Review { object: mut deployment, old } = review;
    if context.config().integrates(Framework::Deployment)
        && should_gate(&context, &mut deployment.metadata, old.is_none()).await?
    {
        let template = &mut deployment.spec.template;
        group::pass_down_labels(&deployment.metadata, mark(template, DEPLOYMENT_PARENT));
    }
    Ok(deployment)
}

/// The queue is not in the template, where a change of it would restart every Pod.
async fn default_stateful_set(context: Context, review: Review<StatefulSet>) -> Result<StatefulSet, Refusal> {
    let Review { object: mut set, old } = review;
    if concerns_us(&context, &set) && should_gate(&context, &mut set.metadata, old.is_none()).await? {
        mark(&mut set.spec.template, group::PARENT);
    }
    Ok(set)
}

async fn default_pod(context: Context, review: Review<Pod>) -> Result<Pod, Refusal> {
    let mut pod = review.object;
    let key = Key::of_controller::<StatefulSet>(&pod)
        .filter(|_| context.config().integrates(Framework::StatefulSet));
    if let Some(key) = key {
        let (sets, uid) =
            (context.cache::<StatefulSet>(), controller_of(&pod.metadata).map(|it| it.uid.clone()));
        // A Pod can be quicker than the watch of its StatefulSet.
        let set = match sets.get(&key).filter(|set| set.metadata.uid == uid && group::is_queued(set)) {
            Some(set) => Some(set),
            None => sets.fetch(&key).await?.filter(|set| set.metadata.uid == uid),
        };
        if let Some(set) = set
            && Management::of(&context, &set.metadata).await?.should_suspend()
        {
            group::join(&mut pod, &set);
        }
    }
    Ok(pod)
}

/// Only a new object gets the default queue: one that already runs would be restarted, or refused.
async fn should_gate(context: &Context, meta: &mut ObjectMeta, is_new: bool) -> Result<bool, Refusal> {
    if is_new {
        apply_default_queue(context, meta).await?;
    }
    Ok(meta.deletion_timestamp.is_none() && Management::of(context, meta).await?.should_suspend())
}

fn mark<'a>(template: &'a mut PodTemplateSpec, parent: &str) -> &'a mut ObjectMeta {
    let meta = template.metadata.get_or_insert_default();
    meta.annotations
        .get_or_insert_default()
        .insert(POD_SUSPENDING_PARENT_ANNOTATION.to_owned(), parent.to_owned());
    meta
}

/// Another framework, such as LeaderWorkerSet, may queue a StatefulSet's Pods in its own way.
fn concerns_us(context: &Context, set: &StatefulSet) -> bool {
    let parent = suspending_parent(&set.spec.template);
    context.config().integrates(Framework::StatefulSet) && parent.is_none_or(|parent| parent == group::PARENT)
}

async fn validate_deployment(context: Context, review: Review<Deployment>) -> Result<(), Refusal> {
    if !context.config().integrates(Framework::Deployment) {
        return Ok(());
    }
    Refusal::all(validation::of_deployment(review.old.as_ref(), &review.object))
}

async fn validate_stateful_set(context: Context, review: Review<StatefulSet>) -> Result<(), Refusal> {
    if !concerns_us(&context, &review.object) {
        return Ok(());
    }
    Refusal::all(validation::of_stateful_set(review.old.as_ref(), &review.object))
}
