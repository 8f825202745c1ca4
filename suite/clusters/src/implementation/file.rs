//! The schema of an implementation file. `docs/implementation-files.md` describes each key.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::launch::Launch;
use crate::{Feature, KnownFailure, KnownRace, Profile};

pub(super) const FORMAT_VERSION: u64 = 1;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a mapping")]
pub(super) struct File {
    pub name: String,
    pub version: Option<String>,
    pub features: BTreeSet<Feature>,
    pub kinds: Option<Vec<String>>,
    #[serde(default)]
    pub minimal_crds: Vec<MinimalCrd>,
    #[serde(default)]
    pub settings: Settings,
    pub controllers: Vec<Controller>,
    #[serde(default)]
    pub profiles: BTreeMap<Profile, Overlay>,
    #[serde(default)]
    pub required_files: Vec<String>,
    #[serde(default)]
    pub known_failures: Vec<KnownFailure>,
    #[serde(default)]
    pub known_races: Vec<KnownRace>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase", default, expecting = "a mapping")]
pub(crate) struct Settings {
    pub namespace: String,
    pub origin: String,
    #[serde(with = "humantime_serde")]
    pub gc_interval: Duration,
    #[serde(with = "humantime_serde")]
    pub worker_lost_timeout: Duration,
}

/// Kueue's own defaults.
impl Default for Settings {
    fn default() -> Self {
        Self {
            namespace: "kueue-system".to_owned(),
            origin: "multikueue".to_owned(),
            gc_interval: Duration::from_mins(1),
            worker_lost_timeout: Duration::from_mins(15),
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a mapping")]
pub(super) struct Controller {
    pub name: String,
    #[serde(default)]
    pub queueing: bool,
    pub service_account: String,
    #[serde(default)]
    pub manifests: Vec<String>,
    #[serde(default)]
    pub omit: Vec<String>,
    #[serde(default)]
    pub omit_versions: Vec<String>,
    #[serde(default)]
    pub kind_webhooks: Vec<String>,
    #[serde(default)]
    pub binary: String,
    #[serde(default)]
    pub image: String,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    #[serde(default)]
    pub config: Map<String, Value>,
    pub certificate_secret: Option<String>,
    #[serde(default)]
    pub local: Overlay,
    #[serde(default)]
    pub kind: Overlay,
}

/// A kind that the controllers watch, though neither their manifests nor a kind file brings it.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a mapping")]
pub(super) struct MinimalCrd {
    pub group: String,
    pub version: String,
    pub kind: String,
    #[serde(default)]
    pub scope: Scope,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) enum Scope {
    #[default]
    Namespaced,
    Cluster,
}

/// What a provider or a profile changes about how a controller is started.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "a mapping")]
pub(super) struct Overlay {
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub config: Map<String, Value>,
}

impl Overlay {
    pub(super) fn over(&self, base: &Launch) -> Launch {
        let mut launch = base.clone();
        launch.args.extend(self.args.iter().cloned());
        launch.env.extend(self.env.clone());
        json_patch::merge(&mut launch.config, &self.config.clone().into());
        launch
    }
}
