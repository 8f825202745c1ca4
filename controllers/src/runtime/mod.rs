//! What every controller is built from: caches, writes, work queues, webhooks and permissions.
//!
//! An area is a module with the three entry points that [`Area`] lists. Each of its controllers has a `plan`
//! module, whose pure `plan` turns a `Snapshot` into actions, and a `reconcile` module, which takes the snapshot
//! from caches and applies the actions.
//!
//! Watches are `kube::runtime::watcher`, and work queues are `kube::runtime::scheduler`. The rest is our own:
//!
//! - `store`, in place of the reflector. That shows a write only once its watch event comes, so a plan made in
//!   between would repeat it: a second child Job, a second copy on a worker. Ours takes in the reply. It also has
//!   indexes, and tells subscribers the version before a change.
//! - `queue`'s runner, in place of `Controller`. That reconciles only objects that its reflector holds, but our keys
//!   include jobs that have gone and pod groups whose Workload does not exist yet.
//! - `api`, in place of `kube::Api`, to put each reply in the store and to bound each request. Its `patch` sends the
//!   difference between two typed forms, so that fields which the type lacks survive.
//! - `webhook::review`, in place of `kube::core::admission`, which hands over the object either typed or raw. A
//!   mutation that spares unknown fields needs both.

mod api;
mod cache;
pub mod client;
mod context;
mod error;
mod events;
mod key;
mod packed;
mod patch;
mod queue;
mod rbac;
mod store;
mod watch;
pub mod webhook;

use std::fmt::Debug;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::config::Config;

pub use api::{Api, Propagation};
pub use cache::{Cache, Index};
pub use context::Context;
pub use error::{Error, Result, with_causes};
pub use events::Events;
pub use key::{Key, controller_of};
pub use packed::Packed;
pub use queue::{Next, Queue};
pub use rbac::{Rule, Verb};
pub use store::Change;
pub use watch::{Health, Scope, backoff};
pub use webhook::{Hook, Operation, Refusal, Review};

/// The field manager of every write, and the name of the Deployment and its ServiceAccount.
pub const NAME: &str = "batch-controllers";

/// A Kubernetes object, of a type or dynamic.
pub trait AnyObject:
    kube::Resource + Clone + Debug + Serialize + DeserializeOwned + Send + Sync + 'static
{
}

impl<K: kube::Resource + Clone + Debug + Serialize + DeserializeOwned + Send + Sync + 'static> AnyObject
    for K
{
}

/// A Kubernetes object whose type says its kind.
pub trait Object: AnyObject + kube::Resource<DynamicType = ()> {}

impl<K: AnyObject + kube::Resource<DynamicType = ()>> Object for K {}

/// The entry points of a group of controllers.
pub struct Area {
    /// The permissions that it needs.
    pub rules: fn(&Config) -> Vec<Rule>,
    /// Its webhooks. Every replica serves them, leader or not.
    pub hooks: fn(&Config) -> Vec<Hook>,
    /// Subscribes to caches and starts its controllers. Called once, on becoming leader.
    pub start: fn(&Context),
}
