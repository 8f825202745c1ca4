use kube::core::{ApiResource, GroupVersionKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::pod_set::PodSet;
use crate::pointer::Pointer;
use crate::status::Status;

pub(crate) const FORMAT_VERSION: u32 = 1;

/// Stands for the job's name in a pod set's name, and in the strings of the sample, a companion or a status.
pub const JOB_NAME: &str = "$job";
/// Stands for the present time, as RFC 3339 in whole seconds, in the strings of a status.
pub const NOW: &str = "$now";

/// Where a kind of job keeps the fields that queueing is about.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct KindFile {
    /// The version of this format.
    #[schemars(range(min = 1, max = FORMAT_VERSION))]
    pub format_version: u32,
    /// The case in a scenario's id, such as `pytorch_job`.
    #[schemars(regex(pattern = "^[a-z][a-z0-9_]*$"), length(max = 40))]
    pub name: String,
    /// The kind's group and version, such as `kubeflow.org/v1`.
    pub api_version: String,
    /// The kind, such as `PyTorchJob`.
    pub kind: String,
    /// The resource's name, where it is not the English plural of the kind in lower case.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plural: Option<String>,
    /// The kind's name under `integrations.frameworks` in Kueue's configuration, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub framework: Option<String>,
    /// The boolean that keeps the job from running.
    pub suspend: Pointer,
    /// The string that names the job's controller. Without it, the kind cannot be dispatched.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub managed_by: Option<Pointer>,
    /// The value of `managedBy` that names the kind's own operator, and so means the same as none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default_managed_by: Option<String>,
    /// The name of a PriorityClass outside the templates, which comes before theirs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub priority_class: Option<Pointer>,
    /// The job's pod sets, in the order of its Workload.
    #[schemars(length(min = 1))]
    pub pod_sets: Vec<PodSet>,
    /// The smallest valid object, with one Pod in each pod set. It needs no `apiVersion`, `kind` or `metadata`.
    #[schemars(with = "Map<String, Value>")]
    pub sample: Value,
    /// Further objects that each job needs in its namespace. Their names contain `$job`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<Map<String, Value>>")]
    pub companions: Vec<Value>,
    /// What the kind's operator writes, and how to read it.
    pub status: Status,
}

impl KindFile {
    pub fn resource(&self) -> ApiResource {
        let usual = resource(&self.api_version, &self.kind);
        ApiResource { plural: self.plural.clone().unwrap_or(usual.plural), ..usual }
    }

    /// The resource of each companion, in their order.
    pub fn companion_resources(&self) -> Vec<ApiResource> {
        let text = |object: &Value, key| object[key].as_str().unwrap_or_default().to_owned();
        self.companions.iter().map(|it| resource(&text(it, "apiVersion"), &text(it, "kind"))).collect()
    }

    /// Whether a real controller runs the kind's jobs in a conformance run. The suite plays every other operator.
    pub fn has_controller(&self) -> bool {
        matches!(
            (self.resource().group.as_str(), self.kind.as_str()),
            ("batch", "Job") | ("jobset.x-k8s.io", "JobSet")
        )
    }

    /// Whether both describe one kind, in whichever version.
    pub fn is_same_kind(&self, other: &Self) -> bool {
        self.kind == other.kind && self.resource().group == other.resource().group
    }
}

fn resource(api_version: &str, kind: &str) -> ApiResource {
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind))
}
