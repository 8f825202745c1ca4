//! What a controller's pod says of the controller: its state and its log.

use std::time::SystemTime;

use k8s_openapi::api::core::v1::{ContainerStateTerminated, ContainerStatus, Pod};
use k8s_openapi::jiff::Timestamp;
use kube::api::LogParams;
use kube::{Api, ResourceExt};

use crate::tail::Tail;
use crate::{ClusterName, Crash, LogLine};

/// Enough to reach back to the start of a Go panic.
const LINES_WITH_STACK_TRACES: i64 = 5000;

/// The reasons for waiting that waiting longer does not mend.
const HOPELESS: [&str; 3] = ["ErrImageNeverPull", "InvalidImageName", "CreateContainerError"];

#[derive(Debug, PartialEq)]
pub(super) enum Startup {
    /// With what the kubelet last said.
    Pending(String),
    NotReady,
    Ready,
    Exited,
    Impossible(String),
}

/// The status of the first container, which is the controller.
fn status(pod: &Pod) -> Option<&ContainerStatus> {
    let name = &pod.spec.as_ref()?.containers.first()?.name;
    pod.status.as_ref()?.container_statuses.as_ref()?.iter().find(|status| status.name == *name)
}

/// How the controller last ended, if it ever did.
fn last_exit(pod: &Pod) -> Option<&ContainerStateTerminated> {
    let status = status(pod)?;
    [&status.state, &status.last_state].into_iter().find_map(|state| state.as_ref()?.terminated.as_ref())
}

/// The id in containerd of the container that runs or, if none does, of the one that last ended.
pub(super) fn latest_container(pod: &Pod) -> Option<&str> {
    running_container(pod).or_else(|| ended_container(pod))
}

/// The id in containerd of the container that last ended.
pub(super) fn ended_container(pod: &Pod) -> Option<&str> {
    last_exit(pod)?.container_id.as_ref()?.strip_prefix("containerd://")
}

/// The container's id in containerd, while it runs.
pub(super) fn running_container(pod: &Pod) -> Option<&str> {
    let status = status(pod)?;
    status.state.as_ref()?.running.as_ref()?;
    status.container_id.as_ref()?.strip_prefix("containerd://")
}

pub(super) fn startup(pod: &Pod) -> Startup {
    let say = |reason: &Option<String>, message: &Option<String>| {
        [reason, message].into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join(": ")
    };
    if last_exit(pod).is_some() {
        return Startup::Exited;
    }
    let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    match status(pod).and_then(|status| status.state.as_ref()) {
        Some(state) => match &state.waiting {
            Some(waiting) if waiting.reason.as_deref().is_some_and(|reason| HOPELESS.contains(&reason)) => {
                Startup::Impossible(say(&waiting.reason, &waiting.message))
            }
            Some(waiting) => Startup::Pending(say(&waiting.reason, &waiting.message)),
            None if conditions.any(|c| c.type_ == "Ready" && c.status == "True") => Startup::Ready,
            None => Startup::NotReady,
        },
        None => Startup::Pending(
            conditions
                .find(|c| c.status == "False")
                .map_or_else(|| "Pending".into(), |c| say(&c.reason, &c.message)),
        ),
    }
}

/// Reads the logs of one controller's pods.
#[derive(Clone)]
pub(super) struct Logs {
    pub pods: Api<Pod>,
    pub cluster: ClusterName,
    pub process: String,
}

impl Logs {
    /// A log that cannot be read counts as empty: it only ever explains another failure, and must not replace it.
    async fn read(&self, pod: &Pod, params: LogParams) -> String {
        let container = status(pod).map(|status| status.name.clone());
        self.pods.logs(&pod.name_any(), &LogParams { container, ..params }).await.unwrap_or_default()
    }

    /// The lines of the running container and of the one before it.
    pub(super) async fn lines(&self, pod: &Pod, since: SystemTime) -> Vec<LogLine> {
        let restarted =
            status(pod).is_some_and(|status| status.restart_count > 0) && running_container(pod).is_some();
        let mut lines = Vec::new();
        for previous in restarted.then_some(true).into_iter().chain([false]) {
            let since_time =
                Timestamp::try_from(since).ok().and_then(|at| Timestamp::from_second(at.as_second()).ok());
            let text = self
                .read(pod, LogParams { previous, since_time, timestamps: true, ..LogParams::default() })
                .await;
            lines.extend(text.lines().filter_map(|line| {
                let (at, text) = line.split_once(' ')?;
                let at = at.parse::<Timestamp>().ok()?.into();
                Some(LogLine {
                    cluster: self.cluster,
                    process: self.process.clone(),
                    at,
                    text: text.to_owned(),
                })
            }));
        }
        lines
    }

    /// The last lines of the running container if there is one, and otherwise of the one that ended.
    pub(super) async fn tail(&self, pod: &Pod, previous: bool) -> Vec<String> {
        let params =
            LogParams { previous, tail_lines: Some(LINES_WITH_STACK_TRACES), ..LogParams::default() };
        Tail::of(&self.read(pod, params).await)
    }

    pub(super) async fn crash(&self, pod: &Pod) -> Crash {
        let exit = last_exit(pod).cloned().unwrap_or_default();
        let reason = exit.reason.into_iter().chain(exit.message).filter(|reason| reason != "Error");
        let status: Vec<String> =
            std::iter::once(format!("exit status: {}", exit.exit_code)).chain(reason).collect();
        Crash {
            cluster: self.cluster,
            process: self.process.clone(),
            control_plane: false,
            at: SystemTime::now(),
            status: status.join(", "),
            last_lines: self.tail(pod, running_container(pod).is_some()).await,
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::{Value, json};

    use super::*;

    fn container(state: &Value, last_state: &Value, ready: &str) -> Value {
        json!({
            "conditions": [{ "type": "Ready", "status": ready }],
            "containerStatuses": [{ "name": "manager", "state": state, "lastState": last_state }],
        })
    }

    #[rstest]
    #[case::unschedulable(
        json!({ "conditions": [{ "type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "no memory" }] }),
        Startup::Pending("Unschedulable: no memory".into())
    )]
    #[case::image_missing(
        container(&json!({ "waiting": { "reason": "ErrImageNeverPull" } }), &json!({}), "False"),
        Startup::Impossible("ErrImageNeverPull".into())
    )]
    #[case::running(container(&json!({ "running": {} }), &json!({}), "False"), Startup::NotReady)]
    #[case::ready(container(&json!({ "running": {} }), &json!({}), "True"), Startup::Ready)]
    #[case::exited(container(&json!({ "terminated": { "exitCode": 1 } }), &json!({}), "False"), Startup::Exited)]
    #[case::ready_only_after_an_exit(
        container(&json!({ "running": {} }), &json!({ "terminated": { "exitCode": 1 } }), "True"),
        Startup::Exited
    )]
    fn a_pod_says_how_far_its_controller_came(#[case] status: Value, #[case] expected: Startup) {
        let pod = json!({ "spec": { "containers": [{ "name": "manager" }] }, "status": status });

        assert_eq!(startup(&serde_json::from_value(pod).expect("a valid Pod")), expected);
    }
}
