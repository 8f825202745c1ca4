//! How many scenarios had each outcome.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Outcome;
use crate::text::count;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Counts {
    pub passed: usize,
    pub failed: usize,
    pub known_failure: usize,
    pub skipped: usize,
    pub inconclusive: usize,
    pub not_run: usize,
}

impl Counts {
    pub fn of(&self, outcome: Outcome) -> usize {
        match outcome {
            Outcome::Passed => self.passed,
            Outcome::Failed => self.failed,
            Outcome::KnownFailure => self.known_failure,
            Outcome::Skipped => self.skipped,
            Outcome::Inconclusive => self.inconclusive,
        }
    }

    pub fn with_result(&self) -> usize {
        Outcome::WORST_FIRST.into_iter().map(|outcome| self.of(outcome)).sum()
    }

    fn add(&mut self, outcome: Option<Outcome>) {
        *match outcome {
            Some(Outcome::Passed) => &mut self.passed,
            Some(Outcome::Failed) => &mut self.failed,
            Some(Outcome::KnownFailure) => &mut self.known_failure,
            Some(Outcome::Skipped) => &mut self.skipped,
            Some(Outcome::Inconclusive) => &mut self.inconclusive,
            None => &mut self.not_run,
        } += 1;
    }
}

impl FromIterator<Option<Outcome>> for Counts {
    fn from_iter<I: IntoIterator<Item = Option<Outcome>>>(outcomes: I) -> Self {
        let mut counts = Self::default();
        outcomes.into_iter().for_each(|outcome| counts.add(outcome));
        counts
    }
}

/// The counts that are not zero, such as `3 passed, 1 known failure`.
impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            (self.passed, format!("{} passed", self.passed)),
            (self.failed, format!("{} failed", self.failed)),
            (self.known_failure, count(self.known_failure, "known failure")),
            (self.skipped, format!("{} skipped", self.skipped)),
            (self.inconclusive, format!("{} inconclusive", self.inconclusive)),
            (self.not_run, format!("{} not run", self.not_run)),
        ];
        let parts: Vec<_> =
            parts.into_iter().filter(|(number, _)| *number > 0).map(|(_, text)| text).collect();
        f.write_str(&parts.join(", "))
    }
}
