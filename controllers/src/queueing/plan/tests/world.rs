//! The planner, with stored objects that stand in for the API server and a clock that tests move.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use batch_api::kueue::{
    AdmissionCheck, ClusterQueue, ConditionType, Conditioned, LocalQueue, LocalQueueSpec, Reason,
    ResourceFlavor, Workload, api_time,
};
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::Resource;
use serde_json::Value;

use crate::{
    queueing::{
        fixtures::{self, NAMESPACE},
        plan::{
            Event, Planner,
            writes::{Body, Edit, Write},
        },
        transitions,
    },
    runtime::Key,
};

pub struct Shelf<K> {
    objects: BTreeMap<Key, Arc<K>>,
    event: fn(Key, Option<Arc<K>>) -> Event,
}

impl<K: Resource> Shelf<K> {
    fn new(event: fn(Key, Option<Arc<K>>) -> Event) -> Self {
        Self { objects: BTreeMap::new(), event }
    }

    pub fn find(&self, name: &str) -> Option<&K> {
        self.all().find(|object| object.meta().name.as_deref() == Some(name))
    }

    pub fn all(&self) -> impl Iterator<Item = &K> {
        self.objects.values().map(Arc::as_ref)
    }

    fn replay(&self) -> impl Iterator<Item = Event> {
        self.objects.iter().map(|(key, object)| (self.event)(key.clone(), Some(Arc::clone(object))))
    }
}

pub trait Stored: Resource + Clone {
    fn shelf(world: &mut World) -> &mut Shelf<Self>;
}

macro_rules! stored {
    ($($kind:ty => $shelf:ident),*) => {$(
        impl Stored for $kind {
            fn shelf(world: &mut World) -> &mut Shelf<Self> {
                &mut world.$shelf
            }
        }
    )*};
}

stored!(
    Workload => workloads, ClusterQueue => cluster_queues, LocalQueue => local_queues,
    ResourceFlavor => flavors, AdmissionCheck => checks
);

pub struct World {
    pub planner: Planner,
    pub now: Timestamp,
    pub workloads: Shelf<Workload>,
    pub cluster_queues: Shelf<ClusterQueue>,
    pub local_queues: Shelf<LocalQueue>,
    pub flavors: Shelf<ResourceFlavor>,
    pub checks: Shelf<AdmissionCheck>,
    /// Changes that the planner has not seen yet.
    pub events: VecDeque<Event>,
    pub workload_writes: usize,
}

impl World {
    /// The LocalQueue `main` and the ClusterQueue `pool`, with their flavors.
    pub fn new(flavors: &[(&str, i32)], spec: &Value) -> Self {
        let mut world = Self {
            planner: Planner::default(),
            now: Timestamp::UNIX_EPOCH,
            workloads: Shelf::new(Event::Workload),
            cluster_queues: Shelf::new(Event::ClusterQueue),
            local_queues: Shelf::new(Event::LocalQueue),
            flavors: Shelf::new(Event::ResourceFlavor),
            checks: Shelf::new(Event::AdmissionCheck),
            events: VecDeque::new(),
            workload_writes: 0,
        };
        for (name, _) in flavors {
            world.put(ResourceFlavor::new(name, batch_api::kueue::ResourceFlavorSpec::default()));
        }
        world.put(fixtures::cluster_queue(flavors, spec));
        let mut main =
            LocalQueue::new("main", LocalQueueSpec { cluster_queue: "pool".into(), ..Default::default() });
        main.metadata.namespace = Some(NAMESPACE.into());
        world.put(main);
        world.settle();
        world
    }

    /// Stores an object, or removes it if it is deleted and no finalizer holds it.
    pub fn put<K: Stored>(&mut self, mut object: K) {
        let meta = object.meta_mut();
        meta.creation_timestamp.get_or_insert(api_time(self.now));
        let gone = meta.deletion_timestamp.is_some() && meta.finalizers.as_ref().is_none_or(Vec::is_empty);
        let (key, stock) = (Key::of(&object), K::shelf(self));
        let object = (!gone).then(|| Arc::new(object));
        match &object {
            Some(object) => stock.objects.insert(key.clone(), Arc::clone(object)),
            None => stock.objects.remove(&key),
        };
        let event = (stock.event)(key, object);
        self.events.push_back(event);
    }

    /// Edits an object without letting the planner react.
    pub fn change<K: Stored>(&mut self, name: &str, edit: impl FnOnce(&mut K, Timestamp)) {
        let mut object = K::shelf(self).find(name).unwrap().clone();
        edit(&mut object, self.now);
        self.put(object);
    }

    pub fn edit<K: Stored>(&mut self, name: &str, edit: impl FnOnce(&mut K, Timestamp)) {
        self.change(name, edit);
        self.settle();
    }

    pub fn delete<K: Stored>(&mut self, name: &str) {
        self.edit(name, |object: &mut K, now| object.meta_mut().deletion_timestamp = Some(api_time(now)));
    }

    pub fn submit(&mut self, name: &str, cpu: i32, priority: i32) {
        self.put(fixtures::workload(name, cpu, priority));
        self.settle();
    }

    pub fn finish(&mut self, name: &str) {
        self.edit(name, |it, now| assert!(transitions::finish(it, Reason::Succeeded, "", now)));
    }

    /// Plays the job's controller, once the job has stopped.
    pub fn release(&mut self, name: &str) {
        self.edit(name, |it, now| assert!(transitions::release_quota(it, now)));
    }

    /// Carries out a write, unless its object has changed since it was read.
    pub fn apply(&mut self, write: &Write) {
        self.workload_writes += usize::from(matches!(write.body, Body::Workload(_)));
        match &write.body {
            Body::Workload(edit) => self.apply_edit(edit),
            Body::ClusterQueue(edit) => self.apply_edit(edit),
            Body::LocalQueue(edit) => self.apply_edit(edit),
            Body::ResourceFlavor(edit) => self.apply_edit(edit),
            Body::AdmissionCheck(edit) => self.apply_edit(edit),
            Body::Topology(_) => unreachable!("these tests have no Topology"),
        }
    }

    fn apply_edit<K: Stored>(&mut self, edit: &Edit<K>) {
        if K::shelf(self).objects.get(&Key::of(&*edit.read)).is_some_and(|it| Arc::ptr_eq(it, &edit.read)) {
            self.put(K::clone(&edit.edited));
        }
    }

    pub fn plan(&mut self) -> Vec<Arc<Write>> {
        while let Some(event) = self.events.pop_front() {
            self.planner.observe(event, self.now);
        }
        self.planner.plan(4, self.now)
    }

    /// Runs the planner until it rests, lets a second cycle, and does so again.
    pub fn settle(&mut self) {
        self.rest();
        self.now += SignedDuration::from_secs(1);
        self.rest();
    }

    fn rest(&mut self) {
        for _ in 0..10_000 {
            let writes = self.plan();
            if writes.is_empty() {
                return;
            }
            for write in writes {
                self.apply(&write);
            }
        }
        panic!("the planner never rests");
    }

    pub fn restart(&mut self) {
        self.planner = Planner::default();
        let queues = self.cluster_queues.replay().chain(self.local_queues.replay());
        self.events = self
            .workloads
            .replay()
            .chain(queues)
            .chain(self.flavors.replay())
            .chain(self.checks.replay())
            .collect();
        self.events.drain(..).for_each(|event| self.planner.observe(event, self.now));
    }

    pub fn workload(&self, name: &str) -> &Workload {
        self.workloads.find(name).unwrap()
    }

    pub fn pool(&self) -> &ClusterQueue {
        self.cluster_queues.find("pool").unwrap()
    }

    /// A condition of a Workload as `Status/Reason`, or nothing.
    pub fn says(&self, name: &str, type_: ConditionType) -> String {
        self.workload(name)
            .condition(type_)
            .map(|it| format!("{}/{}", it.status, it.reason))
            .unwrap_or_default()
    }

    pub fn running(&self) -> Vec<&str> {
        self.named(|it| it.is_admitted() && !it.is_evicted() && !it.is_finished())
    }

    pub fn evicted(&self) -> Vec<&str> {
        self.named(Workload::is_evicted)
    }

    fn named(&self, keep: fn(&Workload) -> bool) -> Vec<&str> {
        self.workloads.all().filter(|it| keep(it)).filter_map(|it| it.metadata.name.as_deref()).collect()
    }
}
