//! Results for the tests of this crate.

use std::time::Duration;

use crate::{Change, Claim, Failure, LogLine, Outcome, Report, RunInfo, ScenarioInfo, ScenarioResult};

/// Text that would do harm if a renderer took it for anything but text.
pub const HOSTILE: &str =
    "</pre>\"'><script>alert(1)</script>]]>&amp;{{ 7 * 7 }}\x1b[2J\r\0\u{202e}\u{ffff}.";

/// Written by a real run of the first release.
pub const RELEASED: &str = include_str!("../../tests/released/report.json");

pub fn run() -> RunInfo {
    RunInfo {
        worker_implementation: None,
        upgraded_from: None,
        digests: std::collections::BTreeMap::new(),
        suite_version: "0.1.0".into(),
        implementation: "example".into(),
        implementation_version: Some("1.2.3".into()),
        features: vec!["Queueing".into(), "JobSet".into()],
        kinds: vec!["job".into(), "job_set".into()],
        known_races: Vec::new(),
        provider: "local".into(),
        kubernetes_version: "1.34.1".into(),
        filters: Vec::new(),
        skips: Vec::new(),
        strict: false,
        repeat: 1,
        seed: 42,
        shard: None,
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
        Outcome::Skipped => Some("it needs a worker to itself"),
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
        behaviour: None,
        habits: Vec::new(),
        fault: None,
        rerun: format!("batch-conformance run {id} --keep"),
    }
}

pub fn feature(name: &str) -> Claim {
    Claim::Feature(name.into())
}

pub fn kind(name: &str) -> Claim {
    Claim::Kind(name.into())
}

pub fn unclaimed(id: &str, proves: &str, claim: Claim) -> ScenarioResult {
    let reason = Some(format!("{claim} is not claimed"));
    ScenarioResult { reason, unclaimed: Some(claim), ..result(id, proves, Outcome::Skipped) }
}

/// A scenario of GC-12 that got no further than a step which relies on MK-01.
pub fn failed_set_up() -> ScenarioResult {
    let message = "MultiKueueCluster worker1 did not become active".into();
    ScenarioResult {
        failure: Some(Failure { message, set_up: Some("MK-01".into()), ..Failure::default() }),
        ..result("multikueue_gc::orphan_is_collected", "GC-12", Outcome::Failed)
    }
}

/// A run in which every scenario passed before the controller crashed.
pub fn crashed_report() -> Report {
    let crash = "queueing on manager ended with exit status 2\npanic: index out of range";
    report(vec![result("jobset::a", "JS-01", Outcome::Passed)]).with_crashes(vec![crash.into()])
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
    report_of(run(), &[], results)
}

/// It has only the areas of its scenarios, so that no test depends on which others the suite has.
pub fn report_of(run: RunInfo, catalogue: &[ScenarioInfo], results: Vec<ScenarioResult>) -> Report {
    let mut report = Report::new(run, catalogue, results, Duration::from_millis(14_900));
    report.areas.retain(|it| report.scenarios.iter().any(|scenario| scenario.area == it.area));
    report
}

/// A run with [`HOSTILE`] in every place that text from outside can reach.
pub fn hostile_report() -> Report {
    let list = || vec![HOSTILE.to_owned()];
    let run =
        RunInfo { implementation: HOSTILE.into(), filters: list(), features: list(), kinds: list(), ..run() };
    let mut set_up = failed_set_up();
    set_up.failure = Some(Failure { set_up: Some(HOSTILE.into()), ..Failure::default() });
    let results = vec![hostile_result(), set_up, unclaimed("jobset::z", "JS-01", kind(HOSTILE))];
    report_of(run, &[], results).with_crashes(list())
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
        unclaimed("suspend::queued_job_is_created_suspended::ray_job", "SUS-01", kind("ray_job")),
        unclaimed("suspend::unqueued_job_is_left_alone::ray_job", "SUS-02", kind("ray_job")),
        unclaimed("jobset::first_failure_rule_decides", "JS-12", feature("JobSetFailureRules")),
        result("suspend::controller_is_down", "SUS-16", Outcome::Skipped),
        result("jobset::children_drop_the_old_flavor", "STR-01", Outcome::KnownFailure),
        dispatch(),
        result("multikueue::status_is_copied", "MK-11", Outcome::Inconclusive),
    ];
    let run = RunInfo { skips: vec!["admission".into()], ..run() };
    report_of(run, &[scenario("admission::fits", &["ADM-03"])], results)
}
