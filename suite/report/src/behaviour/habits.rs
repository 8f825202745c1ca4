//! Which habits one run has far more than the other.
//!
//! Timing decides whether a controller takes two steps at once or meets a conflict, so one scenario proves nothing.

use std::collections::{BTreeMap, BTreeSet};

use super::{Difference, Subject};
use crate::text::count;
use crate::{Habit, Report, ScenarioResult};

/// By how much the greater of two numbers must exceed the smaller.
struct Margin {
    factor: usize,
    more: usize,
}

/// For the number of scenarios that show a habit. Each round counts.
const FOR_SPREAD: Margin = Margin { factor: 4, more: 8 };
/// For the number of times that it shows, which tells of a loop.
const FOR_TOTAL: Margin = Margin { factor: 10, more: 100 };

/// Their counts are gathered for a while, so the load decides which of them change together.
const BATCHED_KINDS: [&str; 2] = ["ClusterQueue", "LocalQueue"];

/// How often a habit showed in one round of a scenario, in the old and in the new run.
type Case<'a> = (&'a str, [usize; 2]);

pub(super) fn differences(old: &Report, new: &Report) -> Vec<(Subject, Difference)> {
    let mut differences = Vec::new();
    for (habit, cases) in cases(old, new) {
        let Some((more, fewer)) = [(0, 1), (1, 0)].into_iter().find(|&sides| stands_out(&cases, sides))
        else {
            continue;
        };
        let (kind, field) = match habit {
            Habit::Write { kind, .. } if BATCHED_KINDS.contains(&kind.as_str()) => continue,
            Habit::Write { kind, changes } => (kind, format!("(in one write) {changes}")),
            Habit::Complaint { process, text } => (process, format!("(in its log) {text}")),
        };
        let mut shown = BTreeSet::new();
        for (scenario, times) in
            cases.into_iter().filter(|(id, it)| it[more] > it[fewer] && shown.insert(*id))
        {
            let [old, new] = times.map(|times| Some(count(times, "time")));
            let difference = Difference { scenario: scenario.to_owned(), object: kind.clone(), old, new };
            differences.push((Subject { kind: kind.clone(), field: field.clone() }, difference));
        }
    }
    differences
}

fn stands_out(cases: &[Case], (more, fewer): (usize, usize)) -> bool {
    let spread = |side: usize| cases.iter().filter(|(_, times)| times[side] > 0).count();
    let total = |side: usize| cases.iter().fold(0_usize, |sum, (_, times)| sum.saturating_add(times[side]));
    FOR_SPREAD.parts(spread(more), spread(fewer)) || FOR_TOTAL.parts(total(more), total(fewer))
}

impl Margin {
    fn parts(&self, greater: usize, smaller: usize) -> bool {
        greater >= smaller.saturating_mul(self.factor).saturating_add(self.more)
    }
}

/// Only the rounds that have a digest in both runs count.
fn cases<'a>(old: &'a Report, new: &'a Report) -> BTreeMap<&'a Habit, Vec<Case<'a>>> {
    let (before, after) = (digested(old), digested(new));
    let mut cases = BTreeMap::<_, Vec<_>>::new();
    for (round @ (scenario, _), old) in before {
        let Some(new) = after.get(&round) else { continue };
        let mut times = BTreeMap::<_, [usize; 2]>::new();
        for (side, result) in [old, new].into_iter().enumerate() {
            for tally in &result.habits {
                times.entry(&tally.habit).or_default()[side] = tally.times;
            }
        }
        for (habit, times) in times {
            cases.entry(habit).or_default().push((scenario, times));
        }
    }
    cases
}

fn digested(report: &Report) -> BTreeMap<(&str, u32), &ScenarioResult> {
    let digested = report.results.iter().filter(|result| result.behaviour.is_some());
    digested.map(|result| ((result.scenario.id.as_str(), result.round), result)).collect()
}
