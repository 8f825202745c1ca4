//! Runs the scenarios that are linked into the program. Internal to `batch-conformance`: no stable API.

mod bench;
mod cli;
mod explore;
mod halt;
mod run;

pub use cli::{Suite, cargo_test, main};
