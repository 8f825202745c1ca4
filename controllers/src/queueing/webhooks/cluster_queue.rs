//! What a ClusterQueue and its flavors must keep to.

use std::collections::HashSet;

use batch_api::{
    kueue::{ClusterQueueSpec, FlavorQuotas, PreemptionPolicy, ResourceFlavorSpec},
    quantity::Amount,
};
use kube::core::Selector;

use super::labels;
use crate::runtime::Refusal;

pub(super) fn faults(spec: &ClusterQueueSpec) -> Vec<Refusal> {
    let unimplemented = [
        ("spec.cohortName", spec.cohort_name.is_some()),
        (
            "spec.admissionScope",
            spec.admission_scope.as_ref().is_some_and(|it| it["admissionMode"] != "NoAdmissionFairSharing"),
        ),
        ("spec.concurrentAdmissionPolicy", spec.concurrent_admission_policy.is_some()),
    ];
    let mut faults: Vec<_> = unimplemented
        .into_iter()
        .filter(|(_, set)| *set)
        .map(|(field, _)| Refusal::unimplemented(field))
        .collect();

    if spec.preemption.within_cluster_queue == PreemptionPolicy::Any {
        let why = "must be Never, LowerPriority or LowerOrNewerEqualPriority";
        faults.push(Refusal::invalid("spec.preemption.withinClusterQueue", why));
    }
    if let Some(Err(error)) = spec.namespace_selector.clone().map(Selector::try_from) {
        faults.push(Refusal::invalid("spec.namespaceSelector", error));
    }

    if let Some(selector) = &spec.namespace_selector {
        let field = "spec.namespaceSelector";
        faults.extend(selector.match_labels.iter().flat_map(|it| labels::labels(field, it)));
        faults
            .extend(selector.match_expressions.iter().flatten().filter_map(|it| labels::key(field, &it.key)));
    }

    let (mut resources, mut flavors) = (HashSet::new(), HashSet::new());
    for (index, group) in spec.resource_groups.iter().enumerate() {
        let field = format!("spec.resourceGroups[{index}]");
        for (index, resource) in group.covered_resources.iter().enumerate() {
            let field = format!("{field}.coveredResources[{index}]");
            faults.extend(labels::key(&field, resource));
            faults.extend((!resources.insert(resource)).then(|| duplicate(&field, resource)));
        }
        for (index, flavor) in group.flavors.iter().enumerate() {
            let field = format!("{field}.flavors[{index}]");
            faults.extend(
                (!flavors.insert(&flavor.name)).then(|| duplicate(&format!("{field}.name"), &flavor.name)),
            );
            faults.extend(quota_faults(&field, flavor, &group.covered_resources));
        }
    }
    for (index, rule) in spec.checks().iter().enumerate() {
        let field = format!("spec.admissionChecksStrategy.admissionChecks[{index}].onFlavors");
        let unknown = rule.on_flavors.iter().filter(|flavor| !flavors.contains(flavor));
        faults.extend(
            unknown.map(|it| Refusal::invalid(&field, format_args!("{it:?} is not a flavor of this queue"))),
        );
    }
    faults
}

fn duplicate(field: &str, name: &str) -> Refusal {
    Refusal::new(field, format_args!("Duplicate value: {name:?}"))
}

fn quota_faults(field: &str, flavor: &FlavorQuotas, covered: &[String]) -> Vec<Refusal> {
    let mut faults = Vec::new();
    if !flavor.resources.iter().map(|quota| &quota.name).eq(covered) {
        let why = format!("must list the coveredResources, in order: {}", covered.join(", "));
        faults.push(Refusal::invalid(format_args!("{field}.resources"), why));
    }
    for (index, quota) in flavor.resources.iter().enumerate() {
        let field = |part| format!("{field}.resources[{index}].{part}");
        if quota.nominal_quota < Amount::ZERO {
            faults.push(Refusal::invalid(field("nominalQuota"), "must not be negative"));
        }
        faults.extend(quota.borrowing_limit.map(|_| Refusal::unimplemented(field("borrowingLimit"))));
        faults.extend(quota.lending_limit.map(|_| Refusal::unimplemented(field("lendingLimit"))));
    }
    faults
}

pub(super) fn flavor_faults(spec: &ResourceFlavorSpec) -> Vec<Refusal> {
    let mut faults = labels::labels("spec.nodeLabels", &spec.node_labels);
    faults.extend(labels::tolerations("spec.tolerations", &spec.tolerations));
    faults.extend(spec.topology_name.as_ref().map(|_| Refusal::unimplemented("spec.topologyName")));
    let mut taints = HashSet::new();
    for (index, taint) in spec.node_taints.iter().enumerate() {
        let field = |part| format!("spec.nodeTaints[{index}].{part}");
        faults.extend(
            (!taints.insert((&taint.key, &taint.effect))).then(|| duplicate(&field("key"), &taint.key)),
        );
        faults.extend(labels::key(&field("key"), &taint.key));
        faults.extend(labels::value(&field("value"), taint.value.as_deref().unwrap_or_default()));
        if !labels::TAINT_EFFECTS.contains(&taint.effect.as_str()) {
            faults
                .push(Refusal::invalid(field("effect"), "must be NoSchedule, PreferNoSchedule or NoExecute"));
        }
    }
    faults
}
