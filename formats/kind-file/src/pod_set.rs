use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::one_or_many;
use crate::pointer::Pointer;

/// One pod set with a `name`, or one `forEach` entry of a list. A job that lacks the template has no such pod set.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PodSet {
    /// Its name in the Workload, in which `$job` stands for the job's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// A list with a pod set in each entry. `nameFrom`, `template` and `count` then start at the entry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub for_each: Option<Pointer>,
    /// The field of the entry that, in lower case, is the pod set's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name_from: Option<Pointer>,
    /// The pod template.
    pub template: Pointer,
    /// The number of Pods, or several fields whose product it is. An absent field counts as 1.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "one_or_many::deserialize")]
    #[schemars(schema_with = "one_or_many::schema::<Pointer>")]
    pub count: Vec<Pointer>,
    /// Whether the sample may lack this pod set.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub optional: bool,
    /// The kind of the companion that `template` points into, where the job does not hold the template.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub companion: Option<String>,
    /// Where admission's directives appear in the job, if not in the template.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub injected: Option<Injected>,
}

/// A place that holds only what admission adds to a pod set, and nothing while the job waits.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Injected {
    /// A mapping with `labels`, `annotations`, `nodeSelector`, `tolerations` and `schedulingGates` side by side.
    PodSetInfo(Pointer),
    /// A mapping with those under `metadata` and `spec`, as in a pod template.
    Template(Pointer),
}
