//! A Workload: one job's request for quota, and the record of its admission.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use k8s_openapi::api::core::v1::{PodTemplateSpec, Toleration};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use serde::{Deserialize, Serialize};

use super::reasons::ConditionType;
use super::topology::TopologyAssignment;
use crate::quantity::Amount;
use crate::view::{Conditioned, object, views};

object!(
    "kueue.x-k8s.io",
    "v1beta2",
    "workloads",
    NamespaceResourceScope,
    Workload,
    WorkloadSpec,
    WorkloadStatus
);

views! {
    WorkloadSpec {
        pod_sets: Vec<PodSet>,
        queue_name: String,
        priority_class_ref: Option<PriorityClassRef>,
        priority: Option<i32>,
        active: Option<bool>,
        maximum_execution_time_seconds: Option<i32>,
    }
    PodSet { name: String, template: Option<PodTemplateSpec>, count: Option<i32>, min_count: Option<i32> }
    PriorityClassRef { group: String, kind: String, name: String }

    WorkloadStatus {
        conditions: Vec<Condition>,
        admission: Option<Admission>,
        requeue_state: Option<RequeueState>,
        reclaimable_pods: Vec<ReclaimablePod>,
        admission_checks: Vec<AdmissionCheckState>,
        nominated_cluster_names: Vec<String>,
        cluster_name: Option<String>,
        accumulated_past_execution_time_seconds: Option<i32>,
    }
    Admission { cluster_queue: String, pod_set_assignments: Vec<PodSetAssignment> }
    PodSetAssignment {
        name: String,
        flavors: BTreeMap<String, String>,
        resource_usage: BTreeMap<String, Amount>,
        count: Option<i32>,
        topology_assignment: Option<TopologyAssignment>,
    }
    RequeueState { count: Option<i32>, requeue_at: Option<Time> }
    ReclaimablePod { name: String, count: Option<i32> }
    AdmissionCheckState {
        name: String,
        state: Option<CheckState>,
        last_transition_time: Option<Time>,
        message: Option<String>,
        requeue_after_seconds: Option<i32>,
        retry_count: Option<i32>,
        pod_set_updates: Vec<PodSetUpdate>,
    }
    PodSetUpdate {
        name: String,
        labels: BTreeMap<String, String>,
        annotations: BTreeMap<String, String>,
        node_selector: BTreeMap<String, String>,
        tolerations: Vec<Toleration>,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CheckState {
    Pending,
    Ready,
    Retry,
    Rejected,
}

impl PodSet {
    pub fn new(name: &str, count: i32, template: PodTemplateSpec) -> Self {
        Self { name: name.to_owned(), template: Some(template), count: Some(count), ..Self::default() }
    }
}

impl PriorityClassRef {
    pub fn workload_priority_class(name: impl Into<String>) -> Self {
        Self::to("kueue.x-k8s.io", "WorkloadPriorityClass", name.into())
    }

    pub fn pod_priority_class(name: impl Into<String>) -> Self {
        Self::to("scheduling.k8s.io", "PriorityClass", name.into())
    }

    fn to(group: &str, kind: &str, name: String) -> Self {
        Self { group: group.to_owned(), kind: kind.to_owned(), name, ..Self::default() }
    }
}

impl Workload {
    /// The status, or one without any field.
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

    /// The priority that it is ranked by, which is 0 without the field. `spec.priority` is the field itself.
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
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_is_absent_stays_absent_and_what_is_unknown_is_kept() {
        let stored = json!({
            "apiVersion": "kueue.x-k8s.io/v1beta2",
            "kind": "Workload",
            "metadata": {"name": "a"},
            "spec": {"podSets": [{"topologyRequest": {"required": "rack"}}]},
        });
        let workload: Workload = serde_json::from_value(stored.clone()).unwrap();

        assert_eq!((workload.spec.active, workload.spec.pod_sets[0].count), (None, None));
        assert_eq!(serde_json::to_value(workload).unwrap(), stored);
    }
}
