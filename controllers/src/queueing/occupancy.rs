//! What is in use in one tree of cohorts and on the nodes, as a scheduling cycle changes it.

use batch_api::kueue::{ClusterQueueSpec, TopologyAssignment};

use super::cache::{ClusterQueueState, Reservation};
use super::demand::PodSetDemand;
use super::nodes::Nodes;
use super::tree::{Ledger, Tree};
use super::usage::{Usage, domain_key, with_one_pod};

/// A ClusterQueue of the tree.
pub(super) struct Member<'a> {
    pub name: &'a str,
    pub node: usize,
    pub spec: &'a ClusterQueueSpec,
    pub state: &'a ClusterQueueState,
    pub is_active: bool,
    /// Its jobs run on workers, which choose the domains and the number of pods for themselves.
    pub is_dispatching: bool,
}

/// What a Workload would take, with the flavors that are being tried.
#[derive(Default)]
pub(super) struct Request<'a> {
    pub quota: Usage,
    /// The pod sets that need domains, each with its flavor.
    pub placed: Vec<(&'a str, &'a PodSetDemand)>,
}

#[derive(Clone)]
pub(super) struct Occupancy<'a> {
    pub tree: &'a Tree<'a>,
    pub ledger: Ledger,
    pub nodes: &'a Nodes,
    /// Of each domain: what was taken when the cycle began, and what has changed since.
    taken: &'a Usage,
    changes: Usage,
}

impl<'a> Occupancy<'a> {
    pub fn new(tree: &'a Tree<'a>, members: &[Member], nodes: &'a Nodes, taken: &'a Usage) -> Self {
        let mut ledger = tree.empty_ledger();
        for member in members {
            tree.charge(&mut ledger, member.node, &member.state.totals.reservation, 1);
        }
        Self { tree, ledger, nodes, taken, changes: Usage::default() }
    }

    pub fn add_quota(&mut self, node: usize, quota: &Usage) {
        self.tree.charge(&mut self.ledger, node, quota, 1);
    }

    pub fn add_domains(&mut self, domains: &Usage) {
        self.changes.add(domains);
    }

    pub fn remove(&mut self, node: usize, reservation: &Reservation) {
        self.tree.charge(&mut self.ledger, node, &reservation.usage, -1);
        self.changes.subtract(&reservation.domains);
    }

    pub fn restore(&mut self, node: usize, reservation: &Reservation) {
        self.add_quota(node, &reservation.usage);
        self.add_domains(&reservation.domains);
    }

    pub fn has_quota(&self, node: usize, request: &Request) -> bool {
        self.tree.columns(&request.quota).all(|wanted| self.tree.has_room(&self.ledger, node, wanted))
    }

    pub fn borrowing_height(&self, node: usize, request: &Request) -> usize {
        self.tree.borrowing_height(&self.ledger, node, &request.quota)
    }

    /// The domains of each pod set that needs some, if both quota and nodes have room for the request.
    pub fn fit(&self, node: usize, request: &Request) -> Option<Vec<TopologyAssignment>> {
        if !self.has_quota(node, request) {
            return None;
        }
        let mut earlier = Usage::default();
        let place = |&(flavor, pod_set): &(&str, &PodSetDemand)| {
            let topology = self.nodes.place(flavor, pod_set, &[self.taken, &self.changes, &earlier])?;
            for domain in topology.domains() {
                earlier.add_to(
                    &domain_key(flavor, &domain.selector),
                    &with_one_pod(&pod_set.each),
                    domain.pods,
                );
            }
            Some(topology)
        };
        request.placed.iter().map(place).collect()
    }
}
