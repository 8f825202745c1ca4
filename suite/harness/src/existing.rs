//! What an operator's cluster may do to the suite's Pods, apart from the implementation.

use k8s_openapi::api::core::v1::PodSpec;
use serde_json::{Value, json};

use crate::error::{Step, Stop};
use crate::snapshot::yaml;

/// OpenShift gives each namespace a range of user ids, and refuses a Pod that names another.
pub(crate) fn leave_the_user_to_the_cluster(object: &mut Value) {
    // An administrator's own Pod would otherwise be given no user, and its image's is root.
    if object["kind"] == "Pod" {
        object["metadata"]["annotations"]["openshift.io/required-scc"] = "restricted-v2".into();
    }
    match object {
        Value::Object(fields) => {
            fields.remove("runAsUser");
            fields.values_mut().for_each(leave_the_user_to_the_cluster);
        }
        Value::Array(items) => items.iter_mut().for_each(leave_the_user_to_the_cluster),
        _ => {}
    }
}

/// Scenarios compare requests and directives exactly, so a cluster that changes them, as GKE Autopilot does, would
/// have its changes held against the implementation.
pub(crate) fn require_unchanged(sent: &PodSpec, stored: &PodSpec) -> Step {
    let compared = |pod: &PodSpec| {
        let keys = pod.tolerations.iter().flatten().filter_map(|toleration| toleration.key.as_deref());
        yaml(&json!({
            "resources": pod.containers.iter().map(|container| &container.resources).collect::<Vec<_>>(),
            "initContainers": pod.init_containers.iter().flatten().map(|it| &it.name).collect::<Vec<_>>(),
            "nodeSelector": pod.node_selector,
            "affinity": pod.affinity,
            // Every API server adds these.
            "tolerations": keys.filter(|key| !key.starts_with("node.kubernetes.io/")).collect::<Vec<_>>(),
        }))
    };
    let (sent, stored) = (compared(sent), compared(stored));
    if sent == stored {
        return Ok(());
    }
    Err(Stop::Inconclusive(format!(
        "the cluster changes Pods that are not queued, from\n{sent}\nto\n{stored}"
    )))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::draft::{pod_template, toleration};

    #[test]
    fn no_user_is_left_in_any_template() {
        let mut job = json!({"kind": "JobSet", "spec": {"replicatedJobs": [{"template": pod_template()}]}});
        assert!(job.to_string().contains("runAsUser"));

        leave_the_user_to_the_cluster(&mut job);

        assert!(!job.to_string().contains("runAsUser") && job.to_string().contains("runAsNonRoot"));
    }

    #[test]
    fn only_the_api_servers_own_additions_pass() {
        let sent = pod_template().spec.unwrap();
        let tolerating = |key| PodSpec { tolerations: Some(vec![toleration(key)]), ..sent.clone() };

        require_unchanged(&sent, &tolerating("node.kubernetes.io/not-ready")).unwrap();
        let stop = require_unchanged(&sent, &tolerating("kubernetes.io/arch")).unwrap_err();
        assert!(stop.to_string().contains("kubernetes.io/arch"));
    }
}
