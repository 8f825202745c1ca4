//! Deletes the copies on a worker whose Workload no longer exists on the manager.

mod plan;
mod reconcile;

pub(super) use self::reconcile::run;
