//! Steers real containers, by signals sent through `exec`.

use k8s_openapi::api::core::v1::{Node, Pod};
use kube::Api;
use kube::api::AttachParams;
use serde_json::json;

use super::Labels;
use crate::api::{Persist, Resource, Rest, typed};
use crate::error::with_causes;
use crate::scenario::{Handle, Phase, in_phase, is_true};
use crate::{Step, Stop};

/// Process 1 ignores a signal until it has a handler, so the script says when it has them.
const SCRIPT: &str = "trap 'exit 0' USR1; trap 'exit 1' USR2; trap '[ -e /dev/shm/linger ] || exit 1' TERM; \
                      : >/dev/shm/ready; while :; do sleep 3600 & wait; done";
const AWAIT_HANDLERS: &str = "until [ -e /dev/shm/ready ]; do sleep 0.05; done";

pub(crate) fn container_command() -> Vec<String> {
    ["sh", "-c", SCRIPT].map(str::to_owned).into()
}

/// The ready nodes that take ordinary Pods.
pub(super) async fn usable_nodes(rest: &Rest) -> Step<Vec<(String, Labels)>> {
    let mut usable = Vec::new();
    for item in rest.list(Resource::Node, None, "").await?.items {
        let Node { metadata, spec, status } = typed(&item)?;
        let spec = spec.unwrap_or_default();
        let is_open = spec.unschedulable != Some(true)
            && spec.taints.iter().flatten().all(|it| it.effect == "PreferNoSchedule");
        let conditions = status.and_then(|status| status.conditions).unwrap_or_default();
        if is_open && conditions.iter().any(|it| it.type_ == "Ready" && it.status == "True") {
            usable.push((metadata.name.unwrap_or_default(), metadata.labels.unwrap_or_default()));
        }
    }
    Ok(usable)
}

/// No Pod can be created before its ServiceAccount exists, and Kubernetes creates that a moment late.
pub(super) async fn create_service_account(rest: &Rest, namespace: &str) -> Step {
    let account = json!({"metadata": {"name": "default", "namespace": namespace}});
    match rest.create(Resource::ServiceAccount, &account, Persist::Yes).await {
        Err(stop) if !stop.has_code(409) => Err(Stop::Inconclusive(stop.to_string())),
        _ => Ok(()),
    }
}

/// Starting a container is the node's job, so a failure here says nothing about the implementation.
pub(super) async fn await_running(pod: &Handle<Pod>) -> Step {
    match pod.first(in_phase(Phase::Running).and(is_true("Ready"))).await {
        Err(Stop::Failed { .. }) if pod.last_seen().is_some_and(|last| !last.is_terminating()) => {
            let status = pod.get().await?.status;
            Err(Stop::Inconclusive(format!(
                "the node did not start {}:\n{}",
                pod.query,
                crate::yaml(&status)
            )))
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
