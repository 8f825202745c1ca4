//! `jobset.x-k8s.io/v1alpha2`.

pub mod marks;

use k8s_openapi::api::batch::v1::{JobSpec, JobTemplateSpec};
use k8s_openapi::api::core::v1::PodTemplateSpec;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use serde::{Deserialize, Serialize};
use strum::{AsRefStr, Display};

use crate::view::{object, views};

object!("jobset.x-k8s.io", "v1alpha2", "jobsets", NamespaceResourceScope, JobSet, JobSetSpec, JobSetStatus);

views! {
    JobSetSpec {
        replicated_jobs: Vec<ReplicatedJob>,
        network: Option<Network>,
        success_policy: Option<SuccessPolicy>,
        failure_policy: Option<FailurePolicy>,
        startup_policy: Option<StartupPolicy>,
        coordinator: Option<Coordinator>,
        suspend: Option<bool>,
        ttl_seconds_after_finished: Option<i32>,
    }
    ReplicatedJob {
        name: String,
        group_name: Option<String>,
        replicas: Option<i32>,
        template: Option<JobTemplateSpec>,
        depends_on: Vec<Dependency>,
    }
    Dependency { name: String, status: Option<DependencyStatus> }
    StartupPolicy { startup_policy_order: Option<StartupOrder> }
    Coordinator { replicated_job: String, job_index: Option<i32>, pod_index: Option<i32> }
    Network {
        #[serde(rename = "enableDNSHostnames")]
        enable_dns_hostnames: Option<bool>,
        subdomain: Option<String>,
        publish_not_ready_addresses: Option<bool>,
    }
    SuccessPolicy { operator: Option<Operator>, target_replicated_jobs: Vec<String> }
    FailurePolicy { max_restarts: Option<i32>, rules: Vec<FailureRule> }
    FailureRule {
        name: String,
        action: Option<FailureAction>,
        on_job_failure_reasons: Vec<String>,
        target_replicated_jobs: Vec<String>,
    }

    JobSetStatus {
        conditions: Vec<Condition>,
        restarts: Option<i32>,
        restarts_count_towards_max: Option<i32>,
        terminal_state: Option<String>,
        replicated_jobs_status: Vec<ReplicatedJobStatus>,
    }
    /// How many Jobs, not Pods, of one replicated job are in each state.
    ReplicatedJobStatus {
        name: String,
        ready: Option<i32>,
        succeeded: Option<i32>,
        failed: Option<i32>,
        active: Option<i32>,
        suspended: Option<i32>,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DependencyStatus {
    Ready,
    Complete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StartupOrder {
    AnyOrder,
    InOrder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Operator {
    All,
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FailureAction {
    FailJobSet,
    RestartJobSet,
    RestartJobSetAndIgnoreMaxRestarts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, AsRefStr, Display)]
pub enum ConditionType {
    Completed,
    Failed,
    Suspended,
    RestartingJobSet,
    StartupPolicyInProgress,
    StartupPolicyCompleted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, AsRefStr, Display)]
pub enum Reason {
    SuspendedJobs,
    ResumeJobs,
    AllJobsCompleted,
    FailedJobs,
    FailJobSetFailurePolicyAction,
    JobsReady,
    JobSetSuspended,
}

impl ReplicatedJob {
    pub fn job_spec(&self) -> Option<&JobSpec> {
        self.template.as_ref()?.spec.as_ref()
    }

    pub fn job_spec_mut(&mut self) -> &mut JobSpec {
        self.template.get_or_insert_default().spec.get_or_insert_default()
    }

    pub fn pod_template_mut(&mut self) -> &mut PodTemplateSpec {
        &mut self.job_spec_mut().template
    }
}

impl JobSet {
    /// How often it has restarted. Before it has a status, it has not.
    pub fn restarts(&self) -> i32 {
        self.status.as_ref().and_then(|status| status.restarts).unwrap_or(0)
    }

    /// The counts of the replicated job of this name.
    pub fn counts(&self, name: &str) -> Option<&ReplicatedJobStatus> {
        self.status.as_ref()?.replicated_jobs_status.iter().find(|counts| counts.name == name)
    }
}
