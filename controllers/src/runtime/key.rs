//! The names by which objects are found.

use std::fmt;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use kube::Resource;

/// Namespace and name. The namespace of a cluster-scoped object is empty.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub namespace: String,
    pub name: String,
}

impl Key {
    pub fn new(namespace: impl Into<String>, name: impl Into<String>) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }

    pub fn cluster(name: impl Into<String>) -> Self {
        Self::new("", name)
    }

    pub fn of(object: &impl Resource) -> Self {
        Self::from_meta(object.meta())
    }

    pub fn from_meta(meta: &ObjectMeta) -> Self {
        Self::new(meta.namespace.clone().unwrap_or_default(), meta.name.clone().unwrap_or_default())
    }

    /// The key of the object's controller owner, if that is a `K`.
    pub fn of_controller<K: Resource<DynamicType = ()>>(object: &impl Resource) -> Option<Self> {
        let owner = controller_of(object.meta())?;
        let group = owner.api_version.split_once('/').map_or("", |(group, _)| group);
        (owner.kind == K::kind(&()) && group == K::group(&()))
            .then(|| Self::new(object.meta().namespace.clone().unwrap_or_default(), &owner.name))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.namespace.is_empty() {
            f.write_str(&self.name)
        } else {
            write!(f, "{}/{}", self.namespace, self.name)
        }
    }
}

/// Work queues log their keys, whatever the type, by `Debug`.
impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The one owner reference that has `controller: true`.
pub fn controller_of(meta: &ObjectMeta) -> Option<&OwnerReference> {
    meta.owner_references.iter().flatten().find(|owner| owner.controller == Some(true))
}
