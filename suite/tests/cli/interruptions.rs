//! However a run ends, it leaves nothing behind.

use rstest::rstest;
use rustix::process::Signal;
use serde_json::Value;

use crate::support::{QUICK, Running, SLOW, Sandbox, until};

#[derive(Clone, Copy)]
pub enum Moment {
    SetUp,
    MidRun,
}

async fn run_until(sandbox: &Sandbox, moment: Moment) -> Running {
    let run = sandbox.start(&format!("run {SLOW} --report-dir reports"));
    match moment {
        Moment::SetUp => drop(sandbox.process(&["kube-apiserver"]).await),
        Moment::MidRun => sandbox.logged("manager", "worker chosen").await,
    }
    run
}

#[rstest]
#[case::ctrl_c_in_set_up(Signal::INT, Moment::SetUp)]
#[case::ctrl_c_mid_run(Signal::INT, Moment::MidRun)]
#[case::sigterm_in_set_up(Signal::TERM, Moment::SetUp)]
#[case::sigterm_mid_run(Signal::TERM, Moment::MidRun)]
#[tokio::test]
async fn an_interrupted_run_has_no_verdict_and_cleans_up_first(
    #[case] signal: Signal,
    #[case] moment: Moment,
) {
    let sandbox = Sandbox::new();
    let mut run = run_until(&sandbox, moment).await;

    run.signal(signal);

    run.finish().await.exits(2).says("interrupted").never_says("PASS");
    sandbox.is_clean();
    assert_eq!(sandbox.path("reports/report.json").exists(), matches!(moment, Moment::MidRun));
}

#[tokio::test]
async fn both_lanes_of_an_interrupted_run_are_reported_and_removed() {
    let sandbox = Sandbox::new();
    let areas = "pods_ready jobset suspend";
    let scenarios = sandbox.run(&format!("list --format json {areas}")).await.output;
    let mut run = sandbox.start(&format!("run --report-dir reports {areas}"));
    // The second lane begins with this area, while the first waits out the time-outs of `pods_ready`.
    run.prints("  jobset::").await;
    let api_servers = sandbox.processes().into_iter().filter(|(_, it)| it.contains("kube-apiserver")).count();

    run.signal(Signal::INT);

    run.finish().await.exits(2).says("interrupted").never_says("FAIL");
    sandbox.is_clean();
    assert!(api_servers > 3, "one lane has at most three API servers, and there were {api_servers}");
    let count =
        |json: &str, list: &str| serde_json::from_str::<Value>(json).unwrap()[list].as_array().unwrap().len();
    let report = std::fs::read_to_string(sandbox.path("reports/report.json")).unwrap();
    assert_eq!(count(&report, "results"), count(&scenarios, "scenarios"));
}

#[rstest]
#[case::in_set_up(Moment::SetUp)]
#[case::mid_run(Moment::MidRun)]
#[tokio::test]
async fn the_supervisor_cleans_up_after_kill_9(#[case] moment: Moment) {
    let sandbox = Sandbox::new();

    run_until(&sandbox, moment).await.signal(Signal::KILL);

    until("nothing is left", async || sandbox.leftovers().is_empty().then_some(())).await;
}

#[tokio::test]
async fn the_next_run_cleans_up_after_a_killed_supervisor() {
    let sandbox = Sandbox::new();
    let run = run_until(&sandbox, Moment::MidRun).await;

    run.signal(Signal::STOP);
    sandbox.kill(&["--supervise-clusters"]).await;
    drop(run);

    until("no process is left", async || sandbox.processes().is_empty().then_some(())).await;
    assert_ne!(sandbox.leftovers(), [""; 0]);
    sandbox.run(&format!("run {QUICK}")).await.exits(0);
    sandbox.is_clean();
}

#[tokio::test]
async fn an_api_server_that_dies_ends_the_run_with_its_log() {
    let sandbox = Sandbox::new();
    let mut run = run_until(&sandbox, Moment::MidRun).await;

    sandbox.kill(&["/worker1 ", "kube-apiserver"]).await;

    let run = run.finish().await;
    run.exits(2).says("kube-apiserver on worker1 ended").says("Its last lines").never_says("FAIL");
    sandbox.is_clean();
}
