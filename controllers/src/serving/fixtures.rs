//! StatefulSets for tests, described in words.

use batch_api::kueue::names;
use k8s_openapi::api::apps::v1::StatefulSet;
use serde_json::{Value, json};

use super::group::PARENT;

/// `db`, with two replicas of one CPU, in the queue `main`.
pub fn stateful_set(words: &str) -> StatefulSet {
    let mut set = json!({
        "metadata": { "name": "db", "namespace": "team", "uid": "u" },
        "spec": {
            "selector": {},
            "template": { "metadata": { "annotations": { names::POD_SUSPENDING_PARENT_ANNOTATION: PARENT } } },
        },
    });
    for word in "replicas=2 cpu=1 queue=main".split_whitespace().chain(words.split_whitespace()) {
        json_patch::merge(&mut set, &meaning(word));
    }
    serde_json::from_value(set).unwrap()
}

fn meaning(word: &str) -> Value {
    let label = |key: &str, value: &str| json!({ "metadata": { "labels": { key: (!value.is_empty()).then_some(value) } } });
    let pod = |spec: Value| json!({ "spec": { "template": { "spec": spec } } });
    let container = |image: &str, resources: Value| {
        pod(json!({ "containers": [{ "name": "main", "image": image, "resources": resources }] }))
    };
    let number = |text: &str| text.parse::<i32>().unwrap();
    match word.split_once('=').unwrap_or((word, "")) {
        ("replicas", count) => json!({ "spec": { "replicas": number(count) } }),
        ("pods", count) => json!({ "status": { "replicas": number(count) } }),
        ("ready", count) => {
            json!({ "status": { "replicas": number(count), "readyReplicas": number(count) } })
        }
        ("queue", name) => label(names::QUEUE_NAME_LABEL, name),
        ("class", name) => label(names::PRIORITY_CLASS_LABEL, name),
        ("cpu", cpu) => container("server", json!({ "requests": { "cpu": cpu } })),
        ("image", image) => container(image, json!({ "requests": { "cpu": "1" } })),
        ("zone", name) => pod(json!({ "nodeSelector": { "zone": name } })),
        ("unmarked", _) => json!({ "spec": { "template": { "metadata": null } } }),
        ("deleted", _) => json!({ "metadata": { "deletionTimestamp": "1970-01-01T00:00:00Z" } }),
        _ => panic!("no such word for a StatefulSet: {word}"),
    }
}
