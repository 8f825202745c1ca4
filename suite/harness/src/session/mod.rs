//! What all scenarios of a run share: the clusters, and the watches that feed each scenario's history.

pub(crate) mod kubelet;
mod operator;
mod scope;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use clusters::{ClusterName, Environment};
use futures::future::try_join_all;
use parking_lot::Mutex;
pub use scope::Scope;
use tokio::task::JoinSet;

use crate::api::{Resource, Rest};
use crate::case::Case;
use crate::error::{Step, Stop};
use crate::history::{Event, Version, record};
use crate::names::{scope_name, scope_of};
use crate::nodes::Nodes;
use crate::resources::recorded;

pub struct Session {
    pub environment: Arc<Environment>,
    pub options: Options,
    /// The manager's MultiKueue origin, once a copy on a worker has shown it.
    pub(crate) observed_origin: OnceLock<String>,
    clusters: BTreeMap<ClusterName, ClusterState>,
    router: Arc<Router>,
    scopes_opened: AtomicU32,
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
#[derive(Default)]
struct Router {
    scopes: Mutex<HashMap<String, Arc<Scope>>>,
    last_gap: Mutex<Option<(Instant, String)>>,
}

impl Session {
    pub async fn start(environment: Arc<Environment>, options: Options) -> Step<Self> {
        let router = Arc::<Router>::default();
        let mut watches = JoinSet::new();
        let mut clusters = BTreeMap::new();
        for cluster in ClusterName::ALL {
            let Some(client) = environment.client(cluster) else { continue };
            let rest = Rest { cluster, client };
            let starts =
                try_join_all(recorded().into_iter().map(|resource| present(&rest, resource))).await?;
            let mut recorded = BTreeSet::new();
            for (resource, revision) in starts.into_iter().flatten() {
                let (router, api) = (router.clone(), rest.clone());
                watches
                    .spawn(record(rest.clone(), resource, revision, move |seen| router.deliver(&api, seen)));
                recorded.insert(resource);
            }
            let nodes = Nodes::prepare(&rest, environment.has_real_nodes(cluster), &options.run_id).await?;
            clusters.insert(cluster, ClusterState { rest, nodes, recorded });
        }
        let (observed_origin, scopes_opened) = Default::default();
        Ok(Self { environment, options, observed_origin, clusters, router, scopes_opened, _watches: watches })
    }

    pub(crate) fn cluster(&self, name: ClusterName) -> Step<&ClusterState> {
        self.clusters.get(&name).ok_or_else(|| Stop::Skipped(format!("there is no {name}")))
    }

    pub fn rest(&self, name: ClusterName) -> Step<&Rest> {
        Ok(&self.cluster(name)?.rest)
    }

    /// When a wait that begins now runs out.
    pub fn deadline(&self) -> tokio::time::Instant {
        tokio::time::Instant::now() + self.options.timeout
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

/// Where a watch of this kind starts, unless the cluster does not serve it.
async fn present(rest: &Rest, resource: Resource) -> Step<Option<(Resource, u64)>> {
    match rest.list(resource, None, "limit=1").await {
        Ok(listing) => Ok(Some((resource, listing.revision))),
        Err(stop) if stop.has_code(404) => Ok(None),
        Err(stop) => Err(stop),
    }
}

impl Router {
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
        operator::reconcile(rest, &scope, &version);
        scope.journal.push(version);
    }
}
