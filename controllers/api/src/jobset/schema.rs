//! The schema of the JobSet CRD. It is written out because a derived one would spell out the whole Job
//! template, and the API server would prune whatever a newer Kubernetes adds to it.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};

use super::JobSet;

impl JsonSchema for JobSet {
    fn schema_name() -> Cow<'static, str> {
        "JobSet".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "object",
            "description": "A group of Jobs that start, succeed, fail and restart as one.",
            "required": ["spec"],
            "properties": { "spec": spec(), "status": status() },
        })
    }
}

fn spec() -> Value {
    let mut replicated_job = open(json!({
        "name": { "type": "string" },
        "groupName": { "type": "string", "default": "default" },
        "replicas": { "type": "integer", "format": "int32", "minimum": 0, "default": 1 },
        "template": open(json!({})),
    }));
    replicated_job["required"] = json!(["name", "template"]);
    open(json!({
        "replicatedJobs": list_keyed_by("name", &replicated_job),
        "failurePolicy": open(json!({ "restartStrategy": { "type": "string", "default": "Recreate" } })),
        "suspend": { "type": "boolean" },
        "managedBy": { "type": "string" },
        "ttlSecondsAfterFinished": { "type": "integer", "format": "int32", "minimum": 0 },
    }))
}

fn status() -> Value {
    let mut condition = open(json!({
        "type": { "type": "string" },
        "status": { "type": "string", "enum": ["True", "False", "Unknown"] },
        "lastTransitionTime": { "type": "string", "format": "date-time" },
    }));
    condition["required"] = json!(["type", "status"]);
    open(json!({
        "conditions": list_keyed_by("type", &condition),
        "restarts": { "type": "integer", "format": "int32" },
        "terminalState": { "type": "string" },
    }))
}

/// An object that has these properties and keeps any others.
fn open(properties: Value) -> Value {
    let mut schema = json!({ "type": "object", "x-kubernetes-preserve-unknown-fields": true });
    schema["properties"] = properties;
    schema
}

fn list_keyed_by(key: &str, item: &Value) -> Value {
    json!({
        "type": "array",
        "items": item,
        "x-kubernetes-list-type": "map",
        "x-kubernetes-list-map-keys": [key],
    })
}
