//! Objects for the unit tests. Each starts valid, so a test states only what matters to it.

use batch_api::kueue::{ClusterQueue, Workload};
use serde_json::{Value, from_value, json};

pub const NAMESPACE: &str = "team";

/// The ClusterQueue `pool`, with this many CPUs on each flavor.
pub fn cluster_queue(flavors: &[(&str, i32)], spec: &Value) -> ClusterQueue {
    let quotas = |(name, cpu): &(&str, i32)| json!({ "name": name, "resources": [{ "name": "cpu", "nominalQuota": cpu }] });
    let group =
        json!({ "coveredResources": ["cpu"], "flavors": flavors.iter().map(quotas).collect::<Vec<_>>() });
    let mut queue = json!({ "metadata": { "name": "pool" }, "spec": { "namespaceSelector": {}, "resourceGroups": [group] } });
    json_patch::merge(&mut queue["spec"], spec);
    from_value(queue).unwrap()
}

pub fn pod_set(name: &str, count: i32, requests: &Value) -> Value {
    let containers = json!([{ "name": "c", "resources": { "requests": requests } }]);
    json!({ "name": name, "count": count, "template": { "spec": { "containers": containers } } })
}

/// A Job's Workload in the LocalQueue `main`, with this many pods of one CPU.
pub fn workload(name: &str, cpu: i32, priority: i32) -> Workload {
    let owner = json!({ "apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": name });
    from_value(json!({
        "metadata": { "namespace": NAMESPACE, "name": name, "ownerReferences": [owner] },
        "spec": { "queueName": "main", "priority": priority, "podSets": [pod_set("main", cpu, &json!({ "cpu": 1 }))] },
    }))
    .unwrap()
}

/// The object after a merge patch.
pub fn patched<K: serde::Serialize + serde::de::DeserializeOwned>(object: &K, patch: &Value) -> K {
    let mut form = serde_json::to_value(object).unwrap();
    json_patch::merge(&mut form, patch);
    from_value(form).unwrap()
}
