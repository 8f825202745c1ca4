//! What differs between the kinds of job, so that the rest of MultiKueue is written once.

mod draft;
mod kinds;
mod originals;
mod status;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;

pub(super) use self::kinds::Dispatchable;
pub(super) use self::originals::Originals;
pub(super) use self::status::Status;
use crate::runtime::Key;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub(super) enum Kind {
    Job,
    JobSet,
    #[strum(to_string = "MPIJob")]
    MpiJob,
    Pod,
}

impl Kind {
    pub fn of(owner: &OwnerReference) -> Option<Self> {
        let group = owner.api_version.split_once('/').map_or("", |(group, _)| group);
        match (group, owner.kind.as_str()) {
            ("batch", "Job") => Some(Self::Job),
            ("jobset.x-k8s.io", "JobSet") => Some(Self::JobSet),
            ("kubeflow.org", "MPIJob") => Some(Self::MpiJob),
            ("", "Pod") => Some(Self::Pod),
            _ => None,
        }
    }
}

/// A job on the manager, or one Pod of a group.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Original {
    pub kind: Kind,
    pub key: Key,
    pub uid: String,
    pub version: Option<String>,
    pub terminating: bool,
    /// Never true of a Pod: its gate stays for good, so says nothing about its admission.
    pub suspended: bool,
    /// Why the manager's own controllers might run it, which rules out running it elsewhere.
    pub runs_here: Option<String>,
    pub status: Status,
}
