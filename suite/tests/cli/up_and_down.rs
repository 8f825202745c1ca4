//! Clusters that outlive the command that started them.

use kube::Api;
use kube::api::ListParams;
use objects::kueue::Workload;

use crate::support::{QUICK, SLOW, Sandbox, inventory};

#[tokio::test]
async fn clusters_serve_other_clients_and_one_run_at_a_time_until_down() {
    let sandbox = Sandbox::new();
    sandbox.run("up --dir clusters").await.exits(0);

    for cluster in ["manager", "worker1", "worker2"] {
        let objects = inventory(&sandbox.client(cluster).await).await;
        assert!(objects.iter().any(|it| it.starts_with("CustomResourceDefinition workloads.kueue.x-k8s.io")));
    }
    for cluster in ["worker1.internal", "worker2.internal"] {
        let workloads = Api::<Workload>::all(sandbox.client(cluster).await);
        workloads.list(&ListParams::default()).await.unwrap();
    }
    sandbox.run("up --dir clusters").await.exits(2).says("already up");
    sandbox.run("run --dir clusters --kubernetes-version 1.32").await.exits(2).says("not 1.32");

    let mut first = sandbox.start(&format!("run {SLOW} --dir clusters"));
    first.prints("Running ").await;
    sandbox.run("run --dir clusters").await.exits(2).says("another run is using");
    drop(first);
    sandbox.run(&format!("run {QUICK} --dir clusters --repeat 3")).await.exits(0).says("3 passed");

    sandbox.run("down --dir clusters").await.exits(0);
    sandbox.is_clean();
    assert!(!sandbox.path("clusters").exists());
}

#[tokio::test]
async fn a_benchmark_is_stored_and_stands_beside_the_next() {
    let sandbox = Sandbox::new();
    sandbox.run("up --dir clusters").await.exits(0);

    sandbox.run("bench --dir clusters --size 10 --report-dir old").await.exits(0).says("API writes per Job");
    sandbox
        .run("bench --dir clusters --size 10 --drain cohorts")
        .await
        .exits(0)
        .says("Admissions per second");
    let again = sandbox.run("bench --dir clusters --size 10 --against old/bench.json").await;

    again.exits(0).says("ratio").says("Controller peak memory");
    sandbox.run("down --dir clusters").await.exits(0);
}
