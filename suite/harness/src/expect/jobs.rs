//! Expectations about jobs and Pods.

use k8s_openapi::api::core::v1::Pod;
use kind_file::{KindFile, Pointer};
use objects::kueue::names::ADMISSION_GATE;
use serde_json::Value;

use super::metadata::terminating;
use super::{Expect, has, not};
use crate::kinds::{AnyJob, Kind, Phase, gates, phase};
use crate::nodes::NodeLabel;

/// Adds where the kind file says that the field is, since the file may be what is wrong.
fn at(expect: Expect<AnyJob>, field: fn(&KindFile) -> Option<&Pointer>) -> Expect<AnyJob> {
    let shown = expect.clone();
    let actual =
        move |job: &AnyJob| match job.kind().file().filter(|_| job.kind().is_played()).and_then(field) {
            Some(pointer) => format!("{} (at {pointer})", shown.actual(job)),
            None => shown.actual(job),
        };
    Expect::new(expect.wanted(), move |job| expect.holds(job), actual)
}

/// Suspended or, if it is a Pod, behind the admission gate.
pub fn suspended() -> Expect<AnyJob> {
    at(has("suspended", AnyJob::is_suspended, true), |file| Some(&file.suspend))
}

/// Neither suspended nor behind the admission gate.
pub fn started() -> Expect<AnyJob> {
    at(has("suspended", AnyJob::is_suspended, false), |file| Some(&file.suspend))
}

/// Its own status shows a Pod that is running.
pub fn shows_running() -> Expect<AnyJob> {
    let is_ready = |counts: &Value| counts["ready"].as_i64() > Some(0);
    let running = move |job: &AnyJob| match job.kind() {
        Kind::Job => is_ready(job.field("/status")) && !job.field("/status/startTime").is_null(),
        Kind::JobSet => {
            job.field("/status/replicatedJobsStatus").as_array().into_iter().flatten().any(is_ready)
        }
        _ => job.is_active(),
    };
    has("status shows a running Pod", running, true)
}

/// Its own status shows nothing active.
pub fn shows_idle() -> Expect<AnyJob> {
    has("active", AnyJob::is_active, false)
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
    let read = |job: &AnyJob| job.managed_by().map(str::to_owned);
    at(has("managedBy", read, controller.map(str::to_owned)), |file| file.managed_by.as_ref())
}

/// It has pod templates, and the `nodeSelector` of each has this label.
pub fn selects((key, value): NodeLabel) -> Expect<AnyJob> {
    let values = move |job: &AnyJob| -> Vec<Option<String>> {
        job.templates().into_iter().map(|template| template.spec?.node_selector?.remove(key)).collect()
    };
    Expect::new(
        format!("nodeSelector {key}: {value:?} in every template"),
        move |job| {
            let found = values(job);
            !found.is_empty() && found.iter().all(|found| found.as_deref() == Some(value))
        },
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
