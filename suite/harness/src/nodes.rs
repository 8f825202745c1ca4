//! The nodes on which the suite runs Pods: real ones, or one that it makes and whose kubelet it plays.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use clusters::OWNED_LABEL;
use k8s_openapi::api::core::v1::{Node, Pod};
use objects::kueue::names::HOSTNAME_LABEL;
use serde_json::json;

use crate::api::{Persist, Resource, Rest, typed};
use crate::error::{Step, Stop};
use crate::names::is_suite_name;

const NODE_PREFIX: &str = "batch-conformance-simulated-";

pub type NodeLabel = (&'static str, &'static str);

// The labels of the suite's nodes. A kubelet rejects a Pod that selects anything else.
pub const POOL: NodeLabel = ("batch-conformance/pool", "a");
pub const ZONE: NodeLabel = ("batch-conformance/zone", "a");
pub const TIER: NodeLabel = ("batch-conformance/tier", "a");

type Labels = BTreeMap<String, String>;

/// The nodes of a cluster on which the suite may run Pods.
pub(crate) struct Nodes {
    pub(crate) are_real: bool,
    labels_by_name: Vec<(String, Labels)>,
    bindings: AtomicUsize,
}

impl Nodes {
    pub(crate) async fn prepare(rest: &Rest, are_real: bool, run_id: &str) -> Step<Self> {
        let labels_by_name =
            if are_real { usable_nodes(rest).await? } else { vec![create_node(rest, run_id).await?] };
        Ok(Self { are_real, labels_by_name, bindings: AtomicUsize::new(0) })
    }

    pub(crate) async fn prepare_namespace(&self, rest: &Rest, namespace: &str) -> Step {
        if self.are_real { create_service_account(rest, namespace).await } else { Ok(()) }
    }

    pub(crate) fn choose<'a>(&'a self, pod: &'a Pod) -> Step<&'a str> {
        let host = pod.spec.as_ref().and_then(|spec| spec.node_selector.as_ref()?.get(HOSTNAME_LABEL));
        if let Some(host) = host.filter(|host| is_suite_name(host)) {
            return Ok(host);
        }
        let selector = pod.spec.as_ref().and_then(|spec| spec.node_selector.clone()).unwrap_or_default();
        let fits = |labels: &Labels| selector.iter().all(|(key, value)| labels.get(key) == Some(value));
        let fitting: Vec<_> = self.labels_by_name.iter().filter(|(_, labels)| fits(labels)).collect();
        // In turn, so that no node gets more Pods than it has room for.
        if let Some(turn) = self.bindings.fetch_add(1, Ordering::Relaxed).checked_rem(fitting.len()) {
            return Ok(&fitting[turn].0);
        }
        let is_ours = |labels: &Labels| labels.contains_key(POOL.0);
        let problem = format!("no usable node matches the Pod's nodeSelector {selector:?}");
        // On the suite's own nodes, everything that a scenario asks for is there.
        let has_our_nodes = self.labels_by_name.iter().any(|(_, labels)| is_ours(labels));
        Err(if has_our_nodes { Stop::failed(problem) } else { Stop::Skipped(problem) })
    }
}

/// The ready nodes that take ordinary Pods.
async fn usable_nodes(rest: &Rest) -> Step<Vec<(String, Labels)>> {
    let mut usable = Vec::new();
    for item in rest.list(Resource::Node, None, "").await?.items {
        let Node { metadata, spec, status } = typed(&item)?;
        let spec = spec.unwrap_or_default();
        let is_open = spec.unschedulable != Some(true)
            && spec.taints.iter().flatten().all(|it| it.effect == "PreferNoSchedule");
        let conditions = status.and_then(|status| status.conditions).unwrap_or_default();
        if is_open && conditions.iter().any(|it| it.type_ == "Ready" && it.status == "True") {
            usable.push((metadata.name.unwrap_or_default(), metadata.labels.unwrap_or_default()));
        }
    }
    Ok(usable)
}

/// No Pod can be created before its ServiceAccount exists, and Kubernetes creates that a moment late.
async fn create_service_account(rest: &Rest, namespace: &str) -> Step {
    let account = json!({"metadata": {"name": "default", "namespace": namespace}});
    match rest.create(Resource::ServiceAccount, &account, Persist::Yes).await {
        Err(stop) if !stop.has_code(409) => Err(Stop::Inconclusive(stop.to_string())),
        _ => Ok(()),
    }
}

/// Pod garbage collection removes Pods that are bound to a Node that does not exist.
async fn create_node(rest: &Rest, run_id: &str) -> Step<(String, Labels)> {
    let name = format!("{NODE_PREFIX}{run_id}");
    let labels =
        [POOL, ZONE, TIER, (OWNED_LABEL, run_id)].map(|(key, value)| (key.to_owned(), value.to_owned()));
    let labels = Labels::from(labels);
    rest.create(Resource::Node, &json!({"metadata": {"name": name, "labels": labels}}), Persist::Yes).await?;
    Ok((name, labels))
}

pub fn is_on_simulated_node(pod: &serde_json::Value) -> bool {
    pod["spec"]["nodeName"].as_str().is_some_and(|node| node.starts_with(NODE_PREFIX) || is_suite_name(node))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pods_are_spread_over_the_nodes() {
        let labels_by_name = ["a", "b"].map(|name| (name.to_owned(), Labels::new())).into();
        let nodes = Nodes { are_real: true, labels_by_name, bindings: AtomicUsize::new(0) };

        assert_eq!([(); 3].map(|()| nodes.choose(&Pod::default()).unwrap().to_owned()), ["a", "b", "a"]);
    }
}
