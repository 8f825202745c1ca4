//! Replicas of `batch-controllers` that a test starts itself, under the shipped ServiceAccount and roles.

use std::net::TcpListener;

use k8s_openapi::api::batch::v1::Job;
use kube::{Api, Client};
use objects::kueue::{ClusterQueue, LocalQueue, ResourceFlavor};
use serde_json::json;

use super::{Running, Sandbox, create, until};

const KUBECONFIG: &str = "clusters/batch-conformance-state/manager/controllers/batch-controllers/kubeconfig";

/// Clusters with our CRDs and roles, but no controller and no webhooks.
pub struct Stage {
    pub sandbox: Sandbox,
    pub client: Client,
}

pub struct Replica {
    pub process: Running,
    pub webhook_port: u16,
    health_port: u16,
    metrics_port: u16,
}

impl Stage {
    pub async fn new() -> Self {
        let sandbox = Sandbox::new();
        sandbox.implementation(|file| {
            let manifests = file["controllers"][0]["manifests"].take();
            file["controllers"][0] = json!({
                "name": "batch-controllers",
                "serviceAccount": "kueue-system/batch-controllers",
                "manifests": manifests,
                "omit": ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"],
                "binary": "sleep",
                "args": ["infinity"],
            });
            file["profiles"] = json!({});
        });
        sandbox.run("up --dir clusters --implementation mine.yaml").await.exits(0);
        Self { client: sandbox.client("manager").await, sandbox }
    }

    /// Starts a replica whose Lease lasts this many seconds, and waits until it is ready.
    pub async fn replica(&self, lease_seconds: u32) -> Replica {
        let listeners = [(); 3].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [webhook_port, health_port, metrics_port] = listeners.map(|it| it.local_addr().unwrap().port());
        let config = json!({
            "webhook": {"host": "127.0.0.1", "port": webhook_port},
            "health": {"healthProbeBindAddress": format!("127.0.0.1:{health_port}")},
            "metrics": {"bindAddress": format!("127.0.0.1:{metrics_port}")},
            "leaderElection": {"leaseDuration": format!("{lease_seconds}s")},
        });
        let file = format!("replica-{webhook_port}.yaml");
        self.sandbox.write(&file, &config.to_string());
        let mut command = self.sandbox.command_of(Sandbox::program("batch-controllers"));
        let process = Running::start(command.args(["--config", &file]).env("KUBECONFIG", KUBECONFIG));
        let mut replica = Replica { process, webhook_port, health_port, metrics_port };
        replica.process.prints("serving webhooks").await;
        until("it is ready", async || (replica.probe("readyz").await.0 == 200).then_some(())).await;
        replica
    }

    /// The LocalQueue `main` in the namespace `default`, with room for this many of [`Self::submit`]'s Jobs.
    pub async fn queue(&self, room: usize) {
        let client = || self.client.clone();
        create(&Api::<ResourceFlavor>::all(client()), "{metadata: {name: any}, spec: {}}").await;
        let quota = format!("{{name: any, resources: [{{name: cpu, nominalQuota: '{room}'}}]}}");
        let groups = format!("[{{coveredResources: [cpu], flavors: [{quota}]}}]");
        let queue = format!(
            "{{metadata: {{name: main}}, spec: {{namespaceSelector: {{}}, resourceGroups: {groups}}}}}"
        );
        create(&Api::<ClusterQueue>::all(client()), &queue).await;
        let entrance = "{metadata: {name: main}, spec: {clusterQueue: main}}";
        create(&Api::<LocalQueue>::default_namespaced(client()), entrance).await;
    }

    /// A queued Job that nothing runs, so that the test decides when it ends.
    pub async fn submit(&self, name: &str) {
        let job = format!(
            "
            metadata: {{name: {name}, labels: {{kueue.x-k8s.io/queue-name: main}}}}
            spec:
              suspend: true
              managedBy: example.com/nobody
              template:
                spec:
                  restartPolicy: Never
                  containers: [{{name: main, image: none, resources: {{requests: {{cpu: '1'}}}}}}]
            "
        );
        create(&self.jobs(), &job).await;
    }

    pub fn jobs(&self) -> Api<Job> {
        Api::default_namespaced(self.client.clone())
    }
}

impl Replica {
    pub async fn probe(&self, path: &str) -> (u16, String) {
        get(self.health_port, path).await
    }

    /// Waits until `/metrics` has this line.
    pub async fn reports(&self, metric: &str) {
        until(&format!("it reports {metric}"), async || {
            get(self.metrics_port, "metrics").await.1.lines().any(|line| line == metric).then_some(())
        })
        .await;
    }
}

async fn get(port: u16, path: &str) -> (u16, String) {
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let response = client.get(format!("http://127.0.0.1:{port}/{path}")).send().await.unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}
