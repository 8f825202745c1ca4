//! `junit.xml`: one test suite for each area. It is red exactly where the exit status is not 0.

use std::io::{self, Write};
use std::time::Duration;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use crate::explanation::explain;
use crate::style::plain;
use crate::text::{escape, escape_lines, first_line};
use crate::verdict::AreaVerdict;
use crate::{Outcome, Report, ScenarioResult};

pub(super) fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut junit = quick_junit::Report::new("batch-conformance");
    junit.timestamp = report.run.started_at.parse().ok();
    junit.set_time(Duration::from_millis(report.duration_ms));
    let was_selected =
        |it: &&AreaVerdict| report.results.iter().any(|result| result.scenario.area == it.area);
    junit.add_test_suites(report.areas.iter().filter(was_selected).map(|area| suite(report, area)));
    if !report.crashes.is_empty() {
        junit.add_test_suite(crashes(&report.crashes));
    }
    junit.serialize(out).map_err(io::Error::other)
}

fn crashes(crashes: &[String]) -> TestSuite {
    const NAME: &str = "crashes";
    let mut suite = TestSuite::new(NAME);
    for (number, crash) in (1..).zip(crashes) {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
        status.set_type("crashed").set_message(escape(first_line(crash).unwrap_or_default()));
        status.set_description(escape_lines(crash));
        let mut case = TestCase::new(format!("crash {number} while no scenario ran"), status);
        case.set_classname(NAME);
        suite.add_test_case(case);
    }
    suite
}

fn suite(report: &Report, area: &AreaVerdict) -> TestSuite {
    let run = &report.run;
    let properties = [
        ("features", run.features.join(",")),
        ("kinds", run.kinds.join(",")),
        ("implementation", run.name_and_version()),
        ("provider", run.provider.clone()),
        ("kubernetes_version", run.kubernetes_version.clone()),
        ("suite_version", run.suite_version.clone()),
        ("seed", run.seed.to_string()),
    ];
    let mut suite = TestSuite::new(area.area.to_string());
    suite.add_property(("verdict".to_owned(), area.verdict.to_string()));
    suite.add_properties(
        area.levels().map(|(level, it)| (format!("{level}_verdict"), it.verdict.to_string())),
    );
    suite.add_properties(properties.map(|(name, value)| (name.to_owned(), escape(&value))));
    let results = report.counted_results().filter(|result| result.scenario.area == area.area);
    suite.add_test_cases(results.map(|result| case(report, result)));
    suite.set_time(suite.test_cases.iter().filter_map(|case| case.time).sum());
    suite
}

fn case(report: &Report, result: &ScenarioResult) -> TestCase {
    let scenario = &result.scenario;
    let mut name = escape(scenario.name());
    // Tools merge cases that have the same name.
    if report.run.repeat > 1 {
        name = format!("{name} (round {})", result.round);
    }
    let mut case = TestCase::new(name, status(report, result));
    case.set_classname(scenario.area.to_string()).set_time(Duration::from_millis(result.duration_ms));
    case.add_property(("level", scenario.level().to_string().as_str()));
    case.add_properties(scenario.requirements.iter().map(|id| ("requirement".to_owned(), escape(id))));
    case.add_properties(result.failed_set_up().map(|id| ("failed_set_up".to_owned(), escape(id))));
    if result.passed_unexpectedly() {
        case.set_system_out("Passed, although listed as a known failure.");
    }
    case
}

fn status(report: &Report, result: &ScenarioResult) -> TestCaseStatus {
    let (mut status, prefix) = match result.outcome {
        Outcome::Passed => return TestCaseStatus::success(),
        Outcome::Failed if report.is_binding(result.scenario.level()) => {
            (TestCaseStatus::non_success(NonSuccessKind::Failure), "")
        }
        Outcome::Failed => (TestCaseStatus::skipped(), "strict requirement not met: "),
        Outcome::KnownFailure => (TestCaseStatus::skipped(), "known failure: "),
        Outcome::Inconclusive => (TestCaseStatus::non_success(NonSuccessKind::Error), "inconclusive: "),
        Outcome::Skipped => (TestCaseStatus::skipped(), ""),
    };
    status.set_type(result.outcome.to_string());
    status.set_message(format!("{prefix}{}", escape(&result.headline().unwrap_or_default())));
    if result.outcome != Outcome::Skipped {
        status.set_description(plain(&explain(result)));
    }
    status
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;
    use rstest::rstest;

    use super::*;
    use crate::RunInfo;
    use crate::samples::{
        HOSTILE, crashed_report, failed_set_up, hostile_report, mixed_report, report, result, run,
    };

    fn xml(report: &Report) -> String {
        let mut bytes = Vec::new();
        write(report, &mut bytes).unwrap();
        String::from_utf8(bytes).unwrap()
    }

    #[test]
    fn a_run_with_every_outcome() {
        assert_snapshot!(xml(&mixed_report()));
    }

    #[rstest]
    #[case::by_default(false, r#"<skipped message="strict requirement not met: "#)]
    #[case::with_the_flag(true, "<failure ")]
    fn a_strict_failure_is_red_only_if_it_fails_the_run(#[case] strict: bool, #[case] element: &str) {
        let results = vec![result("jobset::a", "STR-01", Outcome::Failed)];
        let xml = xml(&Report::new(RunInfo { strict, ..run() }, &[], results, Duration::ZERO));
        assert!(xml.contains(element), "{xml}");
    }

    #[test]
    fn a_failed_set_up_is_red_and_blames_the_requirement_that_it_relies_on() {
        let xml = xml(&report(vec![failed_set_up()]));
        let failure = &xml[xml.find("<failure message=\"The set-up failed").unwrap()..];
        assert!(failure.contains("MK-01  A MultiKueueCluster") && !failure.contains("GC-12"), "{xml}");
        assert!(xml.contains(r#"<property name="failed_set_up" value="MK-01"/>"#), "{xml}");
    }

    #[test]
    fn a_crash_is_a_red_case() {
        let xml = xml(&crashed_report());
        assert_eq!(quick_junit::Report::deserialize_from_str(&xml).unwrap().failures, 1);
        assert!(xml.contains(r#"<failure message="queueing on manager ended with exit status 2""#), "{xml}");
        assert!(xml.contains("panic: index out of range"), "{xml}");
    }

    #[test]
    fn rounds_have_names_of_their_own() {
        let results =
            [1, 2].map(|round| ScenarioResult { round, ..result("jobset::a", "JS-01", Outcome::Passed) });
        let xml = xml(&Report::new(RunInfo { repeat: 2, ..run() }, &[], results.into(), Duration::ZERO));
        assert!(xml.contains(r#"name="a (round 1)""#) && xml.contains(r#"name="a (round 2)""#), "{xml}");
    }

    #[test]
    fn markup_and_control_characters_stay_text() {
        let xml = xml(&hostile_report());
        assert!(!xml.contains("<script") && !xml.contains(['\0', '\x1b', '\u{ffff}']), "{xml}");

        let read = quick_junit::Report::deserialize_from_str(&xml).unwrap();
        let TestCaseStatus::NonSuccess { message, .. } = &read.test_suites[0].test_cases[0].status else {
            panic!("the case did not fail: {xml}");
        };
        assert_eq!(message.as_deref(), Some(escape(HOSTILE).as_str()));
    }
}
