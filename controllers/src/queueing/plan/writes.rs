//! Writes that have been decided and are not yet confirmed.
//!
//! Every write names the version that it was decided on, so the next version of its object settles
//! it: that version is either the write's result or the reason why the write will be refused.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use batch_api::kueue::{AdmissionCheck, ClusterQueue, LocalQueue, ResourceFlavor, Topology, Workload};
use k8s_openapi::jiff::{SignedDuration, Timestamp};

use crate::runtime::Key;

const FIRST_RETRY: SignedDuration = SignedDuration::from_millis(50);
const LONGEST_RETRY: SignedDuration = SignedDuration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
pub enum Kind {
    Workload,
    ClusterQueue,
    LocalQueue,
    ResourceFlavor,
    AdmissionCheck,
    Topology,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target(pub Kind, pub Key);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Status,
    /// Metadata and spec.
    Object,
}

#[derive(Debug)]
pub struct Edit<K> {
    pub part: Part,
    pub read: Arc<K>,
    pub edited: Arc<K>,
}

impl<K> Edit<K> {
    pub fn new(part: Part, read: &Arc<K>, edited: K) -> Self {
        Self { part, read: Arc::clone(read), edited: Arc::new(edited) }
    }
}

#[derive(Debug)]
pub enum Body {
    Workload(Edit<Workload>),
    ClusterQueue(Edit<ClusterQueue>),
    LocalQueue(Edit<LocalQueue>),
    ResourceFlavor(Edit<ResourceFlavor>),
    AdmissionCheck(Edit<AdmissionCheck>),
    Topology(Edit<Topology>),
}

#[derive(Debug)]
pub struct Write {
    pub target: Target,
    pub body: Body,
}

/// A write that left its object's version as it was, as far as we know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// It did not happen.
    Refused,
    /// It may have happened, so it is sent again: its version makes that safe.
    Unknown,
}

#[derive(Default)]
struct Attempts {
    unconfirmed: Option<Arc<Write>>,
    /// After a failure, nothing is sent before this time.
    resting_until: Option<Timestamp>,
    failures: u32,
}

#[derive(Default)]
pub struct Writes {
    attempts: HashMap<Target, Attempts>,
    alarms: BTreeSet<(Timestamp, Target)>,
    outbox: Vec<Arc<Write>>,
}

impl Writes {
    pub fn send(&mut self, target: Target, body: Body) {
        let write = Arc::new(Write { target: target.clone(), body });
        self.attempts.entry(target).or_default().unconfirmed = Some(Arc::clone(&write));
        self.outbox.push(write);
    }

    pub fn unsent(&self) -> usize {
        self.outbox.len()
    }

    pub fn take(&mut self) -> Vec<Arc<Write>> {
        std::mem::take(&mut self.outbox)
    }

    pub fn unconfirmed(&self, target: &Target) -> Option<&Body> {
        Some(&self.attempts.get(target)?.unconfirmed.as_ref()?.body)
    }

    pub fn is_resting(&self, target: &Target) -> bool {
        self.attempts.get(target).is_some_and(|attempts| attempts.resting_until.is_some())
    }

    pub fn is_busy(&self, target: &Target) -> bool {
        self.unconfirmed(target).is_some() || self.is_resting(target)
    }

    /// The object has a new version, or is gone.
    pub fn settle(&mut self, target: &Target) {
        self.attempts.remove(target);
    }

    pub fn fail(&mut self, write: &Arc<Write>, failure: Failure, now: Timestamp) {
        let Some(attempts) = self.attempts.get_mut(&write.target) else { return };
        if !attempts.unconfirmed.as_ref().is_some_and(|latest| Arc::ptr_eq(latest, write)) {
            return;
        }
        if failure == Failure::Refused {
            attempts.unconfirmed = None;
        }
        let until = now + (FIRST_RETRY * (1 << attempts.failures.min(10))).min(LONGEST_RETRY);
        attempts.failures = attempts.failures.saturating_add(1);
        attempts.resting_until = Some(until);
        self.set_alarm(write.target.clone(), until);
    }

    pub fn set_alarm(&mut self, target: Target, time: Timestamp) {
        self.alarms.insert((time, target));
    }

    pub fn next_alarm(&self) -> Option<Timestamp> {
        self.alarms.first().map(|(time, _)| *time)
    }

    /// An object whose time has come. If its write had no answer, that is sent again.
    pub fn pop_due(&mut self, now: Timestamp) -> Option<Target> {
        self.next_alarm().filter(|time| *time <= now)?;
        let (_, target) = self.alarms.pop_first()?;
        if let Some(attempts) = self.attempts.get_mut(&target)
            && attempts.resting_until.take_if(|until| *until <= now).is_some()
        {
            self.outbox.extend(attempts.unconfirmed.clone());
        }
        Some(target)
    }
}
