//! In which order a JobSet's Jobs start, and how they find the first among them.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StartupPolicy {
    pub startup_policy_order: StartupOrder,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum StartupOrder {
    #[default]
    AnyOrder,
    InOrder,
}

/// An earlier replicated job, and the state that all its Jobs must reach first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dependency {
    pub name: String,
    pub status: DependencyStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DependencyStatus {
    Ready,
    Complete,
}

/// The Pod whose address every Job and Pod is told. An index that is left out is 0.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Coordinator {
    pub replicated_job: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job_index: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod_index: Option<i32>,
}
