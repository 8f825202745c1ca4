//! What all scenarios of a run share: the clusters, and the watches that feed each scenario's history.

pub(crate) mod kubelet;
mod leftovers;
mod operator;
mod scope;
mod upgrade;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use clusters::{ClusterName, Environment, Feature, OWNED_LABEL, Provider};
use futures::future::{join_all, try_join_all};
use parking_lot::Mutex;
pub use scope::Scope;
use tokio::task::JoinSet;
pub use upgrade::Upgrade;

use crate::api::{Resource, Rest};
use crate::case::Case;
use crate::error::{Step, Stop};
use crate::history::{Event, Extent, Recorder, Version};
use crate::kinds::Kind;
use crate::names::{scope_name, scope_of};
use crate::nodes::Nodes;
use crate::resources::recorded;

pub struct Session {
    pub environment: Arc<Environment>,
    pub options: Options,
    pub upgrade: Upgrade,
    /// The manager's MultiKueue origin, once a copy on a worker has shown it.
    pub(crate) observed_origin: OnceLock<String>,
    clusters: BTreeMap<ClusterName, ClusterState>,
    router: Arc<Router>,
    scopes_opened: AtomicU32,
    /// How many time-outs one wait may take.
    stretch: AtomicU32,
    has_missed_a_worker: AtomicBool,
    _watches: JoinSet<()>,
}

pub struct Options {
    /// Five letters or digits, in the name and a label of everything that the run creates.
    pub run_id: String,
    /// How long one wait may take.
    pub timeout: Duration,
    pub namespace_labels: BTreeMap<String, String>,
    pub seed: u64,
}

pub(crate) struct ClusterState {
    pub(crate) rest: Rest,
    pub(crate) nodes: Nodes,
    /// The kinds of the history that are installed.
    pub(crate) recorded: BTreeSet<Resource>,
}

/// Hands each version to the scenario that owns the object.
struct Router {
    environment: Arc<Environment>,
    scopes: Mutex<HashMap<String, Arc<Scope>>>,
    last_gap: Mutex<Option<(Instant, String)>>,
}

impl Session {
    pub async fn start(environment: Arc<Environment>, options: Options) -> Step<Self> {
        let (scopes, last_gap) = Default::default();
        let router = Arc::new(Router { environment: environment.clone(), scopes, last_gap });
        let mut watches = JoinSet::new();
        let mut clusters = BTreeMap::new();
        for cluster in ClusterName::ALL {
            let Some(client) = environment.client(cluster) else { continue };
            let rest = Rest::new(cluster, client);
            // An operator's cluster may be large and busy, so there only the suite's own objects are watched.
            let is_shared = environment.provider() == Provider::Existing;
            let labels =
                if is_shared { format!("{OWNED_LABEL}%3D{}", options.run_id) } else { String::new() };
            let extent = Extent { namespace: None, labels };
            let starts =
                recorded().into_iter().map(|resource| Recorder::new(&rest, resource, extent.clone()));
            let mut recorded = BTreeSet::new();
            for mut recorder in try_join_all(starts).await?.into_iter().flatten() {
                recorded.insert(recorder.resource());
                if environment.implementation().features.contains(&Feature::UPGRADE) {
                    recorder.expect_new_crds();
                }
                if !(is_shared && recorder.resource().is_namespaced) {
                    watches.spawn(router.clone().feed_from(recorder, rest.clone()));
                }
            }
            let nodes = Nodes::prepare(&rest, environment.has_real_nodes(cluster), &options.run_id).await?;
            clusters.insert(cluster, ClusterState { rest, nodes, recorded });
        }
        let (observed_origin, scopes_opened, upgrade) = Default::default();
        Ok(Self {
            environment,
            options,
            upgrade,
            observed_origin,
            clusters,
            router,
            scopes_opened,
            stretch: AtomicU32::new(1),
            has_missed_a_worker: AtomicBool::new(false),
            _watches: watches,
        })
    }

    /// Records a scenario's new namespace, where no watch covers all namespaces.
    pub(crate) async fn watch_namespace(&self, scope: &Scope, cluster: ClusterName, namespace: &str) -> Step {
        if self.environment.provider() != Provider::Existing {
            return Ok(());
        }
        let ClusterState { rest, recorded, .. } = self.cluster(cluster)?;
        let extent = Extent { namespace: Some(namespace.to_owned()), ..Extent::default() };
        let kinds = recorded.iter().filter(|resource| resource.is_namespaced);
        let recorders =
            try_join_all(kinds.map(|resource| Recorder::new(rest, *resource, extent.clone()))).await?;
        for recorder in recorders.into_iter().flatten() {
            scope.state.lock().watches.spawn(self.router.clone().feed_from(recorder, rest.clone()));
        }
        Ok(())
    }

    pub(crate) fn cluster(&self, name: ClusterName) -> Step<&ClusterState> {
        self.clusters.get(&name).ok_or_else(|| {
            self.has_missed_a_worker.store(true, Ordering::Relaxed);
            Stop::Skipped(format!("there is no {name}"))
        })
    }

    /// Whether a scenario has asked for a worker that could have been started.
    pub fn has_missed_a_spared_worker(&self) -> bool {
        self.environment.is_throwaway() && self.has_missed_a_worker.load(Ordering::Relaxed)
    }

    pub fn rest(&self, name: ClusterName) -> Step<&Rest> {
        Ok(&self.cluster(name)?.rest)
    }

    /// When a wait that begins now runs out.
    pub fn deadline(&self) -> tokio::time::Instant {
        tokio::time::Instant::now() + self.timeout()
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.options.timeout * self.stretch.load(Ordering::Relaxed)
    }

    /// For a time in which the suite itself keeps the controllers from working.
    pub fn stretch_waits(&self, factor: u32) {
        self.stretch.store(factor, Ordering::Relaxed);
    }

    /// Kills the controllers that a fault wants killed, and starts them again. Their webhooks are down meanwhile, so
    /// the scenarios' own writes wait.
    pub async fn crash_and_restart(&self) -> Step {
        let _held = join_all(self.clusters.values().map(|cluster| cluster.rest.writing.write())).await;
        Ok(self.environment.crash_and_restart().await?)
    }

    pub fn open_scope(&self, case: Arc<Case>) -> Arc<Scope> {
        let number = self.scopes_opened.fetch_add(1, Ordering::Relaxed) + 1;
        let scope = Arc::new(Scope::new(scope_name(&self.options.run_id, number), case));
        self.router.scopes.lock().insert(scope.name.clone(), scope.clone());
        scope
    }

    pub fn close_scope(&self, scope: &Scope) {
        self.router.scopes.lock().remove(&scope.name);
    }

    pub fn gap_since(&self, began: Instant) -> Option<String> {
        self.router.last_gap.lock().clone().filter(|(at, _)| *at >= began).map(|(_, gap)| gap)
    }
}

impl Router {
    async fn feed_from(self: Arc<Self>, recorder: Recorder, rest: Rest) {
        recorder.run(|seen| self.deliver(&rest, seen)).await;
    }

    fn deliver(&self, rest: &Rest, event: Event) {
        let version = match event {
            Event::Version(version) => Arc::from(version),
            Event::Gap(gap) => return *self.last_gap.lock() = Some((Instant::now(), gap)),
        };
        let version: Arc<Version> = version;
        let address = version.meta.namespace.as_deref().unwrap_or(version.name());
        let Some(scope) = scope_of(address).and_then(|name| self.scopes.lock().get(name).cloned()) else {
            return;
        };
        kubelet::reconcile(rest, &scope, &version);
        let has_operator = |kind: Kind| self.environment.has_operator(rest.cluster, kind.name());
        if !Kind::of(version.resource).is_some_and(has_operator) {
            operator::reconcile(rest, &scope, &version);
        }
        scope.journal.push(version);
    }
}
