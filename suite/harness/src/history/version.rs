//! One version of one object, as a watch delivered it.

use std::time::Instant;

use clusters::ClusterName;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use serde::Deserialize;
use serde_json::Value;

use crate::api::{Resource, Target, revision};

#[derive(Debug)]
pub struct Version {
    pub cluster: ClusterName,
    pub resource: Resource,
    pub meta: ObjectMeta,
    /// The object, without its `managedFields`.
    pub json: Value,
    pub managed_fields: Value,
    pub revision: u64,
    /// This is the object's last state: it no longer exists.
    pub deleted: bool,
    pub seen_at: Instant,
}

impl Version {
    pub fn new(cluster: ClusterName, resource: Resource, mut json: Value, deleted: bool) -> Self {
        let metadata = json.get_mut("metadata").and_then(Value::as_object_mut);
        let managed_fields = metadata.and_then(|meta| meta.remove("managedFields")).unwrap_or_default();
        let meta = ObjectMeta::deserialize(&json["metadata"]).unwrap_or_default();
        let revision = revision(&json);
        Self { cluster, resource, meta, json, managed_fields, revision, deleted, seen_at: Instant::now() }
    }

    pub fn name(&self) -> &str {
        self.meta.name.as_deref().unwrap_or_default()
    }

    pub fn uid(&self) -> &str {
        self.meta.uid.as_deref().unwrap_or_default()
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.meta.labels.as_ref()?.get(key).map(String::as_str)
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.meta.annotations.as_ref()?.get(key).map(String::as_str)
    }

    pub fn owners(&self) -> &[OwnerReference] {
        self.meta.owner_references.as_deref().unwrap_or_default()
    }

    pub fn is_terminating(&self) -> bool {
        self.meta.deletion_timestamp.is_some()
    }

    /// The type of each condition, with its `Status/Reason`.
    pub(super) fn conditions(&self) -> impl Iterator<Item = (&str, String)> {
        self.json["status"]["conditions"].as_array().into_iter().flatten().map(|condition| {
            let [type_, status, reason] =
                ["type", "status", "reason"].map(|field| condition[field].as_str().unwrap_or_default());
            (type_, format!("{status}/{reason}"))
        })
    }

    pub fn target(&self) -> Target {
        Target::of(self.resource, &self.json)
    }
}
