//! All queueing state, in one place so that quota cannot be spent twice.
//!
//! Events go in and writes come out; there is no I/O and no clock here. A reservation counts from
//! the moment that it is decided, and a release only once the API server has confirmed it.

mod admit;
mod configuration;
mod nodes;
mod publish;
mod workloads;
pub mod writes;

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use batch_api::kueue::{
    AdmissionCheck, ClusterQueue, Cohort, LocalQueue, ResourceFlavor, Topology, Workload,
};
use k8s_openapi::{
    api::{
        core::v1::{LimitRange, Namespace},
        node::v1::RuntimeClass,
    },
    jiff::{SignedDuration, Timestamp},
};

use self::{
    workloads::Tracked,
    writes::{Failure, Kind, Target, Write, Writes},
};
use super::{
    activity::{CachedClusterQueue, Checks, Topologies},
    assignment::Flavors,
    cache::QueueCache,
    collections::{Backlog, Index},
    hierarchy::{Hierarchy, Root},
    metrics::Metrics,
    nodes::{NodeView, Nodes, PodView},
};
use crate::{
    config::{FairSharing, WaitForPodsReady},
    runtime::Key,
};

/// How long changes to a queue's counts are gathered before they are written.
const COUNTS_DELAY: SignedDuration = SignedDuration::from_secs(1);

/// A new version of an object, or with `None`, its deletion.
pub enum Event {
    Workload(Key, Option<Arc<Workload>>),
    ClusterQueue(Key, Option<Arc<ClusterQueue>>),
    LocalQueue(Key, Option<Arc<LocalQueue>>),
    ResourceFlavor(Key, Option<Arc<ResourceFlavor>>),
    AdmissionCheck(Key, Option<Arc<AdmissionCheck>>),
    Namespace(Key, Option<Arc<Namespace>>),
    LimitRange(Key, Option<Arc<LimitRange>>),
    RuntimeClass(Key, Option<Arc<RuntimeClass>>),
    Cohort(Key, Option<Arc<Cohort>>),
    Topology(Key, Option<Arc<Topology>>),
    Node(Key, Option<Arc<NodeView>>),
    Pod(Key, Option<Arc<PodView>>),
    /// Every Node and Pod has been shown once.
    NodesListed,
}

#[derive(Default)]
pub struct Planner {
    pub wait_for_pods_ready: Option<WaitForPodsReady>,
    pub fair_sharing: Option<FairSharing>,

    workloads: HashMap<Key, Tracked>,
    cluster_queues: HashMap<String, CachedClusterQueue>,
    local_queues: BTreeMap<Key, Arc<LocalQueue>>,
    flavors: Flavors,
    checks: Checks,
    namespaces: HashMap<String, Arc<Namespace>>,
    limit_ranges: BTreeMap<Key, Arc<LimitRange>>,
    runtime_classes: HashMap<String, Arc<RuntimeClass>>,
    hierarchy: Hierarchy,
    topologies: Topologies,
    nodes: Nodes,

    /// The unfinished Workloads that name each LocalQueue.
    submitted: Index<Key, Key>,
    /// The LocalQueues that name each ClusterQueue.
    local_queues_of: Index<String, Key>,
    /// The ClusterQueues that name each flavor and check.
    users: Index<Target, String>,
    /// The flavors that name each Topology.
    flavors_of: Index<String, String>,

    cache: QueueCache,
    arrivals: u64,
    writes: Writes,
    todo: Todo,
    pub metrics: Metrics,
}

/// What events have left to be looked at.
#[derive(Default)]
struct Todo {
    /// Queues, flavors and checks.
    publish: Backlog<Target>,
    reservations: Backlog<Key>,
    cycles: Backlog<Root>,
    /// Those in which `blockAdmission` holds a Workload back.
    blocked: Backlog<Root>,
    /// Room on some node may have been freed.
    has_new_room: bool,
    others: Backlog<Key>,
    /// ClusterQueues whose waiting Workloads may need an explanation.
    explain: Backlog<String>,
    /// Queues whose counts have changed, and when those will be due.
    counts_changed: HashSet<Target>,
    counts_due_at: Option<Timestamp>,
    counts_due: HashSet<Target>,
}

impl Planner {
    pub fn observe(&mut self, event: Event, now: Timestamp) {
        match event {
            Event::Workload(key, workload) => self.observe_workload(&key, workload, now),
            Event::ClusterQueue(key, queue) => self.observe_cluster_queue(&key, queue),
            Event::LocalQueue(key, queue) => self.observe_local_queue(&key, queue),
            Event::ResourceFlavor(key, flavor) => self.observe_flavor(key, flavor),
            Event::AdmissionCheck(key, check) => {
                store(&mut self.checks, &key.name, check);
                self.observe_dependency(Target(Kind::AdmissionCheck, key));
            }
            Event::Namespace(key, namespace) => self.observe_namespace(&key.name, namespace),
            Event::LimitRange(key, range) => self.observe_limit_range(&key, range),
            Event::RuntimeClass(key, class) => self.observe_runtime_class(&key.name, class),
            Event::Cohort(key, cohort) => self.observe_cohort(&key.name, cohort),
            Event::Topology(key, topology) => self.observe_topology(key, topology),
            Event::Node(key, node) => self.todo.has_new_room |= self.nodes.set_node(&key.name, node),
            Event::Pod(key, pod) => self.todo.has_new_room |= self.nodes.set_pod(key, pod),
            Event::NodesListed => (self.nodes.are_listed, self.todo.has_new_room) = (true, true),
        }
    }

    pub fn write_failed(&mut self, write: &Arc<Write>, failure: Failure, now: Timestamp) {
        self.writes.fail(write, failure, now);
        self.revisit(write.target.clone());
    }

    /// Decides about `room` writes, the most urgent first. Call it until it returns none.
    pub fn plan(&mut self, room: usize, now: Timestamp) -> Vec<Arc<Write>> {
        if self.todo.counts_due_at.take_if(|time| *time <= now).is_some() {
            for target in self.todo.counts_changed.drain() {
                self.todo.counts_due.insert(target.clone());
                self.todo.publish.push(target);
            }
        }
        if std::mem::take(&mut self.todo.has_new_room) {
            self.wake_users_of_nodes();
        }
        while self.cache.unready == 0
            && let Some(root) = self.todo.blocked.pop()
        {
            self.todo.cycles.push(root);
        }
        while self.writes.unsent() < room {
            let left = room - self.writes.unsent();
            if let Some(target) = self.writes.pop_due(now) {
                self.revisit(target);
            } else if let Some(target) = self.todo.publish.pop() {
                self.publish(target, now);
            } else if let Some(key) = self.todo.reservations.pop() {
                self.advance(&key, now);
            } else if let Some(root) = self.todo.cycles.pop() {
                self.admit(&root, left, now);
            } else if let Some(key) = self.todo.others.pop() {
                self.advance(&key, now);
            } else if let Some(name) = self.todo.explain.pop() {
                self.explain(&name, left, now);
            } else {
                break;
            }
        }
        if !self.todo.counts_changed.is_empty() {
            self.todo.counts_due_at.get_or_insert(now + COUNTS_DELAY);
        }
        self.writes.take()
    }

    /// When [`Planner::plan`] will have work even if no event comes.
    pub fn next_alarm(&self) -> Option<Timestamp> {
        self.writes.next_alarm().into_iter().chain(self.todo.counts_due_at).min()
    }

    /// Has a scheduling cycle run over the tree of this ClusterQueue.
    fn wake(&mut self, name: &str) {
        if let Some(root) = self.root_of(name) {
            self.todo.cycles.push(root);
        }
    }

    fn root_of(&self, name: &str) -> Option<Root> {
        self.hierarchy.root_of(name, &self.cluster_queues.get(name)?.queue.spec)
    }

    fn revisit(&mut self, target: Target) {
        match target {
            Target(Kind::Workload, key) => self.update_cache(&key),
            target => self.todo.publish.push(target),
        }
    }
}

fn store<T>(objects: &mut HashMap<String, T>, name: &str, object: Option<T>) -> Option<T> {
    match object {
        Some(object) => objects.insert(name.to_owned(), object),
        None => objects.remove(name),
    }
}

/// The keys of one namespace.
fn keys_in<T>(objects: &BTreeMap<Key, T>, namespace: &str) -> Vec<Key> {
    let from_first = objects.range(Key::new(namespace, "")..).map(|(key, _)| key);
    from_first.take_while(|key| key.namespace == namespace).cloned().collect()
}

#[cfg(test)]
mod tests;
