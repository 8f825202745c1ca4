//! The reports of a conformance run.
//!
//! The runner sends [`Event`]s to a [`Terminal`] while it works, and ends by building one [`Report`].
//! The verdicts, the exit status, the files of a [`ReportDir`] and [`compare`] all come from that report.

mod behaviour;
mod catalogue;
mod compare;
mod counts;
mod diff;
mod digest;
mod error;
mod explanation;
mod faults;
mod files;
mod headline;
mod markdown;
mod report;
mod run;
#[cfg(test)]
mod samples;
mod scenario;
mod shards;
mod style;
mod terminal;
mod text;
mod timing;
mod verdict;

pub use behaviour::{BehaviourComparison, compare_behaviour};
pub use catalogue::{list_json, list_text, requirements_markdown};
pub use compare::{Comparison, compare};
pub use digest::{Habit, ObjectDigest, Tally};
pub use error::Error;
pub use faults::{Finding, Replays};
pub use files::ReportDir;
pub use markdown::markdown_summary;
pub use report::Report;
pub use requirements::{Area, Level, Requirement, requirement, requirements};
pub use run::{KnownRace, RunInfo, Shard};
pub use scenario::{Change, Claim, Failure, LogLine, Outcome, ScenarioInfo, ScenarioResult};
pub use shards::merge;
pub use terminal::{Event, Terminal};
pub use timing::Timing;
