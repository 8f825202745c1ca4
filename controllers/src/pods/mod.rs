//! Queues Pods and pod groups: keeps each gated until its Workload is admitted.
//!
//! A Pod cannot be suspended again, so stopping one deletes it. The finalizer keeps a Pod until its end
//! is on record in the Workload or, in a group, until another has taken its place. The Pod of a suspending
//! parent has no finalizer: the parent replaces it, perhaps under the same name.

mod ext;
#[cfg(test)]
pub(crate) mod fixtures;
mod plan;
mod reconcile;
mod role;
mod webhooks;

use batch_api::kueue::{AdmissionCheck, ResourceFlavor, Workload};
use k8s_openapi::api::core::v1::Pod;

pub(crate) use self::ext::{PodExt, all_overdue_at};
pub(crate) use self::role::shape;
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
    if is_enabled(context.config()) {
        reconcile::start(context);
    }
}

/// Deployments and StatefulSets are queued through their Pods, even where plain Pods are not.
fn is_enabled(config: &Config) -> bool {
    [Framework::Pod, Framework::Deployment, Framework::StatefulSet]
        .into_iter()
        .any(|it| config.integrates(it))
}
