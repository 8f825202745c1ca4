//! A Workload: one job's request for quota.

#![expect(clippy::duplicated_attributes, reason = "printer columns share a type")]

use std::sync::LazyLock;

use k8s_openapi::api::core::v1::PodTemplateSpec;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Admission, AdmissionCheckState, ConditionType, Conditioned, PodSetAssignment, TopologyRequest,
    WorkloadStatus, schema, workload_status::main_pod_set,
};

/// The most pod sets that a Workload may have.
pub const MAX_POD_SETS: usize = 18;

#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "kueue.x-k8s.io",
    version = "v1beta2",
    derive = "Default",
    derive = "PartialEq",
    kind = "Workload",
    doc = "One job's request for quota, and the record of its admission.",
    namespaced,
    status = "WorkloadStatus",
    shortname = "kwl",
    shortname = "kueueworkload",
    shortname = "kueueworkloads",
    selectable = ".status.admission.clusterQueue",
    printcolumn(name = "Queue", type_ = "string", json_path = ".spec.queueName"),
    printcolumn(name = "Reserved in", type_ = "string", json_path = ".status.admission.clusterQueue"),
    printcolumn(
        name = "Admitted",
        type_ = "string",
        json_path = ".status.conditions[?(@.type=='Admitted')].status"
    ),
    printcolumn(
        name = "Finished",
        type_ = "string",
        json_path = ".status.conditions[?(@.type=='Finished')].status"
    ),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp")
)]
#[serde(rename_all = "camelCase")]
pub struct WorkloadSpec {
    /// The groups of identical pods that are admitted together.
    #[schemars(length(min = 1, max = MAX_POD_SETS), transform = schema::keyed_by_name)]
    pub pod_sets: Vec<PodSet>,
    /// The LocalQueue, in the same namespace.
    #[schemars(transform = schema::object_name)]
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub queue_name: String,
    /// Where the priority came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub priority_class_ref: Option<PriorityClassRef>,
    /// A higher priority is admitted first. Absent means 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub priority: Option<i32>,
    /// While false, the Workload is evicted and is not admitted again.
    #[serde(default = "active_by_default")]
    pub active: bool,
    #[schemars(range(min = 1))]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub maximum_execution_time_seconds: Option<i32>,
    #[schemars(schema_with = "schema::opaque_list")]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub preemption_gates: Vec<Value>,
}

fn active_by_default() -> bool {
    true
}

impl Default for WorkloadSpec {
    fn default() -> Self {
        Self {
            pod_sets: Vec::new(),
            queue_name: String::new(),
            priority_class_ref: None,
            priority: None,
            active: active_by_default(),
            maximum_execution_time_seconds: None,
            preemption_gates: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PodSet {
    #[serde(default = "main_pod_set")]
    #[schemars(length(max = 63), pattern("^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"))]
    pub name: String,
    #[schemars(schema_with = "schema::opaque")]
    pub template: PodTemplateSpec,
    #[serde(default = "one_pod")]
    #[schemars(range(min = 0))]
    pub count: i32,
    #[schemars(range(min = 1))]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_count: Option<i32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub topology_request: Option<TopologyRequest>,
}

fn one_pod() -> i32 {
    1
}

impl PodSet {
    pub fn new(name: impl Into<String>, count: i32, template: PodTemplateSpec) -> Self {
        Self { name: name.into(), template, count, ..Self::default() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PriorityClassRef {
    pub group: PriorityClassGroup,
    pub kind: PriorityClassKind,
    #[schemars(transform = schema::object_name)]
    pub name: String,
}

impl PriorityClassRef {
    pub fn workload_priority_class(name: impl Into<String>) -> Self {
        Self {
            group: PriorityClassGroup::Kueue,
            kind: PriorityClassKind::WorkloadPriorityClass,
            name: name.into(),
        }
    }

    pub fn pod_priority_class(name: impl Into<String>) -> Self {
        Self {
            group: PriorityClassGroup::Scheduling,
            kind: PriorityClassKind::PriorityClass,
            name: name.into(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum PriorityClassGroup {
    #[default]
    #[serde(rename = "kueue.x-k8s.io")]
    Kueue,
    #[serde(rename = "scheduling.k8s.io")]
    Scheduling,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
pub enum PriorityClassKind {
    #[default]
    WorkloadPriorityClass,
    PriorityClass,
}

/// The admission gates of a job or its Workload as they are written, if there are any.
pub fn gated_by(meta: &ObjectMeta) -> Option<&str> {
    let gates = meta.annotations.as_ref()?.get(super::names::ADMISSION_GATED_BY_ANNOTATION);
    gates.map(String::as_str).filter(|gates| !gates.is_empty())
}

impl Workload {
    /// The status, or an empty one.
    pub fn status(&self) -> &WorkloadStatus {
        static EMPTY: LazyLock<WorkloadStatus> = LazyLock::new(WorkloadStatus::default);
        self.status.as_ref().unwrap_or(&EMPTY)
    }

    pub fn status_mut(&mut self) -> &mut WorkloadStatus {
        self.status.get_or_insert_default()
    }

    /// `QuotaReserved=True`. This stays true on a finished Workload, whose quota is free.
    pub fn has_quota(&self) -> bool {
        self.is_true(ConditionType::QuotaReserved)
    }

    /// `Admitted=True`. This stays true after an eviction, until the job has stopped.
    pub fn is_admitted(&self) -> bool {
        self.is_true(ConditionType::Admitted)
    }

    pub fn is_evicted(&self) -> bool {
        self.is_true(ConditionType::Evicted)
    }

    pub fn is_finished(&self) -> bool {
        self.is_true(ConditionType::Finished)
    }

    pub fn priority(&self) -> i32 {
        self.spec.priority.unwrap_or(0)
    }

    pub fn admission(&self) -> Option<&Admission> {
        self.status().admission.as_ref()
    }

    pub fn pod_set(&self, name: &str) -> Option<&PodSet> {
        self.spec.pod_sets.iter().find(|pod_set| pod_set.name == name)
    }

    pub fn assignment(&self, pod_set: &str) -> Option<&PodSetAssignment> {
        self.admission()?.pod_set_assignments.iter().find(|assignment| assignment.name == pod_set)
    }

    pub fn check(&self, name: &str) -> Option<&AdmissionCheckState> {
        self.status().admission_checks.iter().find(|check| check.name == name)
    }

    pub fn check_mut(&mut self, name: &str) -> Option<&mut AdmissionCheckState> {
        self.status.as_mut()?.admission_checks.iter_mut().find(|check| check.name == name)
    }

    /// How many of a pod set's pods no longer need quota.
    pub fn reclaimable(&self, pod_set: &str) -> i32 {
        let spare = self.status().reclaimable_pods.iter().find(|spare| spare.name == pod_set);
        spare.map_or(0, |spare| spare.count)
    }
}
