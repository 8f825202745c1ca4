//! What a user asks of a JobSet.

use std::collections::BTreeMap;

use k8s_openapi::api::batch::v1::{JobSpec, JobTemplateSpec};
use k8s_openapi::api::core::v1::PodTemplateSpec;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    CONTROLLER_NAME, ConditionType, Coordinator, Dependency, JobSetStatus, ReplicatedJobStatus, StartupOrder,
    StartupPolicy,
};

/// A group of Jobs that start, succeed, fail and restart as one.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[kube(
    group = "jobset.x-k8s.io",
    version = "v1alpha2",
    kind = "JobSet",
    namespaced,
    status = "JobSetStatus",
    schema = "manual",
    derive = "Default",
    derive = "PartialEq",
    printcolumn(name = "TerminalState", type_ = "string", json_path = ".status.terminalState"),
    printcolumn(name = "Restarts", type_ = "integer", json_path = ".status.restarts"),
    printcolumn(name = "Suspended", type_ = "boolean", json_path = ".spec.suspend"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp")
)]
#[serde(rename_all = "camelCase")]
pub struct JobSetSpec {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replicated_jobs: Vec<ReplicatedJob>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub network: Option<Network>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub success_policy: Option<SuccessPolicy>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure_policy: Option<FailurePolicy>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub startup_policy: Option<StartupPolicy>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suspend: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coordinator: Option<Coordinator>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub managed_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ttl_seconds_after_finished: Option<i32>,
    /// Fields that are not modelled, such as `volumeClaimPolicies`, so that a copy of the spec is whole.
    #[serde(flatten)]
    pub other: BTreeMap<String, Value>,
}

impl JobSet {
    pub fn condition(&self, type_: ConditionType) -> Option<&Condition> {
        self.status.as_ref()?.conditions.iter().find(|condition| condition.type_ == type_.as_ref())
    }

    pub fn is(&self, type_: ConditionType) -> bool {
        self.condition(type_).is_some_and(|condition| condition.status == "True")
    }

    /// The true `Completed` or `Failed` condition.
    pub fn outcome(&self) -> Option<&Condition> {
        [ConditionType::Completed, ConditionType::Failed]
            .into_iter()
            .find(|type_| self.is(*type_))
            .and_then(|type_| self.condition(type_))
    }

    pub fn is_finished(&self) -> bool {
        self.outcome().is_some()
    }

    pub fn restarts(&self) -> i32 {
        self.status.as_ref().map_or(0, |status| status.restarts)
    }

    /// The counts of the replicated job of this name.
    pub fn counts(&self, name: &str) -> Option<&ReplicatedJobStatus> {
        self.status.as_ref()?.replicated_jobs_status.iter().find(|counts| counts.name == name)
    }

    pub fn replicated_job(&self, name: &str) -> Option<&ReplicatedJob> {
        self.spec.replicated_jobs.iter().find(|replicated| replicated.name == name)
    }

    pub fn starts_in_order(&self) -> bool {
        self.spec.startup_policy.unwrap_or_default().startup_policy_order == StartupOrder::InOrder
    }

    pub fn is_suspended(&self) -> bool {
        self.spec.suspend == Some(true)
    }

    /// Whether `managedBy` hands this JobSet to another controller than JobSet's own.
    pub fn is_managed_externally(&self) -> bool {
        self.spec.managed_by.as_deref().is_some_and(|name| name != CONTROLLER_NAME)
    }
}

/// A number of identical Jobs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReplicatedJob {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<i32>,
    pub template: JobTemplateSpec,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<Dependency>,
    /// Fields that are not modelled, so that a copy is whole.
    #[serde(flatten)]
    pub other: BTreeMap<String, Value>,
}

impl ReplicatedJob {
    /// `replicas`, or its default.
    pub fn replica_count(&self) -> i32 {
        self.replicas.unwrap_or(1)
    }

    /// `groupName`, or its default.
    pub fn group(&self) -> &str {
        self.group_name.as_deref().unwrap_or("default")
    }

    pub fn job_spec(&self) -> Option<&JobSpec> {
        self.template.spec.as_ref()
    }

    pub fn job_spec_mut(&mut self) -> &mut JobSpec {
        self.template.spec.get_or_insert_default()
    }

    pub fn pod_template(&self) -> Option<&PodTemplateSpec> {
        self.job_spec().map(|spec| &spec.template)
    }

    pub fn pod_template_mut(&mut self) -> &mut PodTemplateSpec {
        &mut self.job_spec_mut().template
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Network {
    #[serde(rename = "enableDNSHostnames", skip_serializing_if = "Option::is_none")]
    pub enable_dns_hostnames: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subdomain: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub publish_not_ready_addresses: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SuccessPolicy {
    pub operator: Operator,
    /// Empty means all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub target_replicated_jobs: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Operator {
    #[default]
    All,
    Any,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FailurePolicy {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_restarts: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restart_strategy: Option<RestartStrategy>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<FailureRule>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum RestartStrategy {
    #[default]
    Recreate,
    BlockingRecreate,
    InPlaceRestart,
}

/// What to do about a failed Job that matches. An empty list matches every Job.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FailureRule {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    pub action: FailureAction,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub on_job_failure_reasons: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub on_job_failure_message_patterns: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub target_replicated_jobs: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum FailureAction {
    FailJobSet,
    #[default]
    RestartJobSet,
    RestartJobSetAndIgnoreMaxRestarts,
    RestartJob,
    RestartJobAndIgnoreMaxRestarts,
}
