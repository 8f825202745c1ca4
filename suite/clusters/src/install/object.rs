//! An object of a manifest, of any kind.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use yaml::KeyPath;

use crate::error::{Error, Result};

/// It stays JSON, so that fields newer than our types reach the cluster.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Object(pub Value);

impl Object {
    /// The objects of a manifest, with any `List` taken apart.
    pub(crate) fn all_in(file: &yaml::File) -> Result<Vec<Self>> {
        let mut objects = Vec::new();
        for mut document in file.documents()? {
            for (field, mut object) in Self(document.value.take()).flatten() {
                let required = [
                    ("apiVersion", object.api_version()),
                    ("kind", object.kind()),
                    ("metadata.name", object.name()),
                ];
                if let Some((key, _)) = required.iter().find(|(_, value)| value.is_empty()) {
                    let position = document.position(&field);
                    return Err(Error::new(format!(
                        "{position}: not a Kubernetes object: it has no `{key}`"
                    )));
                }
                object.drop_schema_descriptions();
                objects.push(object);
            }
        }
        Ok(objects)
    }

    fn flatten(self) -> Vec<(KeyPath, Self)> {
        match self.0["items"].as_array() {
            Some(items) if self.kind().ends_with("List") => {
                let field = |index| KeyPath::named("items").index(index);
                items.iter().enumerate().map(|(index, item)| (field(index), Self(item.clone()))).collect()
            }
            _ => vec![(KeyPath::default(), self)],
        }
    }

    /// Descriptions change no behaviour, yet make up most of a CRD's size, and so of the time to install it.
    fn drop_schema_descriptions(&mut self) {
        if self.is_crd() {
            let versions =
                self.0.pointer_mut("/spec/versions").and_then(Value::as_array_mut).into_iter().flatten();
            versions
                .filter_map(|version| version.pointer_mut("/schema/openAPIV3Schema"))
                .for_each(drop_descriptions);
        }
    }

    /// Takes `GROUP/VERSION` out of a CRD that serves it, unless objects are stored as that.
    pub(crate) fn drop_version(&mut self, api_version: &str) -> Option<Value> {
        let (group, name) = api_version.split_once('/')?;
        if !self.is_crd() || self.0["spec"]["group"] != group {
            return None;
        }
        let versions = self.0.pointer_mut("/spec/versions")?.as_array_mut()?;
        let index =
            versions.iter().position(|version| version["name"] == name && version["storage"] != true)?;
        Some(versions.remove(index))
    }

    pub(crate) fn api_version(&self) -> &str {
        self.0["apiVersion"].as_str().unwrap_or_default()
    }

    pub(crate) fn kind(&self) -> &str {
        self.0["kind"].as_str().unwrap_or_default()
    }

    pub(crate) fn name(&self) -> &str {
        self.0["metadata"]["name"].as_str().unwrap_or_default()
    }

    pub(crate) fn namespace(&self) -> Option<&str> {
        self.0["metadata"]["namespace"].as_str()
    }

    /// Whether both stand for one object in a cluster.
    pub(crate) fn is_version_of(&self, other: &Self) -> bool {
        (self.kind(), self.namespace(), self.name()) == (other.kind(), other.namespace(), other.name())
    }

    pub(crate) fn is_crd(&self) -> bool {
        self.kind() == "CustomResourceDefinition"
    }

    pub(crate) fn is_webhook_configuration(&self) -> bool {
        matches!(self.kind(), "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration")
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind(), self.name())
    }
}

fn drop_descriptions(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else { return };
    schema.remove("description");
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(drop_descriptions),
            ("items" | "additionalProperties", schema) => drop_descriptions(schema),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    #[rstest]
    #[case::old("example.com/v1", 1)]
    #[case::stored("example.com/v2", 2)]
    #[case::of_another_group("example.org/v1", 2)]
    fn only_a_version_that_is_not_stored_can_be_dropped(#[case] api_version: &str, #[case] left: usize) {
        let spec =
            json!({"group": "example.com", "versions": [{"name": "v1"}, {"name": "v2", "storage": true}]});
        let mut crd = super::Object(json!({"kind": "CustomResourceDefinition", "spec": spec}));

        crd.drop_version(api_version);

        assert_eq!(crd.0["spec"]["versions"].as_array().unwrap().len(), left);
    }

    #[test]
    fn a_field_or_default_named_description_is_not_taken_for_documentation() {
        let field = json!({"type": "array", "description": "drop", "items": {"description": "drop"}});
        let mut schema = json!({"properties": {"description": field}, "default": {"description": "keep"}});

        super::drop_descriptions(&mut schema);

        let field = json!({"type": "array", "items": {}});
        assert_eq!(schema, json!({"properties": {"description": field}, "default": {"description": "keep"}}));
    }
}
