//! Plays the kubelet on a cluster without real nodes.

use std::sync::Arc;

use k8s_openapi::api::core::v1::{Pod, PodCondition};
use kube::api::{DeleteParams, Preconditions};

use super::scope::Scope;
use crate::api::{Part, Persist, Resource, Rest, overlay, typed, untyped};
use crate::error::Step;
use crate::history::Version;
use crate::kinds::{Phase, phase};
use crate::nodes::is_on_simulated_node;

/// Takes the next step for a Pod that is being deleted: it fails, and then it is let go.
pub(super) fn reconcile(rest: &Rest, scope: &Scope, version: &Arc<Version>) {
    let awaits_kubelet = version.resource == Resource::Pod
        && !version.deleted
        && version.meta.deletion_grace_period_seconds.is_some_and(|seconds| seconds > 0)
        && is_on_simulated_node(&version.json);
    if awaits_kubelet {
        let lingers = scope.state.lock().lingering.contains(version.uid());
        // A write that loses a race needs no second try: the winner's version comes through here too.
        tokio::spawn(terminate(rest.clone(), version.clone(), lingers));
    }
}

async fn terminate(rest: Rest, version: Arc<Version>, lingers: bool) -> Step {
    let mut pod: Pod = typed(&version.json)?;
    if matches!(phase(&pod), Phase::Succeeded | Phase::Failed) {
        let same_pod = Preconditions { uid: version.meta.uid.clone(), resource_version: None };
        return rest
            .delete(&version.target(), &DeleteParams::default().grace_period(0).preconditions(same_pod))
            .await;
    }
    if !lingers {
        let (mut stored, before) = (version.json.clone(), untyped(&pod)?);
        enter(&mut pod, Phase::Failed);
        overlay(&mut stored, &before, &untyped(&pod)?);
        rest.replace(&version.target(), Part::Status, &stored, Persist::Yes).await?;
    }
    Ok(())
}

pub(crate) fn enter(pod: &mut Pod, phase: Phase) {
    let status = pod.status.get_or_insert_default();
    status.phase = Some(phase.to_string());
    let conditions = status.conditions.get_or_insert_default();
    conditions.retain(|condition| condition.type_ != "Ready");
    let ready = if phase == Phase::Running { "True" } else { "False" };
    conditions.push(PodCondition {
        type_: "Ready".to_owned(),
        status: ready.to_owned(),
        ..PodCondition::default()
    });
}
