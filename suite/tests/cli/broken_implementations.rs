//! What is wrong with an implementation shows in the verdict, and explains itself.

use rustix::process::{Signal, kill_process};
use serde_json::json;

use crate::support::{SLOW, Sandbox};

const DEFAULTING: &str = "queued_job_is_created_suspended";

#[tokio::test]
async fn missing_webhooks_are_named_and_show_as_a_regression() {
    let sandbox = Sandbox::new();
    sandbox.implementation(|file| {
        file["controllers"][0]["omit"] =
            json!(["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"]);
    });

    sandbox.run(&format!("run {DEFAULTING} --report-dir old")).await.exits(0);
    let run = sandbox.run(&format!("run {DEFAULTING} --report-dir new --implementation mine.yaml")).await;

    run.exits(1)
        .says("SUS-01")
        .says("No mutating webhook")
        .says("not conformant")
        .says("Rerun:")
        .never_says("PASS");
    for file in ["report.json", "junit.xml", "report.html"] {
        assert!(std::fs::read_to_string(sandbox.path("new").join(file)).unwrap().contains(DEFAULTING));
    }
    sandbox.run("compare old/report.json new/report.json").await.exits(1).says(DEFAULTING);
    sandbox.run("compare new/report.json old/report.json").await.exits(0);
    sandbox.is_clean();
}

/// The one that is left out runs with collection off anyway, as do those that only try to start the controller.
#[tokio::test]
async fn every_collection_scenario_fails_when_nothing_is_collected() {
    let sandbox = Sandbox::new();
    sandbox.implementation(|file| file["controllers"][0]["config"]["multiKueue"]["gcInterval"] = json!("0s"));
    let others = "--skip zero_interval --skip _is_refused --skip losing_offer";

    let arguments = format!("run multikueue_gc {others} --implementation mine.yaml --timeout 6s");
    let run = sandbox.run(&arguments).await;

    run.exits(1).says("it is deleted").never_says("PASS").never_says("SKIP");
}

#[tokio::test]
async fn a_crash_fails_the_scenario_with_its_log_though_it_is_a_known_failure() {
    let sandbox = Sandbox::new();
    sandbox
        .implementation(|file| file["knownFailures"] = json!([{"matches": SLOW, "reason": "It is slow."}]));
    let mut run = sandbox.start(&format!("run {SLOW} --strict --timeout 5s --implementation mine.yaml"));
    run.prints("Running ").await;
    sandbox.logged("manager", "worker chosen").await;

    sandbox.kill(&["/manager/controllers/"]).await;

    run.finish().await.exits(1).says("batch-controllers on manager ended").says("worker chosen");
    sandbox.is_clean();
}

#[tokio::test]
async fn a_crash_after_the_last_scenario_fails_the_run() {
    let sandbox = Sandbox::new();
    sandbox.implementation(|_| {});
    let mut run = sandbox.start("run finished_job_set_goes --worker-implementation mine.yaml");
    run.prints("Running ").await;
    // The scenario takes seconds, and needs no worker. A stopped controller there holds the run at its last look at them.
    let controller = sandbox.process(&["/worker2/controllers/"]).await;
    kill_process(controller, Signal::STOP).unwrap();
    run.prints("PASS").await;

    kill_process(controller, Signal::KILL).unwrap();

    run.finish().await.exits(1).says("Crashed while no scenario ran").says("on worker2 ended");
    sandbox.is_clean();
}

#[tokio::test]
async fn a_failed_set_up_is_not_excused_as_its_scenarios_known_failure() {
    let sandbox = Sandbox::new();
    sandbox.implementation(|file| {
        file["controllers"][0]["config"]["multiKueue"]["gcInterval"] = json!("0s");
        file["knownFailures"] = json!([{"matches": "GC-02", "reason": "Copies are not kept."}]);
    });

    let run = sandbox.run("run GC-02 --implementation mine.yaml --timeout 6s").await;

    run.exits(1).says("The set-up failed at a step that relies on GC-01").never_says("KNOWN");
}
