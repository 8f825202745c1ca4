//! The links that are running, by the name of their MultiKueueCluster.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use batch_api::kueue::{MultiKueueCluster, Reason};
use kube::Client;
use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::kubeconfig;
use super::link::{Failure, Link, Shared, State};
use crate::multikueue::remote::Connection;
use crate::runtime::{Cache, Key, client};

pub(in crate::multikueue) struct Workers {
    clusters: Cache<MultiKueueCluster>,
    shared: Arc<Shared>,
    links: Mutex<HashMap<String, Running>>,
    /// When contact ended with each worker that was deleted less than `workerLostTimeout` ago.
    departed: Mutex<HashMap<String, Instant>>,
    /// When this process began to look after the workers.
    began: OnceLock<Instant>,
}

struct Running {
    kubeconfig: Result<Vec<u8>, Failure>,
    state: Arc<Mutex<State>>,
    _task: Option<AbortOnDropHandle<()>>,
}

impl Workers {
    pub(super) fn new(clusters: Cache<MultiKueueCluster>, shared: Shared) -> Self {
        let (links, departed) = (Mutex::default(), Mutex::default());
        Self { clusters, shared: Arc::new(shared), links, departed, began: OnceLock::new() }
    }

    pub fn exists(&self, worker: &str) -> bool {
        self.clusters.get(&Key::cluster(worker)).is_some()
    }

    /// An outage is counted from the start of this process at the earliest: its own absence was none.
    pub fn state(&self, worker: &str) -> State {
        if let Some(running) = self.links.lock().get(worker) {
            return running.state.lock().clone();
        }
        let departed = self.departed.lock().get(worker).copied();
        let since = departed.unwrap_or_else(|| *self.began.get_or_init(Instant::now));
        if self.exists(worker) {
            return State::Connecting { since };
        }
        State::Down {
            since,
            failure: Failure::bad_kubeconfig(format!("MultiKueueCluster {worker} does not exist")),
        }
    }

    pub fn connected(&self) -> Vec<(String, Arc<Connection>)> {
        let up = |(name, running): (&String, &Running)| match &*running.state.lock() {
            State::Up(connection) => Some((name.clone(), Arc::clone(connection))),
            State::Connecting { .. } | State::Down { .. } => None,
        };
        self.links.lock().iter().filter_map(up).collect()
    }

    /// Starts a link, in place of one that has another kubeconfig.
    pub(super) fn connect(&self, worker: &str, kubeconfig: Result<Vec<u8>, Failure>) {
        if self.links.lock().get(worker).is_some_and(|running| running.kubeconfig == kubeconfig) {
            return;
        }
        let state = Arc::new(Mutex::new(State::Connecting { since: self.state(worker).lost_since() }));
        let shared = Arc::clone(&self.shared);
        let link = Link { worker: worker.to_owned(), state: Arc::clone(&state), shared };
        let task = match kubeconfig.clone().and_then(|bytes| client_for(&bytes)) {
            Ok(client) => Some(AbortOnDropHandle::new(tokio::spawn(link.maintain(client)))),
            Err(failure) => {
                link.went_down(failure);
                None
            }
        };
        self.links.lock().insert(worker.to_owned(), Running { kubeconfig, state, _task: task });
        (self.shared.changed)(worker);
    }

    pub(super) fn disconnect(&self, worker: &str) {
        if !self.links.lock().contains_key(worker) {
            return;
        }
        let since = self.state(worker).lost_since();
        let mut departed = self.departed.lock();
        departed.retain(|_, since| since.elapsed() < self.shared.config.worker_lost_timeout);
        departed.insert(worker.to_owned(), since);
        drop(departed);
        self.links.lock().remove(worker);
        tracing::info!(worker, "worker removed");
        (self.shared.changed)(worker);
    }
}

fn client_for(kubeconfig: &[u8]) -> Result<Client, Failure> {
    let config = kubeconfig::vet(kubeconfig).map_err(|refusal| {
        let insecure = matches!(refusal, kubeconfig::Refusal::Insecure { .. });
        let reason = if insecure { Reason::InsecureKubeConfig } else { Reason::BadKubeConfig };
        Failure { reason, message: refusal.to_string() }
    })?;
    client::connect(config)
        .map_err(|error| Failure::bad_kubeconfig(format!("the kubeconfig is unusable: {error}")))
}
