//! The clusters of a run, as scenarios and the command line see them.

mod existing;
mod lifecycle;
mod link;
mod open;
mod proxy;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use parking_lot::Mutex;
use tokio::sync::OnceCell;

pub use self::lifecycle::{clean_machine, down, up};
pub use self::link::Link;
use crate::backend::Stop;
use crate::error::{Context, Error, Result};
use crate::run_dir::Lock;
use crate::supervisor::{Remote, Request, Spawned};
use crate::worker_access::{Lifetime, WorkerAccess};
use crate::{ClusterName, Crash, Description, LogLine, Profile, Provider, Usage};

/// A manager, usually two workers, and the implementation that runs on them.
pub struct Environment {
    provider: Provider,
    /// `None` on `existing`.
    supervisor: Option<Remote>,
    implementation: Description,
    kubernetes_version: String,
    workload_image: String,
    clusters: BTreeMap<ClusterName, Connection>,
    findings: Vec<String>,
    /// Crashes before this belong to an earlier run.
    opened: SystemTime,
    /// A supervisor of an earlier release cannot.
    supervisor_checks_health: bool,
    is_throwaway: bool,
    has_proxy: bool,
    is_closed: AtomicBool,
    spawned: Mutex<Option<Spawned>>,
    lock: Mutex<Option<Lock>>,
}

struct Connection {
    config: kube::Config,
    client: kube::Client,
    has_real_nodes: bool,
    /// How the manager's controller reaches an existing worker.
    route: Option<Route>,
    /// The names of the kinds whose own operator runs there.
    operated: BTreeSet<String>,
    assigns_user_ids: bool,
}

enum Route {
    /// The user's own file.
    Kubeconfig(PathBuf),
    /// An account that the run makes when it first needs one.
    OwnAccount(OnceCell<WorkerAccess>),
}

impl Environment {
    /// Tears down what [`Self::open`] started, unless it is to be kept, and frees the folder for the next run.
    pub async fn close(&self) -> Result<()> {
        self.is_closed.store(true, Ordering::Relaxed);
        let spawned = self.spawned.lock().take();
        let _lock = self.lock.lock().take();
        if let Some(Remote(dir)) = self.supervisor.as_ref().filter(|_| spawned.is_some()) {
            tokio::task::spawn_blocking(|| drop(spawned))
                .await
                .context(|| "cannot wait for the supervisor")?;
            crate::supervisor::remove_leftovers(dir).await?;
        }
        Ok(())
    }

    pub fn provider(&self) -> Provider {
        self.provider
    }

    /// What the user should know about existing clusters, each in a sentence or two.
    pub fn findings(&self) -> &[String] {
        &self.findings
    }

    /// Whether the clusters go at [`Self::close`].
    pub fn is_throwaway(&self) -> bool {
        self.is_throwaway
    }

    /// On `existing`, its features are narrowed to what is installed.
    pub fn implementation(&self) -> &Description {
        &self.implementation
    }

    /// The manager's, without a leading `v`.
    pub fn kubernetes_version(&self) -> &str {
        &self.kubernetes_version
    }

    /// Those that the run has.
    pub fn clusters(&self) -> impl Iterator<Item = ClusterName> {
        self.clusters.keys().copied()
    }

    /// An administrator's client, which retries nothing. A worker may be missing.
    pub fn client(&self, cluster: ClusterName) -> Option<kube::Client> {
        self.clusters.get(&cluster).map(|connection| connection.client.clone())
    }

    /// What [`Self::client`] was made from. See [`connect`](crate::connect).
    pub fn config(&self, cluster: ClusterName) -> Option<kube::Config> {
        self.clusters.get(&cluster).map(|connection| connection.config.clone())
    }

    /// Whether kubelets run the cluster's pods. If not, the caller must play the part.
    pub fn has_real_nodes(&self, cluster: ClusterName) -> bool {
        self.clusters.get(&cluster).is_some_and(|connection| connection.has_real_nodes)
    }

    /// An image with a POSIX shell.
    pub fn workload_image(&self) -> &str {
        &self.workload_image
    }

    /// Whether the kind with this name has an operator of its own there.
    pub fn has_operator(&self, cluster: ClusterName, kind: &str) -> bool {
        self.clusters.get(&cluster).is_some_and(|connection| connection.operated.contains(kind))
    }

    /// Whether a cluster picks the user of each Pod and refuses any other, as OpenShift does.
    pub fn assigns_user_ids(&self) -> bool {
        self.clusters.values().any(|connection| connection.assigns_user_ids)
    }

    /// The workers to which the manager's controller can be given a way.
    pub fn reachable_workers(&self) -> Vec<ClusterName> {
        let has_way = |worker: &Connection| self.supervisor.is_some() || worker.route.is_some();
        ClusterName::WORKERS.into_iter().filter(|it| self.clusters.get(it).is_some_and(has_way)).collect()
    }

    /// Whether the run makes an account on this worker, and the manager uses the address that the user does.
    pub fn makes_account_on(&self, worker: ClusterName) -> bool {
        self.clusters.get(&worker).is_some_and(|it| matches!(it.route, Some(Route::OwnAccount(_))))
    }

    /// Whether links can be cut, controllers stopped and profiles changed.
    pub fn can_inject_faults(&self) -> bool {
        self.provider != Provider::Existing
    }

    fn supervisor(&self) -> Result<Remote> {
        let refusal = || Error::new("the suite does not stop, disturb or reconfigure what it did not start");
        self.supervisor.clone().ok_or_else(refusal)
    }

    /// A new path from the manager's controller to a worker, for the run with this id.
    pub async fn link(&self, worker: ClusterName, run_id: &str) -> Result<Link> {
        if let Ok(supervisor) = self.supervisor() {
            return Link::open(supervisor, worker).await;
        }
        match self.clusters.get(&worker).and_then(|it| Some((&it.config, it.route.as_ref()?))) {
            Some((_, Route::Kubeconfig(path))) => std::fs::read_to_string(path)
                .context(|| format!("cannot read {}", path.display()))
                .map(Link::direct),
            Some((admin, Route::OwnAccount(access))) => {
                let grant = || {
                    WorkerAccess::grant(worker, admin, &self.implementation.kinds, Lifetime::OfRun(run_id))
                };
                let server = admin.cluster_url.to_string();
                access
                    .get_or_try_init(grant)
                    .await?
                    .kubeconfig(server.trim_end_matches('/'))
                    .map(Link::direct)
            }
            None => Err(Error::new(format!("the manager has no way to {worker}"))),
        }
    }

    /// Replaces the controllers and manifests of `--upgrade-from` on every cluster, and returns when the new webhooks answer.
    pub async fn upgrade(&self) -> Result<()> {
        self.supervisor()?.ask(Request::Upgrade).await
    }

    /// Ends a cluster's queueing controller with SIGTERM.
    pub async fn stop_controller(&self, cluster: ClusterName) -> Result<()> {
        self.supervisor()?.ask(Request::StopController(cluster, Stop::Gracefully)).await
    }

    /// Ends a cluster's queueing controller with SIGKILL.
    pub async fn kill_controller(&self, cluster: ClusterName) -> Result<()> {
        self.supervisor()?.ask(Request::StopController(cluster, Stop::Kill)).await
    }

    /// Starts a stopped or crashed queueing controller with the last profile that worked, and returns when its
    /// webhooks answer. One that runs is left alone.
    pub async fn start_controller(&self, cluster: ClusterName) -> Result<()> {
        self.supervisor()?.ask(Request::StartController(cluster)).await
    }

    /// Restarts the manager's queueing controller with a profile, unless it already runs so.
    /// If it refuses the profile, it stays stopped: see [`Error::exited_at_start`].
    pub async fn use_profile(&self, profile: Profile) -> Result<()> {
        if !self.implementation.profiles.contains(&profile) {
            return Err(Error::new(format!("{} has no profile {profile} here", self.implementation.name)));
        }
        match self.supervisor() {
            Ok(supervisor) => supervisor.ask(Request::UseProfile(profile)).await,
            Err(_) => Ok(()),
        }
    }

    /// The implementation's log lines that contain a text, oldest first. On `existing` there are none.
    pub async fn logs(&self, since: SystemTime, containing: &str) -> Result<Vec<LogLine>> {
        let Ok(supervisor) = self.supervisor() else { return Ok(Vec::new()) };
        let mut lines: Vec<LogLine> =
            supervisor.ask(Request::Logs { since, containing: containing.to_owned() }).await?;
        lines.sort_by_key(|line| line.at);
        Ok(lines)
    }

    /// Every exit since [`Self::open`] that nobody asked for, up to this call. On `existing` none can be seen.
    pub async fn crashes(&self) -> Result<Vec<Crash>> {
        let Ok(supervisor) = self.supervisor() else { return Ok(Vec::new()) };
        let crashes: Vec<Crash> = supervisor.ask(Request::Crashes).await?;
        Ok(crashes.into_iter().filter(|crash| crash.at >= self.opened).collect())
    }

    /// Has the controllers prove that they still answer. Returns [`Self::crashes`], and one more for each cluster
    /// on which they do not. Call it after a run's last step.
    pub async fn check_health(&self) -> Result<Vec<Crash>> {
        let unresponsive: Vec<Crash> = match self.supervisor() {
            Ok(supervisor) if self.supervisor_checks_health => supervisor.ask(Request::CheckHealth).await?,
            Ok(_) => Vec::new(),
            Err(_) => existing::check_health(&self.clusters).await,
        };
        Ok([self.crashes().await?, unresponsive].concat())
    }

    /// What the processes have used so far. Only `local` can tell.
    pub async fn usage(&self) -> Result<Vec<Usage>> {
        let Ok(supervisor) = self.supervisor() else { return Ok(Vec::new()) };
        supervisor.ask(Request::Usage).await
    }

    /// Pends until etcd, an API server, a controller manager or the supervisor itself dies.
    pub async fn control_plane_failure(&self) -> Crash {
        let Ok(supervisor) = self.supervisor() else { return std::future::pending().await };
        let crash = supervisor.ask(Request::ControlPlaneFailure).await;
        if self.is_closed.load(Ordering::Relaxed) {
            return std::future::pending().await;
        }
        crash.unwrap_or_else(|_| Crash {
            cluster: ClusterName::Manager,
            process: "supervisor".to_owned(),
            control_plane: true,
            at: SystemTime::now(),
            status: "killed, or told to stop".to_owned(),
            last_lines: supervisor.stderr_lines(),
        })
    }
}
