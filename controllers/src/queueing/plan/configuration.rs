//! What follows from a change to anything but a Workload.

use std::sync::Arc;

use batch_api::kueue::{ClusterQueue, Cohort, LocalQueue};
use k8s_openapi::api::{
    core::v1::{LimitRange, Namespace},
    node::v1::RuntimeClass,
};

use super::{
    Planner, keys_in, store,
    writes::{Kind, Target},
};
use crate::{
    queueing::{
        activity::{Activity, CachedClusterQueue},
        hierarchy::Root,
    },
    runtime::Key,
};

/// The flavors and checks that a ClusterQueue names.
fn dependencies(queue: &ClusterQueue) -> impl Iterator<Item = Target> {
    let flavors = queue.spec.flavors().map(|it| Target(Kind::ResourceFlavor, Key::cluster(&it.name)));
    flavors.chain(queue.spec.checks().iter().map(|it| Target(Kind::AdmissionCheck, Key::cluster(&it.name))))
}

impl Planner {
    pub(super) fn observe_cluster_queue(&mut self, key: &Key, queue: Option<Arc<ClusterQueue>>) {
        let name = &key.name;
        self.look_at(Target(Kind::ClusterQueue, key.clone()));
        let new = queue.map(|queue| {
            let activity = Activity::of_cluster_queue(&queue, &self.flavors, &self.checks, &self.topologies);
            CachedClusterQueue { queue, activity }
        });
        let old = store(&mut self.cluster_queues, name, new.clone());
        if let (Some(old), Some(new)) = (&old, &new)
            && (&old.queue.spec, &old.activity) == (&new.queue.spec, &new.activity)
        {
            return;
        }
        for dependency in old.iter().flat_map(|old| dependencies(&old.queue)) {
            self.users.remove(&dependency, name);
            self.todo.publish.push(dependency);
        }
        for dependency in new.iter().flat_map(|new| dependencies(&new.queue)) {
            self.users.insert(dependency, name.clone());
        }
        if let Some(cohort) = old.as_ref().and_then(|old| old.queue.spec.cohort()) {
            self.hierarchy.members.remove(&cohort.to_owned(), name);
            self.tree_changed(self.hierarchy.root_above(cohort));
        }
        if let Some(cohort) = new.as_ref().and_then(|new| new.queue.spec.cohort()) {
            self.hierarchy.members.insert(cohort.to_owned(), name.clone());
            self.tree_changed(self.hierarchy.root_above(cohort));
        }
        self.metrics.forget(name, old.as_ref().map(|old| &old.queue.spec));
        self.cluster_queue_changed(name);
    }

    pub(super) fn observe_cohort(&mut self, name: &str, cohort: Option<Arc<Cohort>>) {
        let old_root = self.hierarchy.root_above(name);
        self.hierarchy.set(name, cohort);
        self.tree_changed(old_root);
        self.tree_changed(self.hierarchy.root_above(name));
    }

    /// Any quota in a tree bears on the share of every member.
    fn tree_changed(&mut self, root: Option<Root>) {
        let Some(root) = root else { return };
        if self.fair_sharing.is_some() {
            let members = self.tree(&root).1.into_iter();
            self.todo
                .counts_changed
                .extend(members.map(|(name, _)| Target(Kind::ClusterQueue, Key::cluster(name))));
        }
        self.todo.cycles.push(root);
    }

    /// A flavor or a check has changed.
    pub(super) fn observe_dependency(&mut self, dependency: Target) {
        self.reassess_users_of(&dependency);
        self.look_at(dependency);
    }

    pub(super) fn reassess_users_of(&mut self, dependency: &Target) {
        for name in self.users.get(dependency) {
            let Some(cluster_queue) = self.cluster_queues.get_mut(&name) else { continue };
            let activity = Activity::of_cluster_queue(
                &cluster_queue.queue,
                &self.flavors,
                &self.checks,
                &self.topologies,
            );
            if activity == cluster_queue.activity {
                self.wake(&name);
            } else {
                cluster_queue.activity = activity;
                self.cluster_queue_changed(&name);
            }
        }
    }

    fn cluster_queue_changed(&mut self, name: &str) {
        self.todo.publish.push(Target(Kind::ClusterQueue, Key::cluster(name)));
        self.wake(name);
        for reservation in
            self.cache.cluster_queues.get(name).iter().flat_map(|state| state.reservations.values())
        {
            self.todo.reservations.push(reservation.position.key.clone());
        }
        for local_queue in self.local_queues_of.get(name) {
            for workload in self.submitted.get(&local_queue) {
                self.enqueue(&workload);
            }
            self.todo.publish.push(Target(Kind::LocalQueue, local_queue));
        }
    }

    pub(super) fn observe_local_queue(&mut self, key: &Key, queue: Option<Arc<LocalQueue>>) {
        self.look_at(Target(Kind::LocalQueue, key.clone()));
        let old = self.local_queues.remove(key);
        if let Some(old) = &old {
            self.local_queues_of.remove(&old.spec.cluster_queue, key);
        }
        if let Some(new) = &queue {
            self.local_queues_of.insert(new.spec.cluster_queue.clone(), key.clone());
            self.local_queues.insert(key.clone(), Arc::clone(new));
        }
        let terms =
            |queue: Arc<LocalQueue>| (queue.spec.clone(), queue.metadata.deletion_timestamp.is_some());
        if old.map(terms) != queue.map(terms) {
            self.update_cache_for_all_in(key);
        }
    }

    pub(super) fn observe_namespace(&mut self, name: &str, namespace: Option<Arc<Namespace>>) {
        store(&mut self.namespaces, name, namespace);
        for key in keys_in(&self.local_queues, name) {
            if let Some(queue) = self.local_queues.get(&key).cloned() {
                self.wake(&queue.spec.cluster_queue);
            }
        }
    }

    pub(super) fn observe_limit_range(&mut self, key: &Key, range: Option<Arc<LimitRange>>) {
        match range {
            Some(range) => self.limit_ranges.insert(key.clone(), range),
            None => self.limit_ranges.remove(key),
        };
        for local_queue in keys_in(&self.local_queues, &key.namespace) {
            self.update_cache_for_all_in(&local_queue);
        }
    }

    pub(super) fn observe_runtime_class(&mut self, name: &str, class: Option<Arc<RuntimeClass>>) {
        let overhead = class.as_ref().and_then(|class| class.overhead.clone());
        if store(&mut self.runtime_classes, name, class).and_then(|old| old.overhead.clone()) != overhead {
            for local_queue in self.local_queues.keys().cloned().collect::<Vec<_>>() {
                self.update_cache_for_all_in(&local_queue);
            }
        }
    }

    fn update_cache_for_all_in(&mut self, local_queue: &Key) {
        for workload in self.submitted.get(local_queue) {
            self.update_cache(&workload);
        }
    }

    pub(super) fn look_at(&mut self, target: Target) {
        self.writes.settle(&target);
        self.todo.publish.push(target);
    }
}
