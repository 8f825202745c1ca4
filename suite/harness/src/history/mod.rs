//! Every version of every object that a scenario touches, and what can be read from them.

mod digest;
mod habits;
mod journal;
mod query;
mod recorder;
mod timeline;
mod version;
mod writer;

pub use digest::digest;
pub use habits::write_habits;
pub use journal::{Journal, latest};
pub(crate) use query::{Query, Select};
pub(crate) use recorder::{Event, Extent, Recorder};
pub use timeline::{millis, timeline};
pub use version::Version;
pub(crate) use writer::is_written_by_the_suite;
