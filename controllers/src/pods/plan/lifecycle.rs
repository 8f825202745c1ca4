//! How Pods follow their Workload, whether alone or in a group.

use std::collections::HashMap;

use batch_api::kueue::ConditionType::Evicted;
use batch_api::kueue::{Conditioned, Reason, Workload, gated_by, names};
use batch_api::quantity::Amount;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;

use super::actions::Cause;
use super::{Obstacle, Plan, PodAction, Snapshot, WorkloadAction};
use crate::jobs::directives::{DirectiveError, Directives};
use crate::jobs::gates::copy_gates;
use crate::jobs::metadata::{max_execution_seconds, queue_name};
use crate::jobs::priority::is_relabelled;
use crate::pods::ext::{PodExt, all_overdue_at};
use crate::queueing::requests_of_stored_pod;
use crate::queueing::transitions::{finish, pods_ready_change, release_quota, set_pods_ready};
use crate::topology::Vacancies;

/// How soon to look again for a flavor that was removed by force while it was assigned.
const FLAVOR_RETRY: SignedDuration = SignedDuration::from_secs(5);

/// Starts or stops the Pods that have a place in a live Workload.
pub(super) fn follow<'a>(
    plan: &mut Plan<'a>,
    snapshot: &Snapshot,
    pods: &[&'a Pod],
    workload: &mut Workload,
    pod_set_of: impl Fn(&Pod) -> String,
) {
    let started = pods.iter().copied().filter(|pod| pod.is_started());
    if let Some(eviction) = workload.condition(Evicted).filter(|_| workload.is_evicted()) {
        let reason = format!("WorkloadEvictedDueTo{}", eviction.reason);
        plan.stop(started, &Cause::new(reason, &eviction.message));
        release_quota_once_idle(plan, pods, workload, snapshot.now);
    } else if !workload.is_admitted() {
        plan.stop(started, &not_admitted());
    } else if workload.spec.active && !snapshot.runs_elsewhere {
        let outgrown = started.filter(|pod| has_outgrown(pod, workload, &pod_set_of(pod)));
        plan.stop(outgrown, &Cause::new("NoMatchingWorkload", "The Pod requests more than was admitted"));
        start(plan, snapshot, pods, workload, pod_set_of);
    }
}

/// A Pod that has succeeded is no longer ready, and is not waited for.
pub(super) fn report_pods_ready(
    snapshot: &Snapshot,
    pods: &[&Pod],
    is_complete: bool,
    workload: &mut Workload,
) {
    let are_ready = is_complete && pods.iter().all(|pod| pod.is_ready() || pod.has_succeeded());

    if let Some(reason) = pods_ready_change(workload, are_ready).filter(|_| snapshot.waits_for_pods_ready) {
        set_pods_ready(workload, reason, snapshot.now);
    }
}

/// The subresource `resize` passes no webhook. A StatefulSet's Pod is spared: its replacement might be no smaller.
fn has_outgrown(pod: &Pod, workload: &Workload, pod_set: &str) -> bool {
    let mut assignments = workload.admission().into_iter().flat_map(|it| &it.pod_set_assignments);
    let Some((assignment, spec)) = assignments.find(|it| it.name == pod_set).zip(pod.spec.as_ref()) else {
        return false;
    };
    let exceeds = |(resource, amount): (String, Amount)| {
        let charged = assignment.resource_usage.get(&resource);
        charged.zip(assignment.count).is_some_and(|(charged, count)| amount * count > *charged)
    };
    !pod.shares_its_parents_workload() && requests_of_stored_pod(spec).into_iter().any(exceeds)
}

pub(super) fn not_admitted() -> Cause {
    Cause::new("NotAdmitted", "The gate was removed without an admission")
}

/// It waits to see each deletion take effect, so that the write which frees the quota also reports the
/// vacancies. Otherwise the Workload could be admitted again with nothing to run.
fn release_quota_once_idle(plan: &mut Plan, pods: &[&Pod], workload: &mut Workload, now: Timestamp) {
    if !pods.iter().any(|pod| pod.uses_quota(now)) {
        release_quota(workload, now);
    } else if workload.has_quota() {
        plan.requeue_at = all_overdue_at(pods, now);
    }
}

fn start<'a>(
    plan: &mut Plan<'a>,
    snapshot: &Snapshot,
    pods: &[&'a Pod],
    workload: &mut Workload,
    pod_set_of: impl Fn(&Pod) -> String,
) {
    let (mut starts, mut vacancies) = (Vec::new(), vacancies(pods, workload, &pod_set_of));
    for &pod in pods.iter().filter(|pod| pod.is_gated() && !pod.has_ended() && !pod.is_terminating()) {
        match ungated(pod, workload, &pod_set_of(pod), snapshot) {
            Ok(mut ungated) => {
                if let Some(domains) = vacancies.get_mut(&pod_set_of(pod)) {
                    let Some(domain) = domains.take(pod.labels()) else { continue };
                    ungated.spec.get_or_insert_default().node_selector.get_or_insert_default().extend(domain);
                }
                starts.push((pod, PodAction::Start(Box::new(ungated))));
            }
            // Finishing frees the quota, so a bad replacement must not end a group that is running.
            Err(error) if error.is_permanent() && !pods.iter().any(|pod| pod.is_started()) => {
                finish(
                    workload,
                    Reason::FailedToStart,
                    &format!("Pod {}: {error}", pod.name_any()),
                    snapshot.now,
                );
                return;
            }
            Err(error) => {
                if !error.is_permanent() {
                    plan.requeue_at = snapshot.now.checked_add(FLAVOR_RETRY).ok();
                }
                plan.obstacle = Some(Obstacle::CannotStart(pod.name_any(), Box::new(error)));
            }
        }
    }
    plan.pods.extend(starts);
}

/// Of each pod set that has a topology assignment.
fn vacancies(
    pods: &[&Pod],
    workload: &Workload,
    pod_set_of: impl Fn(&Pod) -> String,
) -> HashMap<String, Vacancies> {
    let assignments = workload.admission().into_iter().flat_map(|admission| &admission.pod_set_assignments);
    let each = assignments.filter_map(|assignment| {
        let placed = pods
            .iter()
            .filter(|pod| !pod.is_gated() && !pod.has_ended() && pod_set_of(pod) == assignment.name);
        let selectors = placed.filter_map(|pod| pod.spec.as_ref()?.node_selector.as_ref());
        Some((assignment.name.clone(), Vacancies::new(assignment.topology_assignment.as_ref()?, selectors)))
    });
    each.collect()
}

/// One write both narrows and ungates: afterwards the API server allows no change of placement.
fn ungated(
    pod: &Pod,
    workload: &Workload,
    pod_set: &str,
    snapshot: &Snapshot,
) -> Result<Pod, DirectiveError> {
    let mut pod = pod.clone();
    // A Workload that has moved can be admitted before its parent's controller has relabelled the Pods.
    if pod.shares_its_parents_workload() && queue_name(&pod.metadata).is_some() {
        pod.labels_mut().insert(names::QUEUE_NAME_LABEL.to_owned(), workload.spec.queue_name.clone());
    }
    let spec = pod.spec.get_or_insert_default();
    Directives::admitted(workload, pod_set, snapshot.flavors)?.inject(&mut pod.metadata, spec)?;
    // A copy from a manager that runs Kueue also has its second gate, which nothing else here would lift.
    let ours = [names::ADMISSION_GATE, names::TOPOLOGY_GATE];
    spec.scheduling_gates.get_or_insert_default().retain(|gate| !ours.contains(&gate.name.as_str()));
    Ok(pod)
}

/// Gives the Workload the queue, the admission gates and the priority class that all of its Pods now name.
pub(super) fn track_labels<'a>(
    plan: &mut Plan<'a>,
    pods: &[&'a Pod],
    stored: &Workload,
    wanted: &mut Workload,
) {
    let Some(&first) = pods.first().filter(|pod| !pod.is_prebuilt()) else { return };
    let all_agree_on = |key| pods.iter().all(|pod| pod.label(key) == first.label(key));
    if !stored.has_quota() && all_agree_on(names::QUEUE_NAME_LABEL) {
        queue_name(&first.metadata).unwrap_or_default().clone_into(&mut wanted.spec.queue_name);
    }
    if !stored.has_quota() && all_agree_on(names::MAX_EXEC_TIME_LABEL) {
        wanted.spec.maximum_execution_time_seconds = max_execution_seconds(&first.metadata);
    }
    if pods.iter().all(|pod| gated_by(&pod.metadata) == gated_by(&first.metadata)) {
        copy_gates(&first.metadata, wanted);
    }
    if is_relabelled(&first.metadata, stored) && all_agree_on(names::PRIORITY_CLASS_LABEL) {
        plan.workload = Some(WorkloadAction::Prioritize(first));
    }
}

/// After `Finished`: lets go of every Pod, without counting them again, and then of the Workload.
pub(super) fn finalize<'a>(plan: &mut Plan<'a>, pods: &[&'a Pod], workload: &Workload) {
    plan.remove_finalizers(pods.iter().copied());
    if plan.pods.is_empty() {
        plan.remove_workload_finalizer(workload);
    }
}

/// For a deleted Workload. It goes last, since gated Pods without one would be given another.
pub(super) fn stop_and_finalize<'a>(plan: &mut Plan<'a>, pods: &[&'a Pod], workload: &Workload) {
    let (going, mut staying): (Vec<&Pod>, Vec<&Pod>) = pods.iter().partition(|pod| pod.is_terminating());
    staying.retain(|pod| !awaits_its_parent(pod));
    plan.stop(staying, &Cause::new("WorkloadDeleted", "The Workload was deleted"));
    finalize(plan, &going, workload);
}

/// Whether it is gated, and its parent provides the Workload. Deleting it would only bring another like it.
pub(super) fn awaits_its_parent(pod: &Pod) -> bool {
    pod.is_gated() && pod.shares_its_parents_workload()
}

/// For Pods that no Workload accounts for: none may run, and none is kept once it is over.
pub(super) fn without_workload<'a>(plan: &mut Plan<'a>, pods: &[&'a Pod]) {
    let tracked = pods.iter().copied().filter(|pod| pod.is_tracked());
    let cause = Cause::new("NoMatchingWorkload", "No Workload accounts for this Pod");
    plan.stop(tracked.clone().filter(|pod| pod.is_started()), &cause);
    plan.remove_finalizers(tracked.filter(|pod| pod.is_terminating() || pod.has_ended()));
}
