//! Pieces of the generated CRDs that the derives cannot express.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use schemars::{Schema, SchemaGenerator, json_schema};
use serde_json::json;

/// An object that is stored as sent. Spelling out a pod template makes a CRD take seconds to install.
pub(super) fn opaque(_: &mut SchemaGenerator) -> Schema {
    json_schema!({ "type": "object", "x-kubernetes-preserve-unknown-fields": true })
}

pub(super) fn opaque_list(generator: &mut SchemaGenerator) -> Schema {
    json_schema!({ "type": "array", "items": opaque(generator) })
}

pub(super) fn conditions(_: &mut SchemaGenerator) -> Schema {
    json_schema!({
        "type": "array",
        "x-kubernetes-list-type": "map",
        "x-kubernetes-list-map-keys": ["type"],
        "items": {
            "type": "object",
            "required": ["type", "status", "reason", "message", "lastTransitionTime"],
            "properties": {
                "type": { "type": "string", "maxLength": 316 },
                "status": { "type": "string", "enum": ["True", "False", "Unknown"] },
                "reason": { "type": "string", "minLength": 1, "maxLength": 1024 },
                "message": { "type": "string", "maxLength": 32768 },
                "lastTransitionTime": { "type": "string", "format": "date-time" },
                "observedGeneration": { "type": "integer", "format": "int64", "minimum": 0 },
            },
        },
    })
}

/// Makes names unique in a list, and lets server-side apply merge its entries.
pub(super) fn keyed_by_name(list: &mut Schema) {
    list.insert("x-kubernetes-list-type".to_owned(), json!("map"));
    list.insert("x-kubernetes-list-map-keys".to_owned(), json!(["name"]));
}

/// A DNS subdomain: the name of another object.
pub(super) fn object_name(text: &mut Schema) {
    text.insert("maxLength".to_owned(), json!(253));
    text.insert(
        "pattern".to_owned(),
        json!(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"),
    );
}

pub(super) fn immutable(field: &mut Schema) {
    field.insert(
        "x-kubernetes-validations".to_owned(),
        json!([{ "rule": "self == oldSelf", "message": "field is immutable" }]),
    );
}

pub(super) fn without_required_spec(mut crd: CustomResourceDefinition) -> CustomResourceDefinition {
    let versions = crd.spec.versions.iter_mut();
    for root in versions.filter_map(|version| version.schema.as_mut()?.open_api_v3_schema.as_mut()) {
        root.required = None;
    }
    crd
}

/// Reads a missing `spec` as the default one, which the `CustomResource` derive has no option for.
/// The type must have `#[serde(remote = "Self")]`.
macro_rules! optional_spec {
    ($spec:ident) => {
        impl serde::Serialize for $spec {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                Self::serialize(self, serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $spec {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                #[derive(serde::Deserialize)]
                #[serde(transparent)]
                struct Present(#[serde(deserialize_with = "fields")] $spec);

                fn fields<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<$spec, D::Error> {
                    $spec::deserialize(deserializer)
                }

                Ok(Option::<Present>::deserialize(deserializer)?.map(|spec| spec.0).unwrap_or_default())
            }
        }
    };
}

pub(super) use optional_spec;
