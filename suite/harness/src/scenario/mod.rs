//! What a scenario is handed. `docs/writing-a-scenario.md` is the tour.

mod any_job;
mod block;
mod checks;
mod cluster;
mod context;
mod controller;
mod draft;
mod edit;
mod expect;
mod handle;
mod job;
mod multikueue;
mod pod_group;
mod query;
mod queue;
mod scope;
mod set;
mod snapshot;
pub(crate) mod steering;

pub use any_job::{AnyJob, Kind};
pub use block::{Block, Write};
pub use cluster::{Cluster, Creatable};
pub use context::Scenario;
pub use controller::Controller;
pub use draft::{Draft, OWN_GATE, pod_template, toleration};
pub(crate) use edit::HOLD;
pub use expect::*;
pub use handle::Handle;
pub use multikueue::*;
pub use pod_group::*;
pub(crate) use query::{Query, Select};
pub use queue::{Flavor, Queue, QueueBuilder};
pub(crate) use scope::{Scope, is_suite_name, scope_of, without_scope};
pub use set::Set;
pub use snapshot::{Contract, yaml};
pub use steering::{NodeLabel, POOL, TIER, ZONE};
