//! The next write for a job and its Workloads.
//!
//! A plan is one write and depends on nothing but the objects, so the controller can be killed between any two and
//! carry on. That a job still holds an admission shows in the `podset` label among its directives.

mod actions;
mod queued;

use std::sync::Arc;

use batch_api::kueue::Workload;
use kube::ResourceExt;

pub(super) use self::actions::Action;
use self::actions::Cause;
use self::queued::{end_of, is_controlled_by, never_started, remove_finalizer};
use super::directives::Flavors;
use super::kinds::Job;
use super::management::Management;
use super::metadata::{prebuilt_workload_name, queue_name};
use super::workload::workload_name;
use crate::runtime::controller_of;

/// All that a plan depends on.
pub(super) struct Snapshot<'a> {
    /// `None` once it has gone.
    pub job: Option<&'a Job>,
    pub management: Management,
    /// Those whose controller has the job's kind and name.
    pub workloads: Vec<Arc<Workload>>,
    /// The one that the job names as its own.
    pub prebuilt: Option<Arc<Workload>>,
    /// Those of the ancestor that `management` names.
    pub of_ancestor: Vec<Arc<Workload>>,
    pub flavors: Flavors<'a>,
    pub waits_for_pods_ready: bool,
}

pub(super) struct Plan {
    pub action: Action,
    /// The one that the action concerns.
    pub workload: Option<Arc<Workload>>,
}

pub(super) fn plan(snapshot: &Snapshot) -> Option<Plan> {
    let is_own = |workload: &&Arc<Workload>| snapshot.job.is_some_and(|job| is_controlled_by(workload, job));
    let (own, left_behind): (Vec<_>, Vec<_>) = snapshot.workloads.iter().partition(is_own);
    // The garbage collector deletes them, as their owner is gone.
    if let Some(plan) = first_for(left_behind, remove_finalizer) {
        return Some(plan);
    }
    let job = snapshot.job?;
    let is_queued = match snapshot.management {
        Management::Queued => true,
        // A job whose namespace has left the selector is still seen through, or its quota would never return.
        Management::Unmanaged | Management::Orphaned => !own.is_empty() && queue_name(job.meta()).is_some(),
        Management::Child { .. } => false,
    } && !job.integration().skips(job);

    let name = workload_name(&job.kind.resource.kind, job.meta());
    let workload = if prebuilt_workload_name(job.meta()).is_some() {
        snapshot
            .prebuilt
            .as_ref()
            .filter(|it| controller_of(&it.metadata).is_none() || is_controlled_by(it, job))
    } else {
        own.iter().find(|workload| workload.name_any() == name).or(own.first()).copied()
    };
    let workload = workload.filter(|_| is_queued);

    let surplus = own.into_iter().filter(|other| {
        (is_queued || other.name_any() == name || other.metadata.deletion_timestamp.is_some())
            && workload.is_none_or(|workload| workload.uid() != other.uid())
    });
    first_for(surplus, plan_for_surplus).or_else(|| {
        let action = match snapshot.management {
            Management::Child { has_ancestor_ended: false, .. } => plan_for_child(job, &snapshot.of_ancestor),
            _ if is_queued => queued::plan(job, workload.map(Arc::as_ref), snapshot.flavors).or_else(|| {
                queued::report_pods_ready(job, workload.filter(|_| snapshot.waits_for_pods_ready)?)
            }),
            _ => None,
        };
        Some(Plan { action: action?, workload: workload.cloned() })
    })
}

fn first_for<'a>(
    workloads: impl IntoIterator<Item = &'a Arc<Workload>>,
    action: fn(&Workload) -> Option<Action>,
) -> Option<Plan> {
    workloads.into_iter().find_map(|it| Some(Plan { action: action(it)?, workload: Some(Arc::clone(it)) }))
}

/// For a job that runs under the admission of an ancestor.
fn plan_for_child(child: &Job, of_ancestor: &[Arc<Workload>]) -> Option<Action> {
    let is_covered = of_ancestor.iter().any(|workload| workload.is_admitted() && !never_started(workload));
    let runs = !child.is_suspended() && end_of(child).is_none();
    (runs && !is_covered).then_some(Action::Suspend { cause: Cause::OwnerNotAdmitted, restore: None })
}

/// For a Workload that its job no longer needs.
fn plan_for_surplus(workload: &Workload) -> Option<Action> {
    if workload.metadata.deletion_timestamp.is_some() {
        remove_finalizer(workload)
    } else {
        Some(Action::DeleteWorkload)
    }
}

#[cfg(test)]
mod tests;
