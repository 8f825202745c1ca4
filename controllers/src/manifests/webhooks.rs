//! The webhook configurations. The running controllers add the certificate authority.

use kube::core::ApiResource;
use serde_json::{Value, json};

use super::metadata;
use crate::config::Config;
use crate::runtime::webhook::Phase;
use crate::runtime::{Hook, NAME};

pub fn objects(config: &Config, hooks: &[Hook]) -> Vec<Value> {
    let configuration = |(phase, kind)| {
        let webhooks: Vec<_> = hooks
            .iter()
            .filter(|hook| hook.phase == phase && !hook.resources.is_empty())
            .map(|hook| entry(config, hook))
            .collect();
        json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": kind,
            "metadata": metadata(NAME),
            "webhooks": webhooks,
        })
    };
    [(Phase::Mutating, "MutatingWebhookConfiguration"), (Phase::Validating, "ValidatingWebhookConfiguration")]
        .map(configuration)
        .into()
}

fn entry(config: &Config, hook: &Hook) -> Value {
    let rule = |resource: &ApiResource| {
        let mut resources = vec![resource.plural.clone()];
        resources.extend(hook.status.then(|| format!("{}/status", resource.plural)));
        json!({
            "apiGroups": [resource.group],
            "apiVersions": [resource.version],
            "operations": hook.operations,
            "resources": resources,
        })
    };
    let service = &config.internal_cert_management.webhook_service_name;
    let mut entry = json!({
        "name": format!("{}.{NAME}.kueue.x-k8s.io", hook.name),
        "admissionReviewVersions": ["v1"],
        "clientConfig": { "service": { "namespace": config.namespace, "name": service, "path": hook.path() } },
        "failurePolicy": "Fail",
        "sideEffects": "None",
        // Failing closed must never keep the cluster's own Pods, or ours, from starting.
        "namespaceSelector": { "matchExpressions": [{
            "key": "kubernetes.io/metadata.name",
            "operator": "NotIn",
            "values": ["kube-system", config.namespace],
        }] },
        "rules": hook.resources.iter().map(rule).collect::<Value>(),
    });
    if let Some(selector) = &hook.object_selector {
        entry["objectSelector"] = json!(selector);
    }
    if !hook.conditions.is_empty() {
        let conditions = hook.conditions.iter().map(|(name, cel)| json!({ "name": name, "expression": cel }));
        entry["matchConditions"] = conditions.collect();
    }
    entry
}
