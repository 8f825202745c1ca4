//! A WorkloadPriorityClass: a priority for queueing that leaves the pods' own priority alone.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// These fields are at the top level of the object: it has no `spec` in the API.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "kueue.x-k8s.io",
    version = "v1beta2",
    derive = "Default",
    derive = "PartialEq",
    kind = "WorkloadPriorityClass",
    plural = "workloadpriorityclasses",
    doc = "A priority for queueing that leaves the pods' own priority alone.",
    no_spec,
    shortname = "wpc",
    printcolumn(name = "Value", type_ = "integer", json_path = ".value")
)]
pub struct WorkloadPriorityClassSpec {
    pub value: i32,
    #[schemars(length(max = 2048))]
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
}
