//! Objects as JSON, and as types.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::{Step, Stop};
use crate::names::without_scope;

/// A typed view of a Kubernetes object.
pub trait Object: Serialize + DeserializeOwned + Clone + 'static {}

impl<K: Serialize + DeserializeOwned + Clone + 'static> Object for K {}

/// An object, or a builder of one.
pub trait Creatable {
    type Object: Object;

    /// The object, and the companions that must exist before it.
    fn into_objects(self, workload_image: &str) -> (Self::Object, Vec<Value>);
}

impl<K: Object> Creatable for K {
    type Object = K;

    fn into_objects(self, _: &str) -> (K, Vec<Value>) {
        (self, Vec::new())
    }
}

/// The suite sends only what its types can read, so what they cannot read is the implementation's doing.
pub(crate) fn typed<K: DeserializeOwned>(json: &Value) -> Step<K> {
    K::deserialize(json).map_err(|error| {
        // Tracking the path costs time, so it is done only to explain an error.
        let path = serde_path_to_error::deserialize::<_, K>(json).err().map(|error| error.path().to_string());
        let place = path.filter(|path| path != ".").map(|path| format!(" at {path}")).unwrap_or_default();
        let (kind, name) = (json["kind"].as_str().unwrap_or_default(), metadata_text(json, "name"));
        Stop::failed(without_scope(&format!("{kind} {name} is malformed{place}: {error}")))
    })
}

pub fn untyped<K: Serialize>(object: &K) -> Step<Value> {
    serde_json::to_value(object).map_err(Stop::misuse)
}

/// The resourceVersion of an object or list, which orders the versions of one kind in one cluster.
pub(crate) fn revision(json: &Value) -> u64 {
    json["metadata"]["resourceVersion"].as_str().and_then(|text| text.parse().ok()).unwrap_or_default()
}

pub(crate) fn metadata_text<'a>(json: &'a Value, field: &str) -> &'a str {
    json["metadata"][field].as_str().unwrap_or_default()
}

/// Replaces a placeholder of a kind file in every string.
pub(crate) fn substitute(json: &mut Value, placeholder: &str, value: &str) {
    match json {
        Value::String(text) => *text = text.replace(placeholder, value),
        Value::Array(items) => items.iter_mut().for_each(|item| substitute(item, placeholder, value)),
        Value::Object(fields) => fields.values_mut().for_each(|field| substitute(field, placeholder, value)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

#[cfg(test)]
mod tests {
    use objects::kueue::Workload;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_malformed_status_is_a_failure_that_names_the_field() {
        let status = json!({"admissionChecks": [{"name": "c", "state": "Maybe"}]});
        let stored =
            json!({"apiVersion": "v", "kind": "Workload", "metadata": {"name": "a"}, "status": status});

        let stop = typed::<Workload>(&stored).unwrap_err();

        assert!(matches!(stop, Stop::Failed { .. }));
        assert!(stop.to_string().starts_with("Workload a is malformed at status.admissionChecks[0].state: "));
    }
}
