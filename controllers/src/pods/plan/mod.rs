//! What to do about one Workload name: the Workload, if it exists, and the Pods that go by it.

mod actions;
mod construct;
mod group;
mod lifecycle;
mod membership;
mod single;
#[cfg(test)]
mod tests;

use batch_api::kueue::{Reason, Workload, names};
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;

pub(super) use self::actions::{Cause, Obstacle, Plan, PodAction, WorkloadAction};
use self::membership::{Owners, creation_order};
use super::ext::PodExt;
use crate::jobs::directives::Flavors;
use crate::queueing::transitions::finish;
use crate::runtime::controller_of;

/// The most pod sets that a Workload may have.
const MAX_POD_SETS: usize = 18;

/// All that a plan depends on. The plan borrows only the Pods.
pub(super) struct Snapshot<'a, 'pod> {
    pub pods: &'a [&'pod Pod],
    pub workload: Option<&'a Workload>,
    pub flavors: Flavors<'a>,
    /// Whether the Workload has a MultiKueue check, so that copies of the Pods run and these stay gated.
    pub runs_elsewhere: bool,
    pub is_namespace_deleted: bool,
    pub waits_for_pods_ready: bool,
    pub now: Timestamp,
}

pub(super) fn plan<'a>(snapshot: &Snapshot<'_, 'a>) -> Plan<'a> {
    let pods = snapshot.pods;
    let Some(workload) = snapshot.workload else {
        let mut plan = Plan::default();
        lifecycle::without_workload(&mut plan, pods);
        construct::workload(&mut plan, pods);
        return plan;
    };

    let owners = Owners::of(workload);
    let outlives_its_pods = is_of_stateful_set(workload);
    let is_abandoned =
        is_owned_by_pods(workload) && !outlives_its_pods && !pods.iter().any(|pod| owners.include(pod));
    let (members, others) = split_members(pods, workload, &owners, is_abandoned);
    let mut plan = match members.first() {
        Some(pod) if pod.group_name().is_none() => single::plan(snapshot, pod, workload),
        Some(_) => group::plan(snapshot, &members, workload),
        None if outlives_its_pods => group::plan(snapshot, &[], workload),
        None if is_abandoned => abandon(workload, snapshot.now),
        None => Plan::default(),
    };
    lifecycle::without_workload(&mut plan, &others);
    if !is_abandoned && others.iter().any(|pod| construct::is_candidate(pod)) {
        plan.obstacle = Some(Obstacle::NameTaken);
    }
    plan
}

pub(super) fn is_owned_by_pods(workload: &Workload) -> bool {
    let is_pod = |api_version: &str, kind: &str| (api_version, kind) == ("v1", "Pod");
    match controller_of(&workload.metadata) {
        Some(owner) => is_pod(&owner.api_version, &owner.kind),
        None => workload.owner_references().iter().any(|owner| is_pod(&owner.api_version, &owner.kind)),
    }
}

/// Such a Workload is made by the `serving` controller, and Pods come and go under it.
pub(super) fn is_of_stateful_set(workload: &Workload) -> bool {
    let mut owners = workload.owner_references().iter();
    owners.any(|owner| (owner.api_version.as_str(), owner.kind.as_str()) == ("apps/v1", "StatefulSet"))
}

/// Tells the Pods that belong to this very Workload from those that only use its name.
fn split_members<'a>(
    pods: &[&'a Pod],
    workload: &Workload,
    owners: &Owners,
    is_abandoned: bool,
) -> (Vec<&'a Pod>, Vec<&'a Pod>) {
    if let Some(controller) = controller_of(&workload.metadata) {
        let controls = |pod: &Pod| pod.metadata.uid.as_ref() == Some(&controller.uid);
        return pods.iter().partition(|pod| controls(pod) && pod.group_name().is_none());
    }
    if is_abandoned {
        return (Vec::new(), pods.to_vec());
    }
    let is_marked =
        workload.annotations().get(names::IS_GROUP_WORKLOAD_ANNOTATION).is_some_and(|it| it == "true");
    let may_join = |pod: &Pod| pod.is_tracked() && (is_marked || pod.is_prebuilt());
    let group: (Vec<&Pod>, Vec<&Pod>) =
        pods.iter().partition(|pod| pod.group_name().is_some() && (owners.include(pod) || may_join(pod)));
    if is_marked || !group.0.is_empty() {
        return group;
    }
    let may_adopt = |pod: &&&Pod| pod.group_name().is_none() && pod.is_tracked() && !pod.is_terminating();
    let adopter = pods.iter().filter(may_adopt).min_by_key(|pod| creation_order(pod));
    pods.iter().partition(|pod| adopter.is_some_and(|adopter| adopter.metadata.uid == pod.metadata.uid))
}

/// Frees the quota of a Workload whose owners have all gone, and leaves the rest to garbage collection.
fn abandon<'a>(workload: &Workload, now: Timestamp) -> Plan<'a> {
    let (mut plan, mut wanted) = (Plan::default(), workload.clone());
    let is_deleted = workload.metadata.deletion_timestamp.is_some();
    if !is_deleted && finish(&mut wanted, Reason::OwnerNotFound, "Its Pods no longer exist", now) {
        plan.update(workload, wanted);
    } else {
        plan.remove_workload_finalizer(workload);
    }
    plan
}
