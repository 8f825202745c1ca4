//! Runs the Workloads that have a MultiKueue check on workers.

mod metrics;
mod plan;
mod reconcile;
mod snapshot;

pub(super) use self::reconcile::start;
