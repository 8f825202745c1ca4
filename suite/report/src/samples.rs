//! Results for the tests of this crate.

use std::time::Duration;

use crate::{Change, Failure, LogLine, Outcome, Report, RunInfo, ScenarioInfo, ScenarioResult};

/// Text that would do harm if a renderer took it for anything but text.
pub const HOSTILE: &str =
    "</pre>\"'><script>alert(1)</script>]]>&amp;{{ 7 * 7 }}\x1b[2J\r\0\u{202e}\u{ffff}.";

pub fn run() -> RunInfo {
    RunInfo {
        suite_version: "0.1.0".into(),
        implementation: "example".into(),
        implementation_version: Some("1.2.3".into()),
        features: Vec::new(),
        kinds: Vec::new(),
        provider: "local".into(),
        kubernetes_version: "1.34.1".into(),
        filters: Vec::new(),
        skips: Vec::new(),
        strict: false,
        repeat: 1,
        seed: 42,
        started_at: "2026-01-02T03:04:05Z".into(),
    }
}

pub fn scenario(id: &str, proves: &[&str]) -> ScenarioInfo {
    let area = id.split("::").next().unwrap();
    ScenarioInfo {
        id: id.into(),
        area: area.parse().unwrap(),
        requirements: proves.iter().map(ToString::to_string).collect(),
        source: format!("suite/src/{area}.rs:10"),
    }
}

pub fn result(id: &str, proves: &str, outcome: Outcome) -> ScenarioResult {
    let reason = match outcome {
        Outcome::Passed | Outcome::Failed => None,
        Outcome::Skipped => Some("the feature is not claimed"),
        Outcome::Inconclusive => Some("the watch on worker1 has a gap"),
        Outcome::KnownFailure => Some("child Jobs keep the old keys"),
    };
    let failed = matches!(outcome, Outcome::Failed | Outcome::KnownFailure);
    ScenarioResult {
        scenario: scenario(id, &[proves]),
        round: 1,
        outcome,
        started_ms: 100,
        duration_ms: if outcome == Outcome::Skipped { 0 } else { 400 },
        reason: reason.map(Into::into),
        unclaimed: None,
        listed_as_known_failure: outcome == Outcome::KnownFailure,
        failure: failed.then(|| Failure { message: "the update was accepted".into(), ..Failure::default() }),
        timeline: Vec::new(),
        log: Vec::new(),
        rerun: format!("batch-conformance run {id} --keep"),
    }
}

pub fn change(at_ms: u64, cluster: &str, object: &str, writer: &str, summary: &str) -> Change {
    let (kind, name) = object.split_once(' ').unwrap();
    let [cluster, kind, name, writer, summary] = [cluster, kind, name, writer, summary].map(Into::into);
    Change { at_ms, cluster, kind, name, writer, summary }
}

pub fn log_line(at_ms: u64, cluster: &str, text: &str) -> LogLine {
    LogLine { at_ms, cluster: cluster.into(), process: "queueing".into(), text: text.into() }
}

/// A report whose catalogue is just the scenarios that ran.
pub fn report(results: Vec<ScenarioResult>) -> Report {
    Report::new(run(), &[], results, Duration::from_millis(14_900))
}

/// A failure with [`HOSTILE`] in every place that text from outside can reach.
pub fn hostile_result() -> ScenarioResult {
    let text = || HOSTILE.to_owned();
    ScenarioResult {
        scenario: ScenarioInfo { source: text(), ..scenario(&format!("jobset::{HOSTILE}"), &[HOSTILE]) },
        reason: Some(text()),
        failure: Some(Failure {
            message: text(),
            location: Some(text()),
            expected: None,
            actual: Some(text()),
            set_up: None,
        }),
        timeline: vec![Change {
            at_ms: 1,
            cluster: text(),
            kind: text(),
            name: text(),
            writer: text(),
            summary: text(),
        }],
        log: vec![LogLine { at_ms: 1, cluster: text(), process: text(), text: text() }],
        rerun: text(),
        ..result("jobset::a", "JS-01", Outcome::Failed)
    }
}

fn failed_replacement() -> ScenarioResult {
    let condition =
        |status| Some(format!("status.conditions[WaitingForReplacementPods]:\n  status: \"{status}\""));
    ScenarioResult {
        duration_ms: 10_600,
        failure: Some(Failure {
            message: "Workload train on manager did not reach this within 10s".into(),
            location: Some("suite/src/replacement_pods.rs:14".into()),
            expected: condition("False"),
            actual: condition("True"),
            set_up: None,
        }),
        timeline: vec![
            change(310, "manager", "Pod train-0", "suite", "phase: Running -> Failed"),
            change(350, "manager", "Workload train", "queueing", "WaitingForReplacementPods: True"),
            change(520, "manager", "Pod train-2", "suite", "created, gated"),
            change(580, "manager", "Pod train-2", "queueing", "gate removed"),
        ],
        log: vec![log_line(590, "manager", "WARN status patch refused workload=train code=409")],
        ..result("replacement_pods::failed_pod_is_replaced_in_place", "RPL-10", Outcome::Failed)
    }
}

fn dispatch() -> ScenarioResult {
    ScenarioResult {
        timeline: vec![
            change(10, "manager", "Job train", "suite", "created, suspended"),
            change(90, "worker1", "Workload train", "multikueue", "created"),
            change(95, "worker2", "Workload train", "multikueue", "created"),
            change(160, "worker2", "Workload train", "queueing", "Admitted: True"),
            change(220, "worker1", "Workload train", "multikueue", "deleted"),
            change(300, "manager", "Job train", "queueing", "suspend: true -> false"),
        ],
        ..result("multikueue::first_admission_wins", "MK-08", Outcome::Passed)
    }
}

/// A run with every outcome, and a scenario that was filtered out.
pub fn mixed_report() -> Report {
    let results = vec![
        result("suspend::queued_job_is_created_suspended::job", "SUS-01", Outcome::Passed),
        ScenarioResult {
            unclaimed: None,
        listed_as_known_failure: true,
            reason: Some("the webhook ignores MPIJobs".into()),
            ..result("suspend::queued_job_is_created_suspended::mpi_job", "SUS-01", Outcome::Passed)
        },
        failed_replacement(),
        result("jobset::creates_children", "JS-03", Outcome::Passed),
        result("jobset::first_failure_rule_decides", "JS-12", Outcome::Skipped),
        result("jobset::children_drop_the_old_flavor", "STR-01", Outcome::KnownFailure),
        dispatch(),
        result("multikueue::status_is_copied", "MK-11", Outcome::Inconclusive),
    ];
    let run = RunInfo { skips: vec!["admission".into()], ..run() };
    Report::new(run, &[scenario("admission::fits", &["ADM-03"])], results, Duration::from_millis(14_900))
}
