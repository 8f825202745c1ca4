//! The namespace, and what runs in it.

use serde_json::{Value, json};

use super::{labels, metadata, metadata_in};
use crate::config::{Config, HEALTH_PORT, METRICS_PORT};
use crate::runtime::NAME;

const CONFIG_FOLDER: &str = "/etc/batch-controllers";
const CONFIG_FILE: &str = "config.yaml";
const CONFIG: &str = "\
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
integrations:
  frameworks: [batch/job, jobset.x-k8s.io/jobset, kubeflow.org/mpijob, pod]
";

pub fn objects(config: &Config) -> Vec<Value> {
    let named = |name| metadata_in(&config.namespace, name);
    vec![
        json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": metadata(&config.namespace) }),
        json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": named(NAME), "data": { CONFIG_FILE: CONFIG } }),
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
            "runAsNonRoot": true,
            "runAsUser": 65532,
            "runAsGroup": 65532,
            "seccompProfile": { "type": "RuntimeDefault" },
        },
        "containers": [container(config)],
        "volumes": [{ "name": "config", "configMap": { "name": NAME } }],
    })
}

fn container(config: &Config) -> Value {
    let probe = |path, seconds| json!({ "httpGet": { "path": path, "port": "health" }, "periodSeconds": seconds, "timeoutSeconds": 5 });
    json!({
        "name": NAME,
        "image": format!("{NAME}:{}", env!("CARGO_PKG_VERSION")),
        "imagePullPolicy": "IfNotPresent",
        "args": [format!("--config={CONFIG_FOLDER}/{CONFIG_FILE}")],
        "ports": [
            { "name": "webhook", "containerPort": config.webhook.port },
            { "name": "health", "containerPort": HEALTH_PORT },
            { "name": "metrics", "containerPort": METRICS_PORT },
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
    fn the_shipped_configuration_is_valid() {
        assert!(Config::parse(CONFIG, None).unwrap().integrates(Framework::Pod));
    }
}
