//! What a Workload must keep to, above all while it holds quota.

use batch_api::{
    kueue::{CheckState, PodSet, PriorityClassKind, Workload},
    quantity::Amount,
};

use super::labels;
use crate::{queueing::usage::PODS, runtime::Refusal};

pub(super) fn faults(new: &Workload, old: Option<&Workload>) -> Vec<Refusal> {
    let mut faults = own_faults(new);
    if let Some(old) = old {
        // What was stored before must not keep a finalizer from being removed.
        let inherited = own_faults(old);
        faults.retain(|fault| !inherited.contains(fault));
        faults.extend(changed_checks(new, old));
        if old.has_quota() {
            faults.extend(changes_under_reservation(new, old));
        }
    }
    faults
}

fn own_faults(workload: &Workload) -> Vec<Refusal> {
    let spec = &workload.spec;
    let mut faults = Vec::new();
    if spec.pod_sets.iter().filter(|pod_set| pod_set.min_count.is_some()).count() > 1 {
        faults.push(Refusal::invalid("spec.podSets", "at most one may have a minCount"));
    }
    if !spec.preemption_gates.is_empty() {
        faults.push(Refusal::unimplemented("spec.preemptionGates"));
    }
    if spec.priority_class_ref.is_some() && spec.priority.is_none() {
        faults.push(Refusal::required("spec.priority", "a priorityClassRef needs its value"));
    }
    for (index, pod_set) in spec.pod_sets.iter().enumerate() {
        faults.extend(pod_set_faults(&format!("spec.podSets[{index}]"), pod_set));
    }
    faults.extend(status_faults(workload));
    faults
}

fn pod_set_faults(field: &str, pod_set: &PodSet) -> Vec<Refusal> {
    let mut faults = Vec::new();
    if pod_set.min_count.is_some_and(|least| least > pod_set.count) {
        faults.push(Refusal::invalid(format_args!("{field}.minCount"), "must not exceed the count"));
    }
    if let Some(request) = &pod_set.topology_request {
        let parts = [
            ("podSetGroupName", request.pod_set_group_name.is_some()),
            ("podSetSliceRequiredTopology", request.pod_set_slice_required_topology.is_some()),
            (
                "podsetSliceRequiredTopologyConstraints",
                !request.podset_slice_required_topology_constraints.is_empty(),
            ),
        ];
        let given = parts.into_iter().filter(|(_, is_given)| *is_given);
        faults.extend(
            given.map(|(part, _)| Refusal::unimplemented(format_args!("{field}.topologyRequest.{part}"))),
        );
    }

    let Some(pod) = &pod_set.template.spec else { return faults };
    let init_containers = pod.init_containers.iter().flatten().enumerate();
    let requirements = init_containers
        .map(|(index, it)| (format!("initContainers[{index}].resources"), &it.resources))
        .chain(
            pod.containers
                .iter()
                .enumerate()
                .map(|(index, it)| (format!("containers[{index}].resources"), &it.resources)),
        )
        .chain([("resources".to_owned(), &pod.resources)]);
    for (place, resources) in requirements {
        let Some(resources) = resources else { continue };
        for (kind, list) in [("requests", &resources.requests), ("limits", &resources.limits)] {
            for (resource, quantity) in list.iter().flatten() {
                let why = match Amount::try_from(quantity) {
                    _ if resource == PODS => "this resource is counted for you".to_owned(),
                    Ok(amount) if amount < Amount::ZERO => "must not be negative".to_owned(),
                    Ok(_) => continue,
                    Err(error) => error.to_string(),
                };
                faults.push(Refusal::invalid(
                    format_args!("{field}.template.spec.{place}.{kind}[{resource}]"),
                    why,
                ));
            }
        }
    }
    faults
}

fn status_faults(workload: &Workload) -> Vec<Refusal> {
    let status = workload.status();
    let mut faults = Vec::new();
    let unknown = |field: String, name: &str| {
        workload
            .pod_set(name)
            .is_none()
            .then(|| Refusal::invalid(field, format_args!("there is no pod set {name:?}")))
    };

    if workload.has_quota() {
        if status.admission.is_none() {
            faults.push(Refusal::required("status.admission", "QuotaReserved is True"));
        } else if workload.spec.pod_sets.iter().any(|pod_set| workload.assignment(&pod_set.name).is_none()) {
            faults.push(Refusal::invalid("status.admission.podSetAssignments", "every pod set needs one"));
        }
    }
    for (index, spare) in status.reclaimable_pods.iter().enumerate() {
        let field = |part| format!("status.reclaimablePods[{index}].{part}");
        faults.extend(unknown(field("name"), &spare.name));
        if workload.pod_set(&spare.name).is_some_and(|pod_set| spare.count > pod_set.count) {
            faults.push(Refusal::invalid(field("count"), "must not exceed the pod set's count"));
        }
    }
    for (check, state) in status.admission_checks.iter().enumerate() {
        for (index, update) in state.pod_set_updates.iter().enumerate() {
            let field = |part| format!("status.admissionChecks[{check}].podSetUpdates[{index}].{part}");
            faults.extend(unknown(field("name"), &update.name));
            faults.extend(labels::labels(&field("labels"), &update.labels));
            faults.extend(labels::labels(&field("nodeSelector"), &update.node_selector));
            faults.extend(labels::tolerations(&field("tolerations"), &update.tolerations));
            let keys = update.annotations.keys();
            faults.extend(keys.filter_map(|key| labels::key(&field("annotations"), &key.to_lowercase())));
        }
    }
    if status.cluster_name.is_some() && !status.nominated_cluster_names.is_empty() {
        faults.push(Refusal::forbidden(
            "status.nominatedClusterNames",
            "must be empty once clusterName is set",
        ));
    }
    faults
}

/// A job may already have started with what a ready check gave it.
fn changed_checks(new: &Workload, old: &Workload) -> Vec<Refusal> {
    let checks = new.status().admission_checks.iter().enumerate();
    let changed = checks.filter(|(_, check)| {
        old.check(&check.name).is_some_and(|before| {
            [before.state, check.state] == [CheckState::Ready; 2]
                && before.pod_set_updates != check.pod_set_updates
        })
    });
    changed
        .map(|(index, _)| Refusal::immutable(format_args!("status.admissionChecks[{index}].podSetUpdates")))
        .collect()
}

fn changes_under_reservation(new: &Workload, old: &Workload) -> Vec<Refusal> {
    let mut frozen = Vec::new();
    if new.spec.pod_sets.len() == old.spec.pod_sets.len() {
        let pairs = new.spec.pod_sets.iter().zip(&old.spec.pod_sets).enumerate();
        frozen.extend(
            pairs.filter(|(_, (new, old))| new != old).map(|(index, _)| format!("spec.podSets[{index}]")),
        );
    } else {
        frozen.push("spec.podSets".to_owned());
    }

    // A Workload may move to another WorkloadPriorityClass, but its pods' class is fixed.
    let source = |workload: &Workload| {
        let class = workload.spec.priority_class_ref.clone()?;
        Some((class.kind == PriorityClassKind::PriorityClass).then_some(class.name))
    };
    let fewer_spare = |spare: &str| new.reclaimable(spare) < old.reclaimable(spare);
    let (now, before) = (new.status(), old.status());
    let others = [
        (
            "spec.maximumExecutionTimeSeconds",
            new.is_admitted()
                && new.spec.maximum_execution_time_seconds != old.spec.maximum_execution_time_seconds,
        ),
        ("spec.priorityClassRef", source(new) != source(old)),
        ("spec.queueName", new.has_quota() && new.spec.queue_name != old.spec.queue_name),
        (
            "status.admission",
            now.admission.is_some() && before.admission.is_some() && now.admission != before.admission,
        ),
        (
            "status.clusterName",
            now.cluster_name.is_some()
                && before.cluster_name.is_some()
                && now.cluster_name != before.cluster_name,
        ),
    ];
    frozen.extend(others.into_iter().filter(|(_, changed)| *changed).map(|(field, _)| field.to_owned()));

    let refuse = |field| Refusal::invalid(field, "field is immutable while quota is reserved");
    let mut faults: Vec<_> = frozen.into_iter().map(refuse).collect();
    if new.has_quota() && before.reclaimable_pods.iter().any(|spare| fewer_spare(&spare.name)) {
        faults
            .push(Refusal::invalid("status.reclaimablePods", "a count cannot fall while quota is reserved"));
    }
    faults
}
