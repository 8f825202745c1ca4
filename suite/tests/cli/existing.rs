//! On an operator's clusters the suite leaves what it found.

use std::collections::BTreeSet;

use kube::Api;
use objects::kueue::Workload;
use rustix::process::Signal;
use serde_json::json;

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

/// The manager's origin is `multikueue`, whatever its file says.
#[tokio::test]
async fn another_managers_workload_is_never_collected() {
    let sandbox = Sandbox::new();
    sandbox.run("up --dir clusters").await.exits(0);
    sandbox.implementation(|file| file["settings"]["origin"] = json!("east"));
    let run = async || sandbox.run(&format!("run GC-01 {EXISTING} --implementation mine.yaml")).await;
    let plant = async |worker, origin| {
        let workloads = Api::<Workload>::default_namespaced(sandbox.client(worker).await);
        let theirs = format!(
            "metadata: {{name: of-{origin}, labels: {{kueue.x-k8s.io/multikueue-origin: {origin}}}}}
spec: {{podSets: [{{name: main, count: 1, template: {{spec: {{containers: [{{name: main, image: none}}]}}}}}}]}}"
        );
        create(&workloads, &theirs).await;
        (workloads, format!("of-{origin}"))
    };

    let of_another_origin = plant("worker1", "east").await;
    run().await.exits(0).says(r#"origin is "multikueue", and not "east""#).says("PASS");

    let of_the_same_origin = plant("worker1", "multikueue").await;
    run().await.exits(2).says("worker1 holds Workload of-multikueue").never_says("Running ");

    // Now no worker is safe to learn the origin on.
    let on_the_other_worker = plant("worker2", "west").await;
    run().await.exits(2).says("could not observe the manager's origin").never_says("Running ");

    for (workloads, name) in [of_another_origin, of_the_same_origin, on_the_other_worker] {
        assert_eq!(workloads.get(&name).await.unwrap().metadata.deletion_timestamp, None);
    }
}
