//! The room on the nodes of each flavor that has a topology.

mod placement;
mod views;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use batch_api::kueue::names::HOSTNAME_LABEL;
use batch_api::kueue::{ResourceFlavor, Topology, TopologyAssignment};
use batch_api::quantity::{Amount, Amounts};
use kube::ResourceExt;

use self::placement::Level;
pub(crate) use self::views::{NodeView, PodView, watch_with_topologies};
use super::demand::{Nearness, PodSetDemand};
use super::usage::{Usage, domain_key, with_one_pod};
use crate::runtime::Key;

#[derive(Default)]
pub(super) struct Nodes {
    usable: BTreeMap<String, Arc<NodeView>>,
    /// The Pods on nodes that no topology assignment accounts for, and their requests by node.
    other_pods: HashMap<Key, Arc<PodView>>,
    other_usage: HashMap<String, Amounts>,
    /// By flavor. What is missing is made again by [`Nodes::prepare`].
    layouts: HashMap<String, Layout>,
    pub are_listed: bool,
}

/// The narrowest domains of a flavor, in the order of their labels.
struct Layout {
    flavor: Arc<ResourceFlavor>,
    levels: Vec<String>,
    /// The first level that an assignment names: a host needs no other.
    named_from: usize,
    leaves: Vec<Leaf>,
}

struct Leaf {
    values: Vec<String>,
    key: String,
    nodes: Vec<Arc<NodeView>>,
}

impl Nodes {
    /// Tells whether anything changed that a placement depends on. Most changes of a Node are heartbeats.
    pub fn set_node(&mut self, name: &str, node: Option<Arc<NodeView>>) -> bool {
        let node = node.filter(|node| node.is_usable);
        let is_same = match (self.usable.get(name), &node) {
            (Some(old), Some(new)) => old.offers_the_same_as(new),
            (old, new) => old.is_none() && new.is_none(),
        };
        if !is_same {
            self.usable.remove(name);
            self.usable.extend(node.map(|node| (name.to_owned(), node)));
            self.layouts.clear();
        }
        !is_same
    }

    /// Tells whether room may have been freed.
    pub fn set_pod(&mut self, key: Key, pod: Option<Arc<PodView>>) -> bool {
        let new = pod.filter(|pod| pod.node.is_some() && !pod.has_ended && pod.pod_set().is_none());
        let old = self.other_pods.remove(&key);
        for (pod, sign) in old.iter().map(|it| (it, -1)).chain(new.iter().map(|it| (it, 1))) {
            let node = pod.node.clone().unwrap_or_default();
            let used = self.other_usage.entry(node.clone()).or_default();
            for (resource, amount) in with_one_pod(&pod.requests) {
                *used.entry(resource).or_default() += amount * sign;
            }
            if used.values().all(|amount| amount.is_zero()) {
                self.other_usage.remove(&node);
            }
        }
        let has_freed = old.is_some_and(|old| new.as_ref().is_none_or(|new| new.requests != old.requests));
        self.other_pods.extend(new.map(|pod| (key, pod)));
        has_freed
    }

    pub fn forget(&mut self, flavor: &str) {
        self.layouts.remove(flavor);
    }

    pub fn prepare(&mut self, flavor: &Arc<ResourceFlavor>, topology: &Topology) {
        self.layouts.entry(flavor.name_any()).or_insert_with(|| Layout::new(flavor, topology, &self.usable));
    }

    pub fn has_level(&self, flavor: &str, level: &str) -> bool {
        self.layouts.get(flavor).is_some_and(|layout| layout.levels.iter().any(|it| it == level))
    }

    /// The domains for all pods of a pod set, beside what Workloads have `taken` of each.
    pub fn place(
        &self,
        flavor: &str,
        pod_set: &PodSetDemand,
        taken: &[&Usage],
    ) -> Option<TopologyAssignment> {
        let layout = self.layouts.get(flavor)?;
        let position = |label: &String| layout.levels.iter().position(|it| it == label);
        let level = match &pod_set.nearness {
            Some(Nearness::Required(label)) => Level::Required(position(label)?),
            Some(Nearness::Preferred(label)) => Level::Preferred(position(label)?),
            Some(Nearness::Unconstrained) | None => Level::Unconstrained,
        };
        let mut each = with_one_pod(&pod_set.each);
        each.retain(|_, amount| !amount.is_zero());
        let room = |leaf: &Leaf| {
            let suitable = leaf.nodes.iter().filter(|node| {
                let (name, flavor) = (node.metadata.name.as_deref().unwrap_or_default(), &layout.flavor.spec);
                pod_set.constraints.suit_node(name, node.labels(), &node.taints, flavor)
            });
            let suitable: Vec<_> = suitable.collect();
            let pods = each.iter().map(|(resource, amount)| {
                let free: Amount = suitable.iter().map(|node| self.free_on(node, resource)).sum();
                let left = free - taken.iter().map(|usage| usage.get(&leaf.key, resource)).sum();
                left.as_millis() / amount.as_millis()
            });
            pods.min().map_or(0, |pods| i64::try_from(pods.clamp(0, i32::MAX.into())).unwrap_or(0))
        };
        let leaves: Vec<_> = layout.leaves.iter().map(|leaf| (leaf.values.as_slice(), room(leaf))).collect();
        let chosen =
            placement::choose(&leaves, level, pod_set.count.into())?.into_iter().map(|(at, pods)| {
                (&layout.leaves[at].values[layout.named_from..], i32::try_from(pods).unwrap_or(i32::MAX))
            });
        Some(TopologyAssignment::new(&layout.levels[layout.named_from..], &chosen.collect::<Vec<_>>()))
    }

    fn free_on(&self, node: &NodeView, resource: &str) -> Amount {
        let used = node.metadata.name.as_ref().and_then(|name| self.other_usage.get(name)?.get(resource));
        node.allocatable.get(resource).copied().unwrap_or_default() - used.copied().unwrap_or_default()
    }
}

impl Layout {
    fn new(
        flavor: &Arc<ResourceFlavor>,
        topology: &Topology,
        nodes: &BTreeMap<String, Arc<NodeView>>,
    ) -> Self {
        let levels: Vec<_> = topology.spec.levels.iter().map(|level| level.node_label.clone()).collect();
        let mut by_values: BTreeMap<Vec<String>, Vec<_>> = BTreeMap::new();
        for node in nodes.values() {
            let labels = node.labels();
            let is_of_flavor =
                flavor.spec.node_labels.iter().all(|(key, value)| labels.get(key) == Some(value));
            let values: Option<Vec<_>> = levels.iter().map(|level| labels.get(level).cloned()).collect();
            if let Some(values) = values.filter(|_| is_of_flavor) {
                by_values.entry(values).or_default().push(Arc::clone(node));
            }
        }
        let leaf = |(values, nodes): (Vec<String>, _)| {
            let selector = levels.iter().cloned().zip(values.iter().cloned()).collect();
            Leaf { key: domain_key(&flavor.name_any(), &selector), values, nodes }
        };
        let leaves = by_values.into_iter().map(leaf).collect();
        let named_from = levels.iter().position(|level| level == HOSTNAME_LABEL).unwrap_or(0);
        Self { flavor: Arc::clone(flavor), levels, named_from, leaves }
    }
}
