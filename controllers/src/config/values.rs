//! The values of configuration keys that are more than a plain string or number.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, Deserialize)]
pub(super) enum ApiVersion {
    #[serde(rename = "config.kueue.x-k8s.io/v1beta2")]
    V1Beta2,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub(super) enum Kind {
    Configuration,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub(super) enum Dispatcher {
    #[serde(rename = "kueue.x-k8s.io/multikueue-dispatcher-all-at-once")]
    AllAtOnce,
}

/// An entry of `integrations.frameworks`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(untagged, expecting = "the name of a framework, such as `batch/job`")]
pub(super) enum FrameworkName {
    Pods(Framework),
    /// The `framework` of a kind file.
    Kind(String),
}

/// A framework that is queued by gating its Pods, and so has no kind file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Framework {
    #[serde(rename = "pod")]
    Pod,
    #[serde(rename = "deployment")]
    Deployment,
    #[serde(rename = "statefulset")]
    StatefulSet,
}

/// A framework that Kueue's release switches on, and that is not built in here.
#[derive(Debug)]
pub struct MissingFramework {
    pub name: &'static str,
    pub api_version: &'static str,
    pub plural: &'static str,
}

pub(super) static MISSING_FRAMEWORKS: [MissingFramework; 2] = [
    MissingFramework { name: "ray.io/rayservice", api_version: "ray.io/v1", plural: "rayservices" },
    MissingFramework {
        name: "leaderworkerset.x-k8s.io/leaderworkerset",
        api_version: "leaderworkerset.x-k8s.io/v1",
        plural: "leaderworkersets",
    },
];

/// `HOST:PORT`, `:PORT` for every address, or `0` for none.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum BindAddress {
    Off,
    On { host: String, port: u16 },
}

impl BindAddress {
    pub(super) fn any(port: u16) -> Self {
        Self::On { host: String::new(), port }
    }
}

impl TryFrom<String> for BindAddress {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text == "0" {
            return Ok(Self::Off);
        }
        let parsed = text.rsplit_once(':').and_then(|(host, port)| {
            Some(Self::On { host: host.trim_matches(['[', ']']).to_owned(), port: port.parse().ok()? })
        });
        parsed.ok_or_else(|| format!("`{text}` is no address: write HOST:PORT, :PORT, or \"0\" for none"))
    }
}
