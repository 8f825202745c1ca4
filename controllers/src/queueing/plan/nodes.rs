//! What follows from a change to a flavor, a Topology or the room on the nodes.

use std::sync::Arc;

use batch_api::kueue::{ClusterQueueSpec, ResourceFlavor, Topology};

use super::writes::{Kind, Target};
use super::{Planner, store};
use crate::runtime::Key;

impl Planner {
    pub(super) fn observe_flavor(&mut self, key: Key, flavor: Option<Arc<ResourceFlavor>>) {
        let topology = flavor.as_ref().and_then(|it| it.spec.topology_name.clone());
        if let Some(old) =
            store(&mut self.flavors, &key.name, flavor).and_then(|it| it.spec.topology_name.clone())
        {
            self.flavors_of.remove(&old, &key.name);
            self.todo.publish.push(Target(Kind::Topology, Key::cluster(old)));
        }
        if let Some(topology) = topology {
            self.flavors_of.insert(topology, key.name.clone());
        }
        self.nodes.forget(&key.name);
        self.observe_dependency(Target(Kind::ResourceFlavor, key));
    }

    pub(super) fn observe_topology(&mut self, key: Key, topology: Option<Arc<Topology>>) {
        store(&mut self.topologies, &key.name, topology);
        for flavor in self.flavors_of.get(&key.name) {
            self.nodes.forget(&flavor);
            self.reassess_users_of(&Target(Kind::ResourceFlavor, Key::cluster(flavor)));
        }
        self.look_at(Target(Kind::Topology, key));
    }

    /// Queues share nodes even where they share no cohort and no flavor.
    pub(super) fn wake_users_of_nodes(&mut self) {
        let flavors: Vec<_> = self.topologies.keys().flat_map(|name| self.flavors_of.get(name)).collect();
        for flavor in flavors {
            for name in self.users.get(&Target(Kind::ResourceFlavor, Key::cluster(flavor))) {
                self.wake(&name);
            }
        }
    }

    /// Tells whether all is known that the flavors of this ClusterQueue need.
    pub(super) fn prepare_nodes(&mut self, name: &str) -> bool {
        let specs = self.cluster_queues.get(name).map(|it| &it.queue.spec);
        let flavors =
            specs.into_iter().flat_map(ClusterQueueSpec::flavors).filter_map(|it| self.flavors.get(&it.name));
        for flavor in flavors {
            if let Some(topology) = flavor.spec.topology_name.as_ref().and_then(|it| self.topologies.get(it))
            {
                if !self.nodes.are_listed {
                    return false;
                }
                self.nodes.prepare(flavor, topology);
            }
        }
        true
    }
}
