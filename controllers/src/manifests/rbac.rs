//! The ServiceAccount and its roles: what the areas declare, and no more.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{metadata, metadata_in};
use crate::config::Config;
use crate::runtime::{NAME, Rule, Verb};

const GROUP: &str = "rbac.authorization.k8s.io";

pub fn objects(config: &Config, rules: &[Rule]) -> Vec<Value> {
    let (api_version, local) = (format!("{GROUP}/v1"), metadata_in(&config.namespace, NAME));
    let mut objects = vec![json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": local })];
    for (kind, metadata, own_namespace) in [("ClusterRole", metadata(NAME), false), ("Role", local, true)] {
        let rules = merged(rules.iter().filter(|rule| rule.own_namespace == own_namespace));
        objects
            .push(json!({ "apiVersion": api_version, "kind": kind, "metadata": metadata, "rules": rules }));
        objects.push(json!({
            "apiVersion": api_version,
            "kind": format!("{kind}Binding"),
            "metadata": metadata,
            "roleRef": { "apiGroup": GROUP, "kind": kind, "name": NAME },
            "subjects": [{ "kind": "ServiceAccount", "namespace": config.namespace, "name": NAME }],
        }));
    }
    objects
}

/// One rule for all the resources of a group that need the same verbs.
fn merged<'a>(rules: impl Iterator<Item = &'a Rule>) -> Vec<Value> {
    let mut verbs_by_resource = BTreeMap::<_, BTreeSet<Verb>>::new();
    for rule in rules {
        verbs_by_resource.entry((&rule.group, &rule.names, &rule.resource)).or_default().extend(&rule.verbs);
    }
    let mut resources_by_verbs = BTreeMap::<_, Vec<_>>::new();
    for ((group, names, resource), verbs) in verbs_by_resource {
        resources_by_verbs.entry((group, names, verbs)).or_default().push(resource);
    }
    let mut merged = Vec::new();
    for ((group, names, verbs), resources) in resources_by_verbs {
        let verbs: Vec<_> = verbs.iter().map(Verb::to_string).collect();
        let mut rule = json!({ "apiGroups": [group], "resources": resources, "verbs": verbs });
        if !names.is_empty() {
            rule["resourceNames"] = json!(names);
        }
        merged.push(rule);
    }
    merged
}
