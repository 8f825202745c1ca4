//! The CRD of a kind that is switched on leaves and comes back, on the manager and on a worker.

use std::fs;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::{ApiResource, DeleteParams, DynamicObject, GroupVersionKind, ListParams, PostParams};
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};

use crate::support::{Sandbox, until};

const KUEUE: &str = "kueue.x-k8s.io/v1beta2";
const CRD: &str = "pytorchjobs.kubeflow.org";

struct Cluster<'a> {
    name: &'static str,
    sandbox: &'a Sandbox,
    client: Client,
}

impl<'a> Cluster<'a> {
    async fn new(sandbox: &'a Sandbox, name: &'static str) -> Self {
        Self { name, sandbox, client: sandbox.client(name).await }
    }

    fn api(&self, api_version: &str, kind: &str, namespace: Option<&str>) -> Api<DynamicObject> {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind));
        match namespace {
            Some(namespace) => Api::namespaced_with(self.client.clone(), namespace, &resource),
            None => Api::all_with(self.client.clone(), &resource),
        }
    }

    fn api_of(&self, object: &Value) -> Api<DynamicObject> {
        let [api_version, kind] = ["apiVersion", "kind"].map(|key| object[key].as_str().unwrap());
        self.api(api_version, kind, object["metadata"]["namespace"].as_str())
    }

    async fn create(&self, object: &Value) {
        let parsed = serde_json::from_value(object.clone()).unwrap();
        self.api_of(object).create(&PostParams::default(), &parsed).await.unwrap();
    }

    async fn get(&self, object: &Value) -> Option<DynamicObject> {
        self.api_of(object).get_opt(object["metadata"]["name"].as_str().unwrap()).await.unwrap()
    }

    /// The LocalQueue `main` in the namespace `default`, with these admission checks.
    async fn queue(&self, checks: &Value) {
        let flavors = json!([{"name": "any", "resources": [{"name": "cpu", "nominalQuota": "9"}]}]);
        let groups = json!([{"coveredResources": ["cpu"], "flavors": flavors}]);
        let spec =
            json!({"namespaceSelector": {}, "resourceGroups": groups, "admissionChecksStrategy": checks});
        self.create(&kueue("ResourceFlavor", "any", &json!({}))).await;
        self.create(&kueue("ClusterQueue", "main", &spec)).await;
        let mut local = kueue("LocalQueue", "main", &json!({"clusterQueue": "main"}));
        local["metadata"]["namespace"] = "default".into();
        self.create(&local).await;
    }

    /// Waits until the Workload of this job has a status that passes the test.
    async fn workload(&self, job: &Value, what: &str, test: impl Fn(&Value) -> bool) {
        let workloads = self.api(KUEUE, "Workload", Some("default"));
        until(what, async || {
            let all = workloads.list(&ListParams::default()).await.unwrap();
            let of_job = |it: &&DynamicObject| it.owner_references()[0].kind == job["kind"];
            all.iter().filter(of_job).any(|it| test(&it.data["status"])).then_some(())
        })
        .await;
    }

    fn controller_file(&self, name: &str) -> String {
        let folder = format!("clusters/batch-conformance-state/{}/controllers/batch-controllers", self.name);
        fs::read_to_string(self.sandbox.path(&folder).join(name)).unwrap()
    }

    /// Deletes the CRD, waits until the controller has noticed, and returns what brings it back.
    async fn remove_kind(&self) -> CustomResourceDefinition {
        let noticed = || self.controller_file("output.log").matches("waiting for its CRD").count();
        let (crds, before) = (Api::<CustomResourceDefinition>::all(self.client.clone()), noticed());
        let CustomResourceDefinition { metadata, spec, .. } = crds.get(CRD).await.unwrap();
        crds.delete(CRD, &DeleteParams::default()).await.unwrap();
        until("the CRD has gone", async || crds.get_opt(CRD).await.unwrap().is_none().then_some(())).await;
        until("the controller misses it", async || (noticed() > before).then_some(())).await;
        let metadata = kube::api::ObjectMeta { name: metadata.name, ..Default::default() };
        CustomResourceDefinition { metadata, spec, status: None }
    }

    async fn add_kind(&self, crd: &CustomResourceDefinition) {
        Api::all(self.client.clone()).create(&PostParams::default(), crd).await.unwrap();
        let jobs = self.api("kubeflow.org/v1", "PyTorchJob", None);
        until("the kind is served", async || jobs.list(&ListParams::default()).await.ok()).await;
    }

    async fn assert_ready(&self) {
        let config: Value = serde_yaml::from_str(&self.controller_file("config.yaml")).unwrap();
        let address = config["health"]["healthProbeBindAddress"].as_str().unwrap();
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let response = client.get(format!("http://{address}/readyz")).send().await.unwrap();
        assert_eq!(response.status(), 200, "{}: {}", self.name, response.text().await.unwrap());
    }
}

fn kueue(kind: &str, name: &str, spec: &Value) -> Value {
    json!({"apiVersion": KUEUE, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

fn queued(api_version: &str, kind: &str, spec: impl Fn(Value) -> Value) -> Value {
    let container = json!({"name": "main", "image": "none", "resources": {"requests": {"cpu": "1"}}});
    let labels = json!({"kueue.x-k8s.io/queue-name": "main"});
    json!({
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {"name": "train", "namespace": "default", "labels": labels},
        "spec": spec(json!({"spec": {"restartPolicy": "Never", "containers": [container]}})),
    })
}

fn holds(status: &Value, type_: &str) -> bool {
    status["conditions"]
        .as_array()
        .into_iter()
        .flatten()
        .any(|it| it["type"] == type_ && it["status"] == "True")
}

/// Gives both clusters a queue, dispatches from one to the other, and returns the MultiKueueCluster.
async fn federate(manager: &Cluster<'_>, worker: &Cluster<'_>) -> Value {
    let kubeconfig = fs::read_to_string(worker.sandbox.path("clusters/worker1.kubeconfig")).unwrap();
    let metadata = json!({"name": "worker", "namespace": "kueue-system"});
    let source = json!({"clusterSource": {"kubeConfig": {"locationType": "Secret", "location": "worker"}}});
    let parameters = json!({"apiGroup": "kueue.x-k8s.io", "kind": "MultiKueueConfig", "name": "all"});
    let check = json!({"controllerName": "kueue.x-k8s.io/multikueue", "parameters": parameters});
    let cluster = kueue("MultiKueueCluster", "worker", &source);
    for object in [
        &json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"kubeconfig": kubeconfig}}),
        &cluster,
        &kueue("MultiKueueConfig", "all", &json!({"clusters": ["worker"]})),
        &kueue("AdmissionCheck", "dispatch", &check),
    ] {
        manager.create(object).await;
    }
    worker.queue(&Value::Null).await;
    manager.queue(&json!({"admissionChecks": [{"name": "dispatch"}]})).await;
    cluster
}

#[tokio::test]
async fn a_kind_comes_and_goes_with_its_crd_and_harms_no_other() {
    let sandbox = Sandbox::new();
    sandbox.run("up --dir clusters").await.exits(0);
    let (manager, worker) =
        (Cluster::new(&sandbox, "manager").await, Cluster::new(&sandbox, "worker1").await);
    let job = queued("batch/v1", "Job", |template| json!({"template": template}));
    let pytorch_job = queued(
        "kubeflow.org/v1",
        "PyTorchJob",
        |it| json!({"pytorchReplicaSpecs": {"Master": {"template": it}}}),
    );

    let crd = manager.remove_kind().await;
    worker.remove_kind().await;
    let cluster = federate(&manager, &worker).await;
    manager.create(&job).await;
    manager.workload(&job, "the Job is admitted", |status| holds(status, "Admitted")).await;
    let (connection, copy) = (manager.get(&cluster).await.unwrap(), worker.get(&job).await.unwrap());
    manager.assert_ready().await;
    worker.assert_ready().await;

    manager.add_kind(&crd).await;
    manager.create(&pytorch_job).await;
    manager.workload(&pytorch_job, "the PyTorchJob has quota", |status| holds(status, "QuotaReserved")).await;

    worker.add_kind(&crd).await;
    let runs = |copy: &DynamicObject| copy.data["spec"]["runPolicy"]["suspend"] == false;
    until("the worker runs the PyTorchJob", async || worker.get(&pytorch_job).await.filter(runs)).await;
    manager.workload(&pytorch_job, "the PyTorchJob is admitted", |status| holds(status, "Admitted")).await;

    worker.remove_kind().await;
    manager
        .workload(&pytorch_job, "the PyTorchJob waits again", |status| status["clusterName"].is_null())
        .await;
    manager.assert_ready().await;
    worker.assert_ready().await;
    assert_eq!(manager.get(&cluster).await.unwrap().resource_version(), connection.resource_version());
    assert_eq!(worker.get(&job).await.unwrap().uid(), copy.uid());
}
