//! The permissions that an area declares, from which the roles are generated.

use kube::core::ApiResource;

use super::Object;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Verb {
    Get,
    List,
    Watch,
    Create,
    Update,
    Patch,
    Delete,
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub group: String,
    pub resource: String,
    pub verbs: Vec<Verb>,
    /// The only objects that it covers. Empty means all.
    pub names: Vec<String>,
    /// Whether it holds only in the controllers' namespace.
    pub own_namespace: bool,
}

impl Rule {
    pub fn new<K: Object>(verbs: &[Verb]) -> Self {
        Self::on(&ApiResource::erase::<K>(&()), verbs)
    }

    pub fn on(ApiResource { group, plural, .. }: &ApiResource, verbs: &[Verb]) -> Self {
        let (group, resource) = (group.clone(), plural.clone());
        Self { group, resource, verbs: verbs.to_vec(), names: Vec::new(), own_namespace: false }
    }

    /// What a cache needs: get, list and watch.
    pub fn watch<K: Object>() -> Self {
        Self::new::<K>(&[Verb::Get, Verb::List, Verb::Watch])
    }

    /// Patching the status.
    pub fn status<K: Object>() -> Self {
        Self::new::<K>(&[Verb::Patch]).subresource("status")
    }

    /// Naming a `K` as an owner with `blockOwnerDeletion`, where the cluster enforces who may.
    pub fn owner<K: Object>() -> Self {
        Self::new::<K>(&[Verb::Update]).subresource("finalizers")
    }

    pub fn and(mut self, verbs: &[Verb]) -> Self {
        self.verbs.extend(verbs);
        self
    }

    pub fn named(mut self, name: &str) -> Self {
        self.names.push(name.to_owned());
        self
    }

    pub fn in_own_namespace(self) -> Self {
        Self { own_namespace: true, ..self }
    }

    pub fn subresource(self, name: &str) -> Self {
        Self { resource: format!("{}/{name}", self.resource), ..self }
    }
}
