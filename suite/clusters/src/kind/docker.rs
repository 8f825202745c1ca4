//! The calls of `docker` that the provider makes.

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::command::Command;
use super::creators::Creators;
use crate::error::{Context, Error, Help, Result};

const MTU: &str = "com.docker.network.driver.mtu";

/// A Docker client whose daemon has answered.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Docker {
    pub program: PathBuf,
    pub version: String,
}

impl Docker {
    pub(super) async fn find() -> Result<Self> {
        let program = which::which("docker")
            .context(|| "the kind provider needs Docker, and `docker` is not on PATH")
            .help(|| "install Docker, or use `--provider local`, which needs none")?;
        Self::at(program).await
    }

    async fn at(program: PathBuf) -> Result<Self> {
        let version = Command::new(&program, &["version"])
            .option("--format", "{{.Server.Version}}")
            .output()
            .await
            .context(|| "the kind provider needs Docker, and its daemon does not answer")
            .help(|| "start Docker and make sure that you may use it, or use `--provider local`, which needs none")?;
        let client = Command::new(&program, &["--version"]).output().await?;
        if !client.starts_with("Docker version") {
            return Err(Error::new(format!(
                "the kind provider needs Docker itself, and `docker` is {client}"
            ))
            .with_help("install Docker, or use `--provider local`, which needs none"));
        }
        Ok(Self { program, version })
    }

    fn command(&self, verb: &[&str]) -> Command {
        Command::new(&self.program, verb)
    }

    pub(super) async fn has_image(&self, image: &str) -> bool {
        self.command(&["image", "inspect"]).args(["--", image]).run().await.is_ok()
    }

    pub(super) async fn pull_if_missing(&self, image: &str) -> Result<()> {
        if self.has_image(image).await {
            return Ok(());
        }
        eprintln!("pulling {image}");
        self.command(&["pull"]).args(["--", image]).run().await.context(|| format!("cannot pull {image}"))
    }

    pub(super) async fn save(&self, image: &str, archive: &Path) -> Result<()> {
        self.command(&["save"]).option("--output", archive).args(["--", image]).run().await
    }

    pub(super) async fn create_network(&self, name: &str, creators: &Creators) -> Result<()> {
        // A new network does not inherit the daemon's MTU, and behind a tunnel large packets would be lost.
        let format = format!(r#"{{{{index .Options "{MTU}"}}}}"#);
        let mtu = self.command(&["network", "inspect", "bridge"]).option("--format", format).output().await;
        let mtu = mtu.ok().and_then(|text| text.parse::<u32>().ok()).map(|mtu| format!("--opt={MTU}={mtu}"));
        self.command(&["network", "create"]).args(mtu).arg(name).uninterrupted(creators.join()?).run().await
    }

    pub(super) async fn remove_network(&self, name: &str) -> Result<()> {
        let list =
            self.command(&["network", "ls"]).arg("--quiet").option("--filter", format!("name=^{name}$"));
        if list.output().await?.is_empty() {
            return Ok(());
        }
        self.command(&["network", "rm"]).arg(name).run().await
    }

    /// Removes the containers whose names start with `prefix`, with their volumes.
    pub(super) async fn remove_containers(&self, prefix: &str) -> Result<()> {
        let list =
            self.command(&["ps"]).args(["--all", "--quiet"]).option("--filter", format!("name=^{prefix}"));
        let ids = list.output().await?;
        if ids.is_empty() {
            return Ok(());
        }
        self.command(&["rm"]).args(["--force", "--volumes"]).args(ids.lines()).run().await
    }

    /// The address of a container that is on one network.
    pub(super) async fn address(&self, container: &str) -> Result<Ipv4Addr> {
        let format = "{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}";
        let address = self
            .command(&["container", "inspect"])
            .option("--format", format)
            .arg(container)
            .output()
            .await?;
        address.parse().context(|| format!("Docker gives `{address}` as the address of {container}"))
    }

    /// A command that goes on with the program to run in `container`.
    pub(super) fn exec(&self, container: &str) -> Command {
        self.command(&["exec", container])
    }

    pub(super) fn exec_with_input(&self, container: &str, input: std::fs::File) -> Command {
        self.command(&["exec", "--interactive", container]).input(input)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_daemon_that_does_not_answer_is_an_error_with_a_remedy() {
        let error =
            Docker::at(which::which("false").expect("coreutils")).await.expect_err("no version is printed");

        assert_eq!(error.to_string(), "the kind provider needs Docker, and its daemon does not answer");
        assert!(error.help().is_some_and(|help| help.starts_with("start Docker")));
    }
}
