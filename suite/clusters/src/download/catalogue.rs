//! The releases of Kubernetes that the suite can start, and the pinned conda-forge packages of those that have them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::cache::Entry;
use crate::error::Error;

/// A release of Kubernetes that the suite can start.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, VariantArray)]
pub(crate) enum KubernetesVersion {
    V1_32,
    V1_33,
    #[default]
    V1_34,
    V1_35,
    V1_36,
}

impl KubernetesVersion {
    pub(crate) fn minor(self) -> u8 {
        match self {
            Self::V1_32 => 32,
            Self::V1_33 => 33,
            Self::V1_34 => 34,
            Self::V1_35 => 35,
            Self::V1_36 => 36,
        }
    }

    fn patch(self) -> u8 {
        match self {
            Self::V1_32 | Self::V1_34 | Self::V1_35 => 3,
            Self::V1_33 => 4,
            Self::V1_36 => 2,
        }
    }

    /// Whether it comes from conda-forge on this machine, and so with an etcd that cannot stream lists.
    pub(crate) fn is_packaged(self) -> bool {
        self.packages().is_some()
    }

    fn packages(self) -> Option<&'static Packages> {
        match self {
            _ if !cfg!(target_arch = "x86_64") => None,
            Self::V1_32 => Some(&V1_32),
            Self::V1_33 => Some(&V1_33),
            Self::V1_34 => Some(&V1_34),
            Self::V1_35 | Self::V1_36 => None,
        }
    }
}

impl fmt::Display for KubernetesVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}.{}", self.minor(), self.patch())
    }
}

impl FromStr for KubernetesVersion {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let wanted = text.trim().trim_start_matches('v');
        let is_wanted =
            |version: &Self| wanted == version.to_string() || wanted == format!("1.{}", version.minor());
        Self::VARIANTS.iter().copied().find(is_wanted).ok_or_else(|| {
            let offered: Vec<_> =
                Self::VARIANTS.iter().map(|v| format!("1.{} (which is {v})", v.minor())).collect();
            Error::new(format!("the suite cannot start Kubernetes `{text}`")).with_help(format!(
                "choose {}; or test your own cluster with --provider existing",
                offered.join(", ")
            ))
        })
    }
}

struct Packages {
    build: &'static str,
    server_sha256: &'static str,
    node_sha256: &'static str,
    client_sha256: &'static str,
}

const V1_32: Packages = Packages {
    build: "h6d84b8b_0",
    server_sha256: "2eef4c59ad4505b7b42c3e5aff72bb62fffa1d1c58f8ed8c90a339ff5f58cf6d",
    node_sha256: "063ee1d817ee574d52bc037651c96b7dcb7c832fc228fb705bc52a88fec86786",
    client_sha256: "387729132844fb0c71fce73adeb1502a05d52b1ec94299d3794b7d842e96cc0c",
};
const V1_33: Packages = Packages {
    build: "hc050d84_0",
    server_sha256: "a961963d4f91b4763933e3ca79fe67572a9a3a3826b1dfea4e159d0aca2f4cb9",
    node_sha256: "9b18045f00f969cfd1691a7744bdd536e531c80b01178b73fadfc3fc181cb8aa",
    client_sha256: "70e226ee1a834aa3d9d7010cdeebc5f51f52b0c370fb34e62a8ff1c8b4af32a1",
};
const V1_34: Packages = Packages {
    build: "h6950dcc_0",
    server_sha256: "631a0431adb3dde7c9599b4dc0f8b8b2c53d2c7bb3b1dc558f66adef0024c907",
    node_sha256: "d1f62e267993e810823d9feecd9937b0295115d285a703e345630a9df4131c16",
    client_sha256: "1d64241b9bc5bd6513094543b98e19ce80918b9df392cee6e001aebaafadcc8e",
};
const ETCD: (&str, &str) =
    ("etcd-3.4.16-ha8f183a_0", "0ecaf7feef2caa0eb0d9f7fb5054c40a54d269167020ec870f8697617361e8a4");
pub(super) const KIND_VERSION: &str = "0.31.0";
const KIND: (&str, &str) =
    ("kubernetes-kind-0.31.0-ha770c72_0", "141b8dc353e84caa5e2d5bcf7ab82f72b984c0f2cd71cb7ba153376843b9a914");

/// A program that the suite can fetch. It displays as its file name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Tool {
    Etcd,
    #[strum(serialize = "kube-apiserver")]
    ApiServer,
    #[strum(serialize = "kube-controller-manager")]
    ControllerManager,
    #[strum(serialize = "kube-scheduler")]
    Scheduler,
    Kubelet,
    Kubeadm,
    KubeProxy,
    Kubectl,
    Kind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    /// A zip around `pkg-NAME.tar.zst`.
    Conda,
    TarBz2,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Package {
    /// Its name, version and build, and the programs to take from its `bin` folder.
    pub entry: Entry,
    pub format: Format,
    pub sha256: String,
}

impl Package {
    pub(super) fn holding(tool: Tool, kubernetes: KubernetesVersion) -> Option<Self> {
        let pin = tool.pin(kubernetes);
        let programs = Tool::VARIANTS.iter().filter(|other| other.pin(kubernetes) == pin);
        let programs = programs.map(Tool::to_string).collect();
        let format = if tool == Tool::Etcd { Format::TarBz2 } else { Format::Conda };
        pin.map(|(name, sha256)| Self { entry: Entry { name, programs }, format, sha256: sha256.to_owned() })
    }

    pub(super) fn file_name(&self) -> String {
        match self.format {
            Format::Conda => format!("{}.conda", self.entry.name),
            Format::TarBz2 => format!("{}.tar.bz2", self.entry.name),
        }
    }
}

impl Tool {
    /// The stem and checksum of the package that holds it.
    fn pin(self, kubernetes: KubernetesVersion) -> Option<(String, &'static str)> {
        let Packages { build, server_sha256, node_sha256, client_sha256 } = *kubernetes.packages()?;
        let stem = |part| format!("kubernetes-{part}-{kubernetes}-{build}");
        Some(match self {
            Self::Etcd => (ETCD.0.to_owned(), ETCD.1),
            Self::Kind => (KIND.0.to_owned(), KIND.1),
            Self::ApiServer | Self::ControllerManager | Self::Scheduler => (stem("server"), server_sha256),
            Self::Kubelet | Self::Kubeadm | Self::KubeProxy => (stem("node"), node_sha256),
            Self::Kubectl => (stem("client"), client_sha256),
        })
    }
}
