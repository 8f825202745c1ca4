//! Who holds quota and who waits for it, kept up to date one Workload at a time.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use batch_api::kueue::{ConditionType, Conditioned, Reason, Workload};
use k8s_openapi::jiff::Timestamp;

use super::{demand::Demand, usage::Usage};
use crate::{config::RequeuingTimestamp, runtime::Key};

/// A place in a queue. The least is served first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Position {
    priority: Reverse<i32>,
    pub since: Timestamp,
    /// Times are whole seconds, so the order of first sight breaks ties.
    arrival: u64,
    pub key: Key,
}

impl Position {
    pub fn of(workload: &Workload, key: Key, arrival: u64, after_timeout: RequeuingTimestamp) -> Self {
        // One that a check or a time-out sent back goes to the end, or it could hold up the queue for ever.
        let retried = match workload.reason(ConditionType::Evicted) {
            Some(Reason::PodsReadyTimeout) => after_timeout == RequeuingTimestamp::Eviction,
            reason => reason == Some(Reason::AdmissionCheck),
        };
        let since = match workload.condition(ConditionType::Evicted) {
            Some(eviction) if retried => Some(&eviction.last_transition_time),
            _ => workload.metadata.creation_timestamp.as_ref(),
        };
        let since = since.map_or(Timestamp::UNIX_EPOCH, |time| time.0);
        Self { priority: Reverse(workload.priority()), since, arrival, key }
    }

    pub fn priority(&self) -> i32 {
        self.priority.0
    }
}

/// A Workload that holds quota.
#[derive(Debug)]
pub(super) struct Reservation {
    pub position: Position,
    pub usage: Usage,
    pub domains: Usage,
    pub evicted: bool,
    is_ready: bool,
    admitted: bool,
    reserved_at: Timestamp,
}

/// Lowest priority first, then the most recently started.
pub(super) type PreemptionOrder = (i32, Reverse<Timestamp>, Reverse<u64>);

impl Reservation {
    pub fn of(workload: &Workload, position: Position) -> Self {
        let reserved = workload.condition(ConditionType::QuotaReserved);
        Self {
            position,
            usage: Usage::held_by(workload),
            domains: workload
                .admission()
                .map(|it| Usage::of_domains(&it.pod_set_assignments))
                .unwrap_or_default(),
            evicted: workload.is_evicted(),
            is_ready: workload.is_true(ConditionType::PodsReady),
            admitted: workload.is_admitted(),
            reserved_at: reserved.map_or(Timestamp::UNIX_EPOCH, |it| it.last_transition_time.0),
        }
    }

    pub fn preemption_order(&self) -> PreemptionOrder {
        (self.position.priority(), Reverse(self.reserved_at), Reverse(self.position.arrival))
    }
}

/// Waiting Workloads with the same demand. If the first does not fit, none does, so a cycle over a
/// long queue of similar jobs costs as much as one over a short queue.
#[derive(Debug)]
pub(super) struct EquivalenceClass {
    pub id: Arc<str>,
    pub demand: Demand,
    pub members: BTreeSet<Position>,
    /// Why they waited when last asked.
    pub explanation: String,
    /// Whether the last cycle left them waiting, so that the explanation still holds.
    pub inadmissible: bool,
    /// Members whose status may not give that explanation yet.
    pub unreported: BTreeSet<Position>,
}

#[derive(Debug, Default)]
pub(super) struct Totals {
    pub pending: i32,
    pub reserving: i32,
    pub admitted: i32,
    pub reservation: Usage,
    pub usage: Usage,
}

/// What waits in one ClusterQueue, and what holds its quota.
#[derive(Debug, Default)]
pub(super) struct ClusterQueueState {
    pub totals: Totals,
    pub classes: HashMap<Arc<str>, EquivalenceClass>,
    pub reservations: BTreeMap<PreemptionOrder, Arc<Reservation>>,
}

/// What one Workload adds to the cache.
#[derive(Debug)]
pub(super) struct Entry {
    pub local_queue: Key,
    pub cluster_queue: String,
    claim: Claim,
}

#[derive(Debug)]
enum Claim {
    Reserving(Arc<Reservation>),
    Pending(Arc<str>, Position),
    /// Pending, but not to be given quota yet.
    Delayed,
}

/// How a Workload enters the cache.
pub(super) enum WorkloadState {
    Reserving(Reservation),
    Pending(Demand, Position),
    Delayed,
}

/// Entries go by name, so they outlive a queue that is deleted and created again.
#[derive(Debug, Default)]
pub(super) struct QueueCache {
    pub cluster_queues: HashMap<String, ClusterQueueState>,
    pub local: HashMap<Key, Totals>,
    /// What topology assignments hold of each domain.
    pub domains: Usage,
    /// How many hold quota while their Pods are not ready.
    pub unready: usize,
}

impl QueueCache {
    pub fn add(&mut self, local_queue: Key, cluster_queue: String, workload_state: WorkloadState) -> Entry {
        let state = self.cluster_queues.entry(cluster_queue.clone()).or_default();
        let claim = match workload_state {
            WorkloadState::Reserving(reservation) => {
                let reservation = Arc::new(reservation);
                self.domains.add(&reservation.domains);
                self.unready += usize::from(!reservation.is_ready);
                state.reservations.insert(reservation.preemption_order(), Arc::clone(&reservation));
                Claim::Reserving(reservation)
            }
            WorkloadState::Pending(demand, position) => {
                let class = state.classes.entry(demand.fingerprint().into()).or_insert_with_key(|id| {
                    EquivalenceClass {
                        id: Arc::clone(id),
                        demand,
                        members: BTreeSet::new(),
                        explanation: String::new(),
                        inadmissible: false,
                        unreported: BTreeSet::new(),
                    }
                });
                class.members.insert(position.clone());
                class.unreported.insert(position.clone());
                Claim::Pending(Arc::clone(&class.id), position)
            }
            WorkloadState::Delayed => Claim::Delayed,
        };
        state.totals.count(&claim, 1, Usage::add);
        self.local.entry(local_queue.clone()).or_default().count(&claim, 1, Usage::add);
        Entry { local_queue, cluster_queue, claim }
    }

    pub fn remove(&mut self, entry: &Entry) {
        if let Some(totals) = self.local.get_mut(&entry.local_queue) {
            totals.count(&entry.claim, -1, Usage::subtract);
            if totals.is_empty() {
                self.local.remove(&entry.local_queue);
            }
        }
        let Some(state) = self.cluster_queues.get_mut(&entry.cluster_queue) else { return };
        match &entry.claim {
            Claim::Reserving(reservation) => {
                state.reservations.remove(&reservation.preemption_order());
                self.domains.subtract(&reservation.domains);
                self.unready -= usize::from(!reservation.is_ready);
            }
            Claim::Pending(id, position) => {
                if let Some(class) = state.classes.get_mut(id) {
                    class.members.remove(position);
                    class.unreported.remove(position);
                    if class.members.is_empty() {
                        state.classes.remove(id);
                    }
                }
            }
            Claim::Delayed => {}
        }
        state.totals.count(&entry.claim, -1, Usage::subtract);
        if state.totals.is_empty() {
            self.cluster_queues.remove(&entry.cluster_queue);
        }
    }
}

impl Entry {
    pub fn holds_domains(&self) -> bool {
        matches!(&self.claim, Claim::Reserving(reservation) if !reservation.domains.is_empty())
    }
}

impl Totals {
    fn count(&mut self, claim: &Claim, step: i32, apply: fn(&mut Usage, &Usage)) {
        let Claim::Reserving(reservation) = claim else {
            self.pending += step;
            return;
        };
        self.reserving += step;
        apply(&mut self.reservation, &reservation.usage);
        if reservation.admitted {
            self.admitted += step;
            apply(&mut self.usage, &reservation.usage);
        }
    }

    fn is_empty(&self) -> bool {
        self.pending == 0 && self.reserving == 0
    }
}
