//! An implementation under test, as its file describes it for one provider.

mod claims;
mod controller;
mod embedded;
mod file;
mod kind_objects;
mod launch;
mod release;
mod remote;
mod resolve;
mod source;
mod variables;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub(crate) use self::file::Settings as WrittenSettings;
pub(crate) use self::launch::{Launch, Placeholder};
pub(crate) use self::release::NAME as KUEUE;
pub(crate) use self::resolve::{describe, load};
use crate::install::Object;
use crate::{Description, Profile};

/// A checked implementation file: variables expanded, paths absolute, manifests read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Implementation {
    pub description: Description,
    /// In the order of installation. Empty for the `existing` provider, which installs nothing.
    pub controllers: Vec<Controller>,
}

impl Implementation {
    /// The place among the controllers of the one that faults and profiles apply to.
    pub(crate) fn queueing(&self) -> usize {
        self.controllers.iter().position(|controller| controller.queueing).unwrap_or_default()
    }
}

/// One program of an implementation, with its manifests.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Controller {
    pub name: String,
    /// Whether this is the one controller that faults and profiles apply to.
    pub queueing: bool,
    pub service_account: ServiceAccount,
    /// Its manifests, less what the file omits. For `kind` they hold exactly one Deployment.
    pub objects: Vec<Object>,
    pub program: Program,
    /// Holds [`Profile::DEFAULT`], and for the queueing controller every other profile that is offered.
    pub launches: BTreeMap<Profile, Launch>,
    /// For `local`: the Secret in which it keeps a certificate of its own making, in the ServiceAccount's namespace.
    pub certificate_secret: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ServiceAccount {
    pub namespace: String,
    pub name: String,
}

impl ServiceAccount {
    pub(crate) fn user(&self) -> String {
        format!("system:serviceaccount:{}:{}", self.namespace, self.name)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Program {
    /// An executable that exists. `kind` wraps it in an image.
    Binary(PathBuf),
    /// Only for `kind`.
    Image(String),
}

#[cfg(test)]
mod tests;
