//! A ClusterQueue: a pool of quota, and the rules for handing it out.

#![expect(clippy::duplicated_attributes, reason = "printer columns share a type")]

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, LabelSelector};
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::schema;
use crate::quantity::Amount;

#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "kueue.x-k8s.io",
    version = "v1beta2",
    derive = "Default",
    derive = "PartialEq",
    kind = "ClusterQueue",
    doc = "A pool of quota, and the rules for handing it out.",
    status = "QueueStatus",
    shortname = "cq",
    printcolumn(
        name = "Active",
        type_ = "string",
        json_path = ".status.conditions[?(@.type=='Active')].status"
    ),
    printcolumn(name = "Strategy", type_ = "string", json_path = ".spec.queueingStrategy"),
    printcolumn(name = "Pending Workloads", type_ = "integer", json_path = ".status.pendingWorkloads"),
    printcolumn(name = "Admitted Workloads", type_ = "integer", json_path = ".status.admittedWorkloads")
)]
#[serde(remote = "Self", rename_all = "camelCase")]
pub struct ClusterQueueSpec {
    #[schemars(length(max = 16))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resource_groups: Vec<ResourceGroup>,
    #[serde(default)]
    pub queueing_strategy: QueueingStrategy,
    /// The namespaces whose Workloads may be admitted. Empty selects all; absent selects none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace_selector: Option<LabelSelector>,
    #[serde(default)]
    pub flavor_fungibility: FlavorFungibility,
    #[serde(default)]
    pub preemption: Preemption,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub admission_checks_strategy: Option<AdmissionChecksStrategy>,
    #[serde(default)]
    pub stop_policy: StopPolicy,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cohort_name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fair_sharing: Option<FairSharing>,
    #[schemars(schema_with = "schema::opaque")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub admission_scope: Option<Value>,
    #[schemars(schema_with = "schema::opaque")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub concurrent_admission_policy: Option<Value>,
}

schema::optional_spec!(ClusterQueueSpec);

impl ClusterQueueSpec {
    /// The quotas of every flavor, in the order in which they are tried.
    pub fn flavors(&self) -> impl Iterator<Item = &FlavorQuotas> {
        self.resource_groups.iter().flat_map(|group| &group.flavors)
    }

    pub fn cohort(&self) -> Option<&str> {
        self.cohort_name.as_deref().filter(|name| !name.is_empty())
    }

    pub fn checks(&self) -> &[AdmissionCheckRule] {
        self.admission_checks_strategy.as_ref().map_or(&[], |strategy| &strategy.admission_checks)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FairSharing {
    /// Twice the weight is a claim to twice as much of what can be borrowed. Absent means 1.
    #[schemars(with = "Amount")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub weight: Option<Amount>,
}

/// Resources that a pod set must get from one and the same flavor.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResourceGroup {
    #[schemars(length(min = 1, max = 64))]
    pub covered_resources: Vec<String>,
    #[schemars(length(min = 1, max = 64), transform = schema::keyed_by_name)]
    pub flavors: Vec<FlavorQuotas>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FlavorQuotas {
    #[schemars(transform = schema::object_name)]
    pub name: String,
    #[schemars(length(min = 1, max = 64), transform = schema::keyed_by_name)]
    pub resources: Vec<ResourceQuota>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResourceQuota {
    pub name: String,
    pub nominal_quota: Amount,
    #[schemars(with = "Amount")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub borrowing_limit: Option<Amount>,
    #[schemars(with = "Amount")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lending_limit: Option<Amount>,
}

/// Whether a Workload that does not fit holds up those behind it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
pub enum QueueingStrategy {
    #[default]
    #[serde(rename = "BestEffortFIFO")]
    BestEffortFifo,
    #[serde(rename = "StrictFIFO")]
    StrictFifo,
}

/// `Hold` admits nothing new; `HoldAndDrain` also evicts what is admitted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
pub enum StopPolicy {
    #[default]
    None,
    Hold,
    HoldAndDrain,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct FlavorFungibility {
    pub when_can_borrow: FlavorSearch,
    /// Whether to preempt in a flavor, or first look for a later one that has room.
    pub when_can_preempt: FlavorSearch,
    /// One of [`FlavorFungibility::PREFERENCES`]. It is text because stored objects may hold any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preference: Option<String>,
}

impl FlavorFungibility {
    pub const PREFERENCES: [&str; 2] = ["BorrowingOverPreemption", "PreemptionOverBorrowing"];

    pub fn prefers_preemption(&self) -> bool {
        self.preference.as_deref() == Some(Self::PREFERENCES[1])
    }
}

impl Default for FlavorFungibility {
    fn default() -> Self {
        Self {
            when_can_borrow: FlavorSearch::MayStopSearch,
            when_can_preempt: FlavorSearch::TryNextFlavor,
            preference: None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
pub enum FlavorSearch {
    #[default]
    MayStopSearch,
    TryNextFlavor,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Preemption {
    /// Which of the queue's own Workloads a waiting one may evict.
    #[serde(default)]
    pub within_cluster_queue: PreemptionPolicy,
    #[serde(default)]
    pub reclaim_within_cohort: PreemptionPolicy,
    #[serde(default)]
    pub borrow_within_cohort: BorrowWithinCohort,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BorrowWithinCohort {
    #[serde(default)]
    pub policy: PreemptionPolicy,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_priority_threshold: Option<i32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
pub enum PreemptionPolicy {
    #[default]
    Never,
    LowerPriority,
    LowerOrNewerEqualPriority,
    Any,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AdmissionChecksStrategy {
    #[schemars(length(min = 1, max = 64), transform = schema::keyed_by_name)]
    pub admission_checks: Vec<AdmissionCheckRule>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AdmissionCheckRule {
    pub name: String,
    /// The check applies to Workloads that are given one of these flavors. Empty means all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub on_flavors: Vec<String>,
}

/// The status of a ClusterQueue or a LocalQueue.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct QueueStatus {
    #[schemars(schema_with = "schema::conditions")]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// The quota of Workloads that have reserved it, admitted or not.
    #[schemars(transform = schema::keyed_by_name)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flavors_reservation: Vec<FlavorUsage>,
    /// The quota of admitted Workloads.
    #[schemars(transform = schema::keyed_by_name)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flavors_usage: Vec<FlavorUsage>,
    #[serde(default)]
    pub pending_workloads: i32,
    #[serde(default)]
    pub reserving_workloads: i32,
    #[serde(default)]
    pub admitted_workloads: i32,
    /// Of a ClusterQueue, while fair sharing is on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fair_sharing: Option<FairSharingStatus>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct FairSharingStatus {
    /// The thousandths of what its cohort can lend that the queue borrows, divided by its weight.
    pub weighted_share: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FlavorUsage {
    pub name: String,
    #[schemars(transform = schema::keyed_by_name)]
    pub resources: Vec<ResourceUsage>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResourceUsage {
    pub name: String,
    #[serde(default)]
    pub total: Amount,
    /// Of a ClusterQueue: how much of the total lies above its nominal quota.
    #[schemars(with = "Amount")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub borrowed: Option<Amount>,
}
