//! Which objects a handle or a set stands for.

use std::collections::HashSet;
use std::fmt::{self, Display};
use std::sync::Arc;

use clusters::ClusterName;

use super::version::Version;
use crate::api::Resource;
use crate::error::{Step, Stop};
use crate::names::without_scope;

#[derive(Clone, Debug)]
pub(crate) struct Query {
    pub(crate) cluster: ClusterName,
    pub(crate) resource: Resource,
    pub(crate) namespace: Option<String>,
    pub(crate) select: Select,
}

#[derive(Clone, Debug)]
pub(crate) enum Select {
    All,
    /// Whichever object has this name, also after a recreation.
    Name(String),
    /// This very object.
    Uid {
        name: String,
        uid: String,
    },
    Label(String, String),
    /// The owner's uid is unknown only if the scenario did not create it.
    OwnedBy {
        resource: Resource,
        name: String,
        uid: Option<String>,
    },
}

impl Select {
    pub(crate) fn name(&self) -> Option<&str> {
        match self {
            Self::Name(name) | Self::Uid { name, .. } => Some(name),
            _ => None,
        }
    }

    fn matches(&self, version: &Version) -> bool {
        match self {
            Self::All => true,
            Self::Name(name) => version.name() == name,
            Self::Uid { uid, .. } => version.uid() == uid,
            Self::Label(key, value) => version.label(key) == Some(value),
            Self::OwnedBy { uid: Some(uid), .. } => version.owners().iter().any(|owner| owner.uid == *uid),
            Self::OwnedBy { resource, name, uid: None } => {
                version.owners().iter().any(|owner| owner.kind == resource.kind && owner.name == *name)
            }
        }
    }
}

impl Query {
    /// The matching versions. An object that has matched once is followed to its end.
    pub(crate) fn among(&self, versions: &[Arc<Version>]) -> Vec<Arc<Version>> {
        let mut followed = HashSet::new();
        let mut matching = Vec::new();
        for version in versions.iter().filter(|version| self.covers(version)) {
            if followed.contains(version.uid()) || self.select.matches(version) {
                followed.insert(version.uid());
                matching.push(version.clone());
            }
        }
        matching
    }

    fn covers(&self, version: &Version) -> bool {
        (version.cluster, version.resource, &version.meta.namespace)
            == (self.cluster, self.resource, &self.namespace)
    }

    /// Nothing has matched in these versions.
    pub(crate) fn check_absent(&self, versions: &[Arc<Version>]) -> Step {
        match self.among(versions).first() {
            None => Ok(()),
            Some(found) => Err(Stop::mismatch(
                format!("{self} must never exist"),
                "none",
                without_scope(&found.target().to_string()),
            )),
        }
    }
}

impl Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, cluster) = (self.resource, self.cluster);
        f.write_str(&without_scope(&match &self.select {
            Select::All => format!("Any {kind} on {cluster}"),
            Select::Name(name) | Select::Uid { name, .. } => format!("{kind} {name} on {cluster}"),
            Select::Label(key, value) => format!("Any {kind} with {key}={value} on {cluster}"),
            Select::OwnedBy { resource, name, .. } => format!("{kind} of {resource} {name} on {cluster}"),
        }))
    }
}
