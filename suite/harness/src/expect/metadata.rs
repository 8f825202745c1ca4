//! Expectations about `metadata`, for any kind.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::{Deserialize, Serialize};

use super::{Expect, has, json};

fn metadata<K: Serialize>(object: &K) -> ObjectMeta {
    ObjectMeta::deserialize(&json(object)["metadata"]).unwrap_or_default()
}

fn label<K: Serialize + 'static>(key: &str, value: Option<&str>) -> Expect<K> {
    let name = key.to_owned();
    let read = move |object: &K| metadata(object).labels?.remove(&name);
    has(&format!("label {key}"), read, value.map(str::to_owned))
}

pub fn has_label<K: Serialize + 'static>(key: &str, value: &str) -> Expect<K> {
    label(key, Some(value))
}

pub fn lacks_label<K: Serialize + 'static>(key: &str) -> Expect<K> {
    label(key, None)
}

pub fn has_annotation<K: Serialize + 'static>(key: &str, value: &str) -> Expect<K> {
    let name = key.to_owned();
    let read = move |object: &K| metadata(object).annotations?.remove(&name);
    has(&format!("annotation {key}"), read, Some(value.to_owned()))
}

pub fn has_finalizer<K: Serialize + 'static>(finalizer: &str) -> Expect<K> {
    let name = finalizer.to_owned();
    let read = move |object: &K| metadata(object).finalizers.unwrap_or_default().contains(&name);
    has(&format!("finalizer {finalizer}"), read, true)
}

pub fn named<K: Serialize + 'static>(name: &str) -> Expect<K> {
    has("name", |object: &K| metadata(object).name.unwrap_or_default(), name.to_owned())
}

/// Some owner has this name.
pub fn owned_by<K: Serialize + 'static>(name: &str) -> Expect<K> {
    let owner = name.to_owned();
    let read =
        move |object: &K| metadata(object).owner_references.iter().flatten().any(|it| it.name == owner);
    has(&format!("owned by {name}"), read, true)
}

pub fn terminating<K: Serialize + 'static>() -> Expect<K> {
    has("terminating", |object: &K| metadata(object).deletion_timestamp.is_some(), true)
}
