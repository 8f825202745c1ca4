//! What is wrong with an implementation shows in the verdict, and explains itself.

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
async fn a_controller_that_crashes_fails_the_scenario_with_its_log() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.start(&format!("run {SLOW} --strict --timeout 5s"));
    run.prints("Running ").await;
    sandbox.logged("manager", "worker chosen").await;

    sandbox.kill(&["/manager/controllers/"]).await;

    run.finish().await.exits(1).says("batch-controllers on manager ended").says("worker chosen");
    sandbox.is_clean();
}
