//! A job that is queued in its own right.

use batch_api::kueue::{ConditionType, Conditioned, Reason, Workload, gated_by, names};
use kube::ResourceExt;

use super::actions::{Action, Cause};
use crate::jobs::directives::{DirectiveError, Directives, Flavors};

use crate::jobs::kinds::{Job, JobPodSet, Mutability, Outcome};
use crate::jobs::metadata::{max_execution_seconds, prebuilt_workload_name, queue_name};
use crate::jobs::priority;
use crate::jobs::workload::{Drift, drift};
use crate::queueing::transitions::pods_ready_change;

pub(super) fn plan(job: &Job, workload: Option<&Workload>, flavors: Flavors) -> Option<Action> {
    let Some(workload) = workload else { return without_workload(job) };
    let is_deleted = workload.metadata.deletion_timestamp.is_some();
    if !is_deleted && !is_controlled_by(workload, job) {
        return job.meta().deletion_timestamp.is_none().then_some(Action::AdoptWorkload);
    }
    if workload.is_finished() {
        return remove_finalizer(workload).or_else(|| after_finish(job, workload));
    }
    if is_lingering(job) && !is_deleted {
        return None;
    }
    if let Some(outcome) = end_of(job) {
        return if is_deleted { remove_finalizer(workload) } else { Some(Action::Finish(outcome)) };
    }
    if is_deleted {
        return stop(job, workload, Cause::WorkloadDeleted).or_else(|| remove_finalizer(workload));
    }
    if workload.has_quota() && workload.is_evicted() {
        let release = || (!job.is_active()).then_some(Action::ReleaseQuota);
        return stop(job, workload, Cause::Evicted).or_else(release);
    }
    if let Some(error) = job.pod_set_error() {
        // One that runs under its admission is left to run.
        let stop = stop(job, workload, Cause::NotAdmitted).filter(|_| !workload.is_admitted());
        return stop.or_else(|| job.is_suspended().then(|| Action::AwaitPodSets(error.clone())));
    }
    if let Some(action) = follow_job(job, workload).or_else(|| reclaim(job, workload)) {
        return Some(action);
    }
    if !workload.is_admitted() {
        return stop(job, workload, Cause::NotAdmitted);
    }
    if job.is_suspended() {
        // An inactive Workload is about to be evicted.
        return workload.spec.active.then(|| start(job, workload, flavors));
    }
    // A user who unsuspends the job just before its admission must not escape the flavor.
    let escaped = job.pod_sets().iter().any(|pod_set| !pod_set.directives.are_injected());
    escaped.then_some(Action::Suspend { cause: Cause::NotAdmitted, restore: None })
}

/// For a job about which there is nothing else to do.
pub(super) fn report_pods_ready(job: &Job, workload: &Workload) -> Option<Action> {
    if job.is_suspended() || end_of(job).is_some() {
        return None;
    }
    pods_ready_change(workload, job.integration().are_pods_ready(job)).map(Action::ReportPodsReady)
}

pub(super) fn remove_finalizer(workload: &Workload) -> Option<Action> {
    let is_held = workload.finalizers().iter().any(|name| name == names::RESOURCE_IN_USE_FINALIZER);
    is_held.then_some(Action::RemoveFinalizer)
}

pub(super) fn is_controlled_by(workload: &Workload, job: &Job) -> bool {
    let uid = job.meta().uid.as_ref();
    workload.owner_references().iter().any(|owner| owner.controller == Some(true) && Some(&owner.uid) == uid)
}

pub(super) fn end_of(job: &Job) -> Option<Outcome> {
    job.outcome().or_else(|| {
        job.meta().deletion_timestamp.as_ref()?;
        Some(Outcome { reason: Reason::OwnerNotFound, message: "The job is being deleted".to_owned() })
    })
}

/// Another's finalizer keeps the deleted job, and with it its Pods. The copy of a dispatched job goes at once.
fn is_lingering(job: &Job) -> bool {
    job.meta().deletion_timestamp.is_some()
        && job.outcome().is_none()
        && job.is_active()
        && job.managed_by() != Some(names::MULTIKUEUE_CONTROLLER)
}

fn is_prebuilt(job: &Job) -> bool {
    prebuilt_workload_name(job.meta()).is_some()
}

pub(super) fn never_started(workload: &Workload) -> bool {
    matches!(workload.reason(ConditionType::Finished), Some(Reason::FailedToStart | Reason::OutOfSync))
}

fn without_workload(job: &Job) -> Option<Action> {
    if end_of(job).is_some() {
        return None;
    }
    if !job.is_suspended() {
        return Some(Action::Suspend { cause: Cause::NoWorkload, restore: None });
    }
    // Without a Workload nothing updates the counts of a dispatched job, so they prove nothing.
    let is_draining = job.is_active() && job.managed_by() != Some(names::MULTIKUEUE_CONTROLLER);
    let create = || job.pod_set_error().cloned().map_or(Action::CreateWorkload, Action::AwaitPodSets);
    (!is_prebuilt(job) && !is_draining).then(create)
}

/// A job that could not start stays suspended, and gets another try once it is edited.
fn after_finish(job: &Job, workload: &Workload) -> Option<Action> {
    if !never_started(workload) || end_of(job).is_some() {
        return None;
    }
    let retries = !is_prebuilt(job) && workload.metadata.deletion_timestamp.is_none();
    let retry = || (retries && drift(job, workload) > Drift::None).then_some(Action::DeleteWorkload);
    stop(job, workload, Cause::NotAdmitted).or_else(retry)
}

/// Brings the Workload in line with an edited job.
fn follow_job(job: &Job, workload: &Workload) -> Option<Action> {
    let drift = drift(job, workload);
    let stop_then = |action| stop(job, workload, Cause::Changed).or(Some(action));
    if is_prebuilt(job) {
        let message = "The prebuilt Workload does not match its job".to_owned();
        let out_of_sync = Action::Finish(Outcome { reason: Reason::OutOfSync, message });
        return if drift == Drift::Size { stop_then(out_of_sync) } else { None };
    }
    if gated_by(job.meta()) != gated_by(&workload.metadata) {
        return Some(Action::UpdateGates);
    }
    let has_moved = queue_name(job.meta()).unwrap_or_default() != workload.spec.queue_name;
    let has_new_limit = max_execution_seconds(job.meta()) != workload.spec.maximum_execution_time_seconds;
    if !workload.has_quota() && (has_moved || has_new_limit || drift > Drift::None) {
        return stop_then(Action::UpdateWorkload);
    }
    // A replacement would forget the deactivation, and the eviction is about to free the Workload anyway.
    if workload.spec.active && (has_moved || has_new_limit || drift >= Drift::Placement) {
        return stop_then(Action::DeleteWorkload);
    }
    priority::is_relabelled(job.meta(), workload).then_some(Action::UpdatePriority)
}

fn reclaim(job: &Job, workload: &Workload) -> Option<Action> {
    let spare = job.integration().reclaimable_pods(job);
    let is_stale = workload.spec.pod_sets.iter().any(|set| {
        let count =
            spare.iter().find(|pods| pods.name == set.name).map_or(0, |pods| pods.count.min(set.count));
        let recorded = workload.reclaimable(&set.name);
        count > recorded || (count < recorded && !workload.has_quota())
    });
    is_stale.then_some(Action::Reclaim(spare))
}

/// The next write toward a job that is suspended and as it was submitted.
fn stop(job: &Job, workload: &Workload, cause: Cause) -> Option<Action> {
    let mutability = job.integration().mutability();
    let is_injected = job.pod_sets().iter().any(|pod_set| pod_set.directives.are_injected());
    let restore = is_injected.then(|| job.pod_sets().iter().map(|it| submitted(it, workload)).collect());
    if !job.is_suspended() {
        return Some(Action::Suspend {
            cause,
            restore: restore.filter(|_| mutability == Mutability::WithSuspend),
        });
    }
    let restore = restore.filter(|_| mutability != Mutability::WhileIdle || !job.is_active())?;
    Some(if job.is_frozen_by_start_time() { Action::ClearStartTime } else { Action::Restore(restore) })
}

/// The pod set's directives without any admission's.
fn submitted(pod_set: &JobPodSet, workload: &Workload) -> Directives {
    if pod_set.is_injected_apart() {
        return Directives::default();
    }
    if !pod_set.directives.are_injected() {
        return pod_set.directives.clone();
    }
    let recorded = workload.pod_set(&pod_set.name).map_or(&pod_set.template, |set| &set.template);
    let count = pod_set.min_count.and(workload.pod_set(&pod_set.name)).map(|set| set.count);
    Directives { count, ..pod_set.directives.restored(Directives::of(recorded)) }
}

fn admitted(
    pod_set: &JobPodSet,
    workload: &Workload,
    flavors: Flavors,
) -> Result<Directives, DirectiveError> {
    let added = Directives::admitted(workload, &pod_set.name, flavors)?;
    if pod_set.is_injected_apart() {
        // They meet the template's own only in the Pods, where a conflict would be just as fatal.
        Directives::of(&pod_set.template).portable().merge(added.clone(), "the admission")?;
    }
    let count = pod_set.min_count.and(workload.assignment(&pod_set.name)).and_then(|it| it.count);
    Ok(Directives { count, ..submitted(pod_set, workload).merge(added, "the admission")? })
}

fn start(job: &Job, workload: &Workload, flavors: Flavors) -> Action {
    let each = job.pod_sets().iter().map(|pod_set| admitted(pod_set, workload, flavors));
    match each.collect::<Result<Vec<_>, _>>() {
        Ok(wanted) if job.pod_sets().iter().map(|it| &it.directives).eq(&wanted) => Action::Start(wanted),
        Ok(_) if job.is_frozen_by_start_time() => Action::ClearStartTime,
        Ok(wanted) if job.integration().mutability() == Mutability::WhileIdle => Action::Inject(wanted),
        Ok(wanted) => Action::Start(wanted),
        Err(DirectiveError::MissingFlavor(name)) => Action::AwaitFlavor(name),
        Err(error) => Action::Finish(Outcome { reason: Reason::FailedToStart, message: error.to_string() }),
    }
}
