//! The pinned conda-forge packages, all for `linux-64`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::error::Error;

/// A release of Kubernetes that the suite can start.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, VariantArray)]
pub(crate) enum KubernetesVersion {
    V1_32,
    V1_33,
    #[default]
    V1_34,
}

impl KubernetesVersion {
    pub(crate) fn minor(self) -> u8 {
        match self {
            Self::V1_32 => 32,
            Self::V1_33 => 33,
            Self::V1_34 => 34,
        }
    }

    fn release(self) -> &'static Release {
        match self {
            Self::V1_32 => &V1_32,
            Self::V1_33 => &V1_33,
            Self::V1_34 => &V1_34,
        }
    }
}

impl fmt::Display for KubernetesVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.release().version)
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

struct Release {
    version: &'static str,
    build: &'static str,
    server_sha256: &'static str,
    node_sha256: &'static str,
    client_sha256: &'static str,
}

const V1_32: Release = Release {
    version: "1.32.3",
    build: "h6d84b8b_0",
    server_sha256: "2eef4c59ad4505b7b42c3e5aff72bb62fffa1d1c58f8ed8c90a339ff5f58cf6d",
    node_sha256: "063ee1d817ee574d52bc037651c96b7dcb7c832fc228fb705bc52a88fec86786",
    client_sha256: "387729132844fb0c71fce73adeb1502a05d52b1ec94299d3794b7d842e96cc0c",
};
const V1_33: Release = Release {
    version: "1.33.4",
    build: "hc050d84_0",
    server_sha256: "a961963d4f91b4763933e3ca79fe67572a9a3a3826b1dfea4e159d0aca2f4cb9",
    node_sha256: "9b18045f00f969cfd1691a7744bdd536e531c80b01178b73fadfc3fc181cb8aa",
    client_sha256: "70e226ee1a834aa3d9d7010cdeebc5f51f52b0c370fb34e62a8ff1c8b4af32a1",
};
const V1_34: Release = Release {
    version: "1.34.3",
    build: "h6950dcc_0",
    server_sha256: "631a0431adb3dde7c9599b4dc0f8b8b2c53d2c7bb3b1dc558f66adef0024c907",
    node_sha256: "d1f62e267993e810823d9feecd9937b0295115d285a703e345630a9df4131c16",
    client_sha256: "1d64241b9bc5bd6513094543b98e19ce80918b9df392cee6e001aebaafadcc8e",
};
const ETCD: (&str, &str) =
    ("etcd-3.4.16-ha8f183a_0", "0ecaf7feef2caa0eb0d9f7fb5054c40a54d269167020ec870f8697617361e8a4");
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
    /// Name, version and build.
    pub stem: String,
    pub format: Format,
    pub sha256: String,
    /// The programs to take from its `bin` folder.
    pub programs: Vec<String>,
}

impl Package {
    pub(super) fn holding(tool: Tool, kubernetes: KubernetesVersion) -> Self {
        let pin = tool.pin(kubernetes);
        let programs = Tool::VARIANTS.iter().filter(|other| other.pin(kubernetes) == pin);
        let programs = programs.map(Tool::to_string).collect();
        let format = if tool == Tool::Etcd { Format::TarBz2 } else { Format::Conda };
        Self { stem: pin.0, format, sha256: pin.1.to_owned(), programs }
    }

    pub(super) fn file_name(&self) -> String {
        match self.format {
            Format::Conda => format!("{}.conda", self.stem),
            Format::TarBz2 => format!("{}.tar.bz2", self.stem),
        }
    }
}

impl Tool {
    /// The stem and checksum of the package that holds it.
    fn pin(self, kubernetes: KubernetesVersion) -> (String, &'static str) {
        let Release { version, build, server_sha256, node_sha256, client_sha256 } = *kubernetes.release();
        let stem = |part| format!("kubernetes-{part}-{version}-{build}");
        match self {
            Self::Etcd => (ETCD.0.to_owned(), ETCD.1),
            Self::Kind => (KIND.0.to_owned(), KIND.1),
            Self::ApiServer | Self::ControllerManager | Self::Scheduler => (stem("server"), server_sha256),
            Self::Kubelet | Self::Kubeadm | Self::KubeProxy => (stem("node"), node_sha256),
            Self::Kubectl => (stem("client"), client_sha256),
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::minor("1.32", Some(KubernetesVersion::V1_32))]
    #[case::with_v("v1.33", Some(KubernetesVersion::V1_33))]
    #[case::pinned_patch("1.34.3", Some(KubernetesVersion::V1_34))]
    #[case::other_patch("1.34.1", None)]
    #[case::prefix_of_a_minor("1.3", None)]
    #[case::empty("", None)]
    fn versions_are_read_as_people_write_them(
        #[case] text: &str,
        #[case] expected: Option<KubernetesVersion>,
    ) {
        assert_eq!(text.parse().ok(), expected);
    }

    #[test]
    fn one_download_serves_every_program_of_a_package() {
        let package = Package::holding(Tool::ApiServer, KubernetesVersion::V1_33);

        assert_eq!(package.file_name(), "kubernetes-server-1.33.4-hc050d84_0.conda");
        assert_eq!(package.programs, ["kube-apiserver", "kube-controller-manager", "kube-scheduler"]);
    }
}
