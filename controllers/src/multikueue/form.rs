//! Objects of a known kind, read with only as much detail as dispatch needs.

use std::borrow::Cow;
use std::marker::PhantomData;

use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::Resource;
use kube::core::TypeMeta;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

/// A `K` with the given types for its spec and status.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Form<K, Spec, Status> {
    #[serde(flatten, skip_deserializing)]
    types: Option<TypeMeta>,
    pub metadata: ObjectMeta,
    pub spec: Spec,
    #[serde(skip_serializing)]
    pub status: Option<Status>,
    #[serde(skip)]
    kind: PhantomData<K>,
}

/// With every field of its spec, also those that `K` does not model.
pub(super) type Verbatim<K> = Form<K, Value, IgnoredAny>;

/// A spec that is sent to a worker and never read back, so that caches of copies stay small.
#[derive(Clone, Debug, Serialize)]
pub(super) struct WriteOnly(Value);

impl<'de> Deserialize<'de> for WriteOnly {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        IgnoredAny::deserialize(deserializer).map(|_| Self(Value::Null))
    }
}

/// An object that is yet to be created.
#[derive(Clone, Debug)]
pub(super) struct Draft {
    pub metadata: ObjectMeta,
    pub spec: Value,
}

impl<K: Resource<DynamicType = ()>, Status> From<Draft> for Form<K, WriteOnly, Status> {
    fn from(Draft { metadata, spec }: Draft) -> Self {
        let types = Some(TypeMeta::resource::<K>());
        Self { types, metadata, spec: WriteOnly(spec), status: None, kind: PhantomData }
    }
}

impl<K: Resource<DynamicType = ()>, Spec, Status> Resource for Form<K, Spec, Status> {
    type DynamicType = ();
    type Scope = NamespaceResourceScope;

    fn kind(unit: &()) -> Cow<'_, str> {
        K::kind(unit)
    }

    fn group(unit: &()) -> Cow<'_, str> {
        K::group(unit)
    }

    fn version(unit: &()) -> Cow<'_, str> {
        K::version(unit)
    }

    fn plural(unit: &()) -> Cow<'_, str> {
        K::plural(unit)
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::batch::v1::{Job, JobStatus};
    use serde_json::json;

    use super::*;

    type Lean = Form<Job, WriteOnly, JobStatus>;

    #[test]
    fn a_spec_is_sent_whole_and_not_kept() {
        let draft = Draft { metadata: ObjectMeta::default(), spec: json!({"newField": 1}) };
        let mut sent = serde_json::to_value(Lean::from(draft)).unwrap();
        assert_eq!(
            sent,
            json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {}, "spec": {"newField": 1}})
        );

        sent["status"] = json!({"active": 2});
        let read: Lean = serde_json::from_value(sent).unwrap();
        assert_eq!((read.spec.0, read.status.unwrap().active), (Value::Null, Some(2)));
    }
}
