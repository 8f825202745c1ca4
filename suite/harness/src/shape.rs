//! Renders what queueing writes in the metadata and spec of Pods and Workloads, for an insta snapshot.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Pod, PodSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use objects::kueue::names::{
    GROUP, MAIN_POD_SET, POD_GROUP_NAME_LABEL, POD_SET_LABEL, PREBUILT_WORKLOAD_NAME, ROLE_HASH_ANNOTATION,
    TERMINATION_TARGET_CONDITION, TOPOLOGY_GATE,
};
use objects::kueue::{PodSet, Workload};
use serde_json::{Value, json};

use crate::kinds::gates;
use crate::snapshot::yaml;

/// Topology-aware scheduling is outside the requirements.
const TOPOLOGY_KEYS: [&str; 3] = ["pod-group-pod-index", "pod-group-pod-index-label", "workload"];

/// Labels and annotations are those of Kueue, without their prefix. What holds a hash is redacted.
pub trait Shape {
    fn shape(&self) -> String;
}

impl Shape for Pod {
    fn shape(&self) -> String {
        let mut conditions = self.status.iter().flat_map(|status| status.conditions.iter().flatten());
        let mark = conditions.find(|condition| condition.type_ == TERMINATION_TARGET_CONDITION);
        let mut shape = marks(&self.metadata);
        shape["gates"] = gates(self).into_iter().filter(|&gate| gate != TOPOLOGY_GATE).collect();
        shape["nodeSelector"] = json!(self.spec.as_ref().map(|spec| &spec.node_selector));
        shape[TERMINATION_TARGET_CONDITION] =
            json!(mark.map(|it| format!("{}/{}", it.status, it.reason.as_deref().unwrap_or_default())));
        yaml(&shape)
    }
}

impl Shape for Workload {
    fn shape(&self) -> String {
        let owners = self.metadata.owner_references.iter().flatten().map(|owner| {
            let role = if owner.controller == Some(true) { " (controller)" } else { "" };
            format!("{} {}{role}", owner.kind, owner.name)
        });
        let pod_sets = self.spec.pod_sets.iter().map(|set| (&set.name, needs(set)));
        let mut shape = marks(&self.metadata);
        shape["owners"] = json!(owners.collect::<std::collections::BTreeSet<_>>());
        shape["podSets"] = json!(pod_sets.collect::<BTreeMap<_, _>>());
        shape["queueName"] = json!(self.spec.queue_name);
        shape["priority"] = json!(self.spec.priority);
        shape["priorityClass"] = json!(self.spec.priority_class_ref.as_ref().map(|class| &class.name));
        yaml(&shape)
    }
}

/// A pod group's Workload with its roles named `role-0`, `role-1`… in the order of what they need.
///
/// The hashes that name them are no part of any requirement.
pub fn with_numbered_roles(workload: &Workload) -> Workload {
    let mut workload = workload.clone();
    workload.spec.pod_sets.sort_by_key(|set| yaml(&needs(set)));
    let hashes: Vec<_> = workload.spec.pod_sets.iter().map(|set| set.name.clone()).collect();
    let number = |name: &mut String| {
        if let Some(position) = hashes.iter().position(|hash| hash == name) {
            *name = format!("role-{position}");
        }
    };
    workload.spec.pod_sets.iter_mut().for_each(|set| number(&mut set.name));
    let status = workload.status_mut();
    status.reclaimable_pods.iter_mut().for_each(|pods| number(&mut pods.name));
    status.reclaimable_pods.sort_by(|a, b| a.name.cmp(&b.name));
    if let Some(admission) = &mut status.admission {
        admission.pod_set_assignments.iter_mut().for_each(|assignment| number(&mut assignment.name));
        admission.pod_set_assignments.sort_by(|a, b| a.name.cmp(&b.name));
    }
    workload
}

fn needs(set: &PodSet) -> Value {
    let PodSpec { containers, node_selector, tolerations, .. } =
        set.template.as_ref().and_then(|template| template.spec.clone()).unwrap_or_default();
    let requests = containers.into_iter().map(|container| container.resources.and_then(|it| it.requests));
    // The API server gives every Pod tolerations of its own.
    let keys = tolerations.into_iter().flatten().filter_map(|toleration| toleration.key);
    json!({
        "count": set.count,
        "requests": requests.collect::<Vec<_>>(),
        "nodeSelector": node_selector,
        "tolerations": keys.filter(|key| !key.starts_with("node.kubernetes.io/")).collect::<Vec<_>>(),
    })
}

fn marks(meta: &ObjectMeta) -> Value {
    let group = meta.labels.as_ref().and_then(|labels| labels.get(POD_GROUP_NAME_LABEL));
    let role = meta
        .annotations
        .as_ref()
        .and_then(|all| all.get(ROLE_HASH_ANNOTATION))
        .filter(|it| *it != MAIN_POD_SET);
    let of_kueue = |entries: &Option<BTreeMap<String, String>>| -> BTreeMap<String, String> {
        let shown = entries.iter().flatten().filter_map(|(key, value)| {
            let short =
                key.strip_prefix(GROUP)?.strip_prefix('/').filter(|it| !TOPOLOGY_KEYS.contains(it))?;
            let value = match key.as_str() {
                ROLE_HASH_ANNOTATION | POD_SET_LABEL if Some(value) == role => "[role]",
                PREBUILT_WORKLOAD_NAME | POD_GROUP_NAME_LABEL if Some(value) != group => "[workload]",
                _ => value,
            };
            Some((short.to_owned(), value.to_owned()))
        });
        shown.collect()
    };
    json!({
        "labels": of_kueue(&meta.labels),
        "annotations": of_kueue(&meta.annotations),
        "finalizers": meta.finalizers,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hashes_and_the_keys_of_others_stay_out() {
        let pod: Pod = serde_json::from_value(json!({
            "metadata": {
                "labels": {"app": "a", POD_SET_LABEL: "main"},
                "annotations": {ROLE_HASH_ANNOTATION: "12ab34cd", PREBUILT_WORKLOAD_NAME: "pod-a-12345"},
            },
            "spec": {"containers": [], "schedulingGates": [{"name": TOPOLOGY_GATE}]},
        }))
        .unwrap();
        assert_eq!(
            pod.shape(),
            "annotations:\n  prebuilt-workload-name: '[workload]'\n  role-hash: '[role]'\nlabels:\n  podset: main"
        );
    }

    #[test]
    fn roles_are_numbered_whatever_their_hashes() {
        let numbered = |small: &str, big: &str| {
            let workload = json!({
                "apiVersion": "v", "kind": "Workload", "metadata": {},
                "spec": {"podSets": [{"name": big, "count": 2}, {"name": small, "count": 1}]},
                "status": {"reclaimablePods": [{"name": big, "count": 1}]},
            });
            with_numbered_roles(&serde_json::from_value(workload).unwrap())
        };
        assert_eq!(numbered("a", "b"), numbered("b", "a"));
        assert_eq!(numbered("a", "b").status().reclaimable_pods[0].name, "role-1");
    }
}
