//! `kubeflow.org/v2beta1`: the part of an MPIJob that queueing depends on.

mod schema;

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::PodTemplateSpec;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::CustomResource;
use serde::{Deserialize, Serialize};

/// The `managedBy` value that stands for the MPI operator.
pub const CONTROLLER_NAME: &str = "kubeflow.org/mpi-operator";

/// A launcher and its workers, which run one MPI program.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[kube(
    group = "kubeflow.org",
    version = "v2beta1",
    kind = "MPIJob",
    root = "MpiJob",
    plural = "mpijobs",
    namespaced,
    status = "MpiJobStatus",
    schema = "manual",
    derive = "Default",
    derive = "PartialEq"
)]
#[serde(rename_all = "camelCase", default)]
pub struct MpiJobSpec {
    pub run_policy: RunPolicy,
    pub mpi_replica_specs: ReplicaSpecs,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunPolicy {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suspend: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub managed_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scheduling_policy: Option<SchedulingPolicy>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SchedulingPolicy {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority_class: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct ReplicaSpecs {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub launcher: Option<ReplicaSpec>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worker: Option<ReplicaSpec>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReplicaSpec {
    /// One if unset.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<i32>,
    pub template: PodTemplateSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct MpiJobStatus {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<MpiCondition>,
    /// By role: `Launcher` or `Worker`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub replica_statuses: BTreeMap<String, ReplicaStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_time: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub completion_time: Option<Time>,
}

/// How many Pods of one role are in each state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReplicaStatus {
    pub active: i32,
    pub succeeded: i32,
    pub failed: i32,
}

/// Unlike a standard condition, this one needs neither a reason nor a time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct MpiCondition {
    #[serde(rename = "type")]
    pub type_: String,
    pub status: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_update_time: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_transition_time: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::AsRefStr, strum::Display)]
pub enum MpiConditionType {
    Created,
    Running,
    Restarting,
    Suspended,
    Succeeded,
    Failed,
}

impl MpiCondition {
    /// A condition of the given type whose status is `True`.
    pub fn holds(type_: MpiConditionType) -> Self {
        Self { type_: type_.to_string(), status: "True".to_owned(), ..Self::default() }
    }
}

impl MpiJob {
    /// The condition of the given type, if its status is `True`.
    pub fn true_condition(&self, type_: MpiConditionType) -> Option<&MpiCondition> {
        let conditions = &self.status.as_ref()?.conditions;
        conditions.iter().find(|condition| condition.type_ == type_.as_ref() && condition.status == "True")
    }
}

#[cfg(test)]
mod tests {
    use kube::CustomResourceExt;
    use serde_json::json;

    use super::*;

    #[test]
    fn reads_the_operators_field_names() {
        let job: MpiJob = serde_json::from_value(json!({
            "metadata": {"name": "pi"},
            "spec": {
                "slotsPerWorker": 2,
                "runPolicy": {"suspend": true},
                "mpiReplicaSpecs": {"Worker": {"replicas": 3}},
            },
            "status": {"conditions": [
                {"type": "Running", "status": "False"},
                {"type": "Succeeded", "status": "True", "lastUpdateTime": null},
            ]},
        }))
        .unwrap();

        assert_eq!(job.spec.run_policy.suspend, Some(true));
        assert_eq!(job.spec.mpi_replica_specs.worker.as_ref().unwrap().replicas, Some(3));
        assert!(job.true_condition(MpiConditionType::Succeeded).is_some());
        assert!(job.true_condition(MpiConditionType::Running).is_none());
    }

    #[test]
    fn crd_keeps_what_is_not_modelled() {
        let crd = serde_json::to_value(MpiJob::crd()).unwrap();
        let version = &crd["spec"]["versions"][0];
        let spec = &version["schema"]["openAPIV3Schema"]["properties"]["spec"];

        assert_eq!(crd["metadata"]["name"], "mpijobs.kubeflow.org");
        assert_eq!(crd["spec"]["names"]["kind"], "MPIJob");
        assert_eq!(version["subresources"], json!({"status": {}}));
        assert_eq!(spec["x-kubernetes-preserve-unknown-fields"], true);
        assert_eq!(spec["properties"]["runPolicy"]["x-kubernetes-preserve-unknown-fields"], true);
    }
}
