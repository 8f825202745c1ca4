//! How the scenarios that passed in two runs differ in what no assertion names.

mod display;
mod habits;
mod steady;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use self::display::scenarios_among;
use self::steady::{Facts, Identity, Objects, steady};
use crate::{KnownRace, Report, RunInfo};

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
    /// The scenarios in which a known race has made a difference, by its reason.
    pub(crate) raced: BTreeMap<String, BTreeSet<String>>,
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
        raced: BTreeMap::new(),
    };
    for scenario in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
        match before.get(scenario).zip(after.get(scenario)) {
            Some((before, after)) => comparison.add(scenario, before, after),
            None => comparison.uncompared += 1,
        }
    }
    if comparison.is_of_one_implementation() {
        for (subject, difference) in habits::differences(old, new) {
            comparison.note(subject, difference);
        }
    }
    comparison
}

/// Each scenario's, one for each round of `--repeat`.
fn digests(report: &Report) -> BTreeMap<&str, Vec<Objects>> {
    let mut digests = BTreeMap::<_, Vec<_>>::new();
    for result in &report.results {
        if let Some(objects) = &result.behaviour {
            digests.entry(result.scenario.id.as_str()).or_default().push(steady(objects));
        }
    }
    digests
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

    /// A field that agrees between any two rounds of the two runs varies by itself.
    fn add(&mut self, scenario: &str, old: &[Objects], new: &[Objects]) {
        self.compared += 1;
        let pairs = old.iter().flat_map(|old| new.iter().map(move |new| changes(old, new)));
        let lasting = pairs.reduce(|mut lasting, changes| {
            lasting.retain(|(object, (path, ..))| {
                changes.iter().any(|(of, (at, ..))| (of, at) == (object, path))
            });
            lasting
        });
        for (object, (path, old, new)) in lasting.into_iter().flatten() {
            let subject = Subject { kind: object.kind.clone(), field: without_item_names(&path) };
            if self.is_of_one_implementation() || !path.ends_with(".message") {
                self.note(
                    subject,
                    Difference { scenario: scenario.to_owned(), object: object.to_string(), old, new },
                );
            }
        }
    }

    fn note(&mut self, subject: Subject, difference: Difference) {
        let mut races = self.old.known_races.iter().chain(&self.new.known_races);
        if let Some(race) = races.find(|race| explains(race, &difference.scenario, &subject)) {
            self.raced.entry(race.reason.clone()).or_default().insert(difference.scenario);
            return;
        }
        let known = self.differences.entry(subject).or_default();
        if known.last() != Some(&difference) {
            known.push(difference);
        }
    }

    /// Two implementations word their messages and split their writes as they like.
    pub(crate) fn is_of_one_implementation(&self) -> bool {
        self.old.implementation == self.new.implementation
    }
}

fn explains(race: &KnownRace, scenario: &str, Subject { kind, field }: &Subject) -> bool {
    race.kind.as_ref().is_none_or(|it| it == kind)
        && field.starts_with(&race.field)
        && scenario.contains(&race.scenarios)
}

/// A path, with its old and its new value.
type Change = (String, Option<String>, Option<String>);

fn changes<'a>(old: &'a Objects, new: &'a Objects) -> Vec<(&'a Identity, Change)> {
    let of = |object| {
        let [old, new] = [old, new].map(|side| side.get(object).map_or(&[][..], Vec::as_slice));
        differences(old, new).into_iter().map(move |change| (object, change))
    };
    old.keys().chain(new.keys()).collect::<BTreeSet<_>>().into_iter().flat_map(of).collect()
}

/// Objects with generated names cannot be told apart, so those that are alike on both sides cancel out first.
fn differences(old: &[Facts], new: &[Facts]) -> Vec<Change> {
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
