//! What to do about one JobSet.

mod jobs;
mod startup;
mod status;

use std::sync::Arc;
use std::time::Duration;

use batch_api::jobset::JobSet;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::Service;
use k8s_openapi::jiff::Timestamp;

pub use self::jobs::time_to_live;
use super::child;

/// All that a plan depends on.
pub struct Snapshot<'a> {
    pub job_set: &'a JobSet,
    pub children: Vec<Arc<Job>>,
    /// Whether a Service has the name of its subdomain.
    pub has_service: bool,
    pub now: Timestamp,
}

pub struct Plan {
    /// The JobSet with the status that it should have.
    pub updated: JobSet,
    /// None depends on another.
    pub actions: Vec<Action>,
    /// When the plan changes even if nothing happens.
    pub requeue_after: Option<Duration>,
}

pub enum Action {
    CreateService(Box<Service>),
    CreateJob(Box<Job>),
    DeleteJob(Arc<Job>),
    /// The API server lets the directives of a Job change only while it has no `startTime`.
    ClearStartTime(Arc<Job>),
    PatchJob {
        read: Arc<Job>,
        edited: Box<Job>,
    },
    DeleteJobSet,
}

pub fn plan(snapshot: &Snapshot) -> Plan {
    let Snapshot { job_set, ref children, has_service, now } = *snapshot;
    let updated = status::updated(job_set, children, now);
    // A restart or an end is stored before anything is done about it, so that it is never reached twice.
    if updated.restarts() != job_set.restarts() || updated.is_finished() != job_set.is_finished() {
        return Plan { updated, actions: Vec::new(), requeue_after: None };
    }
    let mut actions = Vec::new();
    if !has_service && !job_set.is_finished() {
        actions.extend(child::service(job_set).map(Box::new).map(Action::CreateService));
    }
    actions.extend(jobs::actions(job_set, children));
    let mut requeue_after = time_to_live(job_set, now);
    actions.extend(requeue_after.take_if(|left| left.is_zero()).map(|_| Action::DeleteJobSet));
    Plan { updated, actions, requeue_after }
}
