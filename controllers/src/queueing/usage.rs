//! Quota in use.

use std::collections::BTreeMap;

use batch_api::{
    kueue::{PodSetAssignment, Workload, names::HOSTNAME_LABEL},
    quantity::{Amount, Amounts},
};

/// Quota on this resource limits the number of pods, and so does a node's room for it.
pub(super) const PODS: &str = "pods";

/// Amounts by flavor and resource, or by [`domain_key`] and resource.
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

    /// What topology assignments take of each domain.
    pub fn of_domains(assignments: &[PodSetAssignment]) -> Self {
        let mut usage = Self::default();
        for assignment in assignments {
            let Some(topology) = &assignment.topology_assignment else { continue };
            let domains = topology.domains();
            let count = domains.iter().fold(0_i32, |count, domain| count.saturating_add(domain.pods));
            let each =
                assignment.resource_usage.iter().map(|(name, all)| (name.clone(), all.share(1, count)));
            let flavor = assignment.flavors.values().next().map_or("", String::as_str);
            let each = with_one_pod(&each.collect());
            for domain in domains {
                usage.add_to(&domain_key(flavor, &domain.selector), &each, domain.pods);
            }
        }
        usage
    }

    pub fn add_to(&mut self, key: &str, each: &Amounts, count: i32) {
        for (resource, amount) in each {
            *self.at(key, resource) += *amount * count;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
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
        // Nodes come and go, and so must their entries.
        for key in other.0.keys() {
            if self.0.get(key).is_some_and(|amounts| amounts.values().all(|amount| amount.is_zero())) {
                self.0.remove(key);
            }
        }
    }

    fn at(&mut self, flavor: &str, resource: &str) -> &mut Amount {
        self.0.entry(flavor.to_owned()).or_default().entry(resource.to_owned()).or_default()
    }
}

/// A host is the same through whichever flavor it is reached. A wider domain holds only its flavor's nodes.
pub(super) fn domain_key(flavor: &str, selector: &BTreeMap<String, String>) -> String {
    selector.get(HOSTNAME_LABEL).cloned().unwrap_or_else(|| format!("{flavor} {selector:?}"))
}

/// All that one pod with these requests takes of a node.
pub(super) fn with_one_pod(requests: &Amounts) -> Amounts {
    let mut all = requests.clone();
    all.insert(PODS.to_owned(), Amount::units(1));
    all
}

fn entries(assignment: &PodSetAssignment) -> impl Iterator<Item = (&str, &str, Amount)> {
    assignment.flavors.iter().filter_map(|(resource, flavor)| {
        let amount = *assignment.resource_usage.get(resource)?;
        Some((flavor.as_str(), resource.as_str(), amount.max(Amount::ZERO)))
    })
}
