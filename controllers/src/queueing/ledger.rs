//! Who holds quota and who waits for it, kept up to date one Workload at a time.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use batch_api::kueue::{ConditionType, Conditioned, Reason, Workload};
use k8s_openapi::jiff::Timestamp;

use super::{demand::Demand, usage::Usage};
use crate::runtime::Key;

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
    pub fn of(workload: &Workload, key: Key, arrival: u64) -> Self {
        // One that a check sent back goes to the end, or it could hold up the queue for ever.
        let retried = workload.reason(ConditionType::Evicted) == Some(Reason::AdmissionCheck);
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
pub(super) struct Holder {
    pub position: Position,
    pub usage: Usage,
    pub evicted: bool,
    admitted: bool,
    reserved_at: Timestamp,
}

/// Lowest priority first, then the most recently started.
type Expendability = (i32, Reverse<Timestamp>, Reverse<u64>);

impl Holder {
    pub fn of(workload: &Workload, position: Position) -> Self {
        let reserved = workload.condition(ConditionType::QuotaReserved);
        Self {
            position,
            usage: Usage::held_by(workload),
            evicted: workload.is_evicted(),
            admitted: workload.is_admitted(),
            reserved_at: reserved.map_or(Timestamp::UNIX_EPOCH, |it| it.last_transition_time.0),
        }
    }

    fn expendability(&self) -> Expendability {
        (self.position.priority(), Reverse(self.reserved_at), Reverse(self.position.arrival))
    }
}

/// Waiting Workloads with the same demand. If the first does not fit, none does, so a pass over a
/// long queue of similar jobs costs as much as one over a short queue.
#[derive(Debug)]
pub(super) struct Line {
    pub id: Arc<str>,
    pub demand: Demand,
    pub members: BTreeSet<Position>,
    /// Why they waited when last asked.
    pub explanation: String,
    /// Whether the last pass left them waiting, so that the explanation still holds.
    pub parked: bool,
    /// Members whose status may not give that explanation yet.
    pub untold: BTreeSet<Position>,
}

#[derive(Debug, Default)]
pub(super) struct Totals {
    pub pending: i32,
    pub reserving: i32,
    pub admitted: i32,
    pub reservation: Usage,
    pub usage: Usage,
}

/// One ClusterQueue's accounts.
#[derive(Debug, Default)]
pub(super) struct Book {
    pub totals: Totals,
    pub lines: HashMap<Arc<str>, Line>,
    pub holders: BTreeMap<Expendability, Arc<Holder>>,
}

/// What one Workload adds to the accounts.
#[derive(Debug)]
pub(super) struct Entry {
    pub local_queue: Key,
    pub cluster_queue: String,
    claim: Claim,
}

#[derive(Debug)]
enum Claim {
    Holding(Arc<Holder>),
    InLine(Arc<str>, Position),
    /// Pending, but not to be given quota yet.
    Delayed,
}

/// How a Workload enters the accounts.
pub(super) enum Standing {
    Holding(Holder),
    InLine(Demand, Position),
    Delayed,
}

/// Accounts go by name, so they outlive a queue that is deleted and created again.
#[derive(Debug, Default)]
pub(super) struct Ledger {
    pub books: HashMap<String, Book>,
    pub local: HashMap<Key, Totals>,
}

impl Ledger {
    pub fn enter(&mut self, local_queue: Key, cluster_queue: String, standing: Standing) -> Entry {
        let book = self.books.entry(cluster_queue.clone()).or_default();
        let claim = match standing {
            Standing::Holding(holder) => {
                let holder = Arc::new(holder);
                book.holders.insert(holder.expendability(), Arc::clone(&holder));
                Claim::Holding(holder)
            }
            Standing::InLine(demand, position) => {
                let line = book.lines.entry(demand.fingerprint().into()).or_insert_with_key(|id| Line {
                    id: Arc::clone(id),
                    demand,
                    members: BTreeSet::new(),
                    explanation: String::new(),
                    parked: false,
                    untold: BTreeSet::new(),
                });
                line.members.insert(position.clone());
                line.untold.insert(position.clone());
                Claim::InLine(Arc::clone(&line.id), position)
            }
            Standing::Delayed => Claim::Delayed,
        };
        book.totals.count(&claim, 1, Usage::add);
        self.local.entry(local_queue.clone()).or_default().count(&claim, 1, Usage::add);
        Entry { local_queue, cluster_queue, claim }
    }

    pub fn strike(&mut self, entry: &Entry) {
        if let Some(totals) = self.local.get_mut(&entry.local_queue) {
            totals.count(&entry.claim, -1, Usage::subtract);
            if totals.is_empty() {
                self.local.remove(&entry.local_queue);
            }
        }
        let Some(book) = self.books.get_mut(&entry.cluster_queue) else { return };
        match &entry.claim {
            Claim::Holding(holder) => {
                book.holders.remove(&holder.expendability());
            }
            Claim::InLine(id, position) => {
                if let Some(line) = book.lines.get_mut(id) {
                    line.members.remove(position);
                    line.untold.remove(position);
                    if line.members.is_empty() {
                        book.lines.remove(id);
                    }
                }
            }
            Claim::Delayed => {}
        }
        book.totals.count(&entry.claim, -1, Usage::subtract);
        if book.totals.is_empty() {
            self.books.remove(&entry.cluster_queue);
        }
    }
}

impl Totals {
    fn count(&mut self, claim: &Claim, step: i32, apply: fn(&mut Usage, &Usage)) {
        let Claim::Holding(holder) = claim else {
            self.pending += step;
            return;
        };
        self.reserving += step;
        apply(&mut self.reservation, &holder.usage);
        if holder.admitted {
            self.admitted += step;
            apply(&mut self.usage, &holder.usage);
        }
    }

    fn is_empty(&self) -> bool {
        self.pending == 0 && self.reserving == 0
    }
}
