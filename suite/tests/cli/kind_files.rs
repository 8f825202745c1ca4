//! A kind of job that only a user's file describes gets its verdict, and a wrong file explains itself.

use rstest::rstest;
use serde_json::json;

use crate::support::Sandbox;

const RENDER_JOB: &str = include_str!("../kinds/render_job.yaml");
const RENDER_JOB_CRD: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/kinds/render-job-crd.yaml");
const PYTORCH_JOB: &str = include_str!("../../../manifests/kinds/pytorch_job.yaml");
const DEFAULTING: &str = "queued_job_is_created_suspended";

/// The CRD prunes and validates, so this also shows that the suite writes only what the file says.
#[tokio::test]
async fn an_invented_kind_gets_its_verdict_under_its_own_crd() {
    let sandbox = Sandbox::new();
    sandbox.write("kind.yaml", RENDER_JOB);
    sandbox.implementation(|file| {
        file["controllers"][0]["manifests"].as_array_mut().unwrap().push(json!(RENDER_JOB_CRD));
    });

    let run = sandbox.run("run ::render_job --kind-file kind.yaml --implementation mine.yaml").await;

    run.exits(0).says(&format!("suspend::{DEFAULTING}::render_job")).says("multikueue::").says(" 0 failed");
    sandbox.is_clean();
}

#[rstest]
#[case::unknown_key("managedBy:", "managedby:", "kind.yaml:6:1: managedby: unknown field")]
#[case::later_format(
    "formatVersion: 1",
    "formatVersion: 2",
    "kind.yaml:1:1: formatVersion: this release reads"
)]
#[case::bad_name("render_job", "Render Job", "kind.yaml:2:1: name: `Render Job` cannot be")]
#[case::name_of_a_shipped_kind("render_job", "ray_job", "kind.yaml:2:1: name: `ray_job` is also the name")]
#[case::bad_pointer(
    "/spec/paused",
    "spec.paused",
    "kind.yaml:5:1: suspend: `spec.paused` is not a JSON Pointer"
)]
#[case::pointer_to_nowhere(
    "/director/pod",
    "/directer/pod",
    "kind.yaml:10:5: podSets[0].template: `/spec/directer/pod` leads nowhere"
)]
#[case::no_pod_template(
    "/director/pod",
    "/director",
    "kind.yaml:10:5: podSets[0].template: sample.spec.director is not a pod"
)]
#[case::same_pod_set_name(
    "name: tiles",
    "name: director",
    "kind.yaml:23:11: sample.spec.farms[0].name: two pod sets"
)]
#[case::status_unlike_its_test(
    "in: [Done]",
    "in: [Over]",
    "kind.yaml:33:5: status.succeeded.write: this status does not meet"
)]
#[case::not_yaml("kind: RenderJob", "kind: Render: Job", "kind.yaml:4:13: cannot be read as YAML")]
#[tokio::test]
async fn a_wrong_file_is_refused_before_any_cluster_starts(
    #[case] good: &str,
    #[case] bad: &str,
    #[case] cause: &str,
) {
    let sandbox = Sandbox::new();
    sandbox.write("kind.yaml", &RENDER_JOB.replacen(good, bad, 1));

    sandbox.run("run --kind-file kind.yaml").await.exits(2).says(cause).says("help:").never_says("Starting");

    sandbox.is_clean();
}

#[rstest]
#[case::name(
    "kind: RenderJob",
    "kind: PaintJob",
    "second.yaml:2:1: name: `render_job` is also the name of first.yaml"
)]
#[case::kind("render_job", "paint_job", "second.yaml:4:1: kind: `RenderJob` is also the kind of first.yaml")]
#[tokio::test]
async fn two_files_may_not_share(#[case] from: &str, #[case] to: &str, #[case] cause: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("first.yaml", RENDER_JOB);
    sandbox.write("second.yaml", &RENDER_JOB.replace(from, to));

    let run = sandbox.run("run --kind-file first.yaml --kind-file second.yaml").await;

    run.exits(2).says(cause).says("help:").never_says("Starting");
}

#[tokio::test]
async fn a_file_that_is_wrong_about_its_kind_fails_a_scenario_that_names_the_field() {
    let sandbox = Sandbox::new();
    sandbox.write("kind.yaml", &PYTORCH_JOB.replace("/runPolicy/suspend", "/runPolicy/paused"));

    let run = sandbox.run(&format!("run {DEFAULTING}::pytorch_job --kind-file kind.yaml --timeout 5s")).await;

    run.exits(1).says("SUS-01").says("paused").never_says("PASS");
}

#[tokio::test]
async fn running_clusters_take_only_the_kind_files_that_they_were_started_with() {
    let sandbox = Sandbox::new();
    sandbox.write("kind.yaml", RENDER_JOB);
    let run = format!("run --dir clusters {DEFAULTING}::render_job --kind-file kind.yaml");
    sandbox.run("up --dir clusters --kind-file kind.yaml").await.exits(0);

    sandbox.run(&run).await.exits(0).says("1 passed");
    sandbox.write("kind.yaml", &RENDER_JOB.replace("/spec/paused", "/spec/halted"));
    sandbox.run(&run).await.exits(2).says("not started with kind.yaml").says("batch-conformance down");

    sandbox.run("down --dir clusters").await.exits(0);
    sandbox.is_clean();
}
