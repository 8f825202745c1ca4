//! Queues Jobs, JobSets and MPIJobs: keeps each suspended until its Workload is admitted.
//!
//! The public modules hold what queued Pods have in common with these kinds.

pub(crate) mod directives;
mod kinds;
pub(crate) mod management;
pub(crate) mod metadata;
mod plan;
pub(crate) mod priority;
mod reconcile;
mod watches;
mod webhooks;
pub(crate) mod workload;

#[cfg(test)]
mod fixtures;

use batch_api::jobset::JobSet;
use batch_api::kueue::{
    AdmissionCheck, ClusterQueue, LocalQueue, ResourceFlavor, Workload, WorkloadPriorityClass,
};
use batch_api::mpi::MpiJob;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::Namespace;
use k8s_openapi::api::scheduling::v1::PriorityClass;

use self::kinds::JobKind;
use crate::config::Config;
use crate::runtime::Verb::{Create, Delete, Patch};
use crate::runtime::{Context, Hook, Rule};

pub fn rules(_: &Config) -> Vec<Rule> {
    vec![
        Rule::watch::<Job>().and(&[Patch]),
        Rule::status::<Job>(),
        Rule::owner::<Job>(),
        Rule::watch::<JobSet>().and(&[Patch]),
        Rule::owner::<JobSet>(),
        Rule::watch::<MpiJob>().and(&[Patch]),
        Rule::owner::<MpiJob>(),
        Rule::watch::<Workload>().and(&[Create, Patch, Delete]),
        Rule::status::<Workload>(),
        Rule::watch::<Namespace>(),
        Rule::watch::<LocalQueue>(),
        Rule::watch::<ClusterQueue>(),
        Rule::watch::<AdmissionCheck>(),
        Rule::watch::<ResourceFlavor>(),
        Rule::watch::<WorkloadPriorityClass>(),
        Rule::watch::<PriorityClass>(),
    ]
}

pub fn hooks(_: &Config) -> Vec<Hook> {
    let each = [
        webhooks::hooks::<Job>("queued-job"),
        webhooks::hooks::<JobSet>("queued-jobset"),
        webhooks::hooks::<MpiJob>("queued-mpijob"),
    ];
    each.into_iter().flatten().collect()
}

pub fn start(context: &Context) {
    // Started here so that they are complete before the first job is reconciled.
    context.cache::<WorkloadPriorityClass>();
    context.cache::<PriorityClass>();

    let by_owner = context.cache::<Workload>().index(watches::owner_terms);
    reconcile::start::<Job>(context, JobKind::Job, "job", &by_owner);
    reconcile::start::<JobSet>(context, JobKind::JobSet, "queued-jobset", &by_owner);
    reconcile::start::<MpiJob>(context, JobKind::MpiJob, "mpijob", &by_owner);
}
