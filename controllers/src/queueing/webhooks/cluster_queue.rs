//! What a ClusterQueue, its cohorts and its flavors must keep to.

use std::collections::HashSet;

use batch_api::{
    kueue::{
        ClusterQueueSpec, CohortSpec, FairSharing, FlavorFungibility, FlavorQuotas, FlavorSearch,
        PreemptionPolicy, ResourceFlavorSpec, ResourceGroup,
    },
    quantity::Amount,
};
use kube::core::Selector;

use super::labels;
use crate::runtime::Refusal;

pub(super) fn faults(spec: &ClusterQueueSpec) -> Vec<Refusal> {
    let unimplemented = [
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

    faults.extend(policy_faults(spec));
    faults.extend(weight_fault(spec.fair_sharing.as_ref()));
    if let Some(Err(error)) = spec.namespace_selector.clone().map(Selector::try_from) {
        faults.push(Refusal::invalid("spec.namespaceSelector", error));
    }

    if let Some(selector) = &spec.namespace_selector {
        let field = "spec.namespaceSelector";
        faults.extend(selector.match_labels.iter().flat_map(|it| labels::labels(field, it)));
        faults
            .extend(selector.match_expressions.iter().flatten().filter_map(|it| labels::key(field, &it.key)));
    }

    faults.extend(group_faults(
        &spec.resource_groups,
        Holder { has_parent: spec.cohort().is_some(), is_cohort: false },
    ));
    for (index, rule) in spec.checks().iter().enumerate() {
        let field = format!("spec.admissionChecksStrategy.admissionChecks[{index}].onFlavors");
        let unknown = rule.on_flavors.iter().filter(|flavor| spec.flavors().all(|it| it.name != **flavor));
        faults.extend(
            unknown.map(|it| Refusal::invalid(&field, format_args!("{it:?} is not a flavor of this queue"))),
        );
    }
    faults
}

pub(super) fn cohort_faults(spec: &CohortSpec) -> Vec<Refusal> {
    let mut faults = group_faults(
        &spec.resource_groups,
        Holder { has_parent: spec.parent_name.is_some(), is_cohort: true },
    );
    faults.extend(weight_fault(spec.fair_sharing.as_ref()));
    faults
}

fn policy_faults(
    ClusterQueueSpec { preemption, flavor_fungibility: fungibility, .. }: &ClusterQueueSpec,
) -> Vec<Refusal> {
    use PreemptionPolicy::{Any, LowerOrNewerEqualPriority, LowerPriority, Never};
    let (reclaim, borrow) = (preemption.reclaim_within_cohort, preemption.borrow_within_cohort.policy);
    let tries_all =
        [fungibility.when_can_borrow, fungibility.when_can_preempt] == [FlavorSearch::TryNextFlavor; 2];
    let preference = fungibility.preference.as_deref();
    let rules = [
        (
            preemption.within_cluster_queue != Any,
            "preemption.withinClusterQueue",
            "must be Never, LowerPriority or LowerOrNewerEqualPriority",
        ),
        (
            reclaim != LowerOrNewerEqualPriority,
            "preemption.reclaimWithinCohort",
            "must be Never, LowerPriority or Any",
        ),
        (
            matches!(borrow, Never | LowerPriority),
            "preemption.borrowWithinCohort.policy",
            "must be Never or LowerPriority",
        ),
        (
            borrow == Never || reclaim != Never,
            "preemption.borrowWithinCohort.policy",
            "must be Never while reclaimWithinCohort is",
        ),
        (
            preference.is_none() || tries_all,
            "flavorFungibility.preference",
            "needs TryNextFlavor in whenCanBorrow and whenCanPreempt",
        ),
        (
            preference.is_none_or(|it| FlavorFungibility::PREFERENCES.contains(&it)),
            "flavorFungibility.preference",
            "must be BorrowingOverPreemption or PreemptionOverBorrowing",
        ),
    ];
    let broken = rules.into_iter().filter(|(holds, ..)| !holds);
    broken.map(|(_, field, why)| Refusal::invalid(format_args!("spec.{field}"), why)).collect()
}

fn weight_fault(fair_sharing: Option<&FairSharing>) -> Option<Refusal> {
    (fair_sharing?.weight? < Amount::ZERO)
        .then(|| Refusal::invalid("spec.fairSharing.weight", "must not be negative"))
}

/// What has the quotas.
#[derive(Clone, Copy)]
struct Holder {
    has_parent: bool,
    is_cohort: bool,
}

fn group_faults(groups: &[ResourceGroup], holder: Holder) -> Vec<Refusal> {
    let mut faults = Vec::new();
    let (mut resources, mut flavors) = (HashSet::new(), HashSet::new());
    for (index, group) in groups.iter().enumerate() {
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
            faults.extend(quota_faults(&field, flavor, &group.covered_resources, holder));
        }
    }
    faults
}

fn duplicate(field: &str, name: &str) -> Refusal {
    Refusal::new(field, format_args!("Duplicate value: {name:?}"))
}

fn quota_faults(field: &str, flavor: &FlavorQuotas, covered: &[String], holder: Holder) -> Vec<Refusal> {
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
        for (part, limit) in
            [("borrowingLimit", quota.borrowing_limit), ("lendingLimit", quota.lending_limit)]
        {
            let why = match limit {
                Some(_) if !holder.has_parent => "must be left out where there is no cohort above",
                Some(limit) if limit < Amount::ZERO => "must not be negative",
                _ => continue,
            };
            faults.push(Refusal::invalid(field(part), why));
        }
        // A cohort also lends what its members have.
        if !holder.is_cohort && quota.lending_limit > Some(quota.nominal_quota) {
            faults.push(Refusal::invalid(field("lendingLimit"), "must not exceed the nominalQuota"));
        }
    }
    faults
}

pub(super) fn flavor_faults(spec: &ResourceFlavorSpec) -> Vec<Refusal> {
    let mut faults = labels::labels("spec.nodeLabels", &spec.node_labels);
    faults.extend(labels::tolerations("spec.tolerations", &spec.tolerations));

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
