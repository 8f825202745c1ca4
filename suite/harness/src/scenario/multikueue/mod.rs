//! Connects the manager to workers, and builds queues that dispatch to them.

mod connection;
mod federation;

pub use connection::Connection;
pub use federation::{Federation, FederationBuilder};
