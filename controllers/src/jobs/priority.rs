//! Where a Workload's priority comes from.

use std::sync::Arc;

use batch_api::kueue::{PriorityClassKind, PriorityClassRef, Workload, WorkloadPriorityClass, names};
use k8s_openapi::api::core::v1::ObjectReference;
use k8s_openapi::api::scheduling::v1::PriorityClass;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::ResourceExt;

use super::metadata::label;
use crate::runtime::{Context, Error, Key, Result};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Priority {
    pub class: Option<PriorityClassRef>,
    pub value: i32,
}

/// From the WorkloadPriorityClass that the owner's label names, else the Pods' PriorityClass, else the
/// cluster's default one, else 0. A named class that does not exist is an error, and an Event on `regarding`.
pub(crate) async fn resolve(
    context: &Context,
    owner: &ObjectMeta,
    regarding: ObjectReference,
    of_pods: Option<&str>,
) -> Result<Priority> {
    let missing = |kind, name: &str| {
        let note = format!("It cannot be queued until the {kind} {name} exists");
        context.events().warn_once(regarding.clone(), "PriorityClassNotFound", &note);
        Error::Missing { kind, name: name.to_owned() }
    };
    if let Some(name) = label(owner, names::PRIORITY_CLASS_LABEL) {
        let class = context.cache::<WorkloadPriorityClass>().get_or_fetch(&Key::cluster(name)).await?;
        let value = class.ok_or_else(|| missing("WorkloadPriorityClass", name))?.spec.value;
        return Ok(Priority { class: Some(PriorityClassRef::workload_priority_class(name)), value });
    }
    let classes = context.cache::<PriorityClass>();
    let class = match of_pods.filter(|name| !name.is_empty()) {
        Some(name) => {
            let class = classes.get_or_fetch(&Key::cluster(name)).await?;
            Some(class.ok_or_else(|| missing("PriorityClass", name))?)
        }
        None => global_default(classes.all()),
    };
    Ok(class.map_or_else(Priority::default, |class| Priority {
        class: Some(PriorityClassRef::pod_priority_class(class.name_any())),
        value: class.value.unwrap_or(0),
    }))
}

/// Two can be marked as the default through a race, and Kubernetes then takes the lower.
fn global_default(classes: Vec<Arc<PriorityClass>>) -> Option<Arc<PriorityClass>> {
    classes.into_iter().filter(|class| class.global_default == Some(true)).min_by_key(|class| class.value)
}

/// Whether the owner's label names another class than the Workload has, and the Workload may still follow.
pub(crate) fn is_relabelled(owner: &ObjectMeta, workload: &Workload) -> bool {
    let Some(wanted) = label(owner, names::PRIORITY_CLASS_LABEL) else { return false };
    match &workload.spec.priority_class_ref {
        Some(class) if class.kind == PriorityClassKind::WorkloadPriorityClass => class.name != wanted,
        // The kind of class is frozen while quota is reserved.
        _ => !workload.has_quota(),
    }
}
