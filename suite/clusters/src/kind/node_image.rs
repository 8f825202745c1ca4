//! Chooses the image that the nodes run, and builds the offline one.

use std::fs::File;
use std::path::PathBuf;

use futures::future::try_join_all;
use serde::{Deserialize, Serialize};

use super::command::Command;
use super::config;
use super::docker::Docker;
use crate::download::{KubernetesVersion, Tool, cache_dir, fetch};
use crate::error::{Context, Error, Help, Result};

/// `standard`, `offline`, or the name of an image that works as the standard one does.
const VARIABLE: &str = "CONFORMANCE_NODE_IMAGE";

/// The images of kind v0.31.0. Only the digest says for which release of kind a tag was built.
const STANDARD: [&str; 4] = [
    "kindest/node:v1.32.11@sha256:5fc52d52a7b9574015299724bd68f183702956aa4a2116ae75a63cb574b35af8",
    "kindest/node:v1.33.7@sha256:d26ef333bdb2cbe9862a0f7c3803ecc7b4303d8cea8e814b481b09949d353040",
    "kindest/node:v1.34.3@sha256:08497ee19eace7b4b5348db5c6a1591d7752b164530a36f855cb0f2bdcbadd48",
    "kindest/node:v1.35.0@sha256:452d707d4862f52530247495d180205e029056831160e22870e37e3f6c1ac31f",
];

const OFFLINE_TOOLS: [Tool; 8] = [
    Tool::Etcd,
    Tool::ApiServer,
    Tool::ControllerManager,
    Tool::Scheduler,
    Tool::Kubelet,
    Tool::Kubeadm,
    Tool::KubeProxy,
    Tool::Kubectl,
];

/// An image that Docker has.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct NodeImage {
    pub name: String,
    /// It runs unprivileged, and pulls nothing.
    pub offline: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Choice {
    Named(String),
    Offline,
    /// The standard image if it can be pulled, or else the offline one.
    Either(String),
}

impl Choice {
    pub(super) fn for_this_machine(kubernetes: KubernetesVersion) -> Result<Self> {
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let asked = std::env::var(VARIABLE).unwrap_or_default();
        Self::new(&asked, &kubernetes.to_string(), allows_privileged_containers(&status))
    }

    fn new(asked: &str, kubernetes: &str, privileged: bool) -> Result<Self> {
        Ok(match asked {
            "" if privileged => Self::Either(standard(kubernetes)?),
            "" | "offline" => Self::Offline,
            "standard" => Self::Named(standard(kubernetes)?),
            name => Self::Named(name.to_owned()),
        })
    }

    pub(super) fn describe(&self) -> String {
        match self {
            Self::Named(name) => name.clone(),
            Self::Offline => "the offline image, built once by root with debootstrap".to_owned(),
            Self::Either(name) => format!("{name}, or the offline image if that cannot be pulled"),
        }
    }

    pub(super) async fn obtain(self, docker: &Docker, kubernetes: KubernetesVersion) -> Result<NodeImage> {
        match self {
            Self::Named(name) => {
                let help = || format!("set {VARIABLE}=offline to build a node image from packages");
                docker.pull_if_missing(&name).await.help(help)?;
                Ok(NodeImage { name, offline: false })
            }
            Self::Either(name) => match docker.pull_if_missing(&name).await {
                Ok(()) => Ok(NodeImage { name, offline: false }),
                Err(error) => {
                    eprintln!("{}", error.in_one_line());
                    build_offline(kubernetes).await
                }
            },
            Self::Offline => build_offline(kubernetes).await,
        }
    }
}

fn standard(kubernetes: &str) -> Result<String> {
    let minor = kubernetes.rsplit_once('.').map_or(kubernetes, |(minor, _patch)| minor);
    let image = STANDARD.into_iter().find(|image| image.starts_with(&format!("kindest/node:v{minor}.")));
    image.map(str::to_owned).ok_or_else(|| {
        Error::new(format!("no standard node image is known for Kubernetes {minor}"))
            .with_help(format!("set {VARIABLE} to an image, or to `offline`"))
    })
}

/// The standard node is privileged and runs systemd, which takes a machine that has `CAP_SYS_RESOURCE` to give.
fn allows_privileged_containers(process_status: &str) -> bool {
    const CAP_SYS_RESOURCE: u64 = 1 << 24;
    let bounding_set = process_status.lines().find_map(|line| line.strip_prefix("CapBnd:"));
    let bounding_set = bounding_set.and_then(|set| u64::from_str_radix(set.trim(), 16).ok());
    bounding_set.is_none_or(|set| set & CAP_SYS_RESOURCE != 0)
}

async fn build_offline(kubernetes: KubernetesVersion) -> Result<NodeImage> {
    if !cfg!(all(target_os = "linux", target_arch = "x86_64")) {
        return Err(Error::new("the offline node image can be built only on Linux on x86-64")
            .with_help(format!("load a node image into Docker, and set {VARIABLE} to its name")));
    }
    let binaries = try_join_all(OFFLINE_TOOLS.map(|tool| fetch(tool, kubernetes))).await?;
    let folder = cache_dir()?.join("kind");
    let _one_at_a_time = build_lock(folder.clone()).await?;
    // Not a temporary folder, which a killed run would leave behind. Files of another version would change the hash.
    let scripts = folder.join("node-image");
    std::fs::remove_dir_all(&scripts).ok();
    config::extract(&scripts)?;
    let script = scripts.join(config::BUILD_SCRIPT);
    let build = || Command::new("bash".as_ref(), &[]).arg(&script);

    let name = if let Ok(name) = build().arg("--existing").args(&binaries).output().await {
        name
    } else {
        eprintln!(
            "building the offline node image for Kubernetes {kubernetes}, once; it takes about two minutes"
        );
        let help =
            || format!("it needs root, debootstrap and a Debian mirror; or set {VARIABLE} to a node image");
        build().args(&binaries).output().await.context(|| "cannot build the offline node image").help(help)?
    };
    Ok(NodeImage { name, offline: true })
}

async fn build_lock(folder: PathBuf) -> Result<File> {
    let lock = tokio::task::spawn_blocking(move || {
        std::fs::create_dir_all(&folder)?;
        let file = File::create(folder.join("node-image.lock"))?;
        file.lock().map(|()| file)
    });
    lock.await.unwrap_or_else(|error| Err(error.into())).context(|| "cannot lock the build of the node image")
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::usual_machine("", true, Choice::Either(STANDARD[1].into()))]
    #[case::no_privileged_containers("", false, Choice::Offline)]
    #[case::asked_for_offline("offline", true, Choice::Offline)]
    #[case::asked_for_standard("standard", false, Choice::Named(STANDARD[1].into()))]
    #[case::own_image("mirror/node:1", true, Choice::Named("mirror/node:1".into()))]
    fn the_user_chooses_before_the_machine(
        #[case] asked: &str,
        #[case] privileged: bool,
        #[case] expected: Choice,
    ) {
        assert_eq!(Choice::new(asked, "1.33.4", privileged).ok(), Some(expected));
    }

    #[rstest]
    #[case::every_capability("CapEff:\t0000000000000000\nCapBnd:\t000001ffffffffff\n", true)]
    #[case::all_but_sys_resource("CapBnd:\t000001fffeffffff\n", false)]
    #[case::not_linux("", true)]
    fn privileged_containers_take_sys_resource(#[case] status: &str, #[case] expected: bool) {
        assert_eq!(allows_privileged_containers(status), expected);
    }
}
