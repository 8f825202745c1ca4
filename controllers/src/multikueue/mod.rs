//! Dispatches Workloads to worker clusters, and collects what is left behind there.
//!
//! - [`worker`] keeps one connection per MultiKueueCluster, with caches of the copies that carry our origin.
//! - [`check`] derives an AdmissionCheck's `Active` condition from the workers of its configuration.
//! - [`dispatch`] offers a Workload, chooses a worker, sends the job and brings its status back.
//! - [`collector`] deletes copies whose Workload no longer exists here.
//! - [`job`] is all that differs between the kinds of job.

mod check;
mod collector;
mod dispatch;
mod form;
mod job;
mod worker;

use batch_api::jobset::JobSet;
use batch_api::kueue::{AdmissionCheck, MultiKueueCluster, MultiKueueConfig, Workload};
use batch_api::mpi::MpiJob;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{Pod, Secret};

use crate::config::Config;
use crate::runtime::{Context, Hook, Object, Rule};

pub fn rules(_: &Config) -> Vec<Rule> {
    fn report_on<K: Object>() -> [Rule; 2] {
        [Rule::watch::<K>(), Rule::status::<K>()]
    }
    let reported = [
        report_on::<MultiKueueCluster>(),
        report_on::<AdmissionCheck>(),
        report_on::<Workload>(),
        report_on::<Job>(),
        report_on::<JobSet>(),
        report_on::<MpiJob>(),
        report_on::<Pod>(),
    ];
    let read = [Rule::watch::<MultiKueueConfig>(), Rule::watch::<Secret>().in_own_namespace()];
    reported.into_iter().flatten().chain(read).collect()
}

pub fn hooks(_: &Config) -> Vec<Hook> {
    Vec::new()
}

pub fn start(context: &Context) {
    dispatch::start(context, check::Checks::start(context));
}
