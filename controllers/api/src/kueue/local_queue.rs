//! A LocalQueue: a namespace's way into a ClusterQueue.

#![expect(clippy::duplicated_attributes, reason = "printer columns share a type")]

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{QueueStatus, StopPolicy, schema};

#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "kueue.x-k8s.io",
    version = "v1beta2",
    derive = "Default",
    derive = "PartialEq",
    kind = "LocalQueue",
    doc = "A namespace's way into a ClusterQueue.",
    namespaced,
    status = "QueueStatus",
    shortname = "queue",
    shortname = "queues",
    shortname = "lq",
    printcolumn(name = "ClusterQueue", type_ = "string", json_path = ".spec.clusterQueue"),
    printcolumn(name = "Pending Workloads", type_ = "integer", json_path = ".status.pendingWorkloads"),
    printcolumn(name = "Admitted Workloads", type_ = "integer", json_path = ".status.admittedWorkloads")
)]
#[serde(rename_all = "camelCase")]
pub struct LocalQueueSpec {
    #[schemars(transform = schema::object_name, transform = schema::immutable)]
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub cluster_queue: String,
    #[serde(default)]
    pub stop_policy: StopPolicy,
}
