//! One link per MultiKueueCluster, and the `Active` condition that reports on it.

mod connection;
mod copies;
mod kubeconfig;
mod link;
mod shelf;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use batch_api::kueue::names::KUBECONFIG_KEY;
use batch_api::kueue::{ConditionType, Conditioned, LocationType, MultiKueueCluster, Reason};
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::jiff::Timestamp;
use kube::{Client, ResourceExt};
use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

pub(super) use self::connection::Connection;
pub(super) use self::copies::{Copies, Identity, JobCopy, Stage, WorkloadCopy};
pub(super) use self::link::State;
use self::link::{Fault, Link, Surroundings};
use super::job::Kind;
use crate::runtime::{Cache, Context, Key, Next, Queue, Result, client};

pub(super) struct Workers {
    clusters: Cache<MultiKueueCluster>,
    secrets: Cache<Secret>,
    namespace: String,
    surroundings: Arc<Surroundings>,
    links: Mutex<HashMap<String, Running>>,
    /// When contact ended with each worker that was deleted less than `workerLostTimeout` ago.
    departed: Mutex<HashMap<String, Instant>>,
    /// When this process began to look after the workers.
    began: OnceLock<Instant>,
}

struct Running {
    kubeconfig: Result<Vec<u8>, Fault>,
    state: Arc<Mutex<State>>,
    _task: Option<AbortOnDropHandle<()>>,
}

impl Workers {
    /// A change to a copy adds its Workload to `dispatch`. `changed` is told when a worker comes or goes.
    pub fn start(
        context: &Context,
        kinds: Vec<Kind>,
        dispatch: &Queue<Key>,
        changed: impl Fn(&str) + Send + Sync + 'static,
    ) -> Arc<Self> {
        let queue = Queue::new("multikueuecluster");
        let report = queue.clone();
        let this = Arc::new(Self {
            clusters: context.cache(),
            secrets: context.cache(),
            namespace: context.config().namespace.clone(),
            surroundings: Arc::new(Surroundings {
                config: context.config().multi_kueue.clone(),
                kinds,
                workloads: context.cache(),
                dispatch: dispatch.clone(),
                changed: Box::new(move |worker| {
                    report.add(worker.to_owned());
                    changed(worker);
                }),
            }),
            links: Mutex::default(),
            departed: Mutex::default(),
            began: OnceLock::new(),
        });
        let by_secret =
            this.clusters.index(|cluster| secret_name(cluster).map(str::to_owned).into_iter().collect());
        queue.follow(&this.clusters, |cluster| Some(cluster.name_any()));
        queue.follow(&this.secrets, move |secret| {
            by_secret.get(&secret.name_any()).into_iter().map(|cluster| cluster.name_any())
        });
        let reconciler = Arc::clone(&this);
        context.run(queue, 4, move |name| Arc::clone(&reconciler).reconcile(name));
        this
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
        State::Down { since, fault: bad_kubeconfig(format!("MultiKueueCluster {worker} does not exist")) }
    }

    pub fn connected(&self) -> Vec<(String, Arc<Connection>)> {
        let up = |(name, running): (&String, &Running)| match &*running.state.lock() {
            State::Up(connection) => Some((name.clone(), Arc::clone(connection))),
            State::Connecting { .. } | State::Down { .. } => None,
        };
        self.links.lock().iter().filter_map(up).collect()
    }

    async fn reconcile(self: Arc<Self>, name: String) -> Result<Next> {
        let cluster = self.clusters.get(&Key::cluster(&name));
        let Some(cluster) = cluster.filter(|cluster| cluster.metadata.deletion_timestamp.is_none()) else {
            self.disconnect(&name);
            return Ok(Next::Done);
        };
        self.connect(&name, self.kubeconfig(&cluster));
        let (active, reason, message) = match self.state(&name) {
            State::Up(_) => (true, Reason::Active, "Connected".to_owned()),
            State::Down { fault, .. } => (false, fault.reason, fault.message),
            State::Connecting { .. } => return Ok(Next::Done),
        };
        let mut edited = MultiKueueCluster::clone(&cluster);
        if edited.set_condition(ConditionType::Active, active, reason, message, Timestamp::now()) {
            self.clusters.patch_status(&cluster, &edited).await?;
        }
        Ok(Next::Done)
    }

    fn kubeconfig(&self, cluster: &MultiKueueCluster) -> Result<Vec<u8>, Fault> {
        let name = secret_name(cluster).ok_or_else(|| {
            bad_kubeconfig(
                "Only a kubeConfig with locationType Secret is supported in spec.clusterSource".into(),
            )
        })?;
        let key = Key::new(&self.namespace, name);
        let secret =
            self.secrets.get(&key).ok_or_else(|| bad_kubeconfig(format!("Secret {key} does not exist")))?;
        let data = secret.data.as_ref().and_then(|data| data.get(KUBECONFIG_KEY));
        data.map(|data| data.0.clone())
            .ok_or_else(|| bad_kubeconfig(format!("Secret {key} has no key {KUBECONFIG_KEY}")))
    }

    /// Starts a link, in place of one that has another kubeconfig.
    fn connect(&self, worker: &str, kubeconfig: Result<Vec<u8>, Fault>) {
        if self.links.lock().get(worker).is_some_and(|running| running.kubeconfig == kubeconfig) {
            return;
        }
        let state = Arc::new(Mutex::new(State::Connecting { since: self.state(worker).lost_since() }));
        let surroundings = Arc::clone(&self.surroundings);
        let link = Link { worker: worker.to_owned(), state: Arc::clone(&state), surroundings };
        let task = match kubeconfig.clone().and_then(|bytes| client_for(&bytes)) {
            Ok(client) => Some(AbortOnDropHandle::new(tokio::spawn(link.maintain(client)))),
            Err(fault) => {
                link.went_down(fault);
                None
            }
        };
        self.links.lock().insert(worker.to_owned(), Running { kubeconfig, state, _task: task });
        (self.surroundings.changed)(worker);
    }

    fn disconnect(&self, worker: &str) {
        if !self.links.lock().contains_key(worker) {
            return;
        }
        let since = self.state(worker).lost_since();
        let mut departed = self.departed.lock();
        departed.retain(|_, since| since.elapsed() < self.surroundings.config.worker_lost_timeout);
        departed.insert(worker.to_owned(), since);
        drop(departed);
        self.links.lock().remove(worker);
        tracing::info!(worker, "worker removed");
        (self.surroundings.changed)(worker);
    }
}

fn secret_name(cluster: &MultiKueueCluster) -> Option<&str> {
    let source = cluster.spec.cluster_source.kube_config.as_ref()?;
    (source.location_type == LocationType::Secret).then_some(&source.location)
}

fn client_for(kubeconfig: &[u8]) -> Result<Client, Fault> {
    let config = kubeconfig::vet(kubeconfig).map_err(|refusal| {
        let insecure = matches!(refusal, kubeconfig::Refusal::Insecure { .. });
        let reason = if insecure { Reason::InsecureKubeConfig } else { Reason::BadKubeConfig };
        Fault { reason, message: refusal.to_string() }
    })?;
    client::connect(config).map_err(|error| bad_kubeconfig(format!("the kubeconfig is unusable: {error}")))
}

fn bad_kubeconfig(message: String) -> Fault {
    Fault { reason: Reason::BadKubeConfig, message }
}
