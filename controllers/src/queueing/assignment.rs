//! Choosing a flavor for every resource of every pod set.

use std::{collections::HashMap, sync::Arc};

use batch_api::{
    kueue::{ClusterQueueSpec, FlavorQuotas, FlavorSearch, PodSetAssignment, ResourceFlavor, ResourceGroup},
    quantity::{Amount, Amounts},
};

use super::{
    demand::{Demand, PodSetDemand},
    usage::Usage,
};

/// Quota on this resource limits the number of pods.
pub(super) const PODS: &str = "pods";

pub(super) type Flavors = HashMap<String, Arc<ResourceFlavor>>;

/// A ClusterQueue's quota, with the flavors that it is given on.
#[derive(Clone, Copy)]
pub(super) struct Quota<'a> {
    pub spec: &'a ClusterQueueSpec,
    pub flavors: &'a Flavors,
}

/// The usage that a demand must fit beside.
#[derive(Clone, Copy)]
pub(super) struct Occupancy<'a> {
    pub current: &'a Usage,
    /// What would be left after preempting all that may be preempted.
    pub irreducible: &'a Usage,
}

impl<'a> Occupancy<'a> {
    pub fn fixed(usage: &'a Usage) -> Self {
        Self { current: usage, irreducible: usage }
    }
}

/// Why a pod set got no flavor.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("Pod set {pod_set} cannot be given quota: {}", .causes.join("; "))]
pub(super) struct NoFit {
    pod_set: String,
    causes: Vec<String>,
}

impl Quota<'_> {
    /// Gives each pod set, in each resource group, the first compatible flavor that has room for all of it.
    pub fn assign(self, demand: &Demand, occupancy: Occupancy) -> Result<Vec<PodSetAssignment>, NoFit> {
        let mut assignments = Vec::new();
        for pod_set in &demand.pod_sets {
            let assignment = self
                .assign_pod_set(pod_set, occupancy, &Usage::of(&assignments))
                .map_err(|causes| NoFit { pod_set: pod_set.name.clone(), causes })?;
            assignments.push(assignment);
        }
        Ok(assignments)
    }

    /// Whether `wanted` stays within the quota beside `used`.
    pub fn has_room(self, wanted: &Usage, used: &Usage) -> bool {
        wanted.iter().all(|(flavor, resource, amount)| {
            let quota =
                self.spec.flavors().filter(|it| it.name == flavor).map(|it| limit(it, resource)).max();
            fits(amount, used.get(flavor, resource), quota.unwrap_or_default())
        })
    }

    fn assign_pod_set(
        self,
        pod_set: &PodSetDemand,
        occupancy: Occupancy,
        earlier: &Usage,
    ) -> Result<PodSetAssignment, Vec<String>> {
        let groups = &self.spec.resource_groups;
        let covered =
            |resource: &str| groups.iter().flat_map(|it| &it.covered_resources).any(|it| it == resource);
        let mut requests = pod_set.requests.clone();
        if covered(PODS) {
            requests.insert(PODS.to_owned(), Amount::units(pod_set.count.into()));
        }
        if let Some((resource, _)) =
            requests.iter().find(|(name, amount)| !amount.is_zero() && !covered(name))
        {
            return Err(vec![format!("the ClusterQueue has no quota for {resource}")]);
        }

        let mut assignment = PodSetAssignment {
            name: pod_set.name.clone(),
            count: Some(pod_set.count),
            ..PodSetAssignment::default()
        };
        for group in groups {
            let mut wanted = requests.clone();
            wanted.retain(|resource, _| group.covered_resources.contains(resource));
            if !wanted.is_empty() {
                let flavor = self.choose(group, pod_set, &wanted, occupancy, earlier)?;
                assignment.flavors.extend(wanted.into_keys().map(|resource| (resource, flavor.to_owned())));
            }
        }
        assignment.resource_usage = requests;
        Ok(assignment)
    }

    fn choose<'g>(
        self,
        group: &'g ResourceGroup,
        pod_set: &PodSetDemand,
        wanted: &Amounts,
        occupancy: Occupancy,
        earlier: &Usage,
    ) -> Result<&'g str, Vec<String>> {
        let mut causes = Vec::new();
        let mut by_preemption = None;
        for quotas in &group.flavors {
            let name = quotas.name.as_str();
            let Some(flavor) = self.flavors.get(name) else { continue };
            if let Err(mismatch) = pod_set.constraints.check(&flavor.spec) {
                causes.push(format!("flavor {name} {mismatch}"));
                continue;
            }
            let shortage = |used: &Usage| {
                wanted.iter().find(|(resource, amount)| {
                    let taken = used.get(name, resource) + earlier.get(name, resource);
                    !fits(**amount, taken, limit(quotas, resource))
                })
            };
            if shortage(occupancy.current).is_none() {
                return Ok(name);
            }
            if let Some((resource, amount)) = shortage(occupancy.irreducible) {
                let quota = limit(quotas, resource);
                causes.push(format!(
                    "flavor {name} has no room for {amount} {resource} in its quota of {quota}"
                ));
            } else if self.spec.flavor_fungibility.when_can_preempt == FlavorSearch::MayStopSearch {
                return Ok(name);
            } else {
                by_preemption.get_or_insert(name);
            }
        }
        by_preemption.ok_or(causes)
    }
}

/// Asking for nothing always fits, even where the quota was lowered below what is in use.
fn fits(wanted: Amount, used: Amount, quota: Amount) -> bool {
    wanted.is_zero() || used + wanted <= quota
}

fn limit(quotas: &FlavorQuotas, resource: &str) -> Amount {
    quotas.resources.iter().find(|it| it.name == resource).map_or(Amount::ZERO, |it| it.nominal_quota)
}
