//! What all scenarios of a run share: the clusters, and the watches that feed each scenario's history.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use clusters::{ClusterName, Environment};
use futures::future::try_join_all;
use parking_lot::Mutex;
use tokio::task::JoinSet;

use crate::api::{Resource, Rest};
use crate::history::{Sighting, record};
use crate::scenario::steering::Nodes;
use crate::scenario::{Scope, scope_of};
use crate::{Definition, Step};

pub(crate) struct Session {
    pub(crate) environment: Arc<Environment>,
    pub(crate) options: Options,
    pub(crate) sites: BTreeMap<ClusterName, Site>,
    board: Arc<Switchboard>,
    scopes_opened: AtomicU32,
    _watches: JoinSet<()>,
}

pub(crate) struct Options {
    /// Five letters or digits, in the name and a label of everything that the run creates.
    pub(crate) run_id: String,
    /// How long one wait may take.
    pub(crate) patience: Duration,
    pub(crate) namespace_labels: BTreeMap<String, String>,
    pub(crate) seed: u64,
    /// How long `explore` takes steps.
    pub(crate) walk: Duration,
}

/// One cluster.
pub(crate) struct Site {
    pub(crate) rest: Rest,
    pub(crate) nodes: Nodes,
    /// The kinds of the history that are installed.
    pub(crate) recorded: BTreeSet<Resource>,
}

/// Hands each version to the scenario that owns the object.
#[derive(Default)]
struct Switchboard {
    scopes: Mutex<HashMap<String, Arc<Scope>>>,
    last_gap: Mutex<Option<(Instant, String)>>,
}

impl Session {
    pub(crate) async fn start(environment: Arc<Environment>, options: Options) -> Step<Self> {
        let board = Arc::<Switchboard>::default();
        let mut watches = JoinSet::new();
        let mut sites = BTreeMap::new();
        for cluster in ClusterName::ALL {
            let Some(client) = environment.client(cluster) else { continue };
            let rest = Rest { cluster, client };
            let starts = try_join_all(Resource::recorded().map(|resource| present(&rest, resource))).await?;
            let mut recorded = BTreeSet::new();
            for (resource, revision) in starts.into_iter().flatten() {
                let (board, api) = (board.clone(), rest.clone());
                watches
                    .spawn(record(rest.clone(), resource, revision, move |seen| board.deliver(&api, seen)));
                recorded.insert(resource);
            }
            let nodes = Nodes::prepare(&rest, environment.has_real_nodes(cluster), &options.run_id).await?;
            sites.insert(cluster, Site { rest, nodes, recorded });
        }
        Ok(Self { environment, options, sites, board, scopes_opened: AtomicU32::new(0), _watches: watches })
    }

    pub(crate) fn open_scope(&self, definition: &'static Definition) -> Arc<Scope> {
        let number = self.scopes_opened.fetch_add(1, Ordering::Relaxed) + 1;
        let scope = Arc::new(Scope::new(&self.options.run_id, number, definition));
        self.board.scopes.lock().insert(scope.name.clone(), scope.clone());
        scope
    }

    pub(crate) fn close_scope(&self, scope: &Scope) {
        self.board.scopes.lock().remove(&scope.name);
    }

    pub(crate) fn gap_since(&self, began: Instant) -> Option<String> {
        self.board.last_gap.lock().clone().filter(|(at, _)| *at >= began).map(|(_, gap)| gap)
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

impl Switchboard {
    fn deliver(&self, rest: &Rest, sighting: Sighting) {
        let version = match sighting {
            Sighting::Version(version) => Arc::from(version),
            Sighting::Gap(gap) => return *self.last_gap.lock() = Some((Instant::now(), gap)),
        };
        let version: Arc<crate::history::Version> = version;
        let address = version.meta.namespace.as_deref().unwrap_or(version.name());
        let Some(scope) = scope_of(address).and_then(|name| self.scopes.lock().get(name).cloned()) else {
            return;
        };
        crate::scenario::steering::simulated::tend(rest, &scope, &version);
        scope.journal.push(version);
    }
}
