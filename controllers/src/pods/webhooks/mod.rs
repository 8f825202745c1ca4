//! Gates a queued Pod before it is stored, and guards the labels and annotations that place it in a group.

use batch_api::kueue::names::{
    ADMISSION_GATE, ADMISSION_GATED_BY_ANNOTATION, MANAGED_FINALIZER, MANAGED_LABEL, MAX_EXEC_TIME_LABEL,
    POD_GROUP_NAME_LABEL, POD_GROUP_TOTAL_COUNT_ANNOTATION, PREBUILT_WORKLOAD_NAME, PRIORITY_CLASS_LABEL,
    QUEUE_NAME_LABEL, RETRIABLE_IN_GROUP_ANNOTATION, ROLE_HASH_ANNOTATION,
};
use k8s_openapi::api::core::v1::{Pod, PodSchedulingGate};
use kube::ResourceExt;

use super::ext::PodExt;
use super::is_enabled;
use super::role::role_hash;
use crate::config::Framework;
use crate::jobs::gates::validate_gates;
use crate::jobs::management::{Management, apply_default_queue, has_default_queue};
use crate::jobs::metadata::{
    NAME_RULE, Update, annotation_path, is_dns_subdomain, label_path, prebuilt_workload_name,
    validate_metadata, validate_metadata_update,
};
use crate::jobs::topology::validate_topology;
use crate::runtime::{Context, Hook, Operation, Refusal, Review};

const GUARDED_LABELS: [&str; 6] = [
    QUEUE_NAME_LABEL,
    MAX_EXEC_TIME_LABEL,
    MANAGED_LABEL,
    POD_GROUP_NAME_LABEL,
    PRIORITY_CLASS_LABEL,
    PREBUILT_WORKLOAD_NAME,
];
const GUARDED_ANNOTATIONS: [&str; 6] = [
    ADMISSION_GATED_BY_ANNOTATION,
    POD_GROUP_NAME_LABEL,
    POD_GROUP_TOTAL_COUNT_ANNOTATION,
    RETRIABLE_IN_GROUP_ANNOTATION,
    ROLE_HASH_ANNOTATION,
    PREBUILT_WORKLOAD_NAME,
];

pub(super) fn hooks() -> Vec<Hook> {
    vec![
        Hook::mutating("pod", &[Operation::Create], default),
        Hook::validating("pod", &[Operation::Create, Operation::Update], validate)
            .when("marks-change", guarded_metadata_changes()),
    ]
}

/// A CEL condition that spares all other Pods the call, and lets a finalizer be removed while we are down.
fn guarded_metadata_changes() -> String {
    let any_differs = |field: &str, keys: &[&str]| {
        let [new, old] = ["object", "oldObject"].map(|side| format!("{side}.metadata.?{field}[?key]"));
        format!("{keys:?}.exists(key, oldObject == null ? {new}.hasValue() : {new} != {old})")
    };
    format!(
        "{} || {}",
        any_differs("labels", &GUARDED_LABELS),
        any_differs("annotations", &GUARDED_ANNOTATIONS)
    )
}

async fn default(context: Context, review: Review<Pod>) -> Result<Pod, Refusal> {
    let mut pod = review.object;
    if !concerns_us(&context, &pod) {
        return Ok(pod);
    }
    if !pod.has_suspending_parent() {
        apply_default_queue(&context, &mut pod.metadata).await?;
    }
    if Management::of(&context, &pod.metadata).await?.should_suspend() {
        Refusal::all(validate_topology("", Some(&pod.metadata)))?;
        pod.labels_mut().insert(MANAGED_LABEL.to_owned(), "true".to_owned());
        gate(&mut pod);
    } else if pod.has_suspending_parent() {
        // It must not run meanwhile, if its parent has gone or has yet to name the queue.
        gate(&mut pod);
    }
    Ok(pod)
}

fn concerns_us(context: &Context, pod: &Pod) -> bool {
    context.config().integrates(Framework::Pod)
        || (pod.has_suspending_parent() && is_enabled(context.config()))
}

/// A Pod that has these already, like the copy on a MultiKueue worker, is left as it is.
fn gate(pod: &mut Pod) {
    if !pod.is_tracked() {
        pod.finalizers_mut().push(MANAGED_FINALIZER.to_owned());
    }
    if !pod.is_gated() {
        let gate = PodSchedulingGate { name: ADMISSION_GATE.to_owned() };
        pod.spec.get_or_insert_default().scheduling_gates.get_or_insert_default().push(gate);
    }
    let role = role_hash(pod.spec.get_or_insert_default());
    pod.annotations_mut().entry(ROLE_HASH_ANNOTATION.to_owned()).or_insert(role);
}

async fn validate(context: Context, review: Review<Pod>) -> Result<(), Refusal> {
    let Review { object: pod, old } = review;
    if !concerns_us(&context, &pod) {
        return Ok(());
    }
    let mut refusals = validate_metadata(&pod.metadata);
    refusals.extend(check_pod(&pod));
    refusals.extend(validate_gates(&pod.metadata, old.as_ref().map(|old| &old.metadata)));
    if let Some(old) = old {
        let has_default_queue = has_default_queue(&context, &pod.metadata).await;
        let follows_its_parent = old.is_gated() && old.shares_its_parents_workload();
        let update =
            Update { is_waiting: pod.is_gated() || pod.has_ended() || follows_its_parent, has_default_queue };
        refusals.extend(validate_metadata_update(&old.metadata, &pod.metadata, update));
        refusals.extend(check_pod_change(&old, &pod));
    }
    Refusal::all(refusals)
}

fn check_pod(pod: &Pod) -> Vec<Refusal> {
    let mut refusals = Vec::new();
    if pod.label(MANAGED_LABEL).is_some_and(|value| value != "true") {
        refusals.push(Refusal::forbidden(label_path(MANAGED_LABEL), "can only be \"true\""));
    }
    match (pod.group_name(), pod.annotation(POD_GROUP_TOTAL_COUNT_ANNOTATION)) {
        (None, None) => {}
        (None, Some(_)) => {
            let why = format!("must accompany the annotation {POD_GROUP_TOTAL_COUNT_ANNOTATION}");
            refusals.push(Refusal::required(label_path(POD_GROUP_NAME_LABEL), why));
        }
        (Some(name), count) => refusals.extend(check_member(pod, name, count)),
    }
    refusals
}

fn check_member(pod: &Pod, group: &str, count: Option<&str>) -> Vec<Refusal> {
    let mut refusals = Vec::new();
    let count_path = annotation_path(POD_GROUP_TOTAL_COUNT_ANNOTATION);
    match count {
        None => {
            let why = format!("must accompany {POD_GROUP_NAME_LABEL}");
            refusals.push(Refusal::required(count_path, why));
        }
        Some(count) if pod.total_count().is_none() => {
            refusals.push(Refusal::invalid(count_path, format!("{count:?}: must be a positive integer")));
        }
        Some(_) => {}
    }
    if !is_dns_subdomain(group) {
        refusals.push(Refusal::invalid(group_name_path(pod), format!("{group:?}: {NAME_RULE}")));
    }
    if prebuilt_workload_name(&pod.metadata).is_some_and(|name| name != group) {
        let why = format!("{group:?}: must equal {PREBUILT_WORKLOAD_NAME}");
        refusals.push(Refusal::invalid(group_name_path(pod), why));
    }
    let role = pod.role().to_ascii_lowercase();
    if pod.is_tracked() && !(is_dns_subdomain(&role) && role.len() <= 63 && !role.contains('.')) {
        let why = format!("{:?}: names a pod set, so it must be a DNS label", pod.role());
        refusals.push(Refusal::invalid(annotation_path(ROLE_HASH_ANNOTATION), why));
    }
    refusals
}

fn group_name_path(pod: &Pod) -> String {
    let is_annotated = pod.annotation(POD_GROUP_NAME_LABEL).is_some_and(|name| !name.is_empty());
    if is_annotated { annotation_path(POD_GROUP_NAME_LABEL) } else { label_path(POD_GROUP_NAME_LABEL) }
}

fn check_pod_change(old: &Pod, new: &Pod) -> Vec<Refusal> {
    let mut refusals = Vec::new();
    if old.group_name().is_some() && old.group_name() != new.group_name() {
        refusals.push(Refusal::immutable(group_name_path(new)));
    }
    if new.group_name().is_some() && old.is_unretriable() && !new.is_unretriable() {
        let why = "an unretriable group cannot become retriable";
        refusals.push(Refusal::forbidden(annotation_path(RETRIABLE_IN_GROUP_ANNOTATION), why));
    }
    // Only Pods with this label are watched, so without it nothing would ever remove the finalizer.
    if new.has_finalizer() && old.label(MANAGED_LABEL).is_some() && new.label(MANAGED_LABEL).is_none() {
        let why = format!("cannot be removed while the Pod has the finalizer {MANAGED_FINALIZER}");
        refusals.push(Refusal::forbidden(label_path(MANAGED_LABEL), why));
    }
    refusals
}

#[cfg(test)]
mod tests;
