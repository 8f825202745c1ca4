//! What the suite checks, embedded from `areas/*.yaml`: the one source for the runner, the reports and the docs.

mod file;
mod names;
mod requirement;

pub use file::{Api, AreaFile, FeatureEntry, Introduction, Level, ProfileEntry, Subject, Term};
pub use names::{Area, Feature, Profile, Unknown};
pub use requirement::{Requirement, requirement, requirements};
