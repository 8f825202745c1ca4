//! Both programs as their users meet them: as processes, on real control planes.
#![expect(clippy::unwrap_used, reason = "clippy exempts tests, but not their helpers")]

mod action;
mod arriving_kinds;
mod bad_input;
mod behaviour;
mod broken_implementations;
mod downloads;
mod existing;
mod failover;
mod fleets;
mod interruptions;
mod interruptions_on_kind;
mod kind_files;
mod live_clusters;
mod machines;
mod operations;
mod released;
mod shards;
mod support;
mod up_and_down;
