//! The record of a whole run. It is what `report.json` holds.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::counts::Counts;
use crate::verdict::{AreaVerdict, LevelVerdict, ScenarioSummary, is_counted};
use crate::{Area, Claim, Level, Outcome, Replays, RunInfo, ScenarioInfo, ScenarioResult, Timing};

/// Raised only for a change that an older reader would misread. A new field is no such change.
pub(crate) const FORMAT_VERSION: u64 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    pub(crate) format_version: u64,
    pub(crate) run: RunInfo,
    pub(crate) duration_ms: u64,
    pub(crate) areas: Vec<AreaVerdict>,
    /// The whole catalogue, by area and id.
    pub(crate) scenarios: Vec<ScenarioSummary>,
    /// By area, id and round.
    pub(crate) results: Vec<ScenarioResult>,
    /// The controllers that ended unasked, or no longer answered, while no scenario ran.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) crashes: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) faults: Vec<Replays>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) timing: Option<Timing>,
}

impl Report {
    /// `catalogue` holds every scenario, also those that were filtered out: they make an area partial.
    pub fn new(
        run: RunInfo,
        catalogue: &[ScenarioInfo],
        mut results: Vec<ScenarioResult>,
        duration: Duration,
    ) -> Self {
        let scenarios = ScenarioSummary::of_all(catalogue, &results);
        results.sort_by_cached_key(|result| (result.scenario.area, result.scenario.id.clone(), result.round));

        // The same pass, told many times over, would only make the files huge. Its digests stay: they show a race.
        let steady_passes: HashSet<_> = scenarios
            .iter()
            .filter(|summary| summary.outcome == Some(Outcome::Passed))
            .map(|summary| &summary.id)
            .collect();
        for result in &mut results {
            if result.round > 1 && steady_passes.contains(&result.scenario.id) {
                result.timeline = Vec::new();
                result.log = Vec::new();
            }
        }

        Self {
            format_version: FORMAT_VERSION,
            run,
            duration_ms: duration.as_millis().try_into().unwrap_or(u64::MAX),
            areas: Area::all().map(|area| AreaVerdict::new(area, &scenarios)).collect(),
            scenarios,
            results,
            crashes: Vec::new(),
            faults: Vec::new(),
            timing: None,
        }
    }

    /// Adds crashes that no scenario met. Each fails the run.
    pub fn with_crashes(self, crashes: Vec<String>) -> Self {
        Self { crashes, ..self }
    }

    pub fn with_faults(self, faults: Vec<Replays>) -> Self {
        Self { faults, ..self }
    }

    pub fn with_timing(self, timing: Timing) -> Self {
        Self { timing: Some(timing), ..self }
    }

    /// 1 if a scenario that counts has failed, else 2 if there is no verdict, else 0.
    pub fn exit_code(&self) -> u8 {
        let failed = |summary: &ScenarioSummary| {
            summary.outcome == Some(Outcome::Failed) && self.is_binding(summary.level)
        };
        if self.scenarios.iter().any(failed) || !self.crashes.is_empty() {
            1
        } else if self.no_verdict().is_some() {
            2
        } else {
            0
        }
    }

    /// Why the run cannot be called a success, even if nothing failed.
    pub(crate) fn no_verdict(&self) -> Option<&'static str> {
        if self.results.is_empty() {
            Some("no scenario ran")
        } else if self.results.iter().all(|result| result.outcome == Outcome::Skipped) {
            Some("every scenario was skipped")
        } else if self.totals().inconclusive > 0 {
            Some("the suite could not judge every scenario")
        } else if !self.faults.is_empty() && self.faults.iter().all(|it| it.writes_hit == 0) {
            Some("no write met a fault")
        } else {
            None
        }
    }

    /// Whether a failure at this level fails the run.
    pub(crate) fn is_binding(&self, level: Level) -> bool {
        level != Level::Strict || self.run.strict
    }

    /// Counts results, so each round of a scenario.
    pub(crate) fn totals(&self) -> Counts {
        self.counted_results().map(|result| Some(result.outcome)).collect()
    }

    pub(crate) fn counted_results(&self) -> impl Iterator<Item = &ScenarioResult> {
        self.results.iter().filter(|result| is_counted(result.unclaimed.as_ref()))
    }

    /// The verdict over some levels of an area together, or none if it has no scenario of these.
    pub(crate) fn verdict(&self, area: Area, levels: &[Level]) -> Option<LevelVerdict> {
        LevelVerdict::new(self.scenarios.iter().filter(|it| it.area == area && levels.contains(&it.level)))
    }

    /// The ids of the scenarios that were skipped for the lack of each claim.
    pub(crate) fn unclaimed(&self) -> BTreeMap<&Claim, Vec<&str>> {
        let mut ids = BTreeMap::<_, Vec<_>>::new();
        for scenario in &self.scenarios {
            if let Some(claim) = &scenario.unclaimed {
                ids.entry(claim).or_default().push(scenario.id.as_str());
            }
        }
        ids
    }

    /// The rounds of each scenario that has any.
    pub(crate) fn rounds(&self) -> impl Iterator<Item = Rounds<'_>> {
        self.results.chunk_by(|a, b| a.scenario.id == b.scenario.id).map(Rounds)
    }
}

/// The results of one scenario. There is at least one.
#[derive(Clone, Copy)]
pub(crate) struct Rounds<'a>(pub &'a [ScenarioResult]);

impl<'a> Rounds<'a> {
    /// The first of the rounds with the worst outcome.
    pub fn worst(self) -> &'a ScenarioResult {
        self.0.iter().fold(&self.0[0], |worst, next| if next.outcome > worst.outcome { next } else { worst })
    }

    /// Which rounds had which outcome, if they differ: `failed in round 2; passed in rounds 1, 3`.
    pub fn variation(self) -> Option<String> {
        let describe = |outcome: Outcome| {
            let rounds = self.0.iter().filter(|result| result.outcome == outcome);
            let rounds: Vec<_> = rounds.map(|result| result.round.to_string()).collect();
            let outcome = outcome.in_words();
            match rounds.len() {
                0 => None,
                1 => Some(format!("{outcome} in round {}", rounds[0])),
                2..=5 => Some(format!("{outcome} in rounds {}", rounds.join(", "))),
                many => Some(format!("{outcome} in {many} rounds")),
            }
        };
        let parts: Vec<_> = Outcome::WORST_FIRST.into_iter().filter_map(describe).collect();
        (parts.len() > 1).then(|| parts.join("; "))
    }
}

#[cfg(test)]
mod tests {
    use Outcome::{Failed, Inconclusive, KnownFailure, Passed, Skipped};
    use rstest::rstest;

    use super::*;
    use crate::samples::{change, kind, report, result, run, unclaimed};

    #[rstest]
    #[case::all_passed(&[("JS-01", Passed)], false, 0)]
    #[case::some_skipped(&[("JS-01", Passed), ("JS-12", Skipped)], false, 0)]
    #[case::only_a_known_failure(&[("JS-01", KnownFailure)], true, 0)]
    #[case::strict_failed(&[("JS-01", Passed), ("STR-01", Failed)], false, 0)]
    #[case::strict_known_failure_under_the_flag(&[("STR-01", KnownFailure)], true, 0)]
    #[case::strict_failed_under_the_flag(&[("JS-01", Passed), ("STR-01", Failed)], true, 1)]
    #[case::core_failed(&[("JS-01", Failed)], false, 1)]
    #[case::extended_failed(&[("JS-12", Failed)], false, 1)]
    #[case::a_failure_outweighs_a_doubt(&[("JS-01", Failed), ("JS-02", Inconclusive)], false, 1)]
    #[case::inconclusive(&[("JS-01", Passed), ("JS-02", Inconclusive)], false, 2)]
    #[case::strict_inconclusive(&[("JS-01", Passed), ("STR-01", Inconclusive)], false, 2)]
    #[case::everything_skipped(&[("JS-01", Skipped)], false, 2)]
    #[case::nothing_ran(&[], false, 2)]
    fn exit_code(#[case] outcomes: &[(&str, Outcome)], #[case] strict: bool, #[case] expected: u8) {
        let results = outcomes.iter().map(|&(id, outcome)| result(&format!("jobset::{id}"), id, outcome));
        let report = Report::new(RunInfo { strict, ..run() }, &[], results.collect(), Duration::ZERO);
        assert_eq!(report.exit_code(), expected);
    }

    #[test]
    fn a_run_of_only_unclaimed_kinds_has_no_verdict() {
        assert_eq!(report(vec![unclaimed("jobset::a", "JS-01", kind("ray_job"))]).exit_code(), 2);
    }

    #[test]
    fn a_crash_fails_a_run_in_which_all_passed() {
        let report = report(vec![result("jobset::a", "JS-01", Passed)]);
        assert_eq!(report.with_crashes(vec!["it ended".into()]).exit_code(), 1);
    }

    #[rstest]
    #[case::steady(Passed, [1, 0, 0])]
    #[case::varied(Failed, [1, 1, 1])]
    fn repeated_passes_keep_their_timelines_only_beside_a_failure(
        #[case] last: Outcome,
        #[case] expected: [usize; 3],
    ) {
        let rounds = [(3, last), (1, Passed), (2, Passed)].map(|(round, outcome)| ScenarioResult {
            round,
            timeline: vec![change(0, "manager", "Job a", "suite", "created")],
            ..result("jobset::a", "JS-01", outcome)
        });
        let kept: Vec<_> = report(rounds.into()).results.iter().map(|result| result.timeline.len()).collect();
        assert_eq!(kept, expected);
    }
}
