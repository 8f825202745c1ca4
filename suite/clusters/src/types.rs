//! The words that the crate shares with its users.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use kind_file::KindFile;
use requirements::{Feature, Profile};
use serde::{Deserialize, Serialize};
use strum::Display;

/// The label on every object of the suite's own. Its value is the run's id.
pub const OWNED_LABEL: &str = "batch-conformance/run";

/// The label of namespaces that the profile `NamespaceSelector` leaves out.
pub const UNMANAGED_LABEL: &str = "batch-conformance/unmanaged";

/// One of the three clusters of a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Display, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ClusterName {
    Manager,
    Worker1,
    Worker2,
}

impl ClusterName {
    pub const ALL: [Self; 3] = [Self::Manager, Self::Worker1, Self::Worker2];
    pub const WORKERS: [Self; 2] = [Self::Worker1, Self::Worker2];
}

/// Where the clusters come from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Display, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Provider {
    /// Control planes as processes on loopback; needs no Docker and no root
    Local,
    /// kind clusters, with real kubelets
    Kind,
    /// Clusters that you run, named by --kubeconfig or by the kubeconfigs in --dir
    Existing,
}

/// Which clusters to use, and what to install in them.
#[derive(Debug, Clone, Default)]
pub struct Setup {
    /// By default that of `dir`, or else `local`.
    pub provider: Option<Provider>,
    /// An implementation file, or `kueue@VERSION`. By default that of `dir`, or else the built-in one.
    pub implementation: Option<PathBuf>,
    /// By default the manager's.
    pub worker_implementation: Option<PathBuf>,
    /// What all clusters run until they are upgraded.
    pub upgrade_from: Option<PathBuf>,
    /// On `existing`, in place of `dir`.
    pub contexts: Option<Contexts>,
    /// Kind files of the user's. Each is claimed by being given.
    pub kind_files: Vec<PathBuf>,
    pub dir: Option<PathBuf>,
    pub kubernetes_version: Option<String>,
    /// Leave the clusters running afterwards.
    pub keep: bool,
    /// The controllers reach their API servers through the proxy.
    pub has_proxy: bool,
    /// No worker is needed. `local` then starts none, unless the clusters stay or other options concern the workers.
    pub spares_workers: bool,
    pub workload_image: Option<String>,
    /// The labels that the suite's namespaces will have.
    pub namespace_labels: BTreeMap<String, String>,
    /// `batch-controllers`. By default it is looked for beside this executable, then on `PATH`.
    pub controllers_binary: Option<PathBuf>,
}

/// The user's clusters, as contexts of one kubeconfig.
#[derive(Debug, Clone)]
pub struct Contexts {
    pub kubeconfig: PathBuf,
    /// By default the current one.
    pub manager: Option<String>,
    pub workers: Vec<String>,
}

/// How the implementation is configured, as far as scenarios depend on it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    /// Where the queueing controller reads its MultiKueue Secrets.
    pub namespace: String,
    pub origin: String,
    pub gc_interval: Duration,
    pub worker_lost_timeout: Duration,
    /// Who the queueing controller is to the API server.
    pub controller_user: String,
    /// `manageJobsWithoutQueueName` is on, as it can be on an existing cluster.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub manages_unqueued_jobs: bool,
}

/// Scenarios that an implementation is known to fail.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownFailure {
    /// A requirement id, or part of a scenario id.
    pub matches: String,
    pub reason: String,
}

/// A field that a race in an implementation leaves different from run to run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownRace {
    /// By default, any.
    pub kind: Option<String>,
    /// The start of a path, as `compare --behaviour` prints it.
    pub field: String,
    /// Part of a scenario id. By default, all scenarios.
    #[serde(default)]
    pub scenarios: String,
    pub reason: String,
}

/// What an implementation says of itself.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Description {
    pub name: String,
    pub version: Option<String>,
    pub features: BTreeSet<Feature>,
    /// The kinds of job that are claimed and installed: the shipped ones in their order, then the user's.
    #[serde(default)]
    pub kinds: Vec<KindFile>,
    /// Always holds [`Profile::DEFAULT`].
    pub profiles: BTreeSet<Profile>,
    pub settings: Settings,
    pub known_failures: Vec<KnownFailure>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub known_races: Vec<KnownRace>,
    /// What was fetched to run it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub artifacts: Vec<Artifact>,
    /// What the workers run, if that is something else.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workers: Option<Box<Description>>,
    /// The title of what all clusters run until they are upgraded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub upgraded_from: Option<String>,
}

impl Description {
    /// Its name, with its version if that is known.
    pub fn title(&self) -> String {
        self.version.as_ref().map_or_else(|| self.name.clone(), |version| format!("{} {version}", self.name))
    }

    /// What this cluster runs.
    pub fn on(&self, cluster: ClusterName) -> &Self {
        self.workers.as_deref().filter(|_| cluster != ClusterName::Manager).unwrap_or(self)
    }

    /// The description of a manager whose workers run `workers`. A failure or race that is known of either is known.
    pub(crate) fn with_workers(self, workers: &Self) -> Self {
        let mut fleet = self.claiming_no_more_than(workers);
        fleet.known_failures.extend(workers.known_failures.iter().cloned());
        fleet.known_races.extend(workers.known_races.iter().cloned());
        Self { workers: Some(Box::new(workers.clone())), ..fleet }
    }

    pub(crate) fn upgraded_from(self, old: &Self) -> Self {
        let mut upgraded = self.claiming_no_more_than(old);
        upgraded.features.insert(Feature::UPGRADE);
        Self { upgraded_from: Some(old.title()), ..upgraded }
    }

    fn claiming_no_more_than(mut self, other: &Self) -> Self {
        self.features.retain(|feature| other.features.contains(feature));
        self.kinds.retain(|kind| other.kinds.iter().any(|it| it.name == kind.name));
        let further: Vec<_> =
            other.artifacts.iter().filter(|it| !self.artifacts.contains(it)).cloned().collect();
        self.artifacts.extend(further);
        self
    }
}

/// A manifest or an image from the network.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Artifact {
    /// Its URL or name, whatever mirror it came through.
    pub source: String,
    pub digest: String,
}

/// One line of a controller's log.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LogLine {
    pub cluster: ClusterName,
    pub process: String,
    pub at: SystemTime,
    pub text: String,
}

/// An exit that nobody asked for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Crash {
    pub cluster: ClusterName,
    pub process: String,
    /// The process belongs to the cluster, not to the implementation.
    pub control_plane: bool,
    pub at: SystemTime,
    pub status: String,
    pub last_lines: Vec<String>,
}

/// The processes of a cluster that a benchmark measures.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Meter {
    QueueingController,
    ApiServer,
    Etcd,
    ControllerManager,
}

/// What a process has used since it started.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub cluster: ClusterName,
    pub meter: Meter,
    pub cpu: Duration,
    pub peak_memory_bytes: u64,
}

impl Usage {
    /// Without the CPU time that an earlier reading shows for the same process.
    pub fn since(self, earlier: &[Self]) -> Self {
        let before = earlier.iter().find(|it| (it.cluster, it.meter) == (self.cluster, self.meter));
        Self { cpu: self.cpu.saturating_sub(before.map(|it| it.cpu).unwrap_or_default()), ..self }
    }
}

/// One finding of [`doctor`](crate::doctor).
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Check {
    pub subject: String,
    pub ok: bool,
    pub detail: String,
}

/// What the path from the manager's controller to a worker does with traffic.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase")]
pub enum LinkState {
    Healthy,
    /// New connections are refused and open ones reset.
    Cut,
    /// Connections stay open, and nothing passes.
    Frozen,
}
