//! Dispatches Workloads to worker clusters, and collects what is left behind there.
//!
//! - [`cluster`] keeps one connection per MultiKueueCluster, and reports on it.
//! - [`admission_check`] derives an AdmissionCheck's `Active` condition from the workers of its configuration.
//! - [`dispatch`] offers a Workload, chooses a worker, sends the job and brings its status back.
//! - [`collector`] deletes copies whose Workload no longer exists here.
//! - [`remote`] is a connection to a worker, with caches of the copies that carry our origin.
//! - [`adapter`] is all that differs between jobs and Pods.

mod adapter;
mod admission_check;
mod cluster;
mod collector;
mod dispatch;
mod remote;

use batch_api::kueue::{AdmissionCheck, MultiKueueCluster, MultiKueueConfig, Workload};
use k8s_openapi::api::core::v1::Secret;
use kube::core::ApiResource;

use self::adapter::Kind;
use crate::config::Config;
use crate::runtime::Verb::{Get, List, Patch, Watch};
use crate::runtime::{Context, Hook, Rule};

pub fn rules(config: &Config) -> Vec<Rule> {
    let own = [
        ApiResource::erase::<MultiKueueCluster>(&()),
        ApiResource::erase::<AdmissionCheck>(&()),
        ApiResource::erase::<Workload>(&()),
    ];
    let reported = own
        .into_iter()
        .chain(Kind::all(config).into_iter().map(|kind| kind.resource()))
        .flat_map(|it| [Rule::on(&it, &[Get, List, Watch]), Rule::on(&it, &[Patch]).subresource("status")]);
    reported.chain([Rule::watch::<MultiKueueConfig>(), Rule::watch::<Secret>().in_own_namespace()]).collect()
}

pub fn hooks(_: &Config) -> Vec<Hook> {
    Vec::new()
}

pub fn start(context: &Context) {
    dispatch::start(context, admission_check::start(context));
}
