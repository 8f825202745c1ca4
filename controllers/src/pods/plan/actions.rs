//! The writes that one reconcile makes.

use batch_api::kueue::{Workload, names};
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;

use crate::jobs::directives::DirectiveError;
use crate::pods::ext::PodExt;

/// No write of a plan depends on another. One that must come later is left to the next reconcile.
#[derive(Debug, Default)]
pub(in crate::pods) struct Plan<'a> {
    pub workload: Option<WorkloadAction<'a>>,
    pub pods: Vec<(&'a Pod, PodAction)>,
    pub obstacle: Option<Obstacle>,
    /// When the plan changes even if nothing happens.
    pub requeue_at: Option<Timestamp>,
}

#[derive(Debug)]
pub(in crate::pods) enum WorkloadAction<'a> {
    /// With the priority that this Pod asks for.
    Create(Workload, &'a Pod),
    /// Give it the priority that this Pod now asks for.
    Prioritize(&'a Pod),
    /// Metadata and spec.
    Edit(Workload),
    Status(Workload),
}

#[derive(Debug)]
pub(in crate::pods) enum PodAction {
    /// Store this version, which has the admission's directives and not the gate.
    Start(Box<Pod>),
    /// Say why in a condition, then delete it.
    Stop(Cause),
    /// Delete it, since its group has no place for it.
    DeleteExcess,
    /// Remove the finalizer.
    RemoveFinalizer,
}

/// The reason and message of a `TerminationTarget` condition.
#[derive(Clone, Debug)]
pub(in crate::pods) struct Cause {
    pub reason: String,
    pub message: String,
}

impl Cause {
    pub(super) fn new(reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self { reason: reason.into(), message: message.into() }
    }
}

/// Why Pods stay gated until someone steps in.
#[derive(Debug, thiserror::Error)]
pub(in crate::pods) enum Obstacle {
    #[error("Pods {0} and {1} disagree on {2}; make them agree")]
    Disagreement(String, String, &'static str),
    #[error("the group has {0} roles, and a Workload holds {max}; make more Pods alike", max = super::MAX_POD_SETS)]
    TooManyRoles(usize),
    #[error("the Workload of this name belongs to something else; use another name")]
    NameTaken,
    #[error(
        "Pod {0} has a role that the Workload lacks; give it the requests and placement of the Pod it replaces"
    )]
    UnknownRole(String),
    #[error("Pod {0} cannot start: {1}")]
    CannotStart(String, Box<DirectiveError>),
}

impl<'a> Plan<'a> {
    pub(super) fn stop(&mut self, pods: impl IntoIterator<Item = &'a Pod>, cause: &Cause) {
        self.pods.extend(pods.into_iter().map(|pod| (pod, PodAction::Stop(cause.clone()))));
    }

    /// From those that still have it.
    pub(super) fn remove_finalizers(&mut self, pods: impl IntoIterator<Item = &'a Pod>) {
        self.pods.extend(
            pods.into_iter().filter(|pod| pod.has_finalizer()).map(|pod| (pod, PodAction::RemoveFinalizer)),
        );
    }

    pub(super) fn delete_excess(&mut self, pods: impl IntoIterator<Item = &'a Pod>) {
        self.pods.extend(pods.into_iter().map(|pod| (pod, PodAction::DeleteExcess)));
    }

    /// Writes whichever of metadata and spec, or else status, differs in `wanted`.
    pub(super) fn update(&mut self, read: &Workload, wanted: Workload) {
        if (&read.metadata, &read.spec) != (&wanted.metadata, &wanted.spec) {
            self.workload = Some(WorkloadAction::Edit(wanted));
        } else if read.status() != wanted.status() {
            self.workload = Some(WorkloadAction::Status(wanted));
        }
    }

    pub(super) fn remove_workload_finalizer(&mut self, workload: &Workload) {
        let mut wanted = workload.clone();
        if !workload.finalizers().is_empty() {
            wanted.finalizers_mut().retain(|finalizer| finalizer != names::RESOURCE_IN_USE_FINALIZER);
        }
        self.update(workload, wanted);
    }
}
