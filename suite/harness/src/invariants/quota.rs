//! Replays the Workload watch against the highest quota that each ClusterQueue and cohort ever had.

use std::collections::{BTreeMap, HashSet};

use clusters::ClusterName;
use objects::kueue::{Admission, ClusterQueue, Cohort, PodSet, ResourceGroup, Workload};
use objects::quantity::Amount;

use super::Evidence;
use super::cohorts::{Holder, Overdraft, Quotas};
use crate::api::{Resource, typed};
use crate::error::Step;

/// One resource of one flavor of one ClusterQueue.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct FlavorResource {
    cluster: ClusterName,
    queue: String,
    flavor: String,
    resource: String,
}

/// One version of a ClusterQueue or a Cohort.
struct Spec {
    cluster: ClusterName,
    holder: Holder,
    parent: Option<String>,
    groups: Vec<ResourceGroup>,
}

pub(super) fn excess(evidence: &Evidence) -> Step<Option<String>> {
    let specs = specs(evidence)?;
    let mut charges: BTreeMap<&str, Vec<(FlavorResource, Amount)>> = BTreeMap::new();
    let mut given_up = HashSet::new();
    for (seen, workload) in &evidence.workloads {
        // Quota may be reused from the moment that a Workload is told to go, even if it is reactivated in time.
        if seen.deleted
            || seen.is_terminating()
            || workload.spec.active == Some(false)
            || workload.is_finished()
        {
            given_up.insert(seen.uid());
        } else if workload.admission().is_none() {
            given_up.remove(seen.uid());
            if workload.has_quota() {
                return Ok(Some(format!(
                    "{} on {} has quota from no ClusterQueue",
                    seen.target(),
                    seen.cluster
                )));
            }
        }
        let admission = workload.admission().filter(|_| !given_up.contains(seen.uid()));
        let now = admission.map(|it| charged(seen.cluster, workload, it, &specs)).unwrap_or_default();
        charges.insert(seen.uid(), now.clone());
        for (account, _) in now {
            let FlavorResource { cluster, flavor, resource, .. } = &account;
            let mut used: BTreeMap<_, Amount> = BTreeMap::new();
            for (other, amount) in charges.values().flatten() {
                if (&other.cluster, &other.flavor, &other.resource) == (cluster, flavor, resource) {
                    let total = used.entry(Holder::ClusterQueue(other.queue.clone())).or_default();
                    *total = *total + *amount;
                }
            }
            if let Err(Overdraft { holder, used, quota }) = quotas_of(&account, &specs).check(&used) {
                return Ok(Some(format!(
                    "with {}, {holder} on {cluster} uses {used} {resource} of flavor {flavor}, whose quota is {quota}",
                    seen.target()
                )));
            }
        }
    }
    Ok(None)
}

fn specs(evidence: &Evidence) -> Step<Vec<Spec>> {
    let mut specs = Vec::new();
    for seen in evidence.versions {
        let (cluster, name) = (seen.cluster, || seen.name().to_owned());
        if seen.resource == Resource::ClusterQueue {
            let (holder, spec) = (Holder::ClusterQueue(name()), typed::<ClusterQueue>(&seen.json)?.spec);
            specs.push(Spec { cluster, holder, parent: spec.cohort_name, groups: spec.resource_groups });
        } else if seen.resource == Resource::Cohort {
            let (holder, spec) = (Holder::Cohort(name()), typed::<Cohort>(&seen.json)?.spec);
            specs.push(Spec { cluster, holder, parent: spec.parent_name, groups: spec.resource_groups });
        }
    }
    Ok(specs)
}

fn quotas_of(account: &FlavorResource, specs: &[Spec]) -> Quotas {
    let mut quotas = Quotas::default();
    for spec in specs.iter().filter(|spec| spec.cluster == account.cluster) {
        let flavors =
            spec.groups.iter().flat_map(|group| &group.flavors).filter(|it| it.name == account.flavor);
        let quota = flavors.flat_map(|flavor| &flavor.resources).find(|it| it.name == account.resource);
        quotas.add_version(&spec.holder, spec.parent.as_ref(), quota);
    }
    quotas
}

/// What the admission says that the Workload uses, or what its containers request if that is more.
fn charged(
    cluster: ClusterName,
    workload: &Workload,
    admission: &Admission,
    specs: &[Spec],
) -> Vec<(FlavorResource, Amount)> {
    let queue = &admission.cluster_queue;
    // A configuration may exempt a resource that the queue does not cover.
    let is_covered = |resource: &str| {
        let own = specs
            .iter()
            .filter(|it| it.cluster == cluster && it.holder == Holder::ClusterQueue(queue.clone()));
        let mut quotas =
            own.flat_map(|spec| &spec.groups).flat_map(|it| &it.flavors).flat_map(|it| &it.resources);
        quotas.any(|quota| quota.name == resource)
    };
    let mut charges = Vec::new();
    for pod_set in &workload.spec.pod_sets {
        let assignment = workload.assignment(&pod_set.name).cloned().unwrap_or_default();
        let wanted = pod_set.count.unwrap_or(1);
        let reserved = assignment.count.unwrap_or(wanted);
        let reclaimable = workload.status().reclaimable_pods.iter().find(|it| it.name == pod_set.name);
        // A reservation made after Pods became reclaimable already leaves them out.
        let in_use = (wanted - reclaimable.and_then(|it| it.count).unwrap_or(0)).min(reserved).max(0);

        let mut usage = assignment.resource_usage;
        for amount in usage.values_mut() {
            *amount = amount.share(in_use, reserved);
        }
        for (resource, request) in container_requests(pod_set).into_iter().filter(|(it, _)| is_covered(it)) {
            let amount = usage.entry(resource).or_default();
            *amount = request.share(in_use, 1).max(*amount);
        }
        charges.extend(usage.into_iter().map(|(resource, amount)| {
            let flavor = assignment.flavors.get(&resource).map_or("[none]", String::as_str).to_owned();
            (FlavorResource { cluster, queue: queue.clone(), flavor, resource }, amount)
        }));
    }
    charges
}

/// The least that one Pod needs. Init containers, limits and overhead can only add to it.
fn container_requests(pod_set: &PodSet) -> BTreeMap<String, Amount> {
    let containers = pod_set.template.iter().flat_map(|it| &it.spec).flat_map(|it| &it.containers);
    let requests = containers.flat_map(|it| &it.resources).flat_map(|it| it.requests.iter().flatten());
    let mut totals: BTreeMap<String, Amount> = BTreeMap::new();
    for (resource, quantity) in requests {
        let total = totals.entry(resource.clone()).or_default();
        *total = *total + quantity.0.parse().unwrap_or_default();
    }
    totals
}
