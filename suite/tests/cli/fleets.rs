//! Clusters that run different things, or one thing after another.

use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::Api;
use kube::api::{ListParams, Patch, PatchParams};
use serde_json::json;

use crate::support::Sandbox;

/// The earlier release is ours with another name and another schema, so that a CRD really changes.
#[tokio::test]
async fn jobs_in_every_state_live_through_an_upgrade() {
    let sandbox = Sandbox::new();
    let crds = std::fs::read_to_string(format!("{}/crds.yaml", crate::support::MANIFESTS)).unwrap();
    sandbox.write("crds.yaml", &crds.replace("maxLength: 32768", "maxLength: 32000"));
    sandbox.implementation(|file| {
        (file["name"], file["controllers"][0]["manifests"][0]) = (json!("earlier"), json!("crds.yaml"));
    });

    let run = sandbox.run("run --upgrade-from mine.yaml").await;

    run.exits(0)
        .says("batch-controllers after earlier")
        .says("Conformant in 1 of")
        .says(" 0 failed, 0 skipped");
    sandbox.is_clean();
}

/// Each of the two releases works by itself. The later one takes the first for another manager, and gives its jobs up.
#[tokio::test]
async fn an_upgrade_that_loses_a_dispatched_job_fails() {
    let sandbox = Sandbox::new();
    sandbox.implementation(|file| file["controllers"][0]["config"]["multiKueue"]["origin"] = json!("east"));

    let run = sandbox.run("run dispatched_jobs_run_once --upgrade-from mine.yaml --timeout 10s").await;

    run.exits(1).says("FAIL").says("UPG-04");
}

#[tokio::test]
async fn workers_run_their_own_implementation_and_trust_the_manager_with_little() {
    let sandbox = Sandbox::new();
    sandbox.implementation(|file| {
        file["name"] = json!("other");
        file["kinds"].as_array_mut().unwrap().retain(|kind| kind != "tf_job");
    });
    sandbox.run("up --dir clusters --worker-implementation mine.yaml").await.exits(0);

    let run = sandbox.run("run MK-12 --dir clusters").await;
    run.exits(0)
        .says("batch-controllers with workers of other")
        .says("PASS")
        .says("Not claimed  the kind tf_job");

    let manager = sandbox.client("worker1.internal").await;
    let is_forbidden = |error: kube::Error| matches!(error, kube::Error::Api(status) if status.code == 403);
    let pods = Api::<Pod>::default_namespaced(manager.clone());
    pods.list(&ListParams::default()).await.unwrap();
    assert!(is_forbidden(
        pods.patch("a", &PatchParams::default(), &Patch::Merge(json!({}))).await.unwrap_err()
    ));
    assert!(is_forbidden(Api::<Secret>::all(manager).list(&ListParams::default()).await.unwrap_err()));
}
