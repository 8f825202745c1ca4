//! The clusters and objects that a scenario acts on.

mod block;
mod checks;
mod closing;
mod cluster;
mod cohort;
mod container;
mod context;
mod controller;
mod create;
mod edit;
mod events;
mod handle;
mod job;
mod multikueue;
mod pod;
mod pod_group;
mod queue;
mod set;
mod topology;
mod watch;

pub use block::{Block, Write};
pub use cluster::Cluster;
pub use context::Scenario;
pub use controller::Controller;
pub use handle::Handle;
pub use multikueue::*;
pub use pod_group::PodGroup;
pub use queue::{Flavor, Queue, QueueBuilder};
pub use set::Set;
pub use topology::{BLOCK, RACK, SITE};
