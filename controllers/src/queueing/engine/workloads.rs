//! Keeps each Workload's entry in the ledger true, and moves the Workload along its life.

use std::sync::Arc;

use batch_api::{
    kueue::{ConditionType, Conditioned, StopPolicy, Workload, names},
    quantity::Amounts,
};
use k8s_openapi::{api::core::v1::PodSpec, jiff::Timestamp};
use kube::ResourceExt;

use super::{
    Engine, keys_in,
    writes::{Body, Edit, Kind, Part, Target},
};
use crate::{
    queueing::{
        demand::Demand,
        journal,
        ledger::{Entry, Holder, Position, Standing},
        lifecycle::{self, Change, Queues, Step},
        requests::{PodDefaults, amounts},
    },
    runtime::Key,
};

pub(super) struct Tracked {
    /// As the API server last showed it.
    pub stored: Arc<Workload>,
    arrival: u64,
    entry: Option<Entry>,
}

fn local_queue_of(key: &Key, workload: &Workload) -> Key {
    Key::new(&key.namespace, &workload.spec.queue_name)
}

pub(super) fn target(key: &Key) -> Target {
    Target(Kind::Workload, key.clone())
}

impl Engine {
    pub(super) fn observe_workload(&mut self, key: &Key, workload: Option<Arc<Workload>>, now: Timestamp) {
        self.writes.settle(&target(key));
        self.strike(key);
        let old = self.workloads.remove(key);
        if let Some(old) = &old {
            self.submitted.remove(&local_queue_of(key, &old.stored), key);
        }
        let Some(stored) = workload else { return };

        let arrival = if let Some(old) = old {
            journal::record(&old.stored, &stored, &self.metrics, now);
            old.arrival
        } else {
            self.arrivals += 1;
            self.arrivals
        };
        if !stored.is_finished() {
            self.submitted.insert(local_queue_of(key, &stored), key.clone());
        }
        self.workloads.insert(key.clone(), Tracked { stored, arrival, entry: None });
        self.account_for(key);
    }

    /// Enters the Workload in the ledger afresh, and has it looked at.
    pub(super) fn account_for(&mut self, key: &Key) {
        self.strike(key);
        let Some(tracked) = self.workloads.get(key) else { return };
        let workload = match self.writes.unconfirmed(&target(key)) {
            Some(Body::Workload(edit)) if edit.edited.has_quota() => Arc::clone(&edit.edited),
            _ => Arc::clone(&tracked.stored),
        };
        let standing = self.standing(key, &workload, tracked.arrival);
        self.have_reviewed(key);
        let Some((cluster_queue, standing)) = standing else { return };
        let entry = self.ledger.enter(local_queue_of(key, &workload), cluster_queue, standing);
        self.accounts_changed(&entry);
        if let Some(tracked) = self.workloads.get_mut(key) {
            tracked.entry = Some(entry);
        }
    }

    pub(super) fn have_reviewed(&mut self, key: &Key) {
        match self.workloads.get(key) {
            Some(tracked) if tracked.stored.has_quota() => self.todo.holders.push(key.clone()),
            Some(_) => self.todo.others.push(key.clone()),
            None => {}
        }
    }

    fn standing(&self, key: &Key, workload: &Workload, arrival: u64) -> Option<(String, Standing)> {
        let position = || Position::of(workload, key.clone(), arrival);
        if workload.has_quota() && !workload.is_finished() {
            let cluster_queue = workload.admission()?.cluster_queue.clone();
            return Some((cluster_queue, Standing::Holding(Holder::of(workload, position()))));
        }
        let queue = self.local_queues.get(&local_queue_of(key, workload))?;
        let open = queue.spec.stop_policy == StopPolicy::None && queue.metadata.deletion_timestamp.is_none();
        if !open || !lifecycle::wants_quota(workload) {
            return None;
        }
        // One whose writes fail steps aside meanwhile, so that it holds up nobody.
        let standing = if workload.is_false(ConditionType::Requeued) || self.writes.is_resting(&target(key)) {
            Standing::Delayed
        } else {
            Standing::InLine(Demand::of(workload, |pod| self.pod_defaults(&key.namespace, pod)), position())
        };
        Some((queue.spec.cluster_queue.clone(), standing))
    }

    fn pod_defaults(&self, namespace: &str, pod: &PodSpec) -> PodDefaults {
        let ranges = keys_in(&self.limit_ranges, namespace);
        let limits = ranges
            .iter()
            .filter_map(|key| self.limit_ranges.get(key)?.spec.as_ref())
            .flat_map(|it| &it.limits);
        let mut container_requests = Amounts::new();
        for limit in limits.filter(|limit| limit.type_ == "Container") {
            for (resource, amount) in amounts(limit.default_request.as_ref()) {
                container_requests.entry(resource).or_insert(amount);
            }
        }
        let class = pod.runtime_class_name.as_ref().and_then(|name| self.runtime_classes.get(name));
        let overhead = amounts(class.and_then(|class| class.overhead.as_ref()?.pod_fixed.as_ref()));
        PodDefaults { container_requests, overhead }
    }

    fn strike(&mut self, key: &Key) {
        if let Some(entry) = self.workloads.get_mut(key).and_then(|tracked| tracked.entry.take()) {
            self.ledger.strike(&entry);
            self.accounts_changed(&entry);
        }
    }

    fn accounts_changed(&mut self, entry: &Entry) {
        self.todo.passes.push(entry.cluster_queue.clone());
        self.todo.counts_changed.insert(Target(Kind::ClusterQueue, Key::cluster(&entry.cluster_queue)));
        self.todo.counts_changed.insert(Target(Kind::LocalQueue, entry.local_queue.clone()));
    }

    fn queues(&self, key: &Key, workload: &Workload) -> Queues<'_> {
        let local = self.local_queues.get(&local_queue_of(key, workload)).map(Arc::as_ref);
        let reserved_in = workload.admission().map(|admission| &admission.cluster_queue);
        let cluster = reserved_in.or(local.map(|queue| &queue.spec.cluster_queue));
        Queues { local, cluster: cluster.and_then(|name| self.clusters.get(name)) }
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
        match lifecycle::next_step(&read, self.queues(key, &read), now) {
            Some(Step::Status(change)) => self.change_status(key, change, now),
            Some(Step::Deactivate) => self.writes.send(target(key), edit_object(|it| it.spec.active = false)),
            Some(Step::RemoveFinalizer) => {
                let body =
                    edit_object(|it| it.finalizers_mut().retain(|it| it != names::RESOURCE_IN_USE_FINALIZER));
                self.writes.send(target(key), body);
            }
            Some(Step::WaitUntil(time)) => self.writes.set_alarm(target(key), time),
            None => {}
        }
    }

    /// Does nothing to a Workload that is being written: its next version brings the matter up again.
    pub(super) fn change_status(&mut self, key: &Key, change: Change, now: Timestamp) {
        let Some(read) = self.idle_workload(key) else { return };
        let mut edited = Workload::clone(&read);
        change.apply(&mut edited, self.queues(key, &read).cluster.map(|cluster| &cluster.queue.spec), now);
        let holds_quota = edited.has_quota();
        self.writes.send(target(key), Body::Workload(Edit::new(Part::Status, &read, edited)));
        if holds_quota {
            self.account_for(key);
        }
    }
}
