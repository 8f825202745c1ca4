//! What a scenario is handed, and the runner. Internal to `batch-conformance`: no stable API.

mod api;
mod bench;
mod cli;
mod definition;
mod error;
mod history;
mod runner;
mod scenario;
mod session;
pub mod walk;

use std::time::Duration;

pub use api::{Object, Resource};
pub use cli::{Suite, cargo_test, main};
pub use clusters::{ClusterName, Feature, Profile, Settings, UNMANAGED_LABEL};
pub use definition::{Alone, Definition, catalogue};
pub use error::{Error, Refusal, Result, Step, Stop};
pub use harness_macros::scenario;
pub use history::invariants::Invariant;
#[doc(hidden)]
pub use inventory;
pub use scenario::*;

pub(crate) fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}
