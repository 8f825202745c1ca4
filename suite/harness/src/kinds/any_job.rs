//! One job or Pod, with every field that the API server holds.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kind_file::Pointer;
use objects::kueue::names::ADMISSION_GATE;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use super::kind::Kind;
use crate::api::{Object, overlay};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct AnyJob {
    #[serde(skip)]
    kind: Kind,
    metadata: ObjectMeta,
    /// All the rest. Only the kind file knows its shape.
    #[serde(flatten)]
    pub(super) body: Value,
}

impl<'de> Deserialize<'de> for AnyJob {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut body = Value::deserialize(deserializer)?;
        let is_its = |kind: &Kind| {
            body["kind"] == kind.resource().kind && body["apiVersion"] == kind.resource().api_version
        };
        let kind = Kind::all().find(is_its).ok_or_else(|| D::Error::custom("it is no kind of job"))?;
        let metadata = body.as_object_mut().and_then(|fields| fields.remove("metadata")).unwrap_or_default();
        let job = Self { kind, metadata: ObjectMeta::deserialize(metadata).map_err(D::Error::custom)?, body };
        // The API server checks the shape of its own kinds. A CRD may let anything through.
        if kind.is_played() {
            job.check_shape().map_err(D::Error::custom)?;
        }
        Ok(job)
    }
}

impl AnyJob {
    /// `body` needs no `apiVersion` or `kind`.
    pub(crate) fn new(kind: Kind, metadata: ObjectMeta, mut body: Value) -> Self {
        let resource = kind.resource();
        json_patch::merge(
            &mut body,
            &json!({"apiVersion": resource.api_version, "kind": resource.kind, "metadata": null}),
        );
        Self { kind, metadata, body }
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    pub fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    pub fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.meta().labels.as_ref()?.get(key).map(String::as_str)
    }

    /// Sets or removes a label.
    pub fn set_label(&mut self, key: &str, value: Option<&str>) {
        let labels = self.meta_mut().labels.get_or_insert_default();
        match value {
            Some(value) => labels.insert(key.to_owned(), value.to_owned()),
            None => labels.remove(key),
        };
    }

    /// The field at this JSON pointer, outside `metadata`. An absent one is null.
    pub fn field(&self, pointer: &str) -> &Value {
        self.body.pointer(pointer).unwrap_or(&Value::Null)
    }

    /// Sets a field of the kind file, or removes it.
    pub fn set_field(&mut self, pointer: &Pointer, value: impl Into<Value>) {
        match value.into() {
            Value::Null => drop(pointer.delete(&mut self.body)),
            value => drop(pointer.assign(&mut self.body, value)),
        }
    }

    /// The job as its own type, such as `JobSet`.
    pub fn typed<K: Object>(&self) -> Option<K> {
        serde_json::from_value(json!(self)).ok()
    }

    /// Changes the job as its own type. Fields that the type lacks are kept.
    pub fn edit_as<K: Object>(&mut self, change: impl FnOnce(&mut K)) {
        let mut typed: K = self.typed().expect("a job is edited only as its own kind");
        let (mut stored, before) = (json!(self), json!(typed));
        change(&mut typed);
        overlay(&mut stored, &before, &json!(typed));
        *self = serde_json::from_value(stored).expect("an edit keeps the kind");
    }

    /// The field as it is stored. A Pod has none.
    pub fn suspend(&self) -> Option<bool> {
        self.field(self.kind.file()?.suspend.as_str()).as_bool()
    }

    pub fn set_suspend(&mut self, suspend: Option<bool>) {
        if let Some(file) = self.kind.file() {
            self.set_field(&file.suspend, suspend);
        }
    }

    /// Suspended or, if it is a Pod, behind the admission gate.
    pub fn is_suspended(&self) -> bool {
        self.suspend() == Some(true) || self.gates().contains(&ADMISSION_GATE)
    }

    /// The scheduling gates of a Pod. Another kind has none.
    pub(crate) fn gates(&self) -> Vec<&str> {
        let gates = self.field("/spec/schedulingGates").as_array().filter(|_| self.kind == Kind::Pod);
        gates.into_iter().flatten().filter_map(|gate| gate["name"].as_str()).collect()
    }

    pub fn managed_by(&self) -> Option<&str> {
        self.field(self.kind.file()?.managed_by.as_ref()?.as_str()).as_str()
    }

    /// Does nothing to a kind that lacks the field.
    pub fn set_managed_by(&mut self, controller: Option<&str>) {
        if let Some(pointer) = self.kind.file().and_then(|file| file.managed_by.as_ref()) {
            self.set_field(pointer, controller);
        }
    }

    fn check_shape(&self) -> Result<(), String> {
        let is_condition = |entry: &Value| entry["type"].is_string() && entry["status"].is_string();
        let conditions = self.field("/status/conditions");
        if !conditions.is_null() && !conditions.as_array().is_some_and(|all| all.iter().all(is_condition)) {
            return Err("status.conditions is no list of conditions".to_owned());
        }
        self.read_pod_sets().map(drop)
    }
}
