//! Jobs of any kind, read and written through their kind files, so that a scenario is written once for all.

mod any_job;
mod kind;
mod pod;
mod pod_sets;
mod status;

pub use any_job::AnyJob;
pub use kind::{Kind, register_kinds};
pub use pod::Phase;
pub(crate) use pod::{gates, phase};
pub use pod_sets::PodSet;
pub(crate) use status::JobState;
