//! What a controller reports about a JobSet.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use serde::{Deserialize, Serialize};
use strum::{AsRefStr, Display, IntoStaticStr};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct JobSetStatus {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    pub restarts: i32,
    pub restarts_count_towards_max: i32,
    /// `Completed` or `Failed`, once the JobSet has finished.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub terminal_state: Option<String>,
    /// In no particular order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub replicated_jobs_status: Vec<ReplicatedJobStatus>,
}

/// How many Jobs, not Pods, of one replicated job are in each state.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReplicatedJobStatus {
    pub name: String,
    pub ready: i32,
    pub succeeded: i32,
    pub failed: i32,
    pub active: i32,
    pub suspended: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, AsRefStr, Display, IntoStaticStr)]
pub enum ConditionType {
    Completed,
    Failed,
    Suspended,
    RestartingJobSet,
    StartupPolicyInProgress,
    StartupPolicyCompleted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, AsRefStr, Display, IntoStaticStr)]
pub enum Reason {
    SuspendedJobs,
    ResumeJobs,
    AllJobsCompleted,
    FailedJobs,
    ReachedMaxRestarts,
    FailJobSetFailurePolicyAction,
    DefaultFailurePolicy,
    JobsReady,
    JobSetFailed,
    JobSetCompleted,
    JobSetSuspended,
    InOrderStartupPolicyInProgress,
    InOrderStartupPolicyCompleted,
}

impl Reason {
    /// The reason of `RestartingJobSet` when the failure rule of this name caused the restart.
    pub fn for_rule(name: &str) -> String {
        format!("FailurePolicy_{name}")
    }
}
