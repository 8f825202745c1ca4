//! The `run` of `report.json`.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::Claim;

/// What was tested, and how.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunInfo {
    pub suite_version: String,
    pub implementation: String,
    pub implementation_version: Option<String>,
    /// The name and version of what the workers ran, if that is something else.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worker_implementation: Option<String>,
    /// The name and version of what all clusters ran until the upgrade.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub upgraded_from: Option<String>,
    /// The digest of each manifest and image that was fetched, by its URL or name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub digests: BTreeMap<String, String>,
    /// The features that it claims.
    #[serde(default)]
    pub features: Vec<String>,
    /// The kinds of job that it claims.
    #[serde(default)]
    pub kinds: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub known_races: Vec<KnownRace>,
    pub provider: String,
    pub kubernetes_version: String,
    pub filters: Vec<String>,
    pub skips: Vec<String>,
    /// A failed strict scenario fails the run.
    pub strict: bool,
    pub repeat: u32,
    pub seed: u64,
    /// It ran only this part of what the filters select.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// RFC 3339.
    pub started_at: String,
}

/// A field of which the implementation says that it differs from run to run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KnownRace {
    /// Without one, any.
    pub kind: Option<String>,
    /// The start of a path without the names of list items.
    pub field: String,
    /// Part of a scenario id.
    pub scenarios: String,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// From 1.
    pub number: u16,
    pub count: u16,
    /// A digest of which scenario went to which shard, and of the faults. All shards of a run have the same.
    pub plan: String,
}

impl RunInfo {
    /// The implementation's name, with its version if that is known.
    pub(crate) fn name_and_version(&self) -> String {
        match &self.implementation_version {
            Some(version) => format!("{} {version}", self.implementation),
            None => self.implementation.clone(),
        }
    }

    pub(crate) fn description(&self) -> String {
        let workers = self.worker_implementation.iter().map(|it| format!(" with workers of {it}"));
        let others: String =
            workers.chain(self.upgraded_from.iter().map(|it| format!(" after {it}"))).collect();
        format!(
            "{}{others} on {}, Kubernetes {}",
            self.name_and_version(),
            self.provider,
            self.kubernetes_version
        )
    }

    /// The filters as they were typed, or none if every scenario was selected.
    pub(crate) fn selection(&self) -> Option<String> {
        let skips = self.skips.iter().map(|skip| format!("--skip {skip}"));
        let shard = self.shard.iter().map(|shard| format!("--shard {}/{}", shard.number, shard.count));
        let words: Vec<_> = self.filters.iter().cloned().chain(skips).chain(shard).collect();
        (!words.is_empty()).then(|| words.join(" "))
    }

    /// Whether both runs had the same filters, in any order.
    pub(crate) fn selects_as(&self, other: &Self) -> bool {
        let same = |a: &[String], b: &[String]| a.iter().collect::<BTreeSet<_>>() == b.iter().collect();
        same(&self.filters, &other.filters) && same(&self.skips, &other.skips) && self.shard == other.shard
    }

    /// Empty in the reports of a suite that did not record claims.
    pub(crate) fn claims(&self) -> BTreeSet<Claim> {
        let features = self.features.iter().cloned().map(Claim::Feature);
        features.chain(self.kinds.iter().cloned().map(Claim::Kind)).collect()
    }
}
