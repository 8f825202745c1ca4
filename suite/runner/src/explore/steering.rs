//! Ends Pods and jobs that a controller may stop or delete at the same moment.

use std::pin::pin;

use futures::future::{Either, select};
use harness::{AnyJob, Expect, Handle, Object, Phase, Step, active, has, not, suspended, terminating};
use k8s_openapi::api::core::v1::Pod;

pub(super) fn runnable_pod() -> Expect<Pod> {
    let is_gated =
        |pod: &Pod| pod.spec.iter().any(|spec| spec.scheduling_gates.iter().flatten().next().is_some());
    active().and(has("gated", is_gated, false))
}

pub(super) fn runnable_job() -> Expect<AnyJob> {
    let is_running = |job: &AnyJob| !job.is_suspended() && job.outcome().is_none();
    has("running", is_running, true).and(not(terminating()))
}

pub(super) async fn end_pod(pod: &Handle<Pod>, outcome: Phase) -> Step {
    unless_gone(pod, async {
        if outcome == Phase::Succeeded { pod.succeed().await } else { pod.fail().await }
    })
    .await
}

pub(super) async fn end_job(job: &Handle<AnyJob>, outcome: Phase) -> Step {
    let end = async { if outcome == Phase::Succeeded { job.succeed().await } else { job.fail().await } };
    unless_gone(job, unless_so(job, suspended(), end)).await
}

/// Controllers delete objects while the walk acts on them, which is no fault.
pub(super) async fn unless_gone<K: Object>(object: &Handle<K>, action: impl Future<Output = Step>) -> Step {
    let leaving = overtaken_by(async { object.first(terminating()).await.map(drop) }, object.gone());
    overtaken_by(leaving, action).await
}

async fn unless_so<K: Object>(
    object: &Handle<K>,
    expect: Expect<K>,
    action: impl Future<Output = Step>,
) -> Step {
    overtaken_by(async { object.eventually(expect).await.map(drop) }, action).await
}

/// The action's own failure counts only if the event does not come to explain it.
async fn overtaken_by(event: impl Future<Output = Step>, action: impl Future<Output = Step>) -> Step {
    match select(pin!(action), pin!(event)).await {
        Either::Left((Ok(()), _)) | Either::Right((Ok(()), _)) => Ok(()),
        Either::Left((Err(stop), event)) => event.await.map_err(|_| stop),
        Either::Right((Err(_), action)) => action.await,
    }
}
