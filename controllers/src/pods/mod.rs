//! Queues Pods and pod groups: keeps each gated until its Workload is admitted.
//!
//! A Pod cannot be suspended again, so stopping one deletes it. The finalizer keeps a Pod until its end
//! is on record in the Workload or, in a group, until another has taken its place.

mod ext;
#[cfg(test)]
mod fixtures;
mod plan;
mod reconcile;
mod role;
mod webhooks;

use batch_api::kueue::{AdmissionCheck, ResourceFlavor, Workload};
use k8s_openapi::api::core::v1::Pod;

use crate::config::{Config, Framework};
use crate::runtime::Verb::{Create, Delete, Patch};
use crate::runtime::{Context, Hook, Rule};

pub fn rules(_: &Config) -> Vec<Rule> {
    vec![
        Rule::watch::<Pod>().and(&[Patch, Delete]),
        Rule::status::<Pod>(),
        Rule::owner::<Pod>(),
        Rule::watch::<Workload>().and(&[Create, Patch]),
        Rule::status::<Workload>(),
        Rule::watch::<ResourceFlavor>(),
        Rule::watch::<AdmissionCheck>(),
    ]
}

pub fn hooks(_: &Config) -> Vec<Hook> {
    webhooks::hooks()
}

pub fn start(context: &Context) {
    if context.config().integrates(Framework::Pod) {
        reconcile::start(context);
    }
}
