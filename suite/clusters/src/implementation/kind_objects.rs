//! What the claimed kinds of job need in a cluster beyond the implementation's manifests.

use kind_file::KindFile;
use kube::core::{ApiResource, GroupVersionKind};
use serde_json::{Value, json};

use super::ServiceAccount;
use super::file::{MinimalCrd, Scope};
use crate::install::Object;

const ROLE: &str = "batch-conformance-job-kinds";

/// A CRD for each kind that `installed` lacks. A kind's operator ships the real one, not those who queue its jobs.
pub(super) fn crds(kinds: &[KindFile], further: &[MinimalCrd], installed: &[&Object]) -> Vec<Object> {
    // Kubernetes' own groups have no dot, or are protected. Some operators use a protected group too.
    let jobs = kinds.iter().filter(|kind| !kind.has_controller()).map(KindFile::resource);
    let companions =
        kinds.iter().flat_map(KindFile::companion_resources).filter(|it| !is_protected(&it.group));
    let further = further.iter().map(|it| {
        (ApiResource::from_gvk(&GroupVersionKind::gvk(&it.group, &it.version, &it.kind)), it.scope)
    });
    let wanted = jobs.chain(companions).map(|resource| (resource, Scope::Namespaced)).chain(further);
    let mut crds = Vec::new();
    for (resource, scope) in wanted.filter(|(resource, _)| resource.group.contains('.')) {
        if !installed.iter().copied().chain(&crds).any(|object| defines(object, &resource)) {
            crds.push(minimal_crd(&resource, scope));
        }
    }
    crds
}

fn is_protected(group: &str) -> bool {
    [".k8s.io", ".kubernetes.io"].iter().any(|domain| group.ends_with(domain))
}

fn defines(object: &Object, resource: &ApiResource) -> bool {
    let spec = &object.0["spec"];
    object.is_crd() && spec["group"] == resource.group && spec["names"]["kind"] == resource.kind
}

fn minimal_crd(resource: &ApiResource, scope: Scope) -> Object {
    Object(json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": format!("{}.{}", resource.plural, resource.group),
            // The API server asks this of a CRD in a protected group.
            "annotations": {"api-approved.kubernetes.io": "unapproved, only for tests"},
        },
        "spec": {
            "group": resource.group,
            "names": {"kind": resource.kind, "plural": resource.plural},
            "scope": scope,
            "versions": [{
                "name": resource.version,
                "served": true,
                "storage": true,
                "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
                "subresources": {"status": {}},
            }],
        },
    }))
}

/// The kinds that no webhook among `objects` has a rule for, and so the manifests were not written for.
pub(super) fn uncovered<'a>(kinds: &'a [KindFile], objects: &[Object]) -> Vec<&'a KindFile> {
    let configurations = objects.iter().filter(|object| object.is_webhook_configuration());
    let webhooks = configurations.flat_map(|object| items(&object.0["webhooks"]));
    let rules: Vec<_> = webhooks.flat_map(|webhook| items(&webhook["rules"])).collect();
    let is_covered = |resource: ApiResource| {
        let wanted = [
            ("apiGroups", resource.group),
            ("apiVersions", resource.version),
            ("resources", resource.plural),
        ];
        let lists = |rule: &Value, key, name| items(&rule[key]).iter().any(|it| it == name || it == "*");
        rules.iter().any(|rule| wanted.iter().all(|(key, name)| lists(rule, *key, name)))
    };
    kinds.iter().filter(|kind| !kind.has_controller() && !is_covered(kind.resource())).collect()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map(Vec::as_slice).unwrap_or_default()
}

/// Gives each webhook at `path` a rule like its first for each kind. Returns whether there is such a webhook.
pub(super) fn add_rules(objects: &mut [Object], path: &str, kinds: &[&KindFile]) -> bool {
    let configurations = objects.iter_mut().filter(|object| object.is_webhook_configuration());
    let webhooks = configurations.filter_map(|object| object.0.get_mut("webhooks")?.as_array_mut()).flatten();
    let mut found = false;
    for webhook in webhooks.filter(|webhook| webhook["clientConfig"]["service"]["path"] == path) {
        found = true;
        let operations =
            webhook.pointer("/rules/0/operations").cloned().unwrap_or(json!(["CREATE", "UPDATE"]));
        let added = kinds.iter().map(|kind| kind.resource()).map(|it| {
            json!({"apiGroups": [it.group], "apiVersions": [it.version], "resources": [it.plural], "operations": operations})
        });
        webhook["rules"] = items(&webhook["rules"]).iter().cloned().chain(added).collect();
    }
    found
}

/// The rights that a controller needs to queue and dispatch these kinds.
pub(super) fn rbac(kinds: &[&KindFile], account: &ServiceAccount) -> Vec<Object> {
    if kinds.is_empty() {
        return Vec::new();
    }
    let rule = |resource: &ApiResource, subresource: &str, verbs: &[&str]| {
        let name = format!("{}{subresource}", resource.plural);
        json!({"apiGroups": [resource.group], "resources": [name], "verbs": verbs})
    };
    let mut rules = Vec::new();
    for kind in kinds {
        let jobs = kind.resource();
        rules.push(rule(&jobs, "", &["get", "list", "watch", "create", "update", "patch", "delete"]));
        rules.push(rule(&jobs, "/status", &["get", "update", "patch"]));
        rules.push(rule(&jobs, "/finalizers", &["get", "update"]));
        rules.extend(kind.companion_resources().iter().map(|it| rule(it, "", &["get", "list", "watch"])));
    }
    let (api_version, metadata) = ("rbac.authorization.k8s.io/v1", json!({"name": ROLE}));
    vec![
        Object(
            json!({"apiVersion": api_version, "kind": "ClusterRole", "metadata": metadata, "rules": rules}),
        ),
        Object(json!({
            "apiVersion": api_version,
            "kind": "ClusterRoleBinding",
            "metadata": metadata,
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": ROLE},
            "subjects": [{"kind": "ServiceAccount", "namespace": account.namespace, "name": account.name}],
        })),
    ]
}
