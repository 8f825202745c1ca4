//! A run that is spread over machines gives the reports of one run.

use serde_json::Value;

use crate::support::Sandbox;

#[tokio::test]
async fn merged_shards_hold_each_scenario_once() {
    let sandbox = Sandbox::new();
    for number in [1, 2] {
        let run = sandbox.run(&format!("run SUS-01 --shard {number}/2 --report-dir {number}")).await;
        run.exits(0);
    }
    let selected = sandbox.run("list SUS-01 --format json").await.output;
    let selected = serde_json::from_str::<Value>(&selected).unwrap()["scenarios"].as_array().unwrap().len();

    let merge = sandbox.run("merge --report-dir whole 2/report.json 1/report.json").await;

    merge.exits(0).says(&format!("\n{selected} passed, 0 failed"));
    assert!(
        ["report.json", "junit.xml", "report.html"].iter().all(|it| sandbox.path("whole").join(it).is_file())
    );
    sandbox.run("merge 1/report.json").await.exits(2).says("missing: 2");
    sandbox.is_clean();
}
