//! Quota in use.

use std::collections::BTreeMap;

use batch_api::{
    kueue::{PodSetAssignment, Workload},
    quantity::{Amount, Amounts},
};

/// Amounts by flavor and resource.
#[derive(Clone, Debug, Default)]
pub(super) struct Usage(BTreeMap<String, Amounts>);

impl Usage {
    /// What a Workload was given, less the share of the pods that it no longer needs.
    pub fn held_by(workload: &Workload) -> Self {
        let mut usage = Self::default();
        for assignment in workload.admission().iter().flat_map(|admission| &admission.pod_set_assignments) {
            let total = workload.pod_set(&assignment.name).map_or(0, |pod_set| pod_set.count);
            let given = assignment.count.unwrap_or(total);
            let spare = workload.reclaimable(&assignment.name);
            let needed = total.saturating_sub(spare).max(0);
            for (flavor, resource, amount) in entries(assignment) {
                let held = if spare > 0 && needed < given { amount.share(needed, given) } else { amount };
                *usage.at(flavor, resource) += held;
            }
        }
        usage
    }

    pub fn of(assignments: &[PodSetAssignment]) -> Self {
        let mut usage = Self::default();
        for (flavor, resource, amount) in assignments.iter().flat_map(entries) {
            *usage.at(flavor, resource) += amount;
        }
        usage
    }

    pub fn get(&self, flavor: &str, resource: &str) -> Amount {
        self.0.get(flavor).and_then(|amounts| amounts.get(resource)).copied().unwrap_or_default()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str, Amount)> {
        self.0.iter().flat_map(|(flavor, amounts)| {
            amounts.iter().map(move |(resource, amount)| (flavor.as_str(), resource.as_str(), *amount))
        })
    }

    pub fn add(&mut self, other: &Self) {
        for (flavor, resource, amount) in other.iter() {
            *self.at(flavor, resource) += amount;
        }
    }

    pub fn subtract(&mut self, other: &Self) {
        for (flavor, resource, amount) in other.iter() {
            *self.at(flavor, resource) -= amount;
        }
    }

    /// The greater of the two, resource by resource.
    pub fn max(&self, other: &Self) -> Self {
        let mut greater = self.clone();
        for (flavor, resource, amount) in other.iter() {
            let slot = greater.at(flavor, resource);
            *slot = amount.max(*slot);
        }
        greater
    }

    fn at(&mut self, flavor: &str, resource: &str) -> &mut Amount {
        self.0.entry(flavor.to_owned()).or_default().entry(resource.to_owned()).or_default()
    }
}

fn entries(assignment: &PodSetAssignment) -> impl Iterator<Item = (&str, &str, Amount)> {
    assignment.flavors.iter().filter_map(|(resource, flavor)| {
        let amount = *assignment.resource_usage.get(resource)?;
        Some((flavor.as_str(), resource.as_str(), amount.max(Amount::ZERO)))
    })
}
