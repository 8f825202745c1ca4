//! Scenarios that test the suite itself, on real clusters. This program is a small suite of its own, and runs itself.
#![expect(clippy::unwrap_used, reason = "clippy exempts tests, but not their helpers")]

mod admission;
#[path = "../../../src/prelude.rs"]
mod prelude;
mod replacement_pods;

use std::process::{Command, ExitCode};
use std::sync::LazyLock;

use libtest_mimic::{Arguments, Failed, Trial};
use report::{Outcome, ScenarioResult};
use serde::Deserialize;

const AS_THE_SUITE: &str = "RUNNER_TEST_AS_THE_SUITE";

/// Each scenario, its outcome, and a part of the explanation.
const EXPECTED: [(&str, Outcome, &str); 10] = [
    ("replacement_pods::replaced_pod_is_let_go", Outcome::Passed, ""),
    ("replacement_pods::jobs_are_described_and_steered::job", Outcome::Passed, ""),
    ("replacement_pods::jobs_are_described_and_steered::job_set", Outcome::Passed, ""),
    ("replacement_pods::orders_are_forced", Outcome::Passed, ""),
    ("admission::never_of_an_empty_set", Outcome::Failed, "has no history"),
    ("admission::absence_in_a_missing_namespace", Outcome::Inconclusive, "no namespace there"),
    ("admission::emptiness_of_a_missing_namespace", Outcome::Inconclusive, "no namespace there"),
    ("admission::absence_under_a_missing_owner", Outcome::Failed, "Job missing on manager has no history"),
    ("admission::malformed_status::mpi_job", Outcome::Failed, "status.conditions is no list of conditions"),
    ("admission::failed_set_up", Outcome::Failed, "set-up: ADM-03"),
];

static RESULTS: LazyLock<Vec<ScenarioResult>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct Report {
        results: Vec<ScenarioResult>,
    }
    let folder = tempfile::tempdir().unwrap();
    let run = suite().arg("run").arg("--report-dir").arg(folder.path()).output().unwrap();
    let report = std::fs::read(folder.path().join("report.json"));
    let report = report.unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&run.stderr)));
    serde_json::from_slice::<Report>(&report).unwrap().results
});

fn main() -> ExitCode {
    if let Some(status) = clusters::supervise_if_asked() {
        return status;
    }
    if std::env::var_os(AS_THE_SUITE).is_some() {
        return runner::main(&runner::Suite { manifest_dir: env!("CARGO_MANIFEST_DIR") });
    }
    let trials = EXPECTED.map(|(id, outcome, text)| {
        Trial::test(id, move || {
            let result = RESULTS.iter().find(|result| result.scenario.id == id).ok_or("it did not run")?;
            let failure = result.failure.clone().unwrap_or_default();
            let (reason, set_up) =
                (result.reason.clone().unwrap_or_default(), failure.set_up.unwrap_or_default());
            let explanation = format!("{reason}{} set-up: {set_up}", failure.message);
            if result.outcome == outcome && explanation.contains(text) {
                return Ok(());
            }
            Err(format!("{}: {explanation}", result.outcome).into())
        })
    });
    let trials =
        trials.into_iter().chain([Trial::test("workers_start_when_missed", workers_start_when_missed)]);
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

fn workers_start_when_missed() -> Result<(), Failed> {
    let run = suite().args(["run", "undeclared_worker_is_there"]).output()?;
    let said = String::from_utf8_lossy(&run.stderr);
    if run.status.success() && said.contains("Starting over, with workers") {
        Ok(())
    } else {
        Err(said.into())
    }
}

fn suite() -> Command {
    let mut suite = Command::new(std::env::current_exe().unwrap());
    suite.env(AS_THE_SUITE, "1").env_remove("CONFORMANCE_REPORT_DIR");
    suite
}
