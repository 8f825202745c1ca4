//! How the scenarios that passed in two runs differ in what no assertion names.

mod display;
mod steady;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use self::display::scenarios_among;
use self::steady::{Facts, steady};
use crate::{ObjectDigest, Report, RunInfo};

/// The differences between two runs. Its `Display` is the output of `batch-conformance compare --behaviour`.
#[derive(Debug)]
pub struct BehaviourComparison {
    pub(crate) old: RunInfo,
    pub(crate) new: RunInfo,
    /// The number of scenarios that have a digest in both runs, and in only one.
    pub(crate) compared: usize,
    pub(crate) uncompared: usize,
    /// One change in a controller shows in many scenarios, so they are listed by what differs.
    pub(crate) differences: BTreeMap<Subject, Vec<Difference>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Subject {
    pub kind: String,
    /// A path without the names of list items, or the object as a whole.
    pub field: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Difference {
    pub scenario: String,
    pub object: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

const WHOLE_OBJECT: &str = "(how many exist)";

pub fn compare_behaviour(old: &Report, new: &Report) -> BehaviourComparison {
    let (before, after) = (digests(old), digests(new));
    let mut comparison = BehaviourComparison {
        old: old.run.clone(),
        new: new.run.clone(),
        compared: 0,
        uncompared: 0,
        differences: BTreeMap::new(),
    };
    for scenario in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
        match before.get(scenario).zip(after.get(scenario)) {
            Some((before, after)) => comparison.add(scenario, before, after),
            None => comparison.uncompared += 1,
        }
    }
    comparison
}

fn digests(report: &Report) -> BTreeMap<&str, &[ObjectDigest]> {
    let results = report.results.iter().rev();
    results.filter_map(|result| Some((result.scenario.id.as_str(), result.behaviour.as_deref()?))).collect()
}

impl BehaviourComparison {
    /// 1 if anything differs, else 2 if no scenario could be compared, else 0.
    pub fn exit_code(&self) -> u8 {
        match (self.differences.is_empty(), self.compared) {
            (false, _) => 1,
            (true, 0) => 2,
            (true, _) => 0,
        }
    }

    fn add(&mut self, scenario: &str, old: &[ObjectDigest], new: &[ObjectDigest]) {
        self.compared += 1;
        let (old, new) = (steady(old), steady(new));
        for object in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
            let [old, new] = [&old, &new].map(|side| side.get(object).map_or(&[][..], Vec::as_slice));
            for (path, old, new) in differences(old, new) {
                let subject = Subject { kind: object.kind.clone(), field: without_item_names(&path) };
                let difference =
                    Difference { scenario: scenario.to_owned(), object: object.to_string(), old, new };
                let known = self.differences.entry(subject).or_default();
                if known.last() != Some(&difference) {
                    known.push(difference);
                }
            }
        }
    }
}

/// Objects with generated names cannot be told apart, so those that are alike on both sides cancel out first.
fn differences(old: &[Facts], new: &[Facts]) -> Vec<(String, Option<String>, Option<String>)> {
    if old.len() != new.len() {
        return vec![(WHOLE_OBJECT.to_owned(), Some(old.len().to_string()), Some(new.len().to_string()))];
    }
    let (mut old, mut new): (Vec<_>, Vec<_>) = (old.iter().collect(), new.iter().collect());
    old.retain(|facts| new.iter().position(|it| it == facts).map(|twin| new.remove(twin)).is_none());
    let mut found = Vec::new();
    for (old, new) in old.into_iter().zip(new) {
        let paths: BTreeSet<_> =
            old.keys().chain(new.keys()).filter(|it| old.get(*it) != new.get(*it)).collect();
        found.extend(
            paths.into_iter().map(|path| (path.clone(), old.get(path).cloned(), new.get(path).cloned())),
        );
    }
    found
}

/// The type of a condition stays, since it says what the field means.
fn without_item_names(path: &str) -> String {
    let plain = path.split_inclusive(']').map(|part| match part.split_once('[') {
        Some((list, _)) if !list.ends_with("conditions") => format!("{list}[]"),
        _ => part.to_owned(),
    });
    plain.collect()
}
