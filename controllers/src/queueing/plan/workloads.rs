//! Keeps each Workload's entry in the cache true, and moves the Workload along its life.

use std::sync::Arc;

use batch_api::{
    kueue::{ConditionType, Conditioned, StopPolicy, Workload, names},
    quantity::Amounts,
};
use k8s_openapi::{
    api::core::v1::{LimitRangeItem, PodSpec},
    jiff::Timestamp,
};
use kube::ResourceExt;

use super::{
    Planner, keys_in,
    writes::{Body, Edit, Kind, Part, Target},
};
use crate::{
    queueing::{
        cache::{Entry, Position, Reservation, WorkloadState},
        demand::Demand,
        lifecycle::{self, Action, Change, Queues},
        recorder,
        requests::amounts,
    },
    runtime::Key,
};

pub(super) struct Tracked {
    /// As the API server last showed it.
    pub stored: Arc<Workload>,
    /// It waits only for its victims. A restart forgets this, which costs at most one more preemption.
    pub is_preempting: bool,
    arrival: u64,
    entry: Option<Entry>,
}

fn local_queue_of(key: &Key, workload: &Workload) -> Key {
    Key::new(&key.namespace, &workload.spec.queue_name)
}

pub(super) fn target(key: &Key) -> Target {
    Target(Kind::Workload, key.clone())
}

impl Planner {
    pub(super) fn observe_workload(&mut self, key: &Key, workload: Option<Arc<Workload>>, now: Timestamp) {
        self.writes.settle(&target(key));
        self.remove_from_cache(key);
        let old = self.workloads.remove(key);
        if let Some(old) = &old {
            self.submitted.remove(&local_queue_of(key, &old.stored), key);
        }
        let Some(stored) = workload else { return };

        let is_preempting =
            old.as_ref().is_some_and(|it| it.is_preempting) && !stored.has_quota() && stored.spec.active;
        let arrival = if let Some(old) = old {
            recorder::record(&old.stored, &stored, &self.metrics, now);
            old.arrival
        } else {
            self.arrivals += 1;
            self.arrivals
        };
        if !stored.is_finished() {
            self.submitted.insert(local_queue_of(key, &stored), key.clone());
        }
        self.workloads.insert(key.clone(), Tracked { stored, is_preempting, arrival, entry: None });
        self.update_cache(key);
    }

    /// Enters the Workload in the cache afresh, and has it looked at.
    pub(super) fn update_cache(&mut self, key: &Key) {
        self.remove_from_cache(key);
        let Some(tracked) = self.workloads.get(key) else { return };
        let workload = match self.writes.unconfirmed(&target(key)) {
            // Quota is taken as soon as that is decided, and freed only once the API server shows it.
            Some(Body::Workload(edit)) if edit.edited.has_quota() && !edit.edited.is_finished() => {
                Arc::clone(&edit.edited)
            }
            _ => Arc::clone(&tracked.stored),
        };
        let workload_state = self.workload_state(key, &workload, tracked.arrival);
        self.enqueue(key);
        let Some((cluster_queue, workload_state)) = workload_state else { return };
        let entry = self.cache.add(local_queue_of(key, &workload), cluster_queue, workload_state);
        self.usage_changed(&entry);
        if let Some(tracked) = self.workloads.get_mut(key) {
            tracked.entry = Some(entry);
        }
    }

    pub(super) fn enqueue(&mut self, key: &Key) {
        match self.workloads.get(key) {
            Some(tracked) if tracked.stored.has_quota() => self.todo.reservations.push(key.clone()),
            Some(_) => self.todo.others.push(key.clone()),
            None => {}
        }
    }

    fn workload_state(
        &self,
        key: &Key,
        workload: &Workload,
        arrival: u64,
    ) -> Option<(String, WorkloadState)> {
        let after_timeout = self.wait_for_pods_ready.as_ref().map(|it| it.requeuing_strategy.timestamp);
        let position = || Position::of(workload, key.clone(), arrival, after_timeout.unwrap_or_default());
        if workload.has_quota() && !workload.is_finished() {
            let cluster_queue = workload.admission()?.cluster_queue.clone();
            return Some((cluster_queue, WorkloadState::Reserving(Reservation::of(workload, position()))));
        }
        let queue = self.local_queues.get(&local_queue_of(key, workload))?;
        let open = queue.spec.stop_policy == StopPolicy::None && queue.metadata.deletion_timestamp.is_none();
        if !open || !lifecycle::wants_quota(workload) {
            return None;
        }
        // One whose writes fail steps aside meanwhile, so that it holds up nobody.
        let workload_state =
            if workload.is_false(ConditionType::Requeued) || self.writes.is_resting(&target(key)) {
                WorkloadState::Delayed
            } else {
                WorkloadState::Pending(
                    Demand::of(workload, &self.limits_in(&key.namespace), |pod| self.overhead(pod)),
                    position(),
                )
            };
        Some((queue.spec.cluster_queue.clone(), workload_state))
    }

    fn limits_in(&self, namespace: &str) -> Vec<&LimitRangeItem> {
        let ranges = keys_in(&self.limit_ranges, namespace);
        ranges
            .iter()
            .filter_map(|key| self.limit_ranges.get(key)?.spec.as_ref())
            .flat_map(|it| &it.limits)
            .collect()
    }

    fn overhead(&self, pod: &PodSpec) -> Amounts {
        let class = pod.runtime_class_name.as_ref().and_then(|name| self.runtime_classes.get(name));
        amounts(class.and_then(|class| class.overhead.as_ref()?.pod_fixed.as_ref()))
    }

    fn remove_from_cache(&mut self, key: &Key) {
        if let Some(entry) = self.workloads.get_mut(key).and_then(|tracked| tracked.entry.take()) {
            self.cache.remove(&entry);
            self.todo.has_new_room |= entry.holds_domains();
            self.usage_changed(&entry);
        }
    }

    fn usage_changed(&mut self, entry: &Entry) {
        self.wake(&entry.cluster_queue);
        self.todo.counts_changed.insert(Target(Kind::ClusterQueue, Key::cluster(&entry.cluster_queue)));
        self.todo.counts_changed.insert(Target(Kind::LocalQueue, entry.local_queue.clone()));
    }

    fn queues(&self, key: &Key, workload: &Workload) -> Queues<'_> {
        let local = self.local_queues.get(&local_queue_of(key, workload)).map(Arc::as_ref);
        let reserved_in = workload.admission().map(|admission| &admission.cluster_queue);
        let cluster_queue = reserved_in.or(local.map(|queue| &queue.spec.cluster_queue));
        Queues {
            local,
            cluster_queue: cluster_queue.and_then(|name| self.cluster_queues.get(name)),
            wait_for_pods_ready: self.wait_for_pods_ready.as_ref(),
        }
    }

    /// The Workload, if it may be written now.
    pub(super) fn idle_workload(&self, key: &Key) -> Option<Arc<Workload>> {
        let tracked = self.workloads.get(key).filter(|_| !self.writes.is_busy(&target(key)))?;
        Some(Arc::clone(&tracked.stored))
    }

    pub(super) fn advance(&mut self, key: &Key, now: Timestamp) {
        let Some(read) = self.idle_workload(key) else { return };
        let edit_object = |edit: fn(&mut Workload)| {
            let mut edited = Workload::clone(&read);
            edit(&mut edited);
            Body::Workload(Edit::new(Part::Object, &read, edited))
        };
        match lifecycle::plan(&read, self.queues(key, &read), now) {
            Some(Action::Status(change)) => self.change_status(key, change, now),
            Some(Action::Deactivate) => {
                self.writes.send(target(key), edit_object(|it| it.spec.active = false))
            }
            Some(Action::RemoveFinalizer) => {
                let body =
                    edit_object(|it| it.finalizers_mut().retain(|it| it != names::RESOURCE_IN_USE_FINALIZER));
                self.writes.send(target(key), body);
            }
            Some(Action::WaitUntil(time)) => self.writes.set_alarm(target(key), time),
            None => {}
        }
    }

    /// Does nothing to a Workload that is being written: its next version brings the matter up again.
    pub(super) fn change_status(&mut self, key: &Key, change: Change, now: Timestamp) {
        let Some(read) = self.idle_workload(key) else { return };
        let mut edited = Workload::clone(&read);
        change.apply(&mut edited, self.queues(key, &read), now);
        let holds_quota = edited.has_quota();
        self.writes.send(target(key), Body::Workload(Edit::new(Part::Status, &read, edited)));
        if holds_quota {
            self.update_cache(key);
        }
    }
}
