//! The calls of `kind` that the provider makes.

use std::path::Path;

use super::command::Command;
use super::creators::Creators;
use super::{Tools, config};
use crate::ClusterName;
use crate::error::{Context, Help, Result};
use crate::run_dir::RunDir;

/// The name of a run's Docker network, and the start of its clusters' and containers' names.
pub(super) fn prefix(id: &str) -> String {
    format!("batch-conformance-{id}")
}

/// `kind`, set up for one run.
pub(super) struct KindCli<'a> {
    pub tools: &'a Tools,
    pub id: &'a str,
    /// Holds a copy of `kind-config/`.
    pub folder: &'a Path,
    pub creators: &'a Creators,
}

impl KindCli<'_> {
    fn cluster(&self, name: ClusterName) -> String {
        format!("{}-{name}", prefix(self.id))
    }

    /// The container of a cluster's only node.
    pub(super) fn container(&self, name: ClusterName) -> String {
        format!("{}-control-plane", self.cluster(name))
    }

    fn command(&self, verb: &[&str], name: ClusterName) -> Result<Command> {
        let command = Command::new(&self.tools.kind, verb)
            .option("--name", self.cluster(name))
            .env("KIND_EXPERIMENTAL_PROVIDER", "docker")
            // A network of the run's own can be removed without a thought for other clusters.
            .env("KIND_EXPERIMENTAL_DOCKER_NETWORK", prefix(self.id));
        if !self.tools.node_image.offline {
            return Ok(command);
        }
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let folders =
            std::iter::once(self.folder.join(config::SHIM_FOLDER)).chain(std::env::split_paths(&inherited));
        let path = std::env::join_paths(folders)
            .context(|| format!("cannot put {} on PATH", self.folder.display()))
            .help(|| "use a folder without a colon in its path")?;
        Ok(command.env("PATH", path).env("REAL_DOCKER", &self.tools.docker.program))
    }

    /// Returns the cluster's kubeconfig.
    pub(super) async fn create_cluster(&self, name: ClusterName) -> Result<String> {
        let config = config::cluster(name, self.tools.node_image.offline, self.folder)?;
        let config_file = self.folder.join(format!("{name}.json"));
        RunDir::write(&config_file, config.to_string())?;
        // Without a file of its own, kind would edit the user's.
        let kubeconfig = self.folder.join(format!("{name}.kubeconfig"));
        self.command(&["create", "cluster"], name)?
            .option("--config", config_file)
            .option("--image", &self.tools.node_image.name)
            .option("--kubeconfig", &kubeconfig)
            .uninterrupted(self.creators.join()?)
            .run()
            .await
            .context(|| format!("cannot create the kind cluster {name}"))
            .help(|| "three clusters take about 3 GiB of Docker's memory, and 512 of `fs.inotify.max_user_instances`")?;
        std::fs::read_to_string(&kubeconfig).context(|| format!("kind wrote no kubeconfig for {name}"))
    }
}
