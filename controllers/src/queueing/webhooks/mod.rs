//! Refuses objects of queueing that are invalid or that ask for what is not implemented.

mod cluster_queue;
mod labels;
mod topology;
mod workload;

use std::future::ready;

use batch_api::kueue::{ClusterQueue, Cohort, ResourceFlavor, Topology, Workload, names::GROUP};

use crate::config::Config;
use crate::runtime::{
    Hook, NAME,
    Operation::{Create, Update},
    Refusal, Review,
};

/// An update that leaves the spec alone, such as the removal of a finalizer, must always get through.
const SPEC_CHANGES: &str = "oldObject == null || has(object.spec) != has(oldObject.spec) \
    || has(object.spec) && object.spec != oldObject.spec";

pub fn hooks(_: &Config) -> Vec<Hook> {
    // Our own updates are most of all writes, and a call for each would cost the API server more than they
    // do. Anyone can give a ServiceAccount our name, but not our permissions.
    let not_our_update = format!(
        "request.operation == 'CREATE' || !request.userInfo.username.endsWith(':{NAME}') \
         || !authorizer.group('{GROUP}').resource('clusterqueues').subresource('status').check('patch').allowed()"
    );
    vec![
        Hook::validating("workload", &[Create, Update], |_, review: Review<Workload>| {
            ready(Refusal::all(workload::faults(&review.object, review.old.as_ref())))
        })
        .with_status()
        .when("not-our-update", not_our_update),
        Hook::validating("clusterqueue", &[Create, Update], |_, review: Review<ClusterQueue>| {
            ready(Refusal::all(cluster_queue::faults(&review.object.spec)))
        })
        .when("spec-changes", SPEC_CHANGES),
        Hook::validating("resourceflavor", &[Create, Update], |_, review: Review<ResourceFlavor>| {
            let (new, old) = (&review.object.spec, review.old.as_ref().map(|old| &old.spec));
            ready(Refusal::all(
                [cluster_queue::flavor_faults(new), topology::flavor_faults(new, old)].concat(),
            ))
        })
        .when("spec-changes", SPEC_CHANGES),
        Hook::validating("cohort", &[Create, Update], |_, review: Review<Cohort>| {
            ready(Refusal::all(cluster_queue::cohort_faults(&review.object.spec)))
        })
        .when("spec-changes", SPEC_CHANGES),
        Hook::validating("topology", &[Create, Update], |_, review: Review<Topology>| {
            ready(Refusal::all(topology::faults(
                &review.object.spec,
                review.old.as_ref().map(|old| &old.spec),
            )))
        })
        .when("spec-changes", SPEC_CHANGES),
    ]
}

#[cfg(test)]
mod tests;
