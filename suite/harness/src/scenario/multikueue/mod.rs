//! Connects the manager to workers, builds queues that dispatch to them, and follows jobs across clusters.

mod collection;
mod connection;
mod dispatch;
mod expect;
mod federation;
mod kubeconfig;
mod origin;
mod probe;

pub use connection::{Connection, Outage};
pub use dispatch::Dispatched;
pub use expect::*;
pub use federation::{Federation, FederationBuilder};
pub use kubeconfig::Flaw;
