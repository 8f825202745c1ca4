//! A Pod of no group that has its Workload.

use batch_api::kueue::{PodSet, Reason, Workload};
use k8s_openapi::api::core::v1::{Pod, PodSpec};

use super::{Plan, Snapshot, construct, lifecycle};
use crate::jobs::workload::{same_size, set_controller};
use crate::pods::ext::PodExt;
use crate::queueing::transitions::finish;
use crate::runtime::controller_of;

pub(super) fn plan<'a>(snapshot: &Snapshot, pod: &'a Pod, workload: &Workload) -> Plan<'a> {
    let mut plan = Plan::default();
    if workload.is_finished() {
        lifecycle::finalize(&mut plan, &[pod], workload);
        return plan;
    }
    if workload.metadata.deletion_timestamp.is_some() {
        lifecycle::stop_and_finalize(&mut plan, &[pod], workload);
        return plan;
    }

    let mut wanted = workload.clone();
    if controller_of(&workload.metadata).is_none() {
        set_controller(&mut wanted, "v1", "Pod", &pod.metadata);
    } else if let Some((reason, message)) = outcome(pod, workload) {
        finish(&mut wanted, reason, message, snapshot.now);
    } else if let Some(pod_set) = workload.spec.pod_sets.first() {
        lifecycle::follow(&mut plan, snapshot, &[pod], &mut wanted, |_| pod_set.name.clone());
        lifecycle::report_pods_ready(snapshot, &[pod], true, &mut wanted);
        lifecycle::track_labels(&mut plan, &[pod], workload, &mut wanted);
        if !workload.has_quota() && pod.is_gated() && !pod.is_prebuilt() && is_outdated(pod_set, pod) {
            wanted.spec.pod_sets = vec![construct::pod_set_of(&pod_set.name, 1, pod)];
        }
    }
    plan.update(workload, wanted);
    plan
}

fn outcome<'a>(pod: &'a Pod, workload: &Workload) -> Option<(Reason, &'a str)> {
    let message = pod.status.as_ref().and_then(|status| status.message.as_deref());
    if pod.has_succeeded() {
        Some((Reason::Succeeded, message.unwrap_or("The Pod succeeded")))
    } else if pod.is_terminating() {
        // Whether it fails on its way out is a matter of timing, and no result.
        Some((Reason::OwnerNotFound, "The Pod was deleted"))
    } else if pod.has_ended() {
        Some((Reason::Failed, message.unwrap_or("The Pod failed")))
    } else if pod.is_prebuilt() && pod.is_gated() && !covers(workload, pod) {
        Some((Reason::OutOfSync, "The prebuilt Workload does not have the Pod's requests"))
    } else {
        None
    }
}

fn covers(workload: &Workload, pod: &Pod) -> bool {
    matches!(&workload.spec.pod_sets[..], [only] if only.count == 1 && same_requests(only, pod))
}

fn same_requests(pod_set: &PodSet, pod: &Pod) -> bool {
    pod_set
        .template
        .spec
        .as_ref()
        .zip(pod.spec.as_ref())
        .is_some_and(|(ours, theirs)| same_size(ours, theirs))
}

/// Whether the Pod has been resized or narrowed, so that its flavor must be chosen by other values.
fn is_outdated(pod_set: &PodSet, pod: &Pod) -> bool {
    fn placement(spec: &PodSpec) -> impl PartialEq + use<'_> {
        let node_affinity = spec.affinity.as_ref().and_then(|affinity| affinity.node_affinity.as_ref());
        (&spec.node_selector, &spec.tolerations, node_affinity)
    }
    pod_set.template.spec.as_ref().map(placement) != pod.spec.as_ref().map(placement)
        || !same_requests(pod_set, pod)
}
