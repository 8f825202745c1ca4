//! Steers real containers, by signals sent through `exec`. The script of `pod_template` handles them.

use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use kube::api::AttachParams;

use super::handle::Handle;
use crate::error::{Step, Stop, with_causes};
use crate::expect::{in_phase, is_true};
use crate::kinds::Phase;
use crate::snapshot::yaml;

const AWAIT_HANDLERS: &str = "until [ -e /dev/shm/ready ]; do sleep 0.05; done";

/// Starting a container is the node's job, so a failure here says nothing about the implementation.
pub(super) async fn await_running(pod: &Handle<Pod>) -> Step {
    match pod.first(in_phase(Phase::Running).and(is_true("Ready"))).await {
        Err(Stop::Failed { .. }) if pod.last_seen().is_some_and(|last| !last.is_terminating()) => {
            let status = pod.get().await?.status;
            Err(Stop::Inconclusive(format!("the node did not start {}:\n{}", pod.query, yaml(&status))))
        }
        outcome => outcome.map(drop),
    }
}

pub(super) async fn end(pod: &Handle<Pod>, outcome: Phase) -> Step {
    await_running(pod).await?;
    exec(pod, if outcome == Phase::Succeeded { "kill -USR1 1" } else { "kill -USR2 1" }).await
}

pub(super) async fn linger(pod: &Handle<Pod>) -> Step {
    exec(pod, ": >/dev/shm/linger").await
}

/// The exit status is of no use: a command that ends the container may be killed with it.
async fn exec(pod: &Handle<Pod>, command: &str) -> Step {
    let api = Api::<Pod>::namespaced(pod.cluster.rest()?.client.clone(), pod.cluster.namespace());
    let (script, options) = (format!("{AWAIT_HANDLERS}; {command}"), AttachParams::default().stderr(false));
    let cannot =
        |cause: String| Stop::Inconclusive(format!("cannot run a command in {}: {cause}", pod.query));
    let mut process = api
        .exec(pod.name(), ["sh", "-c", &script], &options)
        .await
        .map_err(|error| cannot(with_causes(&error)))?;
    if let Some(status) = process.take_status() {
        tokio::time::timeout_at(pod.cluster.deadline(), status)
            .await
            .map_err(|late| cannot(late.to_string()))?;
    }
    Ok(())
}
