//! The kind file: where a kind of job keeps the fields that queueing is about. See `docs/kind-files.md`.
//!
//! The suite and the controllers both read these files, and a judge must not share the defendant's logic. So this
//! crate only parses and validates, and each side interprets.

mod kind;
mod load;
mod one_or_many;
mod pod_set;
mod pointer;
mod status;
mod validate;

pub use kind::{JOB_NAME, KindFile, NOW};
pub use load::{read_all, shipped};
pub use pod_set::{Injected, PodSet};
pub use pointer::Pointer;
pub use status::{State, Status, Suspended, Test};
pub use validate::check_distinct;

#[cfg(test)]
mod tests;
