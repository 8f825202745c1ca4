use std::time::Duration;

use Outcome::{Failed, Inconclusive, KnownFailure, Passed, Skipped};
use insta::assert_snapshot;
use rstest::rstest;

use super::*;
use crate::ScenarioResult;
use crate::samples::{
    RELEASED, crashed_report, failed_set_up, feature, kind, report, report_of, result, run, scenario,
    unclaimed,
};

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
#[case::no_longer_checked(Some(Passed), Some(Skipped), 1)]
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

#[test]
fn a_dropped_claim_is_a_regression_and_an_added_one_is_listed() {
    let steady = || result("jobset::steady", "JS-01", Passed);
    let claiming = |name: &str| RunInfo { features: vec!["JobSet".into(), name.into()], ..run() };
    let old = vec![steady(), result("jobset::rules", "JS-12", Passed)];
    let new = vec![steady(), unclaimed("jobset::rules", "JS-12", feature("JobSetFailureRules"))];
    let old = report_of(claiming("JobSetFailureRules"), &[], old);
    assert_snapshot!(compare(&old, &report_of(claiming("Queueing"), &[], new)));
}

#[test]
fn a_dropped_claim_counts_even_if_none_of_its_scenarios_was_selected() {
    let fewer = RunInfo { kinds: vec!["job".into()], ..run() };
    assert_eq!(compare(&run_with(run(), "JS-02", None), &run_with(fewer, "JS-02", None)).exit_code(), 1);
}

#[test]
fn a_failed_set_up_says_so() {
    let failed = failed_set_up();
    let old = report(vec![result(&failed.scenario.id, "GC-12", Passed)]);
    let comparison = compare(&old, &report(vec![failed]));
    assert_eq!(comparison.exit_code(), 1);
    assert!(
        comparison.to_string().contains("The set-up failed at a step that relies on MK-01"),
        "{comparison}"
    );
}

#[rstest]
#[case::first(&[], 1)]
#[case::another(&["queueing on worker1 ended with exit status 2"], 1)]
#[case::the_same_with_another_log(&["queueing on manager ended with exit status 2\npanic: nil map"], 0)]
fn only_a_new_crash_is_a_regression(#[case] before: &[&str], #[case] expected: u8) {
    let old = crashed_report().with_crashes(before.iter().map(ToString::to_string).collect());
    let comparison = compare(&old, &crashed_report());
    assert_eq!(comparison.exit_code(), expected);
    assert_eq!(comparison.to_string().contains("queueing on manager ended"), expected == 1, "{comparison}");
}

/// The same run as today's suite records it: with claims, verdicts by level, and a case for a further kind.
#[test]
fn a_report_of_the_first_release_shows_no_false_change() {
    let released: Report = serde_json::from_str(RELEASED).unwrap();
    let with_claim = |result: ScenarioResult| ScenarioResult {
        unclaimed: (result.outcome == Skipped).then(|| feature("MpiJob")),
        ..result
    };
    let mut results: Vec<_> = released.results.iter().cloned().map(with_claim).collect();
    results.push(unclaimed("suspend::queued_job_is_created_suspended::ray_job", "SUS-01", kind("ray_job")));
    let today = RunInfo { features: run().features, kinds: run().kinds, ..released.run.clone() };
    let today = report_of(today, &[], results);

    for comparison in [compare(&released, &today), compare(&today, &released)] {
        let text = comparison.to_string();
        assert_eq!(text.lines().skip(2).collect::<Vec<_>>(), ["", "No regression, 6 scenarios unchanged"]);
    }
}
