//! What changed between two runs: the upgrade check.

mod display;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::text::first_line;
use crate::verdict::{AreaVerdict, ScenarioSummary, Verdict};
use crate::{Area, Claim, Level, Outcome, Report, RunInfo};

/// What became of a scenario. The order is that of the output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Transition {
    /// It passed, and now fails, whether or not that is listed as known.
    Broke,
    /// It was not seen to pass or fail before, and now fails the run.
    NewlyFailing,
    /// It passed, and is now skipped: a claim was dropped, or the provider cannot run it.
    NoLongerChecked,
    /// It passed, and the new run should have judged it but did not.
    Undecided,
    Fixed,
    NewlyPassing,
    Other,
    /// The new run did not select it, or its suite does not have it.
    NotCompared,
    Unchanged,
}

impl Transition {
    fn is_regression(self) -> bool {
        matches!(self, Self::Broke | Self::NewlyFailing | Self::NoLongerChecked)
    }

    /// `binding`: a failure of the scenario fails the new run. `selected`: the new run was to run it.
    fn between(old: Option<Outcome>, new: Option<Outcome>, binding: bool, selected: bool) -> Self {
        use Outcome::{Failed, Inconclusive, KnownFailure, Passed, Skipped};
        match (old, new) {
            _ if old == new => Self::Unchanged,
            (_, None) if !selected => Self::NotCompared,
            (Some(Passed), Some(Failed | KnownFailure)) => Self::Broke,
            (Some(Passed), Some(Skipped)) => Self::NoLongerChecked,
            (Some(Passed), Some(Inconclusive) | None) => Self::Undecided,
            (None | Some(Skipped | Inconclusive), Some(Failed)) if binding => Self::NewlyFailing,
            (Some(Failed | KnownFailure), Some(Passed)) => Self::Fixed,
            (_, Some(Passed)) => Self::NewlyPassing,
            _ => Self::Other,
        }
    }
}

#[derive(Debug)]
struct Entry {
    id: String,
    strict: bool,
    transition: Transition,
    old: Option<Outcome>,
    new: Option<Outcome>,
    /// Why it did not pass in the new run.
    headline: Option<String>,
}

#[derive(Debug)]
struct VerdictChange {
    area: Area,
    /// None for the area's verdict over both levels.
    level: Option<Level>,
    old: Verdict,
    new: Verdict,
}

/// The differences between two runs. Its `Display` is the output of `batch-conformance compare`.
#[derive(Debug)]
pub struct Comparison {
    old: RunInfo,
    new: RunInfo,
    verdicts: Vec<VerdictChange>,
    dropped_claims: Vec<Claim>,
    added_claims: Vec<Claim>,
    /// The first line of each crash that the old run did not have.
    new_crashes: Vec<String>,
    /// By transition, area and id.
    entries: Vec<Entry>,
}

pub fn compare(old: &Report, new: &Report) -> Comparison {
    let (old_claims, new_claims) = (old.run.claims(), new.run.claims());
    let are_recorded = !old_claims.is_empty() && !new_claims.is_empty();
    Comparison {
        old: old.run.clone(),
        new: new.run.clone(),
        verdicts: verdict_changes(old, new),
        dropped_claims: old_claims.difference(&new_claims).filter(|_| are_recorded).cloned().collect(),
        added_claims: new_claims.difference(&old_claims).filter(|_| are_recorded).cloned().collect(),
        new_crashes: crashes(new).difference(&crashes(old)).map(ToString::to_string).collect(),
        entries: entries(old, new),
    }
}

/// The lines after the first are a log, which differs from run to run.
fn crashes(report: &Report) -> BTreeSet<&str> {
    report.crashes.iter().map(|crash| first_line(crash).unwrap_or_default()).collect()
}

/// The verdicts that both runs gave, and that differ.
fn verdict_changes(old: &Report, new: &Report) -> Vec<VerdictChange> {
    let given = |report: &Report| -> BTreeMap<_, _> {
        let of_area = |it: &AreaVerdict| {
            let overall = (it.conformance.with_result() > 0).then_some(((it.area, None), it.verdict));
            let levels = it.levels().filter(|(_, verdict)| verdict.was_selected());
            levels
                .map(|(level, given)| ((it.area, Some(level)), given.verdict))
                .chain(overall)
                .collect::<Vec<_>>()
        };
        report.areas.iter().flat_map(of_area).collect()
    };
    let after = given(new);
    let change = |((area, level), old)| {
        let new = *after.get(&(area, level))?;
        (old != new).then_some(VerdictChange { area, level, old, new })
    };
    given(old).into_iter().filter_map(change).collect()
}

/// Every scenario that either run selected and claimed.
fn entries(old: &Report, new: &Report) -> Vec<Entry> {
    let mut pairs: BTreeMap<_, [Option<&ScenarioSummary>; 2]> = BTreeMap::new();
    for (side, report) in [old, new].into_iter().enumerate() {
        for summary in &report.scenarios {
            pairs.entry((summary.area, &summary.id)).or_default()[side] = Some(summary);
        }
    }
    pairs.retain(|_, pair| pair.iter().flatten().any(|it| it.outcome.is_some() && it.unclaimed.is_none()));
    let worst: HashMap<_, _> =
        new.rounds().map(|rounds| (&rounds.worst().scenario.id, rounds.worst())).collect();
    // Then whatever the old run selected, the new one selected too.
    let covers = new.run.selection().is_none() || new.run.selects_as(&old.run);

    let mut entries: Vec<_> = pairs
        .into_iter()
        .filter_map(|((_, id), [before, after])| {
            let level = after.or(before)?.level;
            let [was, is] = [before, after].map(|summary| summary?.outcome);
            let unpassed = worst.get(id).filter(|result| result.outcome != Outcome::Passed);
            Some(Entry {
                id: id.clone(),
                strict: level == Level::Strict,
                transition: Transition::between(was, is, new.is_binding(level), covers && after.is_some()),
                old: was,
                new: is,
                headline: unpassed.and_then(|result| result.headline()),
            })
        })
        .collect();
    entries.sort_by_key(|entry| entry.transition);
    entries
}

impl Comparison {
    pub fn has_regression(&self) -> bool {
        self.regressions() > 0
    }

    /// 1 on a regression, else 2 if the runs cannot rule one out, else 0.
    pub fn exit_code(&self) -> u8 {
        if self.has_regression() {
            1
        } else if self.no_verdict().is_some() {
            2
        } else {
            0
        }
    }

    fn regressions(&self) -> usize {
        let scenarios = self.entries.iter().filter(|entry| entry.transition.is_regression());
        scenarios.count() + self.dropped_claims.len() + self.new_crashes.len()
    }

    /// Why the lack of a regression proves nothing.
    fn no_verdict(&self) -> Option<&'static str> {
        let judged =
            |outcome| matches!(outcome, Some(Outcome::Passed | Outcome::Failed | Outcome::KnownFailure));
        if self.entries.iter().any(|entry| entry.transition == Transition::Undecided) {
            Some("the new run did not judge every scenario that passed before")
        } else if !self.entries.iter().any(|entry| judged(entry.old) && judged(entry.new)) {
            Some("no scenario was judged by both runs")
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests;
