//! Queues, quota and the admission of Workloads.
//!
//! `reconcile` hands every change to the planner in `plan`, and sends its writes. Unlike the other controllers'
//! plans it keeps state, the `cache` of who holds quota and who waits, because one admission depends on all
//! others. The `scheduler` plans who gets quota, and `lifecycle` everything else that happens to a Workload.

mod activity;
mod assignment;
mod cache;
mod collections;
mod constraints;
mod demand;
#[cfg(test)]
mod fixtures;
mod hierarchy;
mod lifecycle;
mod limit_ranges;
mod metrics;
mod nodes;
mod occupancy;
mod plan;
mod preemption;
mod reconcile;
mod recorder;
mod requests;
mod scheduler;
mod timeouts;
pub(crate) mod transitions;
mod tree;
mod usage;
mod webhooks;

use batch_api::kueue::{
    AdmissionCheck, ClusterQueue, Cohort, LocalQueue, ResourceFlavor, Topology, Workload,
};
use k8s_openapi::api::{
    core::v1::{LimitRange, Namespace, Node, Pod},
    events::v1::Event,
    node::v1::RuntimeClass,
};

pub(crate) use self::nodes::{PodView, watch_with_topologies};
pub(crate) use self::requests::requests_of_stored_pod;
pub use self::{reconcile::start, webhooks::hooks};
use crate::config::Config;
use crate::runtime::{
    Rule,
    Verb::{Create, Patch},
};

pub fn rules(_: &Config) -> Vec<Rule> {
    vec![
        Rule::watch::<Workload>().and(&[Patch]),
        Rule::status::<Workload>(),
        Rule::watch::<ClusterQueue>().and(&[Patch]),
        Rule::status::<ClusterQueue>(),
        Rule::watch::<LocalQueue>(),
        Rule::status::<LocalQueue>(),
        Rule::watch::<ResourceFlavor>().and(&[Patch]),
        Rule::watch::<AdmissionCheck>().and(&[Patch]),
        Rule::watch::<Cohort>(),
        Rule::watch::<Topology>().and(&[Patch]),
        Rule::watch::<Node>(),
        Rule::watch::<Pod>(),
        Rule::watch::<Namespace>(),
        Rule::watch::<LimitRange>(),
        Rule::watch::<RuntimeClass>(),
        Rule::new::<Event>(&[Create]),
    ]
}
