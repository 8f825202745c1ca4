//! The file of one area. `docs/adding-an-area.md` describes its keys.

use std::sync::LazyLock;

use include_dir::{Dir, include_dir};
use serde::{Deserialize, Serialize};
use strum::Display;

static FOLDER: Dir = include_dir!("$CARGO_MANIFEST_DIR/areas");

/// Each area's name and file, in the order of the reports.
pub(crate) static FILES: LazyLock<Vec<(&'static str, AreaFile)>> = LazyLock::new(|| {
    let read = |file: &'static include_dir::File| {
        let name = file.path().to_str()?.strip_suffix(".yaml")?;
        let parsed = serde_yaml::from_slice(file.contents());
        Some((
            name,
            parsed.unwrap_or_else(|error| panic!("the embedded areas/{name}.yaml is invalid: {error}")),
        ))
    };
    let mut files: Vec<(_, AreaFile)> = FOLDER.files().filter_map(read).collect();
    files.sort_by_key(|(name, file)| (file.position, *name));
    files
});

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AreaFile {
    /// Reports list the areas by this number.
    pub(crate) position: u32,
    pub introduction: Introduction,
    /// How many of its scenarios may run side by side, if more would only wait for one another.
    pub most_at_once: Option<usize>,
    #[serde(default)]
    pub(crate) features: Vec<FeatureEntry>,
    #[serde(default)]
    pub(crate) profiles: Vec<ProfileEntry>,
    /// Further namespaced kinds that its scenarios create or watch.
    #[serde(default)]
    pub records: Vec<Api>,
    pub(crate) requirements: Vec<RequirementEntry>,
}

/// What a reader needs before the requirements of an area.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Introduction {
    pub title: String,
    pub summary: String,
    #[serde(default)]
    pub glossary: Vec<Term>,
    pub not_covered: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Term {
    pub term: String,
    pub meaning: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FeatureEntry {
    pub(crate) name: String,
    pub meaning: String,
    /// The features that must be claimed with it.
    #[serde(default)]
    pub(crate) requires: Vec<String>,
    /// An existing cluster has the feature only if it serves this, and so never one without.
    pub api: Option<Api>,
    /// And only if its configuration lists this under `integrations.frameworks`.
    pub framework: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProfileEntry {
    pub(crate) name: String,
    pub meaning: String,
    /// The MultiKueue origin, if the profile changes it.
    pub origin: Option<String>,
    /// The Workloads of earlier scenarios are finished before it starts.
    #[serde(default)]
    pub without_earlier_workloads: bool,
}

/// One resource of the Kubernetes API.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Api {
    pub version: String,
    pub kind: String,
    pub plural: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RequirementEntry {
    pub id: String,
    pub level: Level,
    pub title: String,
    pub text: String,
    pub applies_to: Vec<String>,
    pub needs: Option<String>,
    #[serde(default)]
    pub documented: Vec<String>,
    #[serde(default)]
    pub tests: Subject,
}

/// How binding a requirement is, from most to least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Level {
    /// Every implementation of the area must meet it.
    Core,
    /// It must be met by an implementation that claims the feature.
    Extended,
    /// Users need it, but upstream does not meet it. It is reported apart from the verdict.
    Strict,
}

/// Whose behaviour a requirement is about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    #[default]
    Implementation,
    Kubernetes,
    /// Kubernetes for a Job, and the implementation for the other kinds.
    KubernetesForJob,
}

impl Subject {
    /// What a reader must know before blaming the implementation.
    pub fn caveat(self) -> Option<&'static str> {
        match self {
            Self::Implementation => None,
            Self::Kubernetes => Some(
                "This tests Kubernetes, not the implementation: a failure points to the cluster's version, \
                 feature gates or admission plugins.",
            ),
            Self::KubernetesForJob => Some(
                "For a Job, this tests Kubernetes, not the implementation: a failure there means that the \
                 cluster is not fit for MultiKueue.",
            ),
        }
    }
}
