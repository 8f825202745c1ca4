//! What every controller is built from: caches, writes, work queues, webhooks and permissions.
//!
//! An area is a module with three entry points, which [`Area`] lists:
//!
//! ```text
//! pub fn rules() -> Vec<Rule> {
//!     vec![Rule::watch::<JobSet>(), Rule::status::<JobSet>(), Rule::watch::<Job>().and(&[Create, Delete])]
//! }
//!
//! pub fn hooks() -> Vec<Hook> {
//!     vec![Hook::validating("jobset", &[Operation::Create], validate)]
//! }
//!
//! pub fn start(context: &Context) {
//!     let (job_sets, queue) = (context.cache::<JobSet>(), Queue::new("jobset"));
//!     queue.follow(&job_sets, |job_set| Some(Key::of(job_set)));
//!     context.run(&queue, 8, move |key| reconcile(job_sets.clone(), key));
//! }
//! ```

mod api;
mod cache;
pub mod client;
mod context;
mod error;
mod key;
mod patch;
mod queue;
mod rbac;
mod store;
mod watch;
pub mod webhook;

use std::fmt::Debug;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use api::{Api, Propagation};
pub use cache::{Cache, Index};
pub use context::Context;
pub use error::{Error, Result, with_causes};
pub use key::{Key, controller_of};
pub use queue::{Next, Queue};
pub use rbac::{Rule, Verb};
pub use store::Change;
pub use watch::{Health, Scope};
pub use webhook::{Hook, Operation, Refusal, Review};

/// The field manager of every write, and the name of the Deployment and its ServiceAccount.
pub const NAME: &str = "batch-controllers";

/// A typed Kubernetes object.
pub trait Object:
    kube::Resource<DynamicType = ()> + Clone + Debug + Serialize + DeserializeOwned + Send + Sync + 'static
{
}

impl<K> Object for K where
    K: kube::Resource<DynamicType = ()>
        + Clone
        + Debug
        + Serialize
        + DeserializeOwned
        + Send
        + Sync
        + 'static
{
}

/// The entry points of a group of controllers.
pub struct Area {
    /// The permissions that it needs.
    pub rules: fn() -> Vec<Rule>,
    /// Its webhooks. Every replica serves them, leader or not.
    pub hooks: fn() -> Vec<Hook>,
    /// Subscribes to caches and starts its controllers. Called once, on becoming leader.
    pub start: fn(&Context),
}
