//! Choosing a flavor for every resource of every pod set.

use std::{collections::HashMap, sync::Arc};

use batch_api::{
    kueue::{FlavorSearch, PodSetAssignment, Reason, ResourceFlavor, ResourceGroup, TopologyAssignment},
    quantity::{Amount, Amounts},
};

use super::{
    demand::{Demand, Nearness, PodSetDemand},
    occupancy::{Member, Occupancy, Request},
    preemption::{Preemptor, Victim},
    usage::{PODS, Usage},
};

pub(super) type Flavors = HashMap<String, Arc<ResourceFlavor>>;

#[derive(Clone, Copy)]
pub(super) struct Assigner<'s, 'a> {
    pub home: &'a Member<'a>,
    pub flavors: &'a Flavors,
    pub now: &'s Occupancy<'a>,
    /// Once this cycle's victims have left and their preemptors have come. Quota that is freed for a
    /// preemptor must not go to another, or the preemption would start again.
    pub later: &'s Occupancy<'a>,
    pub preemptor: Option<Preemptor<'s, 'a>>,
}

/// How a request can be met.
pub(super) struct Outcome<'a> {
    /// How far up its tree it borrows.
    pub height: usize,
    /// `None` if it fits at once. It may also wait for nobody but the victims of others.
    pub victims: Option<Vec<Victim<'a>>>,
    domains: Vec<TopologyAssignment>,
}

/// From the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mode {
    Fits,
    Reclaims,
    Preempts,
}

pub(super) struct Nomination<'a> {
    pub assignments: Vec<PodSetAssignment>,
    pub outcome: Outcome<'a>,
}

/// Why a pod set got no flavor.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("Pod set {pod_set} cannot be given quota: {}", .causes.join("; "))]
pub(super) struct NoFit {
    pod_set: String,
    causes: Vec<String>,
}

/// The flavors that have been chosen so far, each with what it is asked for.
type Choices<'d> = Vec<(&'d str, &'d PodSetDemand, Amounts)>;

impl<'a> Assigner<'_, 'a> {
    /// For all pods, or else for as many as fit of a pod set that may be admitted in part.
    pub fn nominate(self, demand: &Demand) -> Result<Nomination<'a>, NoFit> {
        let mut best = self.assign(&demand.pod_sets);
        let reducible =
            demand.pod_sets.iter().enumerate().find_map(|(at, it)| Some((at, it.min_count?, it.count)));
        let Some((at, mut least, mut too_many)) =
            reducible.filter(|_| best.is_err() && !self.home.is_dispatching)
        else {
            return best;
        };
        let mut reduced = demand.pod_sets.clone();
        while least < too_many {
            let count = least.midpoint(too_many - 1);
            reduced[at].count = count;
            match self.assign(&reduced) {
                Ok(nomination) => (best, least) = (Ok(nomination), count + 1),
                Err(_) => too_many = count,
            }
        }
        best
    }

    fn assign(self, pod_sets: &[PodSetDemand]) -> Result<Nomination<'a>, NoFit> {
        let fungibility = &self.home.spec.flavor_fungibility;
        // This spares the search for victims, which costs the most, wherever it could not change the result.
        if self.preemptor.is_some()
            && fungibility.when_can_preempt == FlavorSearch::TryNextFlavor
            && !fungibility.prefers_preemption()
            && let Ok(nomination) = (Self { preemptor: None, ..self }).assign(pod_sets)
        {
            return Ok(nomination);
        }
        let (mut assignments, mut choices) = (Vec::new(), Choices::new());
        let no_fit = |pod_set: &str, causes| NoFit { pod_set: pod_set.to_owned(), causes };
        for pod_set in pod_sets {
            assignments
                .push(self.assign_pod_set(pod_set, &mut choices).map_err(|it| no_fit(&pod_set.name, it))?);
        }
        let request = self.request(choices.iter());
        let Some(mut outcome) = self.outcome(&request) else {
            let last = pod_sets.last().map_or("", |it| &it.name);
            return Err(no_fit(last, vec!["there is no room for all pod sets together".to_owned()]));
        };
        for ((_, pod_set), domains) in request.placed.iter().zip(outcome.domains.drain(..)) {
            if let Some(assignment) = assignments.iter_mut().find(|it| it.name == pod_set.name) {
                assignment.topology_assignment = Some(domains);
            }
        }
        Ok(Nomination { assignments, outcome })
    }

    fn assign_pod_set<'d>(
        self,
        pod_set: &'d PodSetDemand,
        choices: &mut Choices<'d>,
    ) -> Result<PodSetAssignment, Vec<String>>
    where
        'a: 'd,
    {
        let groups = &self.home.spec.resource_groups;
        let covered =
            |resource: &str| groups.iter().flat_map(|it| &it.covered_resources).any(|it| it == resource);
        let mut requests: Amounts =
            pod_set.each.iter().map(|(name, each)| (name.clone(), *each * pod_set.count)).collect();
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
                let flavor = self.choose(group, pod_set, &wanted, choices)?;
                assignment
                    .flavors
                    .extend(wanted.keys().map(|resource| (resource.clone(), flavor.to_owned())));
                choices.push((flavor, pod_set, wanted));
            }
        }
        let placed =
            choices.iter().filter(|(flavor, it, _)| it.name == pod_set.name && self.has_topology(flavor));
        match (placed.count(), &pod_set.nearness) {
            (0, Some(_)) => {
                return Err(vec!["it requests nothing of a flavor that has a topology".to_owned()]);
            }
            (2.., _) => return Err(vec!["it needs more than one flavor that has a topology".to_owned()]),
            _ => {}
        }
        assignment.resource_usage = requests;
        Ok(assignment)
    }

    /// The first flavor that `flavorFungibility` is content with, or else the best.
    fn choose(
        self,
        group: &'a ResourceGroup,
        pod_set: &PodSetDemand,
        wanted: &Amounts,
        earlier: &Choices,
    ) -> Result<&'a str, Vec<String>> {
        let fungibility = &self.home.spec.flavor_fungibility;
        let (mut causes, mut possible) = (Vec::new(), Vec::new());
        for name in group.flavors.iter().map(|quotas| quotas.name.as_str()) {
            let Some(flavor) = self.flavors.get(name) else { continue };
            if let Some(mismatch) = self.mismatch(name, flavor, pod_set) {
                causes.push(format!("flavor {name} {mismatch}"));
                continue;
            }
            let choice = (name, pod_set, wanted.clone());
            let request = self.request(earlier.iter().filter(|it| it.0 == name).chain([&choice]));
            let Some(outcome) = self.outcome(&request) else {
                causes.push(self.shortage(&choice, &request));
                continue;
            };
            let (mode, height) = (outcome.mode(), outcome.height);
            if (mode == Mode::Fits || fungibility.when_can_preempt == FlavorSearch::MayStopSearch)
                && (height == 0 || fungibility.when_can_borrow == FlavorSearch::MayStopSearch)
            {
                return Ok(name);
            }
            possible.push(((fungibility.prefers_preemption().then_some(height), mode, height), name));
        }
        possible.into_iter().min_by_key(|(rank, _)| *rank).map(|(_, name)| name).ok_or(causes)
    }

    fn mismatch(self, name: &str, flavor: &ResourceFlavor, pod_set: &PodSetDemand) -> Option<String> {
        if let Err(mismatch) = pod_set.constraints.check(&flavor.spec) {
            return Some(mismatch.to_string());
        }
        match (&pod_set.nearness, self.has_topology(name)) {
            (Some(_), false) => Some("has no topology".to_owned()),
            (Some(Nearness::Required(level) | Nearness::Preferred(level)), true) => {
                (!self.now.nodes.has_level(name, level)).then(|| format!("has no topology level {level}"))
            }
            (None, true) if !self.home.spec.flavors().all(|it| self.has_topology(&it.name)) => {
                Some("is only for pod sets that ask for a topology".to_owned())
            }
            _ => None,
        }
    }

    fn shortage(
        self,
        (flavor, pod_set, wanted): &(&str, &PodSetDemand, Amounts),
        request: &Request,
    ) -> String {
        let capacity = |resource| self.now.tree.capacity(self.home.node, flavor, resource);
        match wanted.iter().find(|(resource, _)| request.quota.get(flavor, resource) > capacity(resource)) {
            Some((resource, amount)) => {
                format!(
                    "flavor {flavor} has no room for {amount} {resource} in its quota of {}",
                    capacity(resource)
                )
            }
            None => format!(
                "the nodes of flavor {flavor} have no room for {} pods as near as asked",
                pod_set.count
            ),
        }
    }

    fn has_topology(self, flavor: &str) -> bool {
        self.flavors.get(flavor).is_some_and(|it| it.spec.topology_name.is_some())
    }

    fn request<'c, 'd: 'c>(
        self,
        choices: impl Iterator<Item = &'c (&'d str, &'d PodSetDemand, Amounts)>,
    ) -> Request<'d> {
        let mut request = Request { quota: Usage::default(), placed: Vec::new() };
        for &(flavor, pod_set, ref wanted) in choices {
            request.quota.add_to(flavor, wanted, 1);
            if self.has_topology(flavor) && pod_set.count > 0 && !self.home.is_dispatching {
                request.placed.push((flavor, pod_set));
            }
        }
        request
    }

    fn outcome(self, request: &Request) -> Option<Outcome<'a>> {
        let node = self.home.node;
        if self.later.has_quota(node, request)
            && let Some(domains) = self.now.fit(node, request)
        {
            return Some(Outcome {
                height: self.now.borrowing_height(node, request),
                victims: None,
                domains,
            });
        }
        let (victims, after) = self.preemptor?.make_room(self.later, request)?;
        let (height, domains) = (after.borrowing_height(node, request), after.fit(node, request)?);
        Some(Outcome { height, victims: Some(victims), domains })
    }
}

impl Outcome<'_> {
    fn mode(&self) -> Mode {
        match &self.victims {
            None => Mode::Fits,
            Some(victims) if victims.iter().all(|it| it.reason != Reason::InClusterQueue) => Mode::Reclaims,
            Some(_) => Mode::Preempts,
        }
    }
}
