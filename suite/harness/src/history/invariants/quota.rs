//! Replays the Workload watch against the highest quota that each ClusterQueue ever had.

use std::collections::{BTreeMap, HashMap};

use batch_api::kueue::{ClusterQueue, Workload};
use batch_api::quantity::Amount;
use clusters::ClusterName;

use super::Evidence;
use crate::Step;
use crate::api::{Resource, typed};

/// One resource of one flavor of one ClusterQueue.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Account {
    cluster: ClusterName,
    queue: String,
    flavor: String,
    resource: String,
}

pub(super) fn excess(evidence: &Evidence) -> Step<Option<String>> {
    let quotas = highest_quotas(evidence)?;
    let mut charges: HashMap<&str, Vec<(Account, Amount)>> = HashMap::new();
    let mut usage: BTreeMap<Account, Amount> = BTreeMap::new();
    for (seen, workload) in &evidence.workloads {
        // Quota may be reused from the moment that a Workload is told to go.
        let holds_quota =
            !seen.deleted && !seen.is_terminating() && workload.spec.active && !workload.is_finished();
        let now = if holds_quota { charged(seen.cluster, workload) } else { Vec::new() };
        for (account, amount) in charges.insert(seen.uid(), now.clone()).unwrap_or_default() {
            *usage.entry(account).or_default() -= amount;
        }
        for (account, amount) in now {
            let used = usage.entry(account.clone()).or_default();
            *used += amount;
            if let Some(quota) = quotas.get(&account).filter(|quota| *used > **quota) {
                let Account { cluster, queue, flavor, resource } = account;
                return Ok(Some(format!(
                    "with {}, ClusterQueue {queue} on {cluster} uses {used} {resource} of flavor {flavor}, \
                     whose quota is {quota}",
                    seen.target()
                )));
            }
        }
    }
    Ok(None)
}

fn highest_quotas(evidence: &Evidence) -> Step<BTreeMap<Account, Amount>> {
    let mut quotas: BTreeMap<Account, Amount> = BTreeMap::new();
    for seen in evidence.versions.iter().filter(|version| version.resource == Resource::ClusterQueue) {
        for flavor in typed::<ClusterQueue>(&seen.json)?.spec.flavors() {
            for resource in &flavor.resources {
                let account = Account {
                    cluster: seen.cluster,
                    queue: seen.name().to_owned(),
                    flavor: flavor.name.clone(),
                    resource: resource.name.clone(),
                };
                let highest = quotas.entry(account).or_default();
                *highest = resource.nominal_quota.max(*highest);
            }
        }
    }
    Ok(quotas)
}

fn charged(cluster: ClusterName, workload: &Workload) -> Vec<(Account, Amount)> {
    let Some(admission) = workload.admission() else { return Vec::new() };
    let mut charges = Vec::new();
    for assignment in &admission.pod_set_assignments {
        let wanted = workload.pod_set(&assignment.name).map_or(0, |pod_set| pod_set.count);
        let reserved = assignment.count.unwrap_or(wanted);
        // A reservation made after Pods became reclaimable already leaves them out.
        let in_use = (wanted - workload.reclaimable(&assignment.name)).min(reserved).max(0);
        for (resource, amount) in assignment.resource_usage.iter().filter(|_| reserved > 0) {
            let flavor = assignment.flavors.get(resource).cloned().unwrap_or_default();
            let account = Account {
                cluster,
                queue: admission.cluster_queue.clone(),
                flavor,
                resource: resource.clone(),
            };
            charges.push((account, amount.share(in_use, reserved)));
        }
    }
    charges
}
