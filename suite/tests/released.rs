//! What the first release offered still works. It wrote the files in `released/`: never edit them.
#![expect(clippy::unwrap_used, reason = "clippy exempts tests, but not their helpers")]

use std::fs;
use std::process::Command;

use rstest::rstest;
use serde::Deserialize;
use tempfile::TempDir;

/// The output of `list`: each line has an id, its level and its requirements.
const SCENARIOS: &str = include_str!("released/scenarios.txt");
/// Each line has an id and its level.
const REQUIREMENTS: &str = include_str!("released/requirements.txt");
/// Each line has arguments that a `--help` offered and, after `#`, the variable that stands for the option.
const COMMAND_LINE: &str = include_str!("released/command-line.txt");
/// A run with two passes, a failure, a known failure and two skips.
const REPORT: &str = include_str!("released/report.json");

/// `arguments` are separated by spaces.
fn command(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_batch-conformance"));
    command.args(arguments.split_whitespace()).env_clear();
    command
}

/// Requires this exit status, and returns all that was printed.
#[track_caller]
fn exits(command: &mut Command, status: i32) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "{command:?} printed:\n{text}");
    text
}

fn compare(old: &str, new: &str, status: i32) -> String {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("old.json"), old).unwrap();
    fs::write(folder.path().join("new.json"), new).unwrap();
    exits(command("compare old.json new.json").current_dir(&folder), status)
}

fn with_outcome(report: &str, from: &str, to: &str) -> String {
    report.replace(&format!(r#""outcome": "{from}""#), &format!(r#""outcome": "{to}""#))
}

/// A scenario may come to prove more than it did.
#[test]
fn every_scenario_keeps_its_id_level_and_requirements() {
    let listing = exits(&mut command("list"), 0);
    let listed: Vec<Vec<_>> = listing.lines().map(|line| line.split_whitespace().collect()).collect();
    let is_lost = |line: &&str| {
        let old: Vec<_> = line.split(' ').collect();
        !listed.iter().any(|new| new[..2] == old[..2] && old[2..].iter().all(|id| new.contains(id)))
    };
    assert_eq!(SCENARIOS.lines().count(), 417);
    assert_eq!(SCENARIOS.lines().filter(is_lost).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn every_requirement_keeps_its_id_and_level() {
    #[derive(Deserialize)]
    struct Listing {
        requirements: Vec<Requirement>,
    }

    #[derive(Deserialize)]
    struct Requirement {
        id: String,
        level: String,
    }

    let listing: Listing = serde_json::from_str(&exits(&mut command("list --format json"), 0)).unwrap();
    let listed: Vec<_> = listing.requirements.iter().map(|it| format!("{} {}", it.id, it.level)).collect();
    let lost: Vec<_> = REQUIREMENTS.lines().filter(|old| !listed.iter().any(|new| new == old)).collect();
    assert_eq!(lost, [""; 0]);
}

/// The arguments before `--help` are checked, and the help shows each variable that the command has read.
#[test]
fn every_command_option_and_variable_is_accepted() {
    for line in COMMAND_LINE.lines() {
        let (arguments, variable) = line.split_once(" # ").map_or((line, None), |(a, b)| (a, Some(b)));
        let mut command = command(&format!("{arguments} --help"));
        let help = exits(command.envs(variable.map(|variable| (variable, "set"))), 0);
        assert!(variable.is_none_or(|variable| help.contains(&format!("{variable}=set"))), "{line}:\n{help}");
    }
    for arguments in ["help", "help run", "-h", "--help", "-V", "--version"] {
        assert!(exits(&mut command(arguments), 0).contains("batch-conformance"));
    }
}

#[test]
fn compare_reads_every_result_of_a_report() {
    let all_passed = ["failed", "known_failure", "skipped"]
        .iter()
        .fold(REPORT.to_owned(), |report, outcome| with_outcome(&report, outcome, "passed"));
    let output = compare(&all_passed, REPORT, 1);
    for expected in [
        "example 1.0.0 on local, Kubernetes 1.34.3",
        "suspend::illegal_queue_name_is_refused::job  passed -> failed",
        "A write that must be refused got another answer",
        "suspend::illegal_queue_name_is_refused::job_set  passed -> known failure",
        "JobSets are not validated yet",
        "suspend::illegal_queue_name_is_refused::mpi_job  passed -> skipped",
        "MpiJob is not claimed or not installed",
        "4 regressions, 2 scenarios unchanged",
    ] {
        assert!(output.contains(expected), "it does not say `{expected}`:\n{output}");
    }
}

#[rstest]
#[case::unchanged(REPORT.into(), 0)]
#[case::fixed(with_outcome(REPORT, "failed", "passed"), 0)]
#[case::broken(with_outcome(REPORT, "passed", "failed"), 1)]
#[case::no_longer_checked(with_outcome(REPORT, "passed", "skipped"), 1)]
#[case::inconclusive(with_outcome(REPORT, "passed", "inconclusive"), 2)]
#[case::cut_short(REPORT[..1000].into(), 2)]
#[case::later_format(REPORT.replace(r#""format_version": 1"#, r#""format_version": 99"#), 2)]
fn compare_keeps_its_exit_status(#[case] new: String, #[case] status: i32) {
    compare(REPORT, &new, status);
}

#[rstest]
#[case::unknown_command("walk", "walk")]
#[case::unknown_option("run --fast --help", "--fast")]
#[case::bad_value("run --provider cloud --help", "cloud")]
#[case::idle_filter("run no_such_thing", "no_such_thing")]
#[case::idle_filter_of_list("list no_such_thing", "no_such_thing")]
#[case::no_report("compare none.json none.json", "none.json")]
#[case::no_baseline("bench --against none.json", "none.json")]
fn bad_input_exits_with_2(#[case] arguments: &str, #[case] cause: &str) {
    let output = exits(&mut command(arguments), 2);
    assert!(output.contains(cause), "{output}");
}
