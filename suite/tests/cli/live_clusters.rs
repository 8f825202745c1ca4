//! `existing`, given only a kubeconfig: it reads the installation from the cluster.

use std::collections::BTreeSet;

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{ConfigMap, Service};
use k8s_openapi::api::rbac::v1::{ClusterRole, ClusterRoleBinding};
use kube::api::{Patch, PatchParams};
use kube::config::Kubeconfig;
use kube::{Api, Client};
use objects::kueue::{ClusterQueue, LocalQueue, ResourceFlavor};
use serde_json::{Value, json};

use crate::support::{Sandbox, create, inventory, until};

const CLUSTERS: [&str; 3] = ["manager", "worker1", "worker2"];
const EXISTING: &str = "--provider existing --kubeconfig all.kubeconfig";

/// Starts clusters, and gives each what a real installation has and `local` leaves out: a Service that selects a Deployment.
async fn installed(sandbox: &Sandbox) {
    sandbox.implementation(|file| {
        let controller = &mut file["controllers"][0];
        controller["certificateSecret"] = json!("kueue-webhook-server-cert");
        controller["local"]["config"]["internalCertManagement"]["enable"] = json!(true);
    });
    sandbox.run("up --dir clusters --implementation mine.yaml").await.exits(0);
    let mut all = Kubeconfig::default();
    for cluster in CLUSTERS {
        let own = Kubeconfig::read_from(sandbox.path(&format!("clusters/{cluster}.kubeconfig"))).unwrap();
        all = all.merge(own).unwrap();
        let client = sandbox.client(cluster).await;
        let selector = Patch::Merge(json!({"spec": {"selector": {"app": "queue"}}}));
        let services = Api::<Service>::namespaced(client.clone(), "kueue-system");
        services.patch("kueue-webhook-service", &PatchParams::default(), &selector).await.unwrap();
        deploy(&client, "queue", "batch-controllers", 0).await;
        configure(&client, json!({})).await;
    }
    sandbox.write("all.kubeconfig", &serde_yaml::to_string(&all).unwrap());
}

async fn deploy(client: &Client, name: &str, account: &str, replicas: u32) {
    let deployment = format!(
        "metadata: {{name: {name}, labels: {{app.kubernetes.io/name: my-{name}}}}}
spec:
  replicas: {replicas}
  paused: true
  selector: {{matchLabels: {{app: {name}}}}}
  template:
    metadata: {{labels: {{app: {name}}}}}
    spec:
      serviceAccountName: {account}
      volumes: [{{name: config, configMap: {{name: batch-controllers}}}}]
      containers:
        - {{name: a, image: 'localhost/a:v7', args: [--config=/c/config.yaml], volumeMounts: [{{name: config, mountPath: /c}}]}}"
    );
    create(&Api::<Deployment>::namespaced(client.clone(), "kueue-system"), &deployment).await;
}

/// Changes what the cluster says of its controller, which runs on as it was started.
async fn configure(client: &Client, mut config: Value) {
    config["integrations"] = json!({"frameworks": ["batch/job", "kubeflow.org/mpijob"]});
    let patch = Patch::Merge(json!({"data": {"config.yaml": config.to_string()}}));
    let maps = Api::<ConfigMap>::namespaced(client.clone(), "kueue-system");
    maps.patch("batch-controllers", &PatchParams::default(), &patch).await.unwrap();
}

/// A job of someone else's that holds quota and has a Pod.
async fn bystander(client: &Client) -> Job {
    let quota =
        "[{coveredResources: [cpu], flavors: [{name: theirs, resources: [{name: cpu, nominalQuota: 1}]}]}]";
    create(&Api::<ResourceFlavor>::all(client.clone()), "{metadata: {name: theirs}, spec: {}}").await;
    let queue =
        format!("{{metadata: {{name: theirs}}, spec: {{namespaceSelector: {{}}, resourceGroups: {quota}}}}}");
    create(&Api::<ClusterQueue>::all(client.clone()), &queue).await;
    let queues = Api::<LocalQueue>::default_namespaced(client.clone());
    create(&queues, "{metadata: {name: theirs}, spec: {clusterQueue: theirs}}").await;
    let jobs = Api::<Job>::default_namespaced(client.clone());
    let job = "metadata: {name: theirs, labels: {kueue.x-k8s.io/queue-name: theirs}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: none}]}}}";
    create(&jobs, job).await;
    let is_active = |job: &Job| job.status.as_ref().is_some_and(|status| status.active == Some(1));
    until("the bystander runs", async || jobs.get("theirs").await.ok().filter(is_active)).await
}

async fn all_objects(sandbox: &Sandbox) -> Vec<BTreeSet<String>> {
    futures::future::join_all(CLUSTERS.map(async |cluster| inventory(&sandbox.client(cluster).await).await))
        .await
}

#[tokio::test]
async fn an_installation_is_judged_as_it_is_and_left_as_it_was() {
    let sandbox = Sandbox::new();
    installed(&sandbox).await;
    let manager = sandbox.client("manager").await;
    create(
        &Api::<ClusterRole>::all(manager.clone()),
        "{metadata: {name: mpi}, rules: [{apiGroups: [kubeflow.org], resources: [mpijobs/status], verbs: [update]}]}",
    )
    .await;
    let binding = "metadata: {name: mpi}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: mpi}
subjects: [{kind: ServiceAccount, namespace: kueue-system, name: mpi}]";
    create(&Api::<ClusterRoleBinding>::all(manager.clone()), binding).await;
    deploy(&manager, "mpi", "mpi", 1).await;
    let (theirs, found) = (bystander(&manager).await, all_objects(&sandbox).await);
    let run =
        format!("run MK-12 RPL-09 GC-01 finished_job_frees_its_quota {EXISTING} --worker-context worker2");

    let plan = sandbox.run(&format!("{run} --dry-run")).await;
    plan.exits(0)
        .says("runs my-queue v7")
        .says("Kinds: job, mpi_job\n")
        .says("gcInterval 1m")
        .never_says("Running");
    plan.says("A ServiceAccount on worker1")
        .says("off or not installed: Pods")
        .says("--timeout 3m runs them");
    assert_eq!(all_objects(&sandbox).await, found);

    let run = sandbox.run(&run).await;
    run.exits(0).says("Will create").says("against my-queue v7 on existing").says("PASS").never_says("FAIL");
    run.says("the operator of MPIJob runs on manager").says("gcInterval is longer");
    assert_eq!(all_objects(&sandbox).await, found);
    assert_eq!(Api::<Job>::default_namespaced(manager.clone()).get("theirs").await.unwrap(), theirs);

    configure(&manager, json!({"waitForPodsReady": {"timeout": "5m", "blockAdmission": true}})).await;
    sandbox
        .run(&format!("run {EXISTING}"))
        .await
        .exits(2)
        .says("would hold up all others")
        .never_says("Running");
    let wrong = sandbox.run(&format!("run {EXISTING} --context other")).await;
    wrong.exits(2).says("its contexts are: manager, worker1, worker2");
    sandbox.run(&format!("run {EXISTING} --worker-context manager")).await.exits(2).says("the same cluster");
}
