//! The next write for a job and its Workload.
//!
//! A decision is one write and reads nothing but the two objects, so the controller can be killed between
//! any two and carry on. That a template still holds an admission shows in its `podset` label.

mod actions;

use std::sync::Arc;

use batch_api::kueue::{ConditionType, Conditioned, Reason, Workload, names};
use kube::ResourceExt;

pub(super) use self::actions::Action;
use self::actions::Cause;
use super::directives::{DirectiveError, Directives, Flavors};
use super::kinds::{Outcome, QueuedJob};
use super::metadata::{prebuilt_workload_name, queue_name};
use super::priority;
use super::workload::{Drift, drift};

/// The next action for a job that is queued in its own right.
pub(super) fn plan(job: &dyn QueuedJob, workload: Option<&Workload>, flavors: Flavors) -> Option<Action> {
    let Some(workload) = workload else { return without_workload(job) };
    let is_deleted = workload.metadata.deletion_timestamp.is_some();
    if !is_deleted && !is_controlled_by(workload, job) {
        return job.object_meta().deletion_timestamp.is_none().then_some(Action::AdoptWorkload);
    }
    if workload.is_finished() {
        return remove_finalizer(workload).or_else(|| after_finish(job, workload));
    }
    if let Some(outcome) = end_of(job) {
        return if is_deleted { remove_finalizer(workload) } else { Some(Action::Finish(outcome)) };
    }
    if is_deleted {
        return stop(job, workload, Cause::WorkloadDeleted).or_else(|| remove_finalizer(workload));
    }
    if workload.has_quota() && workload.is_evicted() {
        let release = || (!job.has_active_pods()).then_some(Action::ReleaseQuota);
        return stop(job, workload, Cause::Evicted).or_else(release);
    }
    if let Some(action) = follow_job(job, workload).or_else(|| reclaim(job, workload)) {
        return Some(action);
    }
    if !workload.is_admitted() {
        return stop(job, workload, Cause::NotAdmitted);
    }
    if job.suspended() {
        // An inactive Workload is about to be evicted.
        return workload.spec.active.then(|| start(job, workload, flavors));
    }
    // A user who unsuspends the job just before its admission must not escape the flavor.
    let escaped = job.pod_sets().iter().any(|pod_set| !Directives::of(pod_set.template).are_injected());
    escaped.then_some(Action::Suspend { cause: Cause::NotAdmitted, restore: None })
}

/// The next action for a job that runs under the admission of an ancestor.
pub(super) fn plan_for_child(child: &dyn QueuedJob, of_ancestor: &[Arc<Workload>]) -> Option<Action> {
    let is_covered = of_ancestor.iter().any(|workload| workload.is_admitted() && !never_started(workload));
    let runs = !child.suspended() && end_of(child).is_none();
    (runs && !is_covered).then_some(Action::Suspend { cause: Cause::OwnerNotAdmitted, restore: None })
}

/// The next action for a Workload that its job no longer needs.
pub(super) fn plan_for_surplus(workload: &Workload) -> Option<Action> {
    if workload.metadata.deletion_timestamp.is_some() {
        remove_finalizer(workload)
    } else {
        Some(Action::DeleteWorkload)
    }
}

pub(super) fn remove_finalizer(workload: &Workload) -> Option<Action> {
    let is_held = workload.finalizers().iter().any(|name| name == names::RESOURCE_IN_USE_FINALIZER);
    is_held.then_some(Action::RemoveFinalizer)
}

pub(super) fn is_controlled_by(workload: &Workload, job: &dyn QueuedJob) -> bool {
    let uid = job.object_meta().uid.as_ref();
    workload.owner_references().iter().any(|owner| owner.controller == Some(true) && Some(&owner.uid) == uid)
}

fn end_of(job: &dyn QueuedJob) -> Option<Outcome> {
    job.outcome().or_else(|| {
        job.object_meta().deletion_timestamp.as_ref()?;
        Some(Outcome { reason: Reason::OwnerNotFound, message: "The job is being deleted".to_owned() })
    })
}

fn is_prebuilt(job: &dyn QueuedJob) -> bool {
    prebuilt_workload_name(job.object_meta()).is_some()
}

fn never_started(workload: &Workload) -> bool {
    matches!(workload.reason(ConditionType::Finished), Some(Reason::FailedToStart | Reason::OutOfSync))
}

fn without_workload(job: &dyn QueuedJob) -> Option<Action> {
    if end_of(job).is_some() {
        return None;
    }
    if !job.suspended() {
        return Some(Action::Suspend { cause: Cause::NoWorkload, restore: None });
    }
    // Without a Workload nothing updates the counts of a dispatched job, so they prove nothing.
    let is_draining = job.has_active_pods() && job.managed_by() != Some(names::MULTIKUEUE_CONTROLLER);
    (!is_prebuilt(job) && !is_draining).then_some(Action::CreateWorkload)
}

/// A job that could not start stays suspended, and gets another try once it is edited.
fn after_finish(job: &dyn QueuedJob, workload: &Workload) -> Option<Action> {
    if !never_started(workload) || end_of(job).is_some() {
        return None;
    }
    let retries = !is_prebuilt(job) && workload.metadata.deletion_timestamp.is_none();
    let retry = || (retries && drift(job, workload) > Drift::None).then_some(Action::DeleteWorkload);
    stop(job, workload, Cause::NotAdmitted).or_else(retry)
}

/// Brings the Workload in line with an edited job.
fn follow_job(job: &dyn QueuedJob, workload: &Workload) -> Option<Action> {
    let drift = drift(job, workload);
    let stop_then = |action| stop(job, workload, Cause::Changed).or(Some(action));
    if is_prebuilt(job) {
        let message = "The prebuilt Workload does not match its job".to_owned();
        let out_of_sync = Action::Finish(Outcome { reason: Reason::OutOfSync, message });
        return if drift == Drift::Size { stop_then(out_of_sync) } else { None };
    }
    let has_moved = queue_name(job.object_meta()).unwrap_or_default() != workload.spec.queue_name;
    if !workload.has_quota() && (has_moved || drift > Drift::None) {
        return stop_then(Action::UpdateWorkload);
    }
    // A replacement would forget the deactivation, and the eviction is about to free the Workload anyway.
    if workload.spec.active && (has_moved || drift >= Drift::Placement) {
        return stop_then(Action::DeleteWorkload);
    }
    priority::is_relabelled(job.object_meta(), workload).then_some(Action::UpdatePriority)
}

fn reclaim(job: &dyn QueuedJob, workload: &Workload) -> Option<Action> {
    let spare = job.reclaimable_pods();
    let is_stale = workload.spec.pod_sets.iter().any(|set| {
        let count =
            spare.iter().find(|pods| pods.name == set.name).map_or(0, |pods| pods.count.min(set.count));
        let recorded = workload.reclaimable(&set.name);
        count > recorded || (count < recorded && !workload.has_quota())
    });
    is_stale.then_some(Action::Reclaim(spare))
}

/// The next write toward a job that is suspended and as it was submitted.
fn stop(job: &dyn QueuedJob, workload: &Workload, cause: Cause) -> Option<Action> {
    let is_injected = job.pod_sets().iter().any(|pod_set| Directives::of(pod_set.template).are_injected());
    let restore = is_injected.then(|| submitted(job, workload));
    if !job.suspended() {
        return Some(Action::Suspend { cause, restore: restore.filter(|_| job.restores_while_suspending()) });
    }
    restore.map(
        |restore| {
            if job.is_frozen_by_start_time() { Action::ClearStartTime } else { Action::Restore(restore) }
        },
    )
}

/// Each pod_set's directives without any admission's.
fn submitted(job: &dyn QueuedJob, workload: &Workload) -> Vec<Directives> {
    let pod_sets = job.pod_sets();
    let each = pod_sets.iter().map(|pod_set| {
        let current = Directives::of(pod_set.template);
        if !current.are_injected() {
            return current;
        }
        let recorded = workload.pod_set(pod_set.name).map_or(pod_set.template, |set| &set.template);
        current.restored(Directives::of(recorded))
    });
    each.collect()
}

fn start(job: &dyn QueuedJob, workload: &Workload, flavors: Flavors) -> Action {
    let pod_sets = job.pod_sets();
    let each = pod_sets.iter().zip(submitted(job, workload)).map(|(pod_set, own)| {
        own.merge(Directives::admitted(workload, pod_set.name, flavors)?, "the admission")
    });
    match each.collect::<Result<Vec<_>, _>>() {
        Ok(wanted) => {
            let changes =
                pod_sets.iter().zip(&wanted).any(|(pod_set, it)| Directives::of(pod_set.template) != *it);
            if changes && job.is_frozen_by_start_time() {
                Action::ClearStartTime
            } else {
                Action::Start(wanted)
            }
        }
        Err(DirectiveError::MissingFlavor(name)) => Action::AwaitFlavor(name),
        Err(error) => Action::Finish(Outcome { reason: Reason::FailedToStart, message: error.to_string() }),
    }
}

#[cfg(test)]
mod tests;
