//! A ResourceFlavor: a kind of node.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Taint, Toleration};
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::schema;

#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "kueue.x-k8s.io",
    version = "v1beta2",
    derive = "Default",
    derive = "PartialEq",
    kind = "ResourceFlavor",
    doc = "A kind of node that quota can be given on.",
    shortname = "flavor",
    shortname = "flavors",
    shortname = "rf"
)]
#[serde(remote = "Self", rename_all = "camelCase")]
pub struct ResourceFlavorSpec {
    /// Added to the `nodeSelector` of admitted pods.
    #[schemars(extend("maxProperties" = 8, "x-kubernetes-map-type" = "atomic"))]
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub node_labels: BTreeMap<String, String>,
    /// Pods must tolerate these to be given the flavor.
    #[schemars(length(max = 8))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub node_taints: Vec<Taint>,
    /// Added to the tolerations of admitted pods.
    #[schemars(length(max = 8))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tolerations: Vec<Toleration>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub topology_name: Option<String>,
}

schema::optional_spec!(ResourceFlavorSpec);
