//! The Workload for Pods that have none yet.

use std::collections::BTreeMap;

use batch_api::kueue::{PodSet, Workload, names};
use k8s_openapi::api::core::v1::{Pod, PodTemplateSpec};
use kube::ResourceExt;

use super::membership::creation_order;
use super::{MAX_POD_SETS, Obstacle, Plan, WorkloadAction, group};
use crate::jobs::priority::Priority;
use crate::jobs::topology::topology_request;
use crate::jobs::workload::{new_workload, pod_set, set_controller};
use crate::pods::ext::PodExt;

/// Whether a Workload is to be made for this Pod. One that is over, or was let go, never gets another.
pub(super) fn is_candidate(pod: &Pod) -> bool {
    pod.is_tracked() && pod.is_gated() && !pod.has_ended() && !pod.is_terminating() && !pod.is_prebuilt()
}

pub(super) fn workload<'a>(plan: &mut Plan<'a>, pods: &[&'a Pod]) {
    let (grouped, alone): (Vec<&Pod>, Vec<&Pod>) =
        pods.iter().filter(|pod| is_candidate(pod)).partition(|pod| pod.group_name().is_some());
    if let Some(pod) = alone.first() {
        let mut workload = workload_like(pod, vec![pod_set_of(names::MAIN_POD_SET, 1, pod)]);
        set_controller(&mut workload, "v1", "Pod", &pod.metadata);
        plan.workload = Some(WorkloadAction::Create(workload, pod));
    } else if let Err(obstacle) = group_workload(plan, grouped) {
        plan.obstacle = Some(obstacle);
    }
}

fn group_workload<'a>(plan: &mut Plan<'a>, mut pods: Vec<&'a Pod>) -> Result<(), Obstacle> {
    pods.sort_by_key(|pod| creation_order(pod));
    let Some(&first) = pods.first() else { return Ok(()) };
    if let Some(obstacle) = pods.iter().find_map(|pod| disagreement(first, pod)) {
        return Err(obstacle);
    }
    let Some(total) = first.total_count().filter(|total| *total <= pods.len() || first.is_fast_admitted())
    else {
        return Ok(());
    };
    let (members, excess) = pods.split_at(total.min(pods.len()));

    // With fast admission, the first Pod stands for all.
    let (models, each) = if first.is_fast_admitted() {
        (&members[..1], i32::try_from(total).unwrap_or(i32::MAX))
    } else {
        (members, 1)
    };
    let mut roles = BTreeMap::new();
    for pod in models {
        let role = roles.entry(pod.role().to_ascii_lowercase());
        role.or_insert_with_key(|role| pod_set_of(role, 0, pod)).count += each;
    }
    if roles.len() > MAX_POD_SETS {
        return Err(Obstacle::TooManyRoles(roles.len()));
    }

    let mut workload = workload_like(first, roles.into_values().collect());
    workload.annotations_mut().insert(names::IS_GROUP_WORKLOAD_ANNOTATION.to_owned(), "true".to_owned());
    workload.owner_references_mut().extend(members.iter().map(|pod| group::owner(pod)));
    plan.workload = Some(WorkloadAction::Create(workload, first));
    plan.delete_excess(excess.iter().copied());
    Ok(())
}

fn disagreement(one: &Pod, other: &Pod) -> Option<Obstacle> {
    let key = if one.total_count() != other.total_count() {
        names::POD_GROUP_TOTAL_COUNT_ANNOTATION
    } else if one.label(names::QUEUE_NAME_LABEL) != other.label(names::QUEUE_NAME_LABEL) {
        names::QUEUE_NAME_LABEL
    } else {
        return None;
    };
    Some(Obstacle::Disagreement(one.name_any(), other.name_any(), key))
}

fn workload_like(pod: &Pod, pod_sets: Vec<PodSet>) -> Workload {
    new_workload(&pod.workload_name(), &pod.metadata, pod_sets, Priority::default())
}

pub(super) fn pod_set_of(name: &str, count: i32, pod: &Pod) -> PodSet {
    let plain = pod_set(name, count, &PodTemplateSpec { metadata: None, spec: pod.spec.clone() });
    PodSet { topology_request: topology_request(Some(&pod.metadata)), ..plain }
}
