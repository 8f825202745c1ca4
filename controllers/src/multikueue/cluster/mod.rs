//! One link per MultiKueueCluster, and the `Active` condition that reports on it.

mod kubeconfig;
mod link;
mod plan;
mod reconcile;
mod workers;

pub(super) use self::link::State;
pub(super) use self::reconcile::start;
pub(super) use self::workers::Workers;
