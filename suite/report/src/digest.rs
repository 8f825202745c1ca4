//! The `behaviour` and `habits` of a result in `report.json`.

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

/// Something that a controller did on the way, which leaves no trace in the objects at the end.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "sort", rename_all = "snake_case")]
pub enum Habit {
    /// It made these changes to an object in one write.
    Write { kind: String, changes: String },
    /// It logged a warning or an error, here without its names and numbers.
    Complaint { process: String, text: String },
}

/// How often a habit showed in one scenario.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    #[serde(flatten)]
    pub habit: Habit,
    pub times: usize,
}

impl Tally {
    pub fn of_each(habits: impl IntoIterator<Item = Habit>) -> Vec<Self> {
        let mut counts = BTreeMap::new();
        for habit in habits {
            *counts.entry(habit).or_default() += 1;
        }
        counts.into_iter().map(|(habit, times)| Self { habit, times }).collect()
    }
}
