//! The pod group of a StatefulSet: its Workload, and what makes a Pod a member.

use batch_api::kueue::{PodSet, Workload, names};
use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{Pod, PodTemplateSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::{Resource, ResourceExt};

use crate::jobs::metadata::label;
use crate::jobs::priority::Priority;
use crate::jobs::topology::topology_request;
use crate::jobs::workload::{self, new_workload};

/// The value of `pod-suspending-parent` in the template of a StatefulSet that is queued.
pub(super) const PARENT: &str = "statefulset";

pub(super) fn suspending_parent(template: &PodTemplateSpec) -> Option<&str> {
    template
        .metadata
        .as_ref()?
        .annotations
        .as_ref()?
        .get(names::POD_SUSPENDING_PARENT_ANNOTATION)
        .map(String::as_str)
}

pub(super) fn is_queued(set: &StatefulSet) -> bool {
    suspending_parent(&set.spec.template) == Some(PARENT)
}

pub(super) fn replicas(set: &StatefulSet) -> i32 {
    set.spec.replicas.unwrap_or(1)
}

pub(super) fn workload_name(set: &StatefulSet) -> String {
    workload::workload_name("StatefulSet", &set.metadata)
}

pub(super) fn pod_set(set: &StatefulSet) -> PodSet {
    let spec = set.spec.template.spec.clone();
    let plain =
        workload::pod_set(names::MAIN_POD_SET, replicas(set), &PodTemplateSpec { metadata: None, spec });
    PodSet { topology_request: topology_request(set.spec.template.metadata.as_ref()), ..plain }
}

/// The StatefulSet is no controller of it, since the Pods become owners too.
pub(super) fn workload(set: &StatefulSet) -> Workload {
    let mut workload =
        new_workload(&workload_name(set), &set.metadata, vec![pod_set(set)], Priority::default());
    workload.owner_references_mut().extend(set.owner_ref(&()));
    workload.labels_mut().insert(names::JOB_UID_LABEL.to_owned(), set.uid().unwrap_or_default());
    let annotations = [
        (names::IS_GROUP_WORKLOAD_ANNOTATION, "true"),
        (names::JOB_OWNER_GVK_ANNOTATION, "apps/v1, Kind=StatefulSet"),
        (names::JOB_OWNER_NAME_ANNOTATION, &set.name_any()),
    ];
    workload.annotations_mut().extend(annotations.map(|(key, value)| (key.to_owned(), value.to_owned())));
    workload
}

/// Puts a Pod in the StatefulSet's group, or brings a member up to date.
pub(super) fn join(pod: &mut Pod, set: &StatefulSet) {
    pass_down_labels(&set.metadata, &mut pod.metadata);
    let name = workload_name(set);
    let annotations = [
        (names::POD_GROUP_NAME_LABEL, name.as_str()),
        (names::PREBUILT_WORKLOAD_NAME, &name),
        // A Pod may still come for a StatefulSet that was just scaled to zero, and a group is never empty.
        (names::POD_GROUP_TOTAL_COUNT_ANNOTATION, &replicas(set).max(1).to_string()),
        (names::POD_GROUP_FAST_ADMISSION_ANNOTATION, "true"),
        (names::POD_GROUP_SERVING_ANNOTATION, "true"),
        (names::ROLE_HASH_ANNOTATION, names::MAIN_POD_SET),
    ];
    pod.annotations_mut().extend(annotations.map(|(key, value)| (key.to_owned(), value.to_owned())));
}

/// Marks a Pod or template as managed, in its parent's queue and priority class.
pub(super) fn pass_down_labels(parent: &ObjectMeta, child: &mut ObjectMeta) {
    let inherited =
        [names::QUEUE_NAME_LABEL, names::PRIORITY_CLASS_LABEL].map(|key| Some((key, label(parent, key)?)));
    let labels = inherited.into_iter().flatten().chain([(names::MANAGED_LABEL, "true")]);
    child
        .labels
        .get_or_insert_default()
        .extend(labels.map(|(key, value)| (key.to_owned(), value.to_owned())));
}
