//! The form in which a cache holds a job of any kind.

use std::borrow::Cow;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::Resource;
use kube::core::{ApiResource, DynamicObject, DynamicResourceScope, TypeMeta};
use serde::{Deserialize, Serialize};

/// A [`DynamicObject`] whose data stays text until it is read. As a `Value`, a small Job takes ten times the room.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "DynamicObject", into = "DynamicObject")]
pub struct Packed {
    types: Option<TypeMeta>,
    pub metadata: ObjectMeta,
    data: Box<str>,
}

impl Packed {
    pub fn of(object: &DynamicObject) -> Self {
        let DynamicObject { types, metadata, data } = object;
        Self { types: types.clone(), metadata: metadata.clone(), data: data.to_string().into() }
    }

    pub fn unpack(&self) -> DynamicObject {
        let data = serde_json::from_str(&self.data).expect("the text was written from parsed JSON");
        DynamicObject { types: self.types.clone(), metadata: self.metadata.clone(), data }
    }
}

impl From<DynamicObject> for Packed {
    fn from(object: DynamicObject) -> Self {
        Self::of(&object)
    }
}

impl From<Packed> for DynamicObject {
    fn from(packed: Packed) -> Self {
        packed.unpack()
    }
}

impl Resource for Packed {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::kind(resource)
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::group(resource)
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::version(resource)
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::plural(resource)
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
    use serde_json::json;

    use super::*;

    #[test]
    fn every_field_survives() {
        let sent = json!({
            "apiVersion": "example.com/v1", "kind": "Render", "metadata": { "name": "a" },
            "spec": { "frames": [1, null, "\"two\""] }, "neitherSpecNorStatus": {},
        });
        let packed: Packed = serde_json::from_value(sent.clone()).unwrap();
        assert_eq!(serde_json::to_value(packed).unwrap(), sent);
    }
}
