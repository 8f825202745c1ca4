//! What an admission adds to a pod set's Pods, and how to take it out again.

use std::collections::{BTreeMap, btree_map::Entry};
use std::sync::Arc;

use batch_api::kueue::{ResourceFlavor, Workload, names};
use k8s_openapi::api::core::v1::{PodSchedulingGate, PodSpec, PodTemplateSpec, Toleration};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::ResourceExt;
use serde::{Deserialize, Serialize};

type Strings = BTreeMap<String, String>;

/// The labels that every admission injects.
const ADMISSION_LABELS: [&str; 3] =
    [names::POD_SET_LABEL, names::LOCAL_QUEUE_NAME_LABEL, names::CLUSTER_QUEUE_NAME_LABEL];

/// The API server gives these to a Job's template. A copy of the Job on another cluster gets its own.
const JOB_IDENTITY_LABELS: [&str; 3] = ["job-name", "controller-uid", "batch.kubernetes.io/controller-uid"];

const MAX_LABEL_VALUE: usize = 63;

/// Finds a ResourceFlavor by its name.
pub(crate) type Flavors<'a> = &'a dyn Fn(&str) -> Option<Arc<ResourceFlavor>>;

/// The parts of a Pod or template that an admission may add to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Directives {
    #[serde(skip_serializing_if = "Strings::is_empty")]
    pub labels: Strings,
    #[serde(skip_serializing_if = "Strings::is_empty")]
    pub annotations: Strings,
    #[serde(skip_serializing_if = "Strings::is_empty")]
    pub node_selector: Strings,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tolerations: Vec<Toleration>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scheduling_gates: Vec<PodSchedulingGate>,
    /// The number of Pods, of a pod set that may be admitted in part.
    #[serde(skip)]
    pub count: Option<i32>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum DirectiveError {
    #[error("ResourceFlavor {0} does not exist")]
    MissingFlavor(String),
    #[error("the admission does not cover pod set {0}")]
    Unassigned(String),
    #[error("{field} {key} is {present:?}, but {origin} sets it to {wanted:?}")]
    Conflict { origin: String, field: &'static str, key: String, present: String, wanted: String },
}

impl DirectiveError {
    /// Whether waiting cannot help, so that the Workload must end as `FailedToStart`.
    pub(crate) fn is_permanent(&self) -> bool {
        !matches!(self, Self::MissingFlavor(_))
    }
}

impl Directives {
    /// What the Workload's admission adds to one pod set: its queue labels, its flavors' node labels and
    /// tolerations, and the updates of every admission check.
    pub(crate) fn admitted(
        workload: &Workload,
        pod_set: &str,
        flavors: Flavors,
    ) -> Result<Self, DirectiveError> {
        let (Some(admission), Some(assignment)) = (workload.admission(), workload.assignment(pod_set)) else {
            return Err(DirectiveError::Unassigned(pod_set.to_owned()));
        };
        let values = [pod_set, &workload.spec.queue_name, &admission.cluster_queue];
        // A queue's name may be too long for a label.
        let labels = ADMISSION_LABELS.iter().zip(values).filter(|(_, value)| value.len() <= MAX_LABEL_VALUE);
        let labels = labels.map(|(key, value)| ((*key).to_owned(), value.to_owned())).collect();
        let mut all = Self { labels, ..Self::default() };
        if assignment.topology_assignment.is_some() {
            all.scheduling_gates.push(PodSchedulingGate { name: names::TOPOLOGY_GATE.to_owned() });
            all.annotations.insert(names::WORKLOAD_ANNOTATION.to_owned(), workload.name_any());
            // A request on each Pod tells that its assignment already accounts for its room on the node.
            let request = workload.pod_set(pod_set).and_then(|it| it.topology_request.as_ref());
            if request.is_none_or(|it| {
                it.required.is_none() && it.preferred.is_none() && it.unconstrained.is_none()
            }) {
                all.annotations
                    .insert(names::UNCONSTRAINED_TOPOLOGY_ANNOTATION.to_owned(), "true".to_owned());
            }
        }

        for name in assignment.flavors.values() {
            let flavor = flavors(name).ok_or_else(|| DirectiveError::MissingFlavor(name.clone()))?;
            let of_flavor = Self {
                node_selector: flavor.spec.node_labels.clone(),
                tolerations: flavor.spec.tolerations.clone(),
                ..Self::default()
            };
            all = all.merge(of_flavor, &format!("ResourceFlavor {name}"))?;
        }
        for check in &workload.status().admission_checks {
            for update in check.pod_set_updates.iter().filter(|update| update.name == pod_set) {
                let of_check = Self {
                    labels: update.labels.clone(),
                    annotations: update.annotations.clone(),
                    node_selector: update.node_selector.clone(),
                    tolerations: update.tolerations.clone(),
                    ..Self::default()
                };
                all = all.merge(of_check, &format!("admission check {}", check.name))?;
            }
        }
        Ok(all)
    }

    /// Adds these to a Pod or template. It only narrows, and changes nothing on a conflict.
    pub(crate) fn inject(&self, meta: &mut ObjectMeta, spec: &mut PodSpec) -> Result<(), DirectiveError> {
        Self::read(Some(meta), Some(spec)).merge(self.clone(), "the admission")?.write(meta, spec);
        Ok(())
    }

    pub(super) fn of(template: &PodTemplateSpec) -> Self {
        Self::read(template.metadata.as_ref(), template.spec.as_ref())
    }

    /// Whether an admission has been injected and not yet taken out.
    pub(super) fn are_injected(&self) -> bool {
        self.labels.contains_key(names::POD_SET_LABEL)
    }

    /// Without the labels that belong to one admission or one cluster: what a Workload records.
    pub(super) fn portable(mut self) -> Self {
        for key in ADMISSION_LABELS.iter().chain(&JOB_IDENTITY_LABELS) {
            self.labels.remove(*key);
        }
        if self.scheduling_gates.extract_if(.., |gate| gate.name == names::TOPOLOGY_GATE).count() > 0 {
            self.annotations.remove(names::WORKLOAD_ANNOTATION);
        }
        self
    }

    /// What these were before injection, given what the Workload recorded.
    pub(super) fn restored(&self, recorded: Self) -> Self {
        let mut original = recorded.portable();
        // The Job's selector matches on these, so they stay whatever the Workload says.
        let identity = JOB_IDENTITY_LABELS.iter().chain(&["batch.kubernetes.io/job-name"]);
        let kept = identity.filter_map(|key| self.labels.get_key_value(*key));
        original.labels.extend(kept.map(|(key, value)| (key.clone(), value.clone())));
        original
    }

    pub(super) fn merge(mut self, more: Self, origin: &str) -> Result<Self, DirectiveError> {
        merge_strings(&mut self.labels, more.labels, "label", origin)?;
        merge_strings(&mut self.annotations, more.annotations, "annotation", origin)?;
        merge_strings(&mut self.node_selector, more.node_selector, "nodeSelector key", origin)?;
        for toleration in more.tolerations {
            if !self.tolerations.iter().any(|present| identity(present) == identity(&toleration)) {
                self.tolerations.push(toleration);
            }
        }
        for gate in more.scheduling_gates {
            if !self.scheduling_gates.contains(&gate) {
                self.scheduling_gates.push(gate);
            }
        }
        Ok(self)
    }

    fn read(meta: Option<&ObjectMeta>, spec: Option<&PodSpec>) -> Self {
        Self {
            labels: meta.and_then(|meta| meta.labels.clone()).unwrap_or_default(),
            annotations: meta.and_then(|meta| meta.annotations.clone()).unwrap_or_default(),
            node_selector: spec.and_then(|spec| spec.node_selector.clone()).unwrap_or_default(),
            tolerations: spec.and_then(|spec| spec.tolerations.clone()).unwrap_or_default(),
            scheduling_gates: spec.and_then(|spec| spec.scheduling_gates.clone()).unwrap_or_default(),
            count: None,
        }
    }

    pub(super) fn write(self, meta: &mut ObjectMeta, spec: &mut PodSpec) {
        let unless_empty = |strings: Strings| Some(strings).filter(|strings| !strings.is_empty());
        meta.labels = unless_empty(self.labels);
        meta.annotations = unless_empty(self.annotations);
        spec.node_selector = unless_empty(self.node_selector);
        spec.tolerations = Some(self.tolerations).filter(|tolerations| !tolerations.is_empty());
        spec.scheduling_gates = Some(self.scheduling_gates).filter(|gates| !gates.is_empty());
    }
}

fn merge_strings(
    into: &mut Strings,
    more: Strings,
    field: &'static str,
    origin: &str,
) -> Result<(), DirectiveError> {
    for (key, wanted) in more {
        match into.entry(key) {
            Entry::Vacant(entry) => {
                entry.insert(wanted);
            }
            Entry::Occupied(entry) if *entry.get() == wanted => {}
            Entry::Occupied(entry) => {
                let (key, present) = entry.remove_entry();
                return Err(DirectiveError::Conflict {
                    origin: origin.to_owned(),
                    field,
                    key,
                    present,
                    wanted,
                });
            }
        }
    }
    Ok(())
}

/// What makes two tolerations the same to Kubernetes: all but `tolerationSeconds`.
fn identity(toleration: &Toleration) -> [&str; 4] {
    let Toleration { key, operator, value, effect, .. } = toleration;
    let [key, operator, value, effect] =
        [key, operator, value, effect].map(|text| text.as_deref().unwrap_or(""));
    [key, if operator.is_empty() { "Equal" } else { operator }, value, effect]
}

#[cfg(test)]
mod tests;
