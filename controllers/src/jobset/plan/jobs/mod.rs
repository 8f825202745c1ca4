//! Decides what must happen to the Jobs of a JobSet.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use batch_api::jobset::JobSet;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::jiff::Timestamp;

use super::Action;
use super::startup::Startup;
use crate::jobset::child::{self, Child};
use crate::jobset::directives::Directives;

/// A huge JobSet is made over many reconciles, so that it takes neither all memory nor a worker for long.
const CREATIONS_AT_ONCE: usize = 64;

pub(super) fn actions(job_set: &JobSet, children: &[Arc<Job>]) -> Vec<Action> {
    let startup = Startup::new(job_set, children);
    let staying = children.iter().filter(|job| job.metadata.deletion_timestamp.is_none());
    let mut actions: Vec<_> = staying.filter_map(|job| for_existing(job_set, job, &startup)).collect();
    if !job_set.is_finished() {
        // A Job that is going still holds its name.
        let taken: HashSet<_> = children.iter().filter_map(|job| job.metadata.name.as_deref()).collect();
        let due = job_set.spec.replicated_jobs.iter().filter(|replicated| startup.may_create(replicated));
        let missing = due
            .flat_map(|replicated| (0..replicated.replica_count()).map(move |index| (replicated, index)))
            .filter(|(replicated, index)| !taken.contains(child::name(job_set, replicated, *index).as_str()));
        let create =
            |(replicated, index)| Action::CreateJob(Box::new(child::job(job_set, replicated, index)));
        actions.extend(missing.take(CREATIONS_AT_ONCE).map(create));
    }
    actions
}

fn for_existing(job_set: &JobSet, job: &Arc<Job>, startup: &Startup) -> Option<Action> {
    if !job.is_current(job_set) || (job_set.is_finished() && !job.is_finished()) {
        return Some(Action::DeleteJob(Arc::clone(job)));
    }
    if job.is_finished() {
        return None;
    }
    let edit = |suspend, directives: Option<&Directives>| {
        let mut edited = Box::new(Job::clone(job));
        edited.spec.get_or_insert_default().suspend = Some(suspend);
        if let Some(directives) = directives {
            directives.hand_to(&mut edited);
        }
        Action::PatchJob { read: Arc::clone(job), edited }
    };
    if job_set.is_suspended() {
        return (!job.is_suspended()).then(|| edit(true, None));
    }
    let replicated = job_set.replicated_job(job.replicated_job())?;
    let (wanted, inherited) =
        (Directives::passed_down(replicated.pod_template()?), Directives::inherited_by(job));
    if !job.is_suspended() {
        // The JobSet was suspended, changed and resumed faster than we looked, so this Job must do so too.
        return inherited.is_some_and(|inherited| inherited != wanted).then(|| edit(true, None));
    }
    if !startup.may_run(replicated) {
        None
    } else if inherited.as_ref() == Some(&wanted) {
        Some(edit(false, None))
    } else if job.has_active_pods() {
        // Resumed now, it would keep the Pods that follow the old directives.
        None
    } else if job.status.as_ref().is_some_and(|status| status.start_time.is_some()) {
        Some(Action::ClearStartTime(Arc::clone(job)))
    } else {
        Some(edit(false, Some(&wanted)))
    }
}

/// How long until `ttlSecondsAfterFinished` has passed, if it is running.
pub fn time_to_live(job_set: &JobSet, now: Timestamp) -> Option<Duration> {
    let end = job_set.outcome()?.last_transition_time.0.as_second()
        + i64::from(job_set.spec.ttl_seconds_after_finished?);
    Some(Duration::from_millis((end * 1000 - now.as_millisecond()).try_into().unwrap_or(0)))
}

#[cfg(test)]
mod tests;
