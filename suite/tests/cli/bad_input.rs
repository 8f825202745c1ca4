//! Bad input ends with exit status 2 and its cause, before any scenario runs.

use std::net::TcpListener;

use rstest::rstest;
use serde_json::{Value, json};

use crate::support::{Finished, QUICK, Running, Sandbox};

#[track_caller]
fn is_refused(sandbox: &Sandbox, run: &Finished, causes: &[&str]) {
    run.exits(2).never_says("Running ");
    for cause in causes {
        run.says(cause);
    }
    sandbox.is_clean();
}

#[rstest]
#[case::idle_filter("run no_such_thing", &["`no_such_thing` matches no scenario", "batch-conformance list"])]
#[case::all_skipped("run suspend --skip suspend", &["--skip leaves no scenario"])]
#[case::unknown_version("run --kubernetes-version 1.2", &["1.2", "1.34"])]
#[case::no_implementation_file("run --implementation none.yaml", &["cannot read none.yaml"])]
#[case::endless_implementation_file("run --implementation /dev/zero", &["larger than the limit"])]
#[case::unwritable_report_folder("run --report-dir /dev/null/reports", &["/dev/null/reports"])]
#[case::nothing_is_up("run --dir clusters", &["no clusters are up", "batch-conformance up"])]
#[case::no_kubeconfig("run --provider existing --dir .", &["manager.kubeconfig does not exist"])]
#[case::no_report("compare old.json new.json", &["old.json"])]
#[case::unknown_fault("run --faults crash,fire", &["`fire` is no fault", "lost-reply"])]
#[case::wrong_write("run --faults lag --write 3", &["CLUSTER:VERB:RESOURCE:NUMBER"])]
#[case::faults_on_kind("run --faults all --provider kind", &["--faults needs the local provider"])]
#[case::no_such_shard("run --shard 3/2", &["K from 1 to N"])]
#[case::too_many_shards("run unqueued_job_is_left_alone::job_set --shard 1/2", &["fill only 1 of 2 shards"])]
#[case::no_baseline("bench --against old.json", &["cannot read old.json"])]
#[tokio::test]
async fn command_line(#[case] arguments: &str, #[case] causes: &[&str]) {
    let sandbox = Sandbox::new();
    is_refused(&sandbox, &sandbox.run(arguments).await, causes);
}

#[rstest]
#[case::unknown_key("bianry", json!("x"), &["mine.yaml:", "unknown field `bianry`"])]
#[case::wrong_type("args", json!(7), &["mine.yaml:", "controllers[0].args: invalid type"])]
#[case::unset_variable("binary", json!("${NOBODY_SETS_THIS}"), &["NOBODY_SETS_THIS is not set"])]
#[case::missing_binary("binary", json!("bin/missing"), &["bin/missing does not exist"])]
#[case::controller_exits("config", json!({"cohorts": true}), &["exit status: 1", "unknown field `cohorts`"])]
#[tokio::test]
async fn implementation_file(#[case] key: &str, #[case] value: Value, #[case] causes: &[&str]) {
    let sandbox = Sandbox::new();
    sandbox.implementation(|file| file["controllers"][0][key] = value);
    is_refused(&sandbox, &sandbox.run("run --implementation mine.yaml").await, causes);
}

#[tokio::test]
async fn unreachable_cluster() {
    let sandbox = Sandbox::new();
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let kubeconfig = json!({
        "current-context": "it",
        "contexts": [{"name": "it", "context": {"cluster": "it"}}],
        "clusters": [{"name": "it", "cluster": {"server": format!("https://{closed}")}}],
    });
    sandbox.write("mine/manager.kubeconfig", &kubeconfig.to_string());

    let run = sandbox.run("run --provider existing --dir mine").await;

    is_refused(&sandbox, &run, &["cannot reach the manager cluster", &closed.to_string()]);
}

#[tokio::test]
async fn kind_without_docker() {
    let sandbox = Sandbox::new();
    let run = Running::start(sandbox.command("run --provider kind").env("PATH", "")).finish().await;
    is_refused(&sandbox, &run, &["Docker", "help:"]);
}

#[tokio::test]
async fn failed_download() {
    let sandbox = Sandbox::new();
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut command = sandbox.command(&format!("run {QUICK}"));
    command.env("CONFORMANCE_CACHE_DIR", "cache").env_remove("CONFORMANCE_BINARIES_DIR");
    command.env("CONFORMANCE_MIRROR", format!("http://{closed}")).env("NO_PROXY", "127.0.0.1");

    let run = Running::start(&mut command).finish().await;

    is_refused(&sandbox, &run, &["cannot download", "CONFORMANCE_MIRROR"]);
}
