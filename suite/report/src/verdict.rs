//! From results to a verdict for each area.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::count;
use crate::{Area, Level, Outcome, ScenarioInfo, ScenarioResult};

/// How one scenario of the catalogue did, over all rounds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Standing {
    pub id: String,
    pub area: Area,
    pub level: Level,
    /// The worst of its rounds, or none if it did not run.
    pub outcome: Option<Outcome>,
    /// Its rounds had different outcomes.
    pub varied: bool,
}

impl Standing {
    pub fn of_all(catalogue: &[ScenarioInfo], results: &[ScenarioResult]) -> Vec<Self> {
        let mut outcomes = BTreeMap::new();
        let unrun = catalogue.iter().map(|scenario| (scenario, None));
        let run = results.iter().map(|result| (&result.scenario, Some(result.outcome)));
        for (scenario, outcome) in unrun.chain(run) {
            let (_, seen) =
                outcomes.entry((scenario.area, &scenario.id)).or_insert((scenario, BTreeSet::new()));
            seen.extend(outcome);
        }
        outcomes
            .into_values()
            .map(|(scenario, seen)| Self {
                id: scenario.id.clone(),
                area: scenario.area,
                level: scenario.level(),
                outcome: seen.last().copied(),
                varied: seen.len() > 1,
            })
            .collect()
    }
}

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

    pub fn add(&mut self, outcome: Option<Outcome>) {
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

/// Ordered from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Verdict {
    Conformant,
    Partial,
    NotConformant,
}

impl Verdict {
    fn of(counts: &Counts) -> Self {
        if counts.failed + counts.known_failure > 0 {
            Self::NotConformant
        } else if counts.passed == 0 || counts.skipped + counts.inconclusive + counts.not_run > 0 {
            Self::Partial
        } else {
            Self::Conformant
        }
    }

    pub fn in_words(self) -> &'static str {
        match self {
            Self::Conformant => "conformant",
            Self::Partial => "partial",
            Self::NotConformant => "not conformant",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct AreaVerdict {
    pub area: Area,
    pub verdict: Verdict,
    /// Its `core` and `extended` scenarios, which decide the verdict.
    pub conformance: Counts,
    pub strict: Counts,
}

impl AreaVerdict {
    pub fn new(area: Area, standings: &[Standing]) -> Self {
        let counts = |strict: bool| -> Counts {
            standings
                .iter()
                .filter(|standing| standing.area == area && (standing.level == Level::Strict) == strict)
                .map(|standing| standing.outcome)
                .collect()
        };
        let conformance = counts(false);
        Self { area, verdict: Verdict::of(&conformance), conformance, strict: counts(true) }
    }
}

#[cfg(test)]
mod tests {
    use Outcome::{Failed, Inconclusive, KnownFailure, Passed, Skipped};
    use rstest::rstest;

    use super::*;
    use crate::samples::{result, scenario};

    #[rstest]
    #[case::all_passed(&[Some(Passed), Some(Passed)], Verdict::Conformant)]
    #[case::one_filtered_out(&[Some(Passed), None], Verdict::Partial)]
    #[case::one_skipped(&[Some(Passed), Some(Skipped)], Verdict::Partial)]
    #[case::one_inconclusive(&[Some(Passed), Some(Inconclusive)], Verdict::Partial)]
    #[case::no_scenario_at_all(&[], Verdict::Partial)]
    #[case::one_failed(&[Some(Passed), Some(Failed), None], Verdict::NotConformant)]
    #[case::a_known_failure_is_still_one(&[Some(Passed), Some(KnownFailure)], Verdict::NotConformant)]
    fn only_a_complete_pass_is_conformant(#[case] outcomes: &[Option<Outcome>], #[case] expected: Verdict) {
        assert_eq!(Verdict::of(&outcomes.iter().copied().collect()), expected);
    }

    #[test]
    fn strict_scenarios_and_other_areas_leave_a_verdict_alone() {
        let results = [
            result("jobset::a", "JS-01", Passed),
            result("jobset::b", "STR-01", Failed),
            result("suspend::c", "SUS-01", Failed),
        ];
        let standings = Standing::of_all(&[scenario("jobset::not_run", &["STR-01"])], &results);
        let jobset = AreaVerdict::new("jobset".parse().unwrap(), &standings);
        assert_eq!(jobset.verdict, Verdict::Conformant);
        assert_eq!(jobset.strict, Counts { failed: 1, not_run: 1, ..Counts::default() });
    }

    #[rstest]
    #[case::steady(&[Passed, Passed], Passed, false)]
    #[case::failed_once(&[Passed, Failed, Passed], Failed, true)]
    #[case::could_not_tell_once(&[Inconclusive, Passed], Inconclusive, true)]
    #[case::a_failure_outweighs_a_doubt(&[KnownFailure, Inconclusive], KnownFailure, true)]
    fn the_worst_round_stands(#[case] rounds: &[Outcome], #[case] worst: Outcome, #[case] varied: bool) {
        let results: Vec<_> = rounds.iter().map(|&outcome| result("jobset::a", "JS-01", outcome)).collect();
        let standings = Standing::of_all(&[scenario("jobset::a", &["JS-01"])], &results);
        let seen: Vec<_> = standings.iter().map(|standing| (standing.outcome, standing.varied)).collect();
        assert_eq!(seen, [(Some(worst), varied)]);
    }
}
