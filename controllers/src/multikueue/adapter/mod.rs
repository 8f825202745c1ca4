//! What differs between jobs and Pods, so that the rest of MultiKueue is written once.

mod copy;
mod local;
mod status;

use std::fmt;
use std::sync::Arc;

use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::core::ApiResource;
use serde_json::Value;

pub(super) use self::local::LocalJobs;
use crate::config::{Config, Framework, JobKind};
use crate::runtime::Key;

#[derive(Clone, Debug)]
pub(super) enum Kind {
    Job(Arc<JobKind>),
    Pod,
}

impl Kind {
    /// Those that are switched on.
    pub fn all(config: &Config) -> Vec<Self> {
        let jobs = config.job_kinds.iter().cloned().map(Self::Job);
        jobs.chain(config.integrates(Framework::Pod).then_some(Self::Pod)).collect()
    }

    pub fn resource(&self) -> ApiResource {
        match self {
            Self::Job(kind) => kind.resource.clone(),
            Self::Pod => ApiResource::erase::<Pod>(&()),
        }
    }

    pub fn is_of(&self, owner: &OwnerReference) -> bool {
        match self {
            Self::Job(kind) => kind.is_of(owner),
            Self::Pod => owner.api_version == "v1" && owner.kind == "Pod",
        }
    }

    /// Whether it comes from a CRD, whose group always has a dot.
    pub fn is_custom(&self) -> bool {
        matches!(self, Self::Job(kind) if kind.resource.group.contains('.'))
    }

    /// Whether its objects can be kept from running on the manager.
    pub fn is_dispatchable(&self) -> bool {
        !matches!(self, Self::Job(kind) if kind.file.managed_by.is_none())
    }
}

impl PartialEq for Kind {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Job(ours), Self::Job(theirs)) => ours.resource == theirs.resource,
            (Self::Pod, Self::Pod) => true,
            _ => false,
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.resource().kind)
    }
}

/// A job on the manager, or one Pod of a group.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct LocalJob {
    pub kind: Kind,
    pub key: Key,
    pub uid: String,
    pub version: Option<String>,
    pub terminating: bool,
    /// Never true of a Pod: its gate stays for good, so says nothing about its admission.
    pub suspended: bool,
    /// Why the manager's own controllers might run it, which rules out running it elsewhere.
    pub runs_here: Option<String>,
    pub status: Value,
    pub has_ended: bool,
}

/// An absent status reads as an empty one, so that it is not written for that difference alone.
pub(super) fn status_or_empty(status: Option<&Value>) -> Value {
    status
        .filter(|status| !status.is_null())
        .cloned()
        .unwrap_or_else(|| Value::Object(serde_json::Map::new()))
}

#[cfg(test)]
impl LocalJob {
    /// A suspended Job with the uid `job`, whose status says just that.
    pub fn example() -> Self {
        Self {
            kind: Kind::Job(crate::jobs::fixtures::kind("job")),
            key: Key::default(),
            uid: "job".into(),
            version: None,
            terminating: false,
            suspended: true,
            runs_here: None,
            status: serde_json::json!({"conditions": [{"type": "Suspended", "status": "True"}]}),
            has_ended: false,
        }
    }
}
