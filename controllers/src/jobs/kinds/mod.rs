//! All that differs between a Job, a JobSet and an MPIJob.

mod job;
mod job_set;
mod mpi_job;

use batch_api::kueue::{Reason, ReclaimablePod};
use k8s_openapi::api::batch::v1::JobSpec;
use k8s_openapi::api::core::v1::PodTemplateSpec;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use strum::IntoEnumIterator;

use crate::config::Framework;

/// The kinds that are queued by suspending them. Each prints as its API kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::AsRefStr, strum::Display, strum::EnumIter)]
pub(crate) enum JobKind {
    Job,
    JobSet,
    #[strum(serialize = "MPIJob")]
    MpiJob,
}

impl JobKind {
    /// The kind that an owner reference names, in whichever version.
    pub(crate) fn of(owner: &OwnerReference) -> Option<Self> {
        let (group, _) = owner.api_version.split_once('/')?;
        Self::iter().find(|kind| owner.kind == kind.as_ref() && group == kind.group())
    }

    pub(super) fn api_version(self) -> &'static str {
        match self {
            Self::Job => "batch/v1",
            Self::JobSet => "jobset.x-k8s.io/v1alpha2",
            Self::MpiJob => "kubeflow.org/v2beta1",
        }
    }

    fn group(self) -> &'static str {
        self.api_version().split_once('/').map_or("", |(group, _)| group)
    }

    /// The `managedBy` value that means the same as none.
    pub(super) fn built_in_controller(self) -> &'static str {
        match self {
            Self::Job => "kubernetes.io/job-controller",
            Self::JobSet => batch_api::jobset::CONTROLLER_NAME,
            Self::MpiJob => batch_api::mpi::CONTROLLER_NAME,
        }
    }

    pub(super) fn framework(self) -> Framework {
        match self {
            Self::Job => Framework::Job,
            Self::JobSet => Framework::JobSet,
            Self::MpiJob => Framework::MpiJob,
        }
    }
}

/// A job that waits for quota while suspended.
pub(super) trait QueuedJob: Send + Sync {
    fn job_kind(&self) -> JobKind;

    fn object_meta(&self) -> &ObjectMeta;

    fn suspended(&self) -> bool;

    fn set_suspended(&mut self, suspend: bool);

    fn managed_by(&self) -> Option<&str>;

    fn set_managed_by(&mut self, controller: &str);

    /// The groups of identical Pods, in the order of the Workload's pod sets.
    fn pod_sets(&self) -> Vec<PodSetView<'_>>;

    /// The template of each pod_set, in the same order.
    fn templates_mut(&mut self) -> Vec<&mut PodTemplateSpec>;

    /// How the job ended, if it has.
    fn outcome(&self) -> Option<Outcome>;

    /// Whether the job's status still counts running Pods.
    fn has_active_pods(&self) -> bool;

    /// The Pods of each pod_set that will never run again.
    fn reclaimable_pods(&self) -> Vec<ReclaimablePod> {
        Vec::new()
    }

    /// A PriorityClass that the job names outside its templates, and which overrides theirs.
    fn priority_class(&self) -> Option<&str> {
        None
    }

    /// Whether `status.startTime` must be cleared before a template can change.
    fn is_frozen_by_start_time(&self) -> bool {
        false
    }

    fn clear_start_time(&mut self) {}

    /// Whether the write that suspends the job may also change its templates.
    fn restores_while_suspending(&self) -> bool {
        true
    }
}

/// One group of identical Pods.
pub(super) struct PodSetView<'a> {
    pub name: &'a str,
    pub count: i32,
    pub template: &'a PodTemplateSpec,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Outcome {
    pub reason: Reason,
    pub message: String,
}

impl Outcome {
    fn new(succeeded: bool, message: &str) -> Self {
        let reason = if succeeded { Reason::Succeeded } else { Reason::Failed };
        Self { reason, message: message.to_owned() }
    }
}

/// The most Pods that a Job runs at once.
fn concurrent_pods(spec: &JobSpec) -> i32 {
    let parallelism = spec.parallelism.unwrap_or(1);
    spec.completions.map_or(parallelism, |completions| completions.min(parallelism))
}

#[cfg(test)]
mod tests;
