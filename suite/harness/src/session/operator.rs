//! Plays the operator of a kind that has none in the run, in the one thing that no scenario asks for.

use std::sync::Arc;

use super::scope::Scope;
use crate::api::{Part, Persist, Rest, typed, untyped};
use crate::error::Step;
use crate::history::Version;
use crate::kinds::{AnyJob, JobState, Kind};

/// Reports that a running job has stopped, once it is suspended.
pub(super) fn reconcile(rest: &Rest, scope: &Scope, version: &Arc<Version>) {
    let Some(kind) = Kind::of(version.resource).filter(|kind| kind.is_played()) else { return };
    if version.deleted
        || version.json["status"].is_null()
        || scope.state.lock().lingering.contains(version.uid())
    {
        return;
    }
    let Ok(job) = typed::<AnyJob>(&version.json) else { return };
    let is_its_operator = job.managed_by().is_none() || job.managed_by() == kind.built_in_controller();
    if is_its_operator && job.is_suspended() && job.is_active() && job.outcome().is_none() {
        // A write that loses a race needs no second try: the winner's version comes through here too.
        tokio::spawn(stop(rest.clone(), version.clone(), job));
    }
}

async fn stop(rest: Rest, version: Arc<Version>, mut job: AnyJob) -> Step {
    job.enter(JobState::Suspended);
    rest.replace(&version.target(), Part::Status, &untyped(&job)?, Persist::Yes).await.map(drop)
}
