//! On an operator's clusters the suite leaves what it found.

use std::collections::BTreeSet;

use kube::Api;
use objects::kueue::Workload;
use rustix::process::Signal;

use crate::support::{Sandbox, create, inventory};

const EXISTING: &str = "--provider existing --dir clusters";

async fn all_objects(sandbox: &Sandbox) -> BTreeSet<String> {
    let mut objects = BTreeSet::new();
    for cluster in ["manager", "worker1", "worker2"] {
        objects.extend(inventory(&sandbox.client(cluster).await).await);
    }
    objects
}

#[tokio::test]
async fn a_run_leaves_the_objects_that_it_found_however_it_ends() {
    let sandbox = Sandbox::new();
    sandbox.run("up --dir clusters").await.exits(0);
    let found = all_objects(&sandbox).await;

    let run = sandbox.run(&format!("run MK-12 RPL-10 JS-14 GC-07 {EXISTING}")).await;
    run.exits(0).says("PASS").says("existing clusters cannot give");
    assert_eq!(all_objects(&sandbox).await, found);

    let mut run = sandbox.start(&format!("run RPL-14 MK-14 {EXISTING} --repeat 100"));
    run.prints("PASS").await;
    run.signal(Signal::INT);
    run.finish().await.exits(2);
    assert_eq!(all_objects(&sandbox).await, found);

    let mut run = sandbox.start(&format!("run RPL-14 MK-14 {EXISTING} --repeat 100"));
    run.prints("PASS").await;
    drop(run);
    sandbox.run(&format!("clean {EXISTING}")).await.exits(0).says("Removed Namespace");
    assert_eq!(all_objects(&sandbox).await, found);
}

#[tokio::test]
async fn a_worker_that_holds_another_managers_workload_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.run("up --dir clusters").await.exits(0);
    let workloads = Api::<Workload>::default_namespaced(sandbox.client("worker1").await);
    let theirs = "
        metadata: {name: theirs, labels: {kueue.x-k8s.io/multikueue-origin: multikueue}}
        spec:
          podSets: [{name: main, count: 1, template: {spec: {containers: [{name: main, image: none}]}}}]
    ";
    create(&workloads, theirs).await;

    let run = sandbox.run(&format!("run GC-01 {EXISTING}")).await;

    run.exits(2).says("worker1 holds Workload theirs").never_says("Running ");
    assert_eq!(workloads.get("theirs").await.unwrap().metadata.deletion_timestamp, None);
}
