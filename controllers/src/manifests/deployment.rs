//! The namespace, and what runs in it.

use serde_json::{Value, json};

use super::{labels, metadata, metadata_in};
use crate::config::{BindAddress, Config, HEALTH_PORT, LoadError, METRICS_PORT};
use crate::runtime::NAME;

const CONFIG_FOLDER: &str = "/etc/batch-controllers";
const CONFIG_FILE: &str = "config.yaml";
const CONFIG: &str = "\
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
integrations:
  frameworks:
    - batch/job
    - jobset.x-k8s.io/jobset
    - kubeflow.org/mpijob
    - kubeflow.org/pytorchjob
    - kubeflow.org/tfjob
    - ray.io/rayjob
    - ray.io/raycluster
    - workload.codeflare.dev/appwrapper
    - trainer.kubeflow.org/trainjob
    - pod
    - deployment
    - statefulset
";

/// The configuration that switches every shipped kind on.
pub fn shipped_config() -> Result<Config, LoadError> {
    Config::parse(CONFIG, None)
}

pub fn objects(config: &Config) -> Vec<Value> {
    let named = |name| metadata_in(&config.namespace, name);
    // JSON is YAML too, and no reader takes one of its strings for a boolean.
    let is_shipped = shipped_config().is_ok_and(|shipped| shipped.document == config.document);
    let text = if is_shipped { CONFIG.to_owned() } else { format!("{:#}\n", config.document) };
    vec![
        json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": metadata(&config.namespace) }),
        json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": named(NAME), "data": { CONFIG_FILE: text } }),
        json!({
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": named(&config.internal_cert_management.webhook_service_name),
            "spec": { "selector": labels(), "ports": [{ "name": "webhook", "port": 443, "targetPort": "webhook" }] },
        }),
        json!({
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": named(NAME),
            "spec": {
                "replicas": 1,
                "selector": { "matchLabels": labels() },
                "template": { "metadata": { "labels": labels() }, "spec": pod(config) },
            },
        }),
    ]
}

fn pod(config: &Config) -> Value {
    json!({
        "serviceAccountName": NAME,
        "terminationGracePeriodSeconds": 10,
        "securityContext": {
            // The image names its user. OpenShift would refuse a Pod that does.
    "runAsNonRoot": true,
            "seccompProfile": { "type": "RuntimeDefault" },
        },
        "containers": [container(config)],
        "volumes": [{ "name": "config", "configMap": { "name": NAME } }],
    })
}

fn container(config: &Config) -> Value {
    let port =
        |address: &BindAddress, usual| if let BindAddress::On { port, .. } = address { *port } else { usual };
    let probe = |path, seconds| json!({ "httpGet": { "path": path, "port": "health" }, "periodSeconds": seconds, "timeoutSeconds": 5 });
    json!({
        "name": NAME,
        "image": format!("{NAME}:{}", env!("CARGO_PKG_VERSION")),
        "imagePullPolicy": "IfNotPresent",
        "args": [format!("--config={CONFIG_FOLDER}/{CONFIG_FILE}")],
        "ports": [
            { "name": "webhook", "containerPort": config.webhook.port },
            { "name": "health", "containerPort": port(&config.health.health_probe_bind_address, HEALTH_PORT) },
            { "name": "metrics", "containerPort": port(&config.metrics.bind_address, METRICS_PORT) },
        ],
        "livenessProbe": probe("/healthz", 20),
        "readinessProbe": probe("/readyz", 1),
        // Webhook calls keep arriving until the Service has dropped this Pod.
        "lifecycle": { "preStop": { "sleep": { "seconds": 1 } } },
        "resources": { "requests": { "cpu": "100m", "memory": "64Mi" } },
        "securityContext": {
            "allowPrivilegeEscalation": false,
            "readOnlyRootFilesystem": true,
            "capabilities": { "drop": ["ALL"] },
        },
        "volumeMounts": [{ "name": "config", "mountPath": CONFIG_FOLDER, "readOnly": true }],
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Framework;

    #[test]
    fn the_shipped_configuration_switches_everything_on() {
        let config = shipped_config().unwrap();
        assert!(config.integrates(Framework::Pod));
        assert_eq!(config.job_kinds.len(), kind_file::shipped().len());
    }
}
