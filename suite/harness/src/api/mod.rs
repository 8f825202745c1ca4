//! Requests to the Kubernetes API. Objects are JSON at this level, so that nothing is lost to a type.

mod overlay;
mod resource;
mod rest;

pub(crate) use overlay::overlay;
pub use resource::Resource;
pub(crate) use rest::{Part, Persist, Rest, Target};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Step, Stop};

/// A typed view of a Kubernetes object.
pub trait Object: Serialize + DeserializeOwned + Clone + 'static {}

impl<K: Serialize + DeserializeOwned + Clone + 'static> Object for K {}

pub(crate) fn typed<K: DeserializeOwned>(json: &Value) -> Step<K> {
    K::deserialize(json).map_err(|error| {
        let (kind, name) = (&json["kind"], &json["metadata"]["name"]);
        Stop::Inconclusive(format!("the suite cannot read {kind} {name}: {error}"))
    })
}

pub(crate) fn untyped<K: Serialize>(object: &K) -> Step<Value> {
    serde_json::to_value(object).map_err(Stop::misuse)
}

/// The resourceVersion of an object or list, which orders the versions of one kind in one cluster.
pub(crate) fn revision(json: &Value) -> u64 {
    json["metadata"]["resourceVersion"].as_str().and_then(|text| text.parse().ok()).unwrap_or_default()
}

pub(crate) fn metadata_text<'a>(json: &'a Value, field: &str) -> &'a str {
    json["metadata"][field].as_str().unwrap_or_default()
}
