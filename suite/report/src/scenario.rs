//! A scenario, and what one run of it gave. These types are part of the format of `report.json`.

use serde::{Deserialize, Serialize};

use crate::text::first_line;
use crate::{Area, Finding, Level, ObjectDigest, Requirement, Tally, requirement};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScenarioInfo {
    /// `area::function`, followed by `::case` if the function has cases.
    pub id: String,
    pub area: Area,
    /// The ids of the requirements that it proves.
    pub requirements: Vec<String>,
    /// `file:line`
    pub source: String,
}

impl ScenarioInfo {
    /// The most binding level among its requirements, so `strict` only if all of them are.
    pub fn level(&self) -> Level {
        // An unknown id counts as core: a typing mistake must not take a failure out of the verdict.
        let level = |id: &String| requirement(id).map_or(Level::Core, |requirement| requirement.level);
        self.requirements.iter().map(level).min().unwrap_or(Level::Core)
    }

    pub(crate) fn proves(&self, requirement: &Requirement) -> bool {
        self.requirements.contains(&requirement.id)
    }

    /// The id without its case.
    pub fn function(&self) -> &str {
        self.id.match_indices("::").nth(1).map_or(&self.id, |(end, _)| &self.id[..end])
    }

    /// The id without its area.
    pub(crate) fn name(&self) -> &str {
        self.id.split_once("::").map_or(&self.id, |(_, name)| name)
    }
}

/// Ordered from best to worst.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Passed,
    /// The feature is not claimed, or the provider cannot run the scenario.
    Skipped,
    /// The suite could not tell.
    Inconclusive,
    /// It failed, as the implementation file says it does.
    KnownFailure,
    Failed,
}

impl Outcome {
    pub(crate) const WORST_FIRST: [Self; 5] =
        [Self::Failed, Self::KnownFailure, Self::Inconclusive, Self::Skipped, Self::Passed];

    pub(crate) fn in_words(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Skipped => "skipped",
            Self::Inconclusive => "inconclusive",
            Self::KnownFailure => "known failure",
            Self::Failed => "failed",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// It may have several lines. The first one stands alone in summaries.
    pub message: String,
    /// `file:line` of the check that failed.
    pub location: Option<String>,
    /// With `actual`, it is shown as a diff of lines.
    pub expected: Option<String>,
    pub actual: Option<String>,
    /// If a step of the set-up failed, so that the scenario's own requirements were not judged: the id of the
    /// requirement that this step relies on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub set_up: Option<String>,
}

/// Something that an implementation may or may not claim.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Claim {
    #[strum(to_string = "{0}")]
    Feature(String),
    /// A kind of job that no feature stands for.
    #[strum(to_string = "the kind {0}")]
    Kind(String),
}

/// One write to an object.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// Since the scenario began.
    pub at_ms: u64,
    pub cluster: String,
    pub kind: String,
    pub name: String,
    pub writer: String,
    pub summary: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LogLine {
    /// Since the scenario began.
    pub at_ms: u64,
    pub cluster: String,
    pub process: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScenarioResult {
    pub scenario: ScenarioInfo,
    /// From 1. There are several with `--repeat`.
    pub round: u32,
    pub outcome: Outcome,
    /// Since the run began.
    pub started_ms: u64,
    pub duration_ms: u64,
    /// Why it was skipped or inconclusive, or why it is listed as a known failure, even if it passed.
    pub reason: Option<String>,
    /// It was skipped because the implementation does not claim this, and not because it could not be checked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unclaimed: Option<Claim>,
    pub listed_as_known_failure: bool,
    pub failure: Option<Failure>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<Finding>,
    pub timeline: Vec<Change>,
    pub log: Vec<LogLine>,
    /// What the objects of a scenario that passed had come to, once they were at rest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub behaviour: Option<Vec<ObjectDigest>>,
    /// How they got there. Only a result with a `behaviour` has any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub habits: Vec<Tally>,
    /// The command that runs this scenario again.
    pub rerun: String,
}

impl ScenarioResult {
    pub(crate) fn passed_unexpectedly(&self) -> bool {
        self.listed_as_known_failure && self.outcome == Outcome::Passed
    }

    /// If it failed in its set-up, the id of the requirement that the step relies on.
    pub(crate) fn failed_set_up(&self) -> Option<&str> {
        let failed = matches!(self.outcome, Outcome::Failed | Outcome::KnownFailure);
        self.failure.as_ref().filter(|_| failed)?.set_up.as_deref()
    }

    /// The ids of the requirements that this result is about: its own, unless it failed before it reached them.
    pub(crate) fn requirement_ids(&self) -> Vec<&str> {
        match self.failed_set_up() {
            Some(id) => vec![id],
            None => self.scenario.requirements.iter().map(String::as_str).collect(),
        }
    }

    pub(crate) fn requirements(&self) -> impl Iterator<Item = &'static Requirement> {
        self.requirement_ids().into_iter().filter_map(requirement)
    }

    pub(crate) fn set_up_notice(&self) -> Option<String> {
        let id = self.failed_set_up()?;
        Some(format!(
            "The set-up failed at a step that relies on {id}, so the scenario's own requirements were not judged."
        ))
    }

    /// Why it did not simply pass, in one line.
    pub fn headline(&self) -> Option<String> {
        let message = self.failure.as_ref().and_then(|failure| first_line(&failure.message));
        let reason = self.reason.as_deref().and_then(first_line);
        match self.set_up_notice() {
            Some(notice) => Some(format!("{notice} {}", message.unwrap_or_default())),
            None if self.outcome == Outcome::Failed => message.or(reason).map(Into::into),
            None => reason.or(message).map(Into::into),
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::samples::scenario;

    #[rstest]
    #[case::all_strict(&["STR-01", "STR-02"], Level::Strict)]
    #[case::strict_and_extended(&["STR-01", "JS-12"], Level::Extended)]
    #[case::extended_and_core(&["JS-12", "JS-01"], Level::Core)]
    #[case::unknown_id(&["STR-01", "STR-999"], Level::Core)]
    #[case::no_requirement(&[], Level::Core)]
    fn the_most_binding_requirement_sets_the_level(#[case] proves: &[&str], #[case] expected: Level) {
        assert_eq!(scenario("jobset::a", proves).level(), expected);
    }
}
