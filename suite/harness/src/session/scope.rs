//! What belongs to one run of one scenario.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Instant;

use clusters::{ClusterName, Link};
use parking_lot::Mutex;

use crate::api::{Resource, Target};
use crate::case::Case;
use crate::history::{Journal, Query};

pub struct Scope {
    /// Its namespace, and the start of the name of all else that it creates.
    pub name: String,
    pub case: Arc<Case>,
    pub journal: Journal,
    /// Locked while one is being created, so that concurrent first writes wait for it.
    pub namespaces: tokio::sync::Mutex<BTreeSet<(ClusterName, String)>>,
    pub state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    /// Objects that do not go with the scenario's namespaces.
    pub outside: Vec<(ClusterName, Target)>,
    /// The kinds of job that went to the manager, if only as a dry run.
    pub kinds_sent: BTreeSet<Resource>,
    pub links: Vec<Arc<Link>>,
    pub notes: Vec<(Instant, String)>,
    /// What the suite last wrote in place of an operator, for a failure that may be the kind file's fault.
    pub played: Option<String>,
    /// It has read the seed, so it does something else in each run.
    pub is_seeded: bool,
    /// A worker was out of reach at some time, so a job may have been left behind on it.
    pub(crate) lost_a_worker: bool,
    /// The uids of Pods that ignore their deletion, and of jobs that ignore their suspension.
    pub(crate) lingering: HashSet<String>,
    /// What must still never have existed when the scenario ends.
    pub(crate) absences: Vec<Query>,
    /// The requirements on which a step of the set-up has relied with success.
    pub(crate) relied_on: HashSet<&'static str>,
    /// Those of its own namespaces, on an existing cluster.
    pub(crate) watches: tokio::task::JoinSet<()>,
}

impl Scope {
    pub(super) fn new(name: String, case: Arc<Case>) -> Self {
        let (journal, namespaces, state) = Default::default();
        Self { name, case, journal, namespaces, state }
    }
}
