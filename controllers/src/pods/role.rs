//! A Pod's role: what it shares with the Pods that can stand in for it.

use k8s_openapi::api::core::v1::{Container, PodSpec};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

const HASH_BYTES: usize = 4;

pub(super) fn role_hash(spec: &PodSpec) -> String {
    let values = Value::from_iter(shape(spec).map(|(_, value)| value));
    hex::encode(&Sha256::digest(values.to_string())[..HASH_BYTES])
}

/// The fields that decide what a Pod costs and where it fits, by name. Their order is part of the hash.
pub(crate) fn shape(spec: &PodSpec) -> [(&'static str, Value); 11] {
    [
        ("containers", json!(container_shapes(&spec.containers))),
        ("initContainers", json!(container_shapes(spec.init_containers.as_deref().unwrap_or_default()))),
        ("resources", json!(spec.resources.as_ref().map(|resources| &resources.requests))),
        ("overhead", json!(spec.overhead)),
        ("resourceClaims", json!(spec.resource_claims)),
        ("runtimeClassName", json!(spec.runtime_class_name)),
        ("priority", json!(spec.priority)),
        ("nodeSelector", json!(spec.node_selector)),
        ("affinity", json!(spec.affinity)),
        ("tolerations", json!(spec.tolerations)),
        ("topologySpreadConstraints", json!(spec.topology_spread_constraints)),
    ]
}

fn container_shapes(containers: &[Container]) -> Vec<Value> {
    let shape = |container: &Container| {
        let requests = container.resources.as_ref().and_then(|resources| resources.requests.as_ref());
        json!([requests, container.ports, container.restart_policy])
    };
    containers.iter().map(shape).collect()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn hash_with(change: &Value) -> String {
        let mut spec = json!({ "containers": [{ "name": "main", "image": "a" }] });
        json_patch::merge(&mut spec, change);
        role_hash(&serde_json::from_value(spec).unwrap())
    }

    #[rstest]
    #[case::image(json!({ "containers": [{ "name": "main", "image": "b" }] }))]
    #[case::container_name(json!({ "containers": [{ "name": "other" }] }))]
    #[case::arguments(json!({ "containers": [{ "name": "main", "args": ["--rank=1"] }] }))]
    #[case::environment(json!({ "containers": [{ "name": "main", "env": [{ "name": "RANK" }] }] }))]
    #[case::empty_resources(json!({ "containers": [{ "name": "main", "resources": {} }] }))]
    #[case::gates(json!({ "schedulingGates": [{ "name": "example.com/hold" }] }))]
    fn what_a_pod_runs_leaves_its_role_alone(#[case] change: Value) {
        assert_eq!(hash_with(&change), hash_with(&json!({})));
    }

    #[rstest]
    #[case::requests(json!({ "containers": [{ "name": "main", "resources": { "requests": { "cpu": "1" } } }] }))]
    #[case::pod_level_requests(json!({ "resources": { "requests": { "cpu": "1" } } }))]
    #[case::init_container(json!({ "initContainers": [{ "name": "init" }] }))]
    #[case::node_selector(json!({ "nodeSelector": { "zone": "a" } }))]
    #[case::tolerations(json!({ "tolerations": [{ "key": "spot" }] }))]
    #[case::priority(json!({ "priority": 7 }))]
    fn what_a_pod_needs_makes_another_role(#[case] change: Value) {
        assert_ne!(hash_with(&change), hash_with(&json!({})));
    }
}
