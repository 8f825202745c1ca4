//! A Cohort: ClusterQueues and further cohorts that lend each other unused quota.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{FairSharing, ResourceGroup, schema};

#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "kueue.x-k8s.io",
    version = "v1beta2",
    derive = "Default",
    derive = "PartialEq",
    kind = "Cohort",
    doc = "ClusterQueues and further cohorts that lend each other unused quota.",
    printcolumn(name = "Parent", type_ = "string", json_path = ".spec.parentName")
)]
#[serde(remote = "Self", rename_all = "camelCase")]
pub struct CohortSpec {
    #[schemars(transform = schema::object_name)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent_name: Option<String>,
    /// Quota of its own, and the limits on what all its members together borrow and lend.
    #[schemars(length(max = 16))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resource_groups: Vec<ResourceGroup>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fair_sharing: Option<FairSharing>,
}

schema::optional_spec!(CohortSpec);
