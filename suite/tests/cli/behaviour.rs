//! `compare --behaviour` shows what no assertion names.

use crate::support::Sandbox;

const SCENARIO: &str = "pod_is_ungated_with_its_flavors_node_labels";

#[tokio::test]
async fn two_runs_differ_only_if_the_controllers_do() {
    let sandbox = Sandbox::new();
    sandbox.implementation(|file| {
        file["controllers"][0]["config"].as_object_mut().unwrap().remove("waitForPodsReady");
    });
    for run in ["first", "second", "changed --implementation mine.yaml"] {
        sandbox.run(&format!("run {SCENARIO} --report-dir {run}")).await.exits(0);
    }
    let compare = async |options| sandbox.run(&format!("compare first/report.json {options}")).await;

    compare("second/report.json --behaviour").await.exits(0).says("No difference in 1 scenario");
    compare("changed/report.json").await.exits(0);
    compare("changed/report.json --behaviour --report-dir page")
        .await
        .exits(1)
        .says("PodsReady")
        .says(SCENARIO);
    assert!(std::fs::read_to_string(sandbox.path("page/behaviour.html")).unwrap().contains("PodsReady"));
    sandbox.is_clean();
}
