//! One version of one object, as a watch delivered it.

use std::time::Instant;

use clusters::ClusterName;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use serde::Deserialize;
use serde_json::Value;

use crate::api::{Resource, Target, revision};

#[derive(Debug)]
pub(crate) struct Version {
    pub(crate) cluster: ClusterName,
    pub(crate) resource: Resource,
    pub(crate) meta: ObjectMeta,
    /// The object, without its `managedFields`.
    pub(crate) json: Value,
    pub(crate) managed_fields: Value,
    pub(crate) revision: u64,
    /// This is the object's last state: it no longer exists.
    pub(crate) deleted: bool,
    pub(crate) seen_at: Instant,
}

impl Version {
    pub(crate) fn new(cluster: ClusterName, resource: Resource, mut json: Value, deleted: bool) -> Self {
        let metadata = json.get_mut("metadata").and_then(Value::as_object_mut);
        let managed_fields = metadata.and_then(|meta| meta.remove("managedFields")).unwrap_or_default();
        let meta = ObjectMeta::deserialize(&json["metadata"]).unwrap_or_default();
        let revision = revision(&json);
        Self { cluster, resource, meta, json, managed_fields, revision, deleted, seen_at: Instant::now() }
    }

    pub(crate) fn name(&self) -> &str {
        self.meta.name.as_deref().unwrap_or_default()
    }

    pub(crate) fn uid(&self) -> &str {
        self.meta.uid.as_deref().unwrap_or_default()
    }

    pub(crate) fn label(&self, key: &str) -> Option<&str> {
        self.meta.labels.as_ref()?.get(key).map(String::as_str)
    }

    pub(crate) fn owners(&self) -> &[OwnerReference] {
        self.meta.owner_references.as_deref().unwrap_or_default()
    }

    pub(crate) fn is_terminating(&self) -> bool {
        self.meta.deletion_timestamp.is_some()
    }

    pub(crate) fn target(&self) -> Target {
        Target::of(self.resource, &self.json)
    }
}
