use Outcome::{Failed, Inconclusive, KnownFailure, Passed, Skipped};
use Verdict::{Conformant, NotClaimed, NotConformant, Partial};
use rstest::rstest;

use super::*;
use crate::samples::{feature, kind, result, scenario, unclaimed};

const CORE: &str = "JS-01";
const EXTENDED: &str = "JS-12";

/// An area in which one core scenario has passed, beside these.
fn area_with(mut results: Vec<ScenarioResult>) -> AreaVerdict {
    results.push(result("jobset::steady", CORE, Passed));
    AreaVerdict::new(results[0].scenario.area, &ScenarioSummary::of_all(&[], &results))
}

#[rstest]
#[case::no_extended_scenario(vec![], Conformant, Conformant, None)]
#[case::both_pass(vec![result("jobset::a", EXTENDED, Passed)], Conformant, Conformant, Some(Conformant))]
#[case::extended_fails(
        vec![result("jobset::a", EXTENDED, Failed)], NotConformant, Conformant, Some(NotConformant)
    )]
#[case::extended_cannot_run(vec![result("jobset::a", EXTENDED, Skipped)], Partial, Conformant, Some(Partial))]
#[case::nothing_extended_is_claimed(
        vec![unclaimed("jobset::a", EXTENDED, feature("Rules"))], Partial, Conformant, Some(NotClaimed)
    )]
#[case::a_feature_is_not_claimed(vec![unclaimed("jobset::a", CORE, feature("Pods"))], Partial, Conformant, None)]
#[case::a_kind_is_not_claimed(vec![unclaimed("jobset::a", CORE, kind("ray_job"))], Conformant, Conformant, None)]
#[case::failed_in_another_round(
        vec![unclaimed("jobset::a", CORE, kind("ray_job")), result("jobset::a", CORE, Failed)],
        NotConformant, NotConformant, None
    )]
fn each_level_is_judged_by_what_is_claimed(
    #[case] results: Vec<ScenarioResult>,
    #[case] overall: Verdict,
    #[case] core: Verdict,
    #[case] extended: Option<Verdict>,
) {
    let area = area_with(results);
    let levels = [area.core, area.extended].map(|level| level.map(|it| it.verdict));
    assert_eq!((area.verdict, levels), (overall, [Some(core), extended]));
}

#[test]
fn an_unclaimed_feature_counts_as_skipped_and_an_unclaimed_kind_does_not() {
    let area = area_with(vec![
        unclaimed("jobset::a", CORE, feature("Pods")),
        unclaimed("jobset::b", CORE, kind("ray_job")),
        unclaimed("jobset::c", "STR-01", kind("ray_job")),
    ]);
    assert_eq!(area.conformance.to_string(), "1 passed, 1 skipped");
    assert_eq!(area.strict, Counts::default());
    assert_eq!(area.core.unwrap().to_string(), "1 passed, 2 not claimed");
}

#[rstest]
#[case::all_passed(&[Some(Passed), Some(Passed)], Conformant)]
#[case::one_filtered_out(&[Some(Passed), None], Partial)]
#[case::one_skipped(&[Some(Passed), Some(Skipped)], Partial)]
#[case::one_inconclusive(&[Some(Passed), Some(Inconclusive)], Partial)]
#[case::no_scenario_at_all(&[], Partial)]
#[case::one_failed(&[Some(Passed), Some(Failed), None], NotConformant)]
#[case::a_known_failure_is_still_one(&[Some(Passed), Some(KnownFailure)], NotConformant)]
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
    let summaries = ScenarioSummary::of_all(&[scenario("jobset::not_run", &["STR-01"])], &results);
    let jobset = AreaVerdict::new("jobset".parse().unwrap(), &summaries);
    assert_eq!(jobset.verdict, Conformant);
    assert_eq!(jobset.strict, Counts { failed: 1, not_run: 1, ..Counts::default() });
}

#[rstest]
#[case::steady(&[Passed, Passed], Passed, false)]
#[case::failed_once(&[Passed, Failed, Passed], Failed, true)]
#[case::could_not_tell_once(&[Inconclusive, Passed], Inconclusive, true)]
#[case::a_failure_outweighs_a_doubt(&[KnownFailure, Inconclusive], KnownFailure, true)]
fn the_worst_round_stands(#[case] rounds: &[Outcome], #[case] worst: Outcome, #[case] varied: bool) {
    let results: Vec<_> = rounds.iter().map(|&outcome| result("jobset::a", "JS-01", outcome)).collect();
    let summaries = ScenarioSummary::of_all(&[scenario("jobset::a", &["JS-01"])], &results);
    let seen: Vec<_> = summaries.iter().map(|summary| (summary.outcome, summary.varied)).collect();
    assert_eq!(seen, [(Some(worst), varied)]);
}
