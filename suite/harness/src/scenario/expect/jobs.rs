//! Expectations about jobs and Pods.

use batch_api::kueue::names::ADMISSION_GATE;
use k8s_openapi::api::core::v1::Pod;

use super::{Expect, has, not, terminating};
use crate::scenario::any_job::{gates, phase};
use crate::scenario::{AnyJob, NodeLabel};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::EnumString)]
pub enum Phase {
    #[default]
    Pending,
    Running,
    Succeeded,
    Failed,
}

/// Suspended or, if it is a Pod, behind the admission gate.
pub fn suspended() -> Expect<AnyJob> {
    has("suspended", AnyJob::is_suspended, true)
}

/// Neither suspended nor behind the admission gate.
pub fn started() -> Expect<AnyJob> {
    has("suspended", AnyJob::is_suspended, false)
}

/// Its own status says that it has succeeded.
pub fn succeeded() -> Expect<AnyJob> {
    has("outcome", AnyJob::outcome, Some(Phase::Succeeded))
}

/// Its own status says that it has failed.
pub fn failed() -> Expect<AnyJob> {
    has("outcome", AnyJob::outcome, Some(Phase::Failed))
}

pub fn managed_by(controller: Option<&str>) -> Expect<AnyJob> {
    has("managedBy", |job: &AnyJob| job.managed_by().map(str::to_owned), controller.map(str::to_owned))
}

/// The `nodeSelector` of every pod template has this label.
pub fn selects((key, value): NodeLabel) -> Expect<AnyJob> {
    let values = move |job: &AnyJob| -> Vec<Option<String>> {
        job.templates().into_iter().map(|template| template.spec?.node_selector?.remove(key)).collect()
    };
    Expect::new(
        format!("nodeSelector {key}: {value:?} in every template"),
        move |job| values(job).iter().all(|found| found.as_deref() == Some(value)),
        move |job| format!("nodeSelector {key}: {:?}", values(job)),
    )
}

/// Behind the admission gate.
pub fn gated() -> Expect<Pod> {
    has("admission gate", |pod: &Pod| gates(pod).contains(&ADMISSION_GATE), true)
}

pub fn ungated() -> Expect<Pod> {
    has("admission gate", |pod: &Pod| gates(pod).contains(&ADMISSION_GATE), false)
}

pub fn in_phase(wanted: Phase) -> Expect<Pod> {
    has("phase", phase, wanted)
}

/// Neither finished nor being deleted.
pub fn active() -> Expect<Pod> {
    has("finished", |pod| matches!(phase(pod), Phase::Succeeded | Phase::Failed), false)
        .and(not(terminating()))
}
