//! Whether pods could run on a flavor's nodes.

use std::collections::BTreeMap;

use batch_api::kueue::ResourceFlavorSpec;
use k8s_openapi::api::core::v1::{NodeSelectorRequirement, NodeSelectorTerm, PodSpec, Taint, Toleration};
use serde::Serialize;

/// The parts of a pod that rule nodes out.
#[derive(Clone, Debug, Default, Serialize)]
pub(super) struct Constraints {
    node_selector: BTreeMap<String, String>,
    terms: Vec<NodeSelectorTerm>,
    tolerations: Vec<Toleration>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum Mismatch {
    #[error("has the taint {0}, which is not tolerated")]
    Taint(String),
    #[error("contradicts the nodeSelector key {0}")]
    Selector(String),
    #[error("does not match the required node affinity")]
    Affinity,
}

impl Constraints {
    pub fn of(pod: &PodSpec) -> Self {
        let required = pod.affinity.as_ref().and_then(|affinity| {
            affinity.node_affinity.as_ref()?.required_during_scheduling_ignored_during_execution.as_ref()
        });
        Self {
            node_selector: pod.node_selector.clone().unwrap_or_default(),
            terms: required.map(|selector| selector.node_selector_terms.clone()).unwrap_or_default(),
            tolerations: pod.tolerations.clone().unwrap_or_default(),
        }
    }

    /// A flavor says nothing about the labels that it does not set, so those rule nothing out.
    pub fn check(&self, flavor: &ResourceFlavorSpec) -> Result<(), Mismatch> {
        if let Some(taint) = self.untolerated(&flavor.node_taints, flavor) {
            return Err(Mismatch::Taint(taint.key.clone()));
        }

        let labels = &flavor.node_labels;
        for (key, wanted) in &self.node_selector {
            if labels.get(key).is_some_and(|value| value != wanted) {
                return Err(Mismatch::Selector(key.clone()));
            }
        }

        let possible = |term: &NodeSelectorTerm| {
            let mut requirements = term.match_expressions.iter().flatten();
            requirements.all(|it| labels.get(&it.key).is_none_or(|value| satisfies(value, it)))
        };
        if self.terms.is_empty() || self.terms.iter().any(possible) {
            Ok(())
        } else {
            Err(Mismatch::Affinity)
        }
    }

    /// Unlike a flavor, a node lacks every label that it does not have.
    pub fn suit_node(
        &self,
        name: &str,
        labels: &BTreeMap<String, String>,
        taints: &[Taint],
        flavor: &ResourceFlavorSpec,
    ) -> bool {
        let holds = |it: &NodeSelectorRequirement| match labels.get(&it.key) {
            Some(value) => satisfies(value, it),
            None => matches!(it.operator.as_str(), "NotIn" | "DoesNotExist"),
        };
        let matches = |term: &NodeSelectorTerm| {
            term.match_expressions.iter().flatten().all(holds)
                && term.match_fields.iter().flatten().all(|it| satisfies(name, it))
        };
        self.untolerated(taints, flavor).is_none()
            && self.node_selector.iter().all(|(key, value)| labels.get(key) == Some(value))
            && (self.terms.is_empty() || self.terms.iter().any(matches))
    }

    fn untolerated<'a>(&self, taints: &'a [Taint], flavor: &ResourceFlavorSpec) -> Option<&'a Taint> {
        let tolerated =
            |taint| self.tolerations.iter().chain(&flavor.tolerations).any(|it| tolerates(it, taint));
        taints.iter().find(|taint| taint.effect != "PreferNoSchedule" && !tolerated(*taint))
    }
}

fn tolerates(toleration: &Toleration, taint: &Taint) -> bool {
    let open_or = |field: Option<&str>, value: &str| field.is_none_or(|it| it.is_empty() || it == value);
    let tainted = taint.value.as_deref().unwrap_or_default();
    let tolerated = toleration.value.as_deref().unwrap_or_default();
    open_or(toleration.effect.as_deref(), &taint.effect)
        && open_or(toleration.key.as_deref(), &taint.key)
        && match toleration.operator.as_deref().unwrap_or_default() {
            "Exists" => true,
            "" | "Equal" => tainted == tolerated,
            operator => compare(tainted, operator, tolerated),
        }
}

fn satisfies(value: &str, requirement: &NodeSelectorRequirement) -> bool {
    let values = requirement.values.as_deref().unwrap_or_default();
    match requirement.operator.as_str() {
        "In" => values.iter().any(|it| it == value),
        "NotIn" => values.iter().all(|it| it != value),
        "Exists" => true,
        "DoesNotExist" => false,
        operator => matches!(values, [bound] if compare(value, operator, bound)),
    }
}

fn compare(value: &str, operator: &str, bound: &str) -> bool {
    match (value.parse::<i64>(), operator, bound.parse::<i64>()) {
        (Ok(value), "Gt", Ok(bound)) => value > bound,
        (Ok(value), "Lt", Ok(bound)) => value < bound,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::{Value, from_value, json};

    use super::*;

    fn check(mut pod: Value, flavor: Value) -> Result<(), Mismatch> {
        pod["containers"] = json!([]);
        Constraints::of(&from_value(pod).unwrap()).check(&from_value(flavor).unwrap())
    }

    fn terms(terms: &[&[(&str, &str, &[&str])]]) -> Value {
        let expression = |(key, operator, values): &(&str, &str, &[&str])| json!({ "key": key, "operator": operator, "values": values });
        let terms: Vec<_> = terms
            .iter()
            .map(|term| json!({ "matchExpressions": term.iter().map(expression).collect::<Vec<_>>() }))
            .collect();
        let required =
            json!({ "requiredDuringSchedulingIgnoredDuringExecution": { "nodeSelectorTerms": terms } });
        json!({ "affinity": { "nodeAffinity": required } })
    }

    #[rstest]
    #[case::same_value(json!({ "nodeSelector": { "zone": "a" } }), Ok(()))]
    #[case::key_the_flavor_lacks(json!({ "nodeSelector": { "disk": "ssd" } }), Ok(()))]
    #[case::other_value(json!({ "nodeSelector": { "zone": "b" } }), Err(Mismatch::Selector("zone".into())))]
    #[case::term_excludes(terms(&[&[("zone", "NotIn", &["a"])]]), Err(Mismatch::Affinity))]
    #[case::one_term_is_enough(terms(&[&[("zone", "In", &["b"])], &[("zone", "Exists", &[])]]), Ok(()))]
    #[case::term_about_other_keys(terms(&[&[("zone", "In", &["b"])], &[("disk", "In", &["ssd"])]]), Ok(()))]
    #[case::whole_term_must_hold(
        terms(&[&[("zone", "In", &["a"]), ("cores", "DoesNotExist", &[])]]),
        Err(Mismatch::Affinity)
    )]
    #[case::numbers_compare_as_numbers(terms(&[&[("cores", "Gt", &["9"])]]), Ok(()))]
    #[case::bound_is_exclusive(terms(&[&[("cores", "Lt", &["16"])]]), Err(Mismatch::Affinity))]
    fn labels_rule_a_flavor_out_only_by_contradiction(
        #[case] pod: Value,
        #[case] expected: Result<(), Mismatch>,
    ) {
        assert_eq!(check(pod, json!({ "nodeLabels": { "zone": "a", "cores": "16" } })), expected);
    }

    #[rstest]
    #[case::none("NoSchedule", json!([]), false)]
    #[case::no_execute_binds_too("NoExecute", json!([]), false)]
    #[case::preference_does_not_bind("PreferNoSchedule", json!([]), true)]
    #[case::equal("NoSchedule", json!([{ "key": "spot", "value": "yes" }]), true)]
    #[case::other_value("NoSchedule", json!([{ "key": "spot", "value": "no" }]), false)]
    #[case::other_key("NoSchedule", json!([{ "key": "gpu", "operator": "Exists" }]), false)]
    #[case::other_effect("NoSchedule", json!([{ "operator": "Exists", "effect": "NoExecute" }]), false)]
    #[case::everything("NoSchedule", json!([{ "operator": "Exists" }]), true)]
    fn the_pod_or_the_flavor_must_tolerate_a_taint(
        #[case] effect: &str,
        #[case] tolerations: Value,
        #[case] compatible: bool,
    ) {
        let taints = json!([{ "key": "spot", "value": "yes", "effect": effect }]);
        let by_pod = check(json!({ "tolerations": tolerations }), json!({ "nodeTaints": taints }));
        let by_flavor = check(json!({}), json!({ "nodeTaints": taints, "tolerations": tolerations }));
        assert_eq!((by_pod.is_ok(), by_flavor.is_ok()), (compatible, compatible));
    }
}
