//! The one node of a cluster, and what is done inside it.

use std::collections::BTreeSet;
use std::fs::File;
use std::net::Ipv4Addr;
use std::path::Path;
use std::time::SystemTime;

use super::command::Command;
use super::config::{LINK_SCRIPT, WATCH_SCRIPT};
use super::docker::Docker;
use crate::backend::LinkId;
use crate::error::{Context, Error, Result};
use crate::worker_access::WorkerAccess;
use crate::{ClusterName, Crash, LinkState};

const API_SERVER_PORT: u32 = 6443;

/// Links take ports below those of Services and of outgoing connections.
const FIRST_LINK_PORT: u32 = 20_000;
const LINK_PORTS: u32 = 10_000;

#[derive(Debug, Clone, Copy, strum::Display)]
#[strum(serialize_all = "UPPERCASE", prefix = "SIG")]
pub(super) enum Signal {
    Stop,
    Kill,
}

#[derive(Clone)]
pub(super) struct Node {
    pub cluster: ClusterName,
    docker: Docker,
    container: String,
    address: Ipv4Addr,
    /// A worker has it.
    access: Option<WorkerAccess>,
}

impl Node {
    pub(super) async fn new(
        cluster: ClusterName,
        docker: Docker,
        container: String,
        access: Option<WorkerAccess>,
    ) -> Result<Self> {
        let address = docker.address(&container).await?;
        Ok(Self { cluster, docker, container, address, access })
    }

    fn script(&self, text: &str) -> Command {
        self.docker.exec(&self.container).args(["sh", "-c", text, "sh"])
    }

    fn ctr(&self) -> Command {
        self.docker.exec(&self.container).args(["ctr", "--namespace", "k8s.io"])
    }

    /// Sends a signal to the first process of a pod's container.
    pub(super) async fn signal(&self, container_id: &str, signal: Signal) -> Result<()> {
        self.ctr()
            .args(["tasks", "kill"])
            .option("--signal", signal.to_string())
            .arg(container_id)
            .run()
            .await
    }

    /// The ids of the pods' containers whose first process has not ended.
    pub(super) async fn running_containers(&self) -> Result<BTreeSet<String>> {
        Ok(running_tasks(&self.ctr().args(["tasks", "list"]).output().await?))
    }

    /// Kills kube-controller-manager. The kubelet starts it again at once.
    pub(super) async fn restart_controller_manager(&self) -> Result<()> {
        let filter = r#"labels."io.kubernetes.container.name"==kube-controller-manager"#;
        let ids = self.ctr().args(["containers", "list", "--quiet", filter]).output().await?;
        // One that has exited before is still listed, and cannot be killed.
        let mut killed = Err(Error::new("it has no container"));
        for id in ids.lines() {
            killed = killed.or(self.signal(id, Signal::Kill).await);
        }
        killed.context(|| format!("cannot restart {}'s controller manager", self.cluster))
    }

    /// `kind load` asks for every platform of an image, and Docker's containerd image store saves only one.
    pub(super) async fn import(&self, archive: &Path) -> Result<()> {
        let file = File::open(archive).context(|| format!("cannot read {}", archive.display()))?;
        let command = self.docker.exec_with_input(&self.container, file);
        command.args(["ctr", "--namespace", "k8s.io", "images", "import", "--digests", "-"]).run().await
    }

    pub(super) async fn pull(&self, image: &str) -> Result<()> {
        self.docker.exec(&self.container).args(["crictl", "pull", "--", image]).run().await
    }

    pub(super) async fn control_plane_failure(self) -> Crash {
        let (process, last_lines) = match self.script(WATCH_SCRIPT).output().await {
            Ok(report) => {
                let mut lines = report.lines().map(str::to_owned);
                (lines.next().unwrap_or_default(), lines.collect())
            }
            Err(error) => ("node".to_owned(), vec![error.in_one_line()]),
        };
        let status = "ended".to_owned();
        Crash {
            cluster: self.cluster,
            process,
            control_plane: true,
            at: SystemTime::now(),
            status,
            last_lines,
        }
    }

    /// What a pod of another cluster can use.
    pub(super) fn internal_kubeconfig(&self) -> Result<String> {
        self.kubeconfig_at(API_SERVER_PORT)
    }

    fn kubeconfig_at(&self, port: u32) -> Result<String> {
        let access =
            self.access.as_ref().ok_or_else(|| Error::new(format!("{} is no worker", self.cluster)))?;
        access.kubeconfig(&format!("https://{}:{port}", self.address))
    }

    /// Leads the ports of all links to the API server, so that opening one costs nothing.
    pub(super) async fn offer_links(&self) -> Result<()> {
        let ports = format!("{FIRST_LINK_PORT}:{}", FIRST_LINK_PORT + LINK_PORTS - 1);
        self.script(LINK_SCRIPT).args(["offer", &ports]).run().await
    }

    /// Returns the kubeconfig that leads through the link.
    pub(super) async fn open_link(&self, link: LinkId) -> Result<String> {
        if link >= LINK_PORTS {
            // The port may have served a link that is closed now.
            self.set_link(link, LinkState::Healthy).await?;
        }
        self.kubeconfig_at(link_port(link))
    }

    pub(super) async fn set_link(&self, link: LinkId, state: LinkState) -> Result<()> {
        let action = match state {
            LinkState::Healthy => "heal",
            LinkState::Cut => "cut",
            LinkState::Frozen => "freeze",
        };
        let command = self.script(LINK_SCRIPT).args([action, &link_port(link).to_string()]);
        command.run().await.context(|| format!("cannot {action} a link to {}", self.cluster))
    }
}

fn link_port(link: LinkId) -> u32 {
    FIRST_LINK_PORT + link % LINK_PORTS
}

/// Reads a table with the columns TASK, PID and STATUS.
fn running_tasks(table: &str) -> BTreeSet<String> {
    let live = table.lines().skip(1).filter(|row| !row.contains("STOPPED"));
    live.filter_map(|row| Some(row.split_whitespace().next()?.to_owned())).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_stopped_task_does_not_run() {
        let table = "TASK    PID     STATUS    \n1f0a    412     RUNNING\n77c2    980     STOPPED";

        assert_eq!(super::running_tasks(table), ["1f0a".to_owned()].into());
    }
}
