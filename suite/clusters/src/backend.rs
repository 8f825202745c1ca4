//! What the supervisor needs from a provider that starts clusters of its own.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::download::KubernetesVersion;
use crate::error::{Error, Result};
use crate::implementation::Implementation;
use crate::per_cluster::PerCluster;
use crate::proxy::Proxy;
use crate::run_dir::RunDir;
use crate::{ClusterName, Crash, Description, LinkState, LogLine, Profile, Usage};

/// What to start. Everything in it was checked before the supervisor began.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Plan {
    /// Eight random lower-case letters and digits, for names that must be unique on the machine.
    pub id: String,
    pub dir: RunDir,
    pub specs: PerCluster<ClusterSpec>,
    /// The image for the scenarios' pods, if the user chose one.
    pub workload_image: Option<String>,
    pub has_proxy: bool,
    pub clusters: Vec<ClusterName>,
}

/// What one cluster runs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ClusterSpec {
    pub kubernetes: KubernetesVersion,
    pub implementation: Implementation,
    /// What it runs until it is upgraded.
    pub upgrade_from: Option<Implementation>,
}

impl Plan {
    /// What a report is about.
    pub(crate) fn description(&self) -> Description {
        let (manager, worker) = (&self.specs[ClusterName::Manager], &self.specs[ClusterName::Worker1]);
        let mut description = manager.implementation.description.clone();
        if worker.implementation != manager.implementation {
            description = description.with_workers(&worker.implementation.description);
        }
        manager.upgrade_from.iter().fold(description, |new, old| new.upgraded_from(&old.description))
    }

    /// What `part` says of each spec, without repeats: "1.33.4 and 1.34.3".
    pub(crate) fn describe(&self, part: impl Fn(&ClusterSpec) -> String) -> String {
        let parts: BTreeSet<_> = self.specs.distinct().iter().map(part).collect();
        Vec::from_iter(parts).join(" and ")
    }
}

/// Takes a line such as "installing upstream", and shows it to the user.
pub(crate) type Progress = fn(&str);

/// How to end a controller.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Stop {
    Gracefully,
    Kill,
}

/// Numbers the links of one supervisor. None is used twice.
pub(crate) type LinkId = u32;

/// The running clusters of a plan, with the implementation installed.
///
/// It lives in the supervisor, on a single-threaded runtime that also relays links, so it must not block.
/// Methods are called concurrently, but never two that stop or start the same controller.
pub(crate) trait Backend: Sized + 'static {
    /// What the provider found or fetched for a cluster beforehand, in the user's process, where it can show progress bars.
    type Tools;

    /// Starts the clusters, writes their kubeconfigs and installs the implementation with its default profile.
    /// Returns when the webhooks answer. After an error, or if the future is dropped, [`Self::remove`] follows.
    async fn start(plan: Arc<Plan>, tools: PerCluster<Self::Tools>, progress: Progress) -> Result<Self>;

    /// Ends every process and container of the run `id`, however far `start` came. The value is dropped first.
    /// `tools` are the manager's.
    async fn remove(id: &str, tools: &Self::Tools) -> Result<()>;

    /// Ends the queueing controller, and returns when it is gone. It may have ended already.
    async fn stop_controller(&self, cluster: ClusterName, how: Stop) -> Result<()>;

    /// Starts the stopped queueing controller, and returns when its webhooks answer.
    /// If it exits first, that is no crash but [`Error::controller_exited`](crate::Error::controller_exited).
    async fn start_controller(&self, cluster: ClusterName, profile: Profile) -> Result<()>;

    /// Replaces the controllers and manifests of each cluster's `upgrade_from` by those of its implementation.
    async fn upgrade(&self) -> Result<()> {
        Err(Error::new("only the local provider can upgrade"))
    }

    /// There is one if the plan asked for it.
    fn proxy(&self) -> Option<&Proxy> {
        None
    }

    /// Holds or releases Kubernetes' own controllers, which back off for long if they meet a webhook that is down.
    fn hold_controller_manager(&self, _cluster: ClusterName, _is_held: bool) {}

    /// Opens a healthy link, and returns the kubeconfig that leads through it.
    async fn open_link(&self, link: LinkId, worker: ClusterName) -> Result<String>;

    async fn set_link(&self, link: LinkId, state: LinkState) -> Result<()>;

    async fn close_link(&self, link: LinkId) -> Result<()>;

    /// The matching lines of the implementation's logs, earlier starts included, in any order.
    async fn logs(&self, since: SystemTime, containing: &str) -> Result<Vec<LogLine>>;

    /// Every crash so far, with that of each controller that has ended before the call. It is asked after each
    /// scenario, so it must be cheap.
    async fn crashes(&self) -> Result<Vec<Crash>>;

    /// Asks once for a sign of life from each controller of a cluster.
    async fn probe(&self, cluster: ClusterName) -> Result<()>;

    /// Nothing, unless the provider runs the processes itself.
    async fn usage(&self) -> Result<Vec<Usage>> {
        Ok(Vec::new())
    }

    /// Pends until a part of a control plane has died.
    async fn control_plane_failure(&self) -> Crash;
}
