use std::fs::File;
use std::io::Read;

use insta::assert_snapshot;

use super::*;
use crate::samples::{
    crashed_report, failed_set_up, hostile_report, mixed_report, report, report_of, result, run, scenario,
};
use crate::style::plain;

fn replay(report: &Report, out: impl Write + Send + 'static) {
    let mut terminal = Terminal { out: Box::new(out), interactive: false, progress: None, repeated: false };
    terminal.handle(&Event::RunStarted { run: &report.run, scenarios: report.results.len() });
    for result in &report.results {
        terminal.handle(&Event::ScenarioStarted(&result.scenario));
        terminal.handle(&Event::ScenarioFinished(result));
    }
    terminal.handle(&Event::RunFinished(report));
}

/// What a run prints into a file.
fn printed(report: &Report) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    replay(report, AutoStream::never(file.reopen().unwrap()));
    let mut text = String::new();
    File::open(file.path()).unwrap().read_to_string(&mut text).unwrap();
    text
}

#[test]
fn a_run_with_every_outcome() {
    assert_snapshot!(printed(&mixed_report()));
}

#[test]
fn a_repeated_run_names_what_varied_and_its_seed() {
    let rounds = (1..=3).flat_map(|round| {
        let flaky = if round == 2 { Outcome::Inconclusive } else { Outcome::Passed };
        [result("jobset::steady", "JS-01", Outcome::Passed), result("jobset::flaky", "JS-02", flaky)]
            .map(|result| ScenarioResult { round, ..result })
    });
    let catalogue = [scenario("jobset::filtered_out", &["JS-03"])];
    let run = RunInfo { repeat: 3, ..run() };
    assert_snapshot!(printed(&report_of(run, &catalogue, rounds.collect())));
}

#[test]
fn a_failed_set_up_quotes_only_the_requirement_that_it_relies_on() {
    let text = printed(&report(vec![failed_set_up()]));
    assert_eq!(text.matches("The set-up failed at a step that relies on MK-01").count(), 2, "{text}");
    assert!(text.contains("MK-01  A MultiKueueCluster") && !text.contains("GC-12"), "{text}");
}

#[test]
fn a_crash_is_shown_and_is_the_headline() {
    assert_snapshot!(printed(&crashed_report()));
}

#[test]
fn outside_text_cannot_steer_the_summary() {
    let text = summary::summary(&hostile_report());
    assert!(!text.contains("\x1b[2J") && !text.contains(['\r', '\0', '\u{202e}']), "{text:?}");
}

#[test]
fn a_long_list_of_failures_is_cut_short() {
    let results = (0..25).map(|n| result(&format!("jobset::a::{n:02}"), "JS-01", Outcome::Failed));
    let text = plain(&summary::summary(&report(results.collect())));
    assert!(text.contains("jobset::a::19") && !text.contains("jobset::a::20"), "{text}");
    assert!(text.contains("and 5 more") && text.ends_with("\n0 passed, 25 failed, 0 skipped\n"), "{text}");
}

#[test]
fn a_closed_pipe_does_not_end_the_run() {
    let (reader, mut writer) = io::pipe().unwrap();
    drop(reader);
    replay(&mixed_report(), writer.try_clone().unwrap());
    assert_eq!(writer.write(b"x").unwrap_err().kind(), io::ErrorKind::BrokenPipe);
}
