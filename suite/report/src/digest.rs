//! The `behaviour` of a result in `report.json`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// What became of one object of a scenario. Times, uids and the random parts of names are replaced.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ObjectDigest {
    pub cluster: String,
    pub kind: String,
    pub name: String,
    /// Its last values, by path. An object that has gone has none.
    pub fields: BTreeMap<String, String>,
    /// For each type of condition, every `Status/Reason` in turn.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub transitions: BTreeMap<String, Vec<String>>,
}
