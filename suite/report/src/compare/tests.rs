use std::time::Duration;

use Outcome::{Failed, Inconclusive, KnownFailure, Passed, Skipped};
use insta::assert_snapshot;
use rstest::rstest;

use super::*;
use crate::samples::{report, result, run, scenario};

/// A run of one steady pass, and of a second scenario with the given outcome.
fn run_with(run: RunInfo, proves: &str, outcome: Option<Outcome>) -> Report {
    let mut results = vec![result("jobset::steady", "JS-01", Passed)];
    results.extend(outcome.map(|outcome| result("jobset::subject", proves, outcome)));
    Report::new(run, &[scenario("jobset::subject", &[proves])], results, Duration::ZERO)
}

#[rstest]
#[case::still_passes(Some(Passed), Some(Passed), 0)]
#[case::still_fails(Some(Failed), Some(Failed), 0)]
#[case::fixed(Some(Failed), Some(Passed), 0)]
#[case::no_longer_listed_as_known(Some(KnownFailure), Some(Failed), 0)]
#[case::first_seen_as_a_known_failure(Some(Skipped), Some(KnownFailure), 0)]
#[case::a_failure_is_now_skipped(Some(Failed), Some(Skipped), 0)]
#[case::broke(Some(Passed), Some(Failed), 1)]
#[case::broke_and_was_listed_as_known(Some(Passed), Some(KnownFailure), 1)]
#[case::claim_dropped(Some(Passed), Some(Skipped), 1)]
#[case::newly_claimed_and_failing(Some(Skipped), Some(Failed), 1)]
#[case::new_and_failing(None, Some(Failed), 1)]
#[case::could_not_tell(Some(Passed), Some(Inconclusive), 2)]
#[case::run_cut_short(Some(Passed), None, 2)]
fn exit_code(#[case] old: Option<Outcome>, #[case] new: Option<Outcome>, #[case] expected: u8) {
    let comparison = compare(&run_with(run(), "JS-02", old), &run_with(run(), "JS-02", new));
    assert_eq!((comparison.exit_code(), comparison.has_regression()), (expected, expected == 1));
}

#[rstest]
#[case::broke(Some(Passed), false, true)]
#[case::new_and_failing(None, false, false)]
#[case::new_and_failing_under_the_flag(None, true, true)]
fn a_strict_failure(#[case] old: Option<Outcome>, #[case] strict: bool, #[case] regression: bool) {
    let new = run_with(RunInfo { strict, ..run() }, "STR-01", Some(Failed));
    assert_eq!(compare(&run_with(run(), "STR-01", old), &new).has_regression(), regression);
}

#[rstest]
#[case::filtered_out(run_with(RunInfo { skips: vec!["subject".into()], ..run() }, "JS-02", None))]
#[case::gone_from_the_suite(report(vec![result("jobset::steady", "JS-01", Passed)]))]
fn what_the_new_run_left_out_on_purpose_is_not_compared(#[case] new: Report) {
    let comparison = compare(&run_with(run(), "JS-02", Some(Passed)), &new);
    assert_eq!(comparison.exit_code(), 0);
    assert!(comparison.to_string().contains("Not compared"), "{comparison}");
}

#[test]
fn runs_with_nothing_in_common_prove_nothing() {
    let [old, new] = ["jobset::a", "jobset::b"].map(|id| report(vec![result(id, "JS-01", Passed)]));
    let comparison = compare(&old, &new);
    assert_eq!(comparison.exit_code(), 2);
    assert!(comparison.to_string().ends_with("Cannot tell: no scenario was judged by both runs\n"));
}

#[test]
fn every_kind_of_change_is_listed() {
    let scenarios = [
        ("suspend::broke", Some(Passed), Some(Failed)),
        ("suspend::dropped", Some(Passed), Some(Skipped)),
        ("suspend::added_and_failing", None, Some(Failed)),
        ("suspend::undecided", Some(Passed), Some(Inconclusive)),
        ("suspend::unchanged", Some(Passed), Some(Passed)),
        ("suspend::removed", Some(Passed), None),
        ("jobset::fixed", Some(KnownFailure), Some(Passed)),
        ("jobset::added", None, Some(Passed)),
        ("admission::now_listed", Some(Failed), Some(KnownFailure)),
    ];
    let old = scenarios.iter().filter_map(|&(id, old, _)| Some(result(id, "SUS-01", old?)));
    let new = scenarios.iter().filter_map(|&(id, _, new)| Some(result(id, "SUS-01", new?)));
    let upgraded = RunInfo {
        implementation_version: Some("1.3.0".into()),
        suite_version: "0.2.0".into(),
        provider: "kind".into(),
        skips: vec!["multikueue".into()],
        ..run()
    };
    let new = Report::new(upgraded, &[], new.collect(), Duration::ZERO);
    assert_snapshot!(compare(&report(old.collect()), &new));
}
