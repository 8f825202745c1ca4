//! Every version of every object that a scenario touches, and what can be read from them.

pub(crate) mod invariants;
mod journal;
mod recorder;
mod timeline;
mod version;
mod writer;

pub(crate) use journal::{Journal, latest};
pub(crate) use recorder::{Sighting, record};
pub(crate) use timeline::timeline;
pub(crate) use version::Version;
