//! The MPIJob CRD checks only what queueing reads, and keeps the rest for the MPI operator.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};

use super::MpiJob;

impl JsonSchema for MpiJob {
    fn schema_name() -> Cow<'static, str> {
        "MPIJob".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let anything = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        let replica = open_object(&json!({
            "replicas": {"type": "integer", "format": "int32", "minimum": 0},
            "template": anything,
        }));
        let mut spec = open_object(&json!({
            "runPolicy": open_object(&json!({"suspend": {"type": "boolean"}, "managedBy": {"type": "string"}})),
            "mpiReplicaSpecs": {"type": "object", "additionalProperties": replica},
        }));
        spec["required"] = json!(["mpiReplicaSpecs"]);
        json_schema!({
            "description": "A launcher and its workers, which run one MPI program.",
            "type": "object",
            "required": ["spec"],
            "properties": {"spec": spec, "status": anything},
        })
    }
}

fn open_object(properties: &Value) -> Value {
    json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true, "properties": properties})
}
