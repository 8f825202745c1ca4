//! The parts of a pod template that may change while its JobSet is suspended.

use std::collections::BTreeMap;

use batch_api::jobset::marks;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{PodSchedulingGate, PodTemplateSpec, Toleration};
use kube::ResourceExt;
use serde::{Deserialize, Serialize};

/// On a child Job: the directives that it last got from its JobSet. It tells those from what others have added.
const INHERITED: &str = "batch-controllers.kueue.x-k8s.io/inherited-directives";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Directives {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    labels: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    annotations: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    node_selector: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tolerations: Vec<Toleration>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    scheduling_gates: Vec<PodSchedulingGate>,
}

impl Directives {
    /// What a replicated job's template passes down. It cannot override the marks.
    pub fn passed_down(template: &PodTemplateSpec) -> Self {
        let mut directives = Self::of(template);
        for map in [&mut directives.labels, &mut directives.annotations] {
            map.retain(|key, _| !marks::ALL.contains(&key.as_str()));
        }
        directives
    }

    /// `None` for a Job that another JobSet controller created.
    pub fn inherited_by(job: &Job) -> Option<Self> {
        serde_json::from_str(job.annotations().get(INHERITED)?).ok()
    }

    /// Gives `job` these directives in place of those that it inherited before, and keeps all others.
    pub fn hand_to(&self, job: &mut Job) {
        let earlier = Self::inherited_by(job).unwrap_or_default();
        let template = &mut job.spec.get_or_insert_default().template;
        let mut own = Self::of(template);
        swap_entries(&mut own.labels, &earlier.labels, &self.labels);
        swap_entries(&mut own.annotations, &earlier.annotations, &self.annotations);
        swap_entries(&mut own.node_selector, &earlier.node_selector, &self.node_selector);
        swap_items(&mut own.tolerations, &earlier.tolerations, &self.tolerations);
        swap_items(&mut own.scheduling_gates, &earlier.scheduling_gates, &self.scheduling_gates);
        own.put(template);
        job.annotations_mut().insert(INHERITED.into(), serde_json::json!(self).to_string());
    }

    /// Makes these the template's only directives.
    pub fn put(self, template: &mut PodTemplateSpec) {
        let (meta, pod) = (template.metadata.get_or_insert_default(), template.spec.get_or_insert_default());
        meta.labels = Some(self.labels).filter(|map| !map.is_empty());
        meta.annotations = Some(self.annotations).filter(|map| !map.is_empty());
        pod.node_selector = Some(self.node_selector).filter(|map| !map.is_empty());
        pod.tolerations = Some(self.tolerations).filter(|list| !list.is_empty());
        pod.scheduling_gates = Some(self.scheduling_gates).filter(|list| !list.is_empty());
    }

    fn of(template: &PodTemplateSpec) -> Self {
        let (meta, pod) = (template.metadata.as_ref(), template.spec.as_ref());
        Self {
            labels: meta.and_then(|meta| meta.labels.clone()).unwrap_or_default(),
            annotations: meta.and_then(|meta| meta.annotations.clone()).unwrap_or_default(),
            node_selector: pod.and_then(|pod| pod.node_selector.clone()).unwrap_or_default(),
            tolerations: pod.and_then(|pod| pod.tolerations.clone()).unwrap_or_default(),
            scheduling_gates: pod.and_then(|pod| pod.scheduling_gates.clone()).unwrap_or_default(),
        }
    }
}

fn swap_entries(
    map: &mut BTreeMap<String, String>,
    old: &BTreeMap<String, String>,
    new: &BTreeMap<String, String>,
) {
    map.retain(|key, _| !old.contains_key(key));
    map.extend(new.clone());
}

fn swap_items<T: Clone + PartialEq>(list: &mut Vec<T>, old: &[T], new: &[T]) {
    list.retain(|item| !old.contains(item) && !new.contains(item));
    list.extend_from_slice(new);
}
