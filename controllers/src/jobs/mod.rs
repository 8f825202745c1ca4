//! Queues the jobs of every kind that is switched on: keeps each suspended until its Workload is admitted.
//!
//! The public modules hold what queued Pods have in common with these kinds.

pub(crate) mod directives;
pub(crate) mod gates;
pub(crate) mod kinds;
pub(crate) mod management;
pub(crate) mod metadata;
mod partial;
mod plan;
pub(crate) mod priority;
mod reconcile;
pub(crate) mod topology;

mod watches;
mod webhooks;
pub(crate) mod workload;

#[cfg(test)]
pub(crate) mod fixtures;

use batch_api::kueue::{
    AdmissionCheck, ClusterQueue, LocalQueue, ResourceFlavor, Workload, WorkloadPriorityClass,
};
use k8s_openapi::api::core::v1::Namespace;
use k8s_openapi::api::scheduling::v1::PriorityClass;

pub use self::reconcile::start;
pub use self::webhooks::hooks;
use crate::config::Config;
use crate::runtime::Rule;
use crate::runtime::Verb::{Create, Delete, Get, List, Patch, Update, Watch};

pub fn rules(config: &Config) -> Vec<Rule> {
    let mut rules = vec![
        Rule::watch::<Workload>().and(&[Create, Patch, Delete]),
        Rule::status::<Workload>(),
        Rule::watch::<Namespace>(),
        Rule::watch::<LocalQueue>(),
        Rule::watch::<ClusterQueue>(),
        Rule::watch::<AdmissionCheck>(),
        Rule::watch::<ResourceFlavor>(),
        Rule::watch::<WorkloadPriorityClass>(),
        Rule::watch::<PriorityClass>(),
    ];
    for kind in &config.job_kinds {
        rules.extend([
            Rule::on(&kind.resource, &[Get, List, Watch, Patch]),
            Rule::on(&kind.resource, &[Patch]).subresource("status"),
            Rule::on(&kind.resource, &[Update]).subresource("finalizers"),
        ]);
        let companions = kinds::integration(kind).companion_resources(kind);
        rules.extend(companions.iter().map(|resource| Rule::on(resource, &[Get, List, Watch])));
    }
    rules
}
