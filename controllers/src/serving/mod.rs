//! Queues Deployments and StatefulSets, which cannot be suspended, by having their Pods gated.
//!
//! Each Pod of a Deployment gets a Workload of its own from `pods`, so that kind needs only webhooks. A StatefulSet's
//! Pods form one group. Its Workload is made here, and `pods` starts and stops them.

#[cfg(test)]
mod fixtures;
mod group;
mod plan;
mod reconcile;
mod webhooks;

use batch_api::kueue::Workload;
use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::Pod;

use crate::config::{Config, Framework};
use crate::runtime::Verb::{Create, Patch};
use crate::runtime::{Context, Hook, Rule};

pub fn rules(config: &Config) -> Vec<Rule> {
    if !config.integrates(Framework::StatefulSet) {
        return Vec::new();
    }
    vec![
        Rule::watch::<StatefulSet>(),
        Rule::watch::<Pod>().and(&[Patch]),
        Rule::watch::<Workload>().and(&[Create, Patch]),
        Rule::status::<Workload>(),
    ]
}

pub fn hooks(config: &Config) -> Vec<Hook> {
    webhooks::hooks(config)
}

pub fn start(context: &Context) {
    if context.config().integrates(Framework::StatefulSet) {
        reconcile::start(context);
    }
}
