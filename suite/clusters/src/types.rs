//! The words that the crate shares with its users.

use std::collections::BTreeSet;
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
    /// Clusters that you run, named by the kubeconfigs in --dir
    Existing,
}

/// Which clusters to use, and what to install in them.
#[derive(Debug, Clone, Default)]
pub struct Setup {
    /// By default that of `dir`, or else `local`.
    pub provider: Option<Provider>,
    /// The implementation file. By default that of `dir`, or else the built-in one.
    pub implementation: Option<PathBuf>,
    /// Kind files of the user's. Each is claimed by being given.
    pub kind_files: Vec<PathBuf>,
    pub dir: Option<PathBuf>,
    pub kubernetes_version: Option<String>,
    /// Leave the clusters running afterwards.
    pub keep: bool,
    pub workload_image: Option<String>,
    /// `batch-controllers`. By default it is looked for beside this executable, then on `PATH`.
    pub controllers_binary: Option<PathBuf>,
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
}

/// Scenarios that an implementation is known to fail.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownFailure {
    /// A requirement id, or part of a scenario id.
    pub matches: String,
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
