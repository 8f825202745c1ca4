//! What is kept of each Node and Pod of the cluster. There are many, and little of them matters.

use std::collections::BTreeMap;

use batch_api::kueue::{Topology, names};
use batch_api::quantity::Amounts;
use k8s_openapi::api::core::v1::{Node, Pod, PodSchedulingGate, Taint};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::ResourceExt;
use kube::core::ApiResource;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc::unbounded_channel;

use crate::queueing::requests::{amounts, requests_of_stored_pod};
use crate::runtime::{Cache, Context};

#[derive(Clone, Debug, Serialize, Deserialize, kube::Resource)]
#[resource(inherit = Node)]
#[serde(from = "Node")]
pub struct NodeView {
    pub metadata: ObjectMeta,
    pub taints: Vec<Taint>,
    pub allocatable: Amounts,
    /// Ready, and not cordoned.
    pub is_usable: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, kube::Resource)]
#[resource(inherit = Pod)]
#[serde(from = "Pod")]
pub struct PodView {
    pub metadata: ObjectMeta,
    pub spec: PodPlacement,
    #[serde(skip)]
    pub node: Option<String>,
    #[serde(skip)]
    pub requests: Amounts,
    #[serde(skip)]
    pub has_ended: bool,
}

/// The fields of a Pod's spec that ungating writes.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PodPlacement {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub node_selector: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scheduling_gates: Vec<PodSchedulingGate>,
}

/// Waits for the first Topology, so that a cluster without one is spared these watches, and then until they are complete.
pub fn watch_with_topologies(
    context: &Context,
) -> impl Future<Output = (Cache<NodeView>, Cache<PodView>)> + use<> {
    let ((sender, mut topologies), context) = (unbounded_channel(), context.clone());
    context.cache::<Topology>().subscribe(move |_| {
        // Only the first is waited for.
        let _ = sender.send(());
    });
    async move {
        topologies.recv().await;
        let nodes = context.optional_cache(&ApiResource::erase::<Node>(&()));
        let pods = context.optional_cache(&ApiResource::erase::<Pod>(&()));
        tokio::join!(nodes.synced(), pods.synced());
        (nodes, pods)
    }
}

fn identity(meta: ObjectMeta) -> ObjectMeta {
    let ObjectMeta { name, namespace, uid, resource_version, deletion_timestamp, labels, .. } = meta;
    ObjectMeta { name, namespace, uid, resource_version, deletion_timestamp, labels, ..ObjectMeta::default() }
}

impl From<Node> for NodeView {
    fn from(Node { metadata, spec, status }: Node) -> Self {
        let (spec, status) = (spec.unwrap_or_default(), status.unwrap_or_default());
        let is_ready =
            status.conditions.iter().flatten().any(|it| it.type_ == "Ready" && it.status == "True");
        Self {
            metadata: identity(metadata),
            taints: spec.taints.unwrap_or_default(),
            allocatable: amounts(status.allocatable.as_ref()),
            is_usable: is_ready && spec.unschedulable != Some(true),
        }
    }
}

impl NodeView {
    pub(super) fn offers_the_same_as(&self, other: &Self) -> bool {
        (self.labels(), &self.taints, &self.allocatable)
            == (other.labels(), &other.taints, &other.allocatable)
    }
}

impl From<Pod> for PodView {
    fn from(Pod { mut metadata, spec, status }: Pod) -> Self {
        let (spec, mut annotations) =
            (spec.unwrap_or_default(), metadata.annotations.take().unwrap_or_default());
        let requests = [
            names::REQUIRED_TOPOLOGY_ANNOTATION,
            names::PREFERRED_TOPOLOGY_ANNOTATION,
            names::UNCONSTRAINED_TOPOLOGY_ANNOTATION,
        ];
        let is_placed = requests.iter().any(|key| annotations.contains_key(*key));
        annotations.retain(|key, _| is_placed && key == names::WORKLOAD_ANNOTATION);
        let labels = metadata.labels.take().filter(|_| is_placed);
        Self {
            metadata: ObjectMeta { labels, annotations: Some(annotations), ..identity(metadata) },
            requests: requests_of_stored_pod(&spec),
            has_ended: matches!(status.and_then(|it| it.phase).as_deref(), Some("Succeeded" | "Failed")),
            node: spec.node_name.filter(|name| !name.is_empty()),
            spec: PodPlacement {
                node_selector: spec.node_selector.unwrap_or_default(),
                scheduling_gates: spec.scheduling_gates.unwrap_or_default(),
            },
        }
    }
}

impl PodView {
    /// The names of the Workload and pod set whose topology assignment accounts for it.
    pub fn pod_set(&self) -> Option<(&str, &str)> {
        Some((self.annotations().get(names::WORKLOAD_ANNOTATION)?, self.labels().get(names::POD_SET_LABEL)?))
    }
}
