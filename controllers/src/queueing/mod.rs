//! Queues, quota and the admission of Workloads.
//!
//! The `driver` hands every change to the `engine`, which keeps the `ledger` of who holds quota and
//! who waits. The `scheduler` decides who gets quota, and the `lifecycle` everything else that
//! happens to a Workload. Only the driver does I/O.

mod activity;
mod assignment;
mod collections;
mod constraints;
mod demand;
mod driver;
mod engine;
#[cfg(test)]
mod fixtures;
mod journal;
mod ledger;
mod lifecycle;
mod metrics;
mod preemption;
mod requests;
mod scheduler;
pub(crate) mod transitions;
mod usage;
mod webhooks;

use batch_api::kueue::{AdmissionCheck, ClusterQueue, LocalQueue, ResourceFlavor, Workload};
use k8s_openapi::api::{
    core::v1::{LimitRange, Namespace},
    node::v1::RuntimeClass,
};

pub use self::webhooks::hooks;
use crate::runtime::{Context, Rule, Verb::Patch};

pub fn rules() -> Vec<Rule> {
    vec![
        Rule::watch::<Workload>().and(&[Patch]),
        Rule::status::<Workload>(),
        Rule::watch::<ClusterQueue>().and(&[Patch]),
        Rule::status::<ClusterQueue>(),
        Rule::watch::<LocalQueue>(),
        Rule::status::<LocalQueue>(),
        Rule::watch::<ResourceFlavor>().and(&[Patch]),
        Rule::watch::<AdmissionCheck>().and(&[Patch]),
        Rule::watch::<Namespace>(),
        Rule::watch::<LimitRange>(),
        Rule::watch::<RuntimeClass>(),
    ]
}

pub fn start(context: &Context) {
    driver::start(context);
}
