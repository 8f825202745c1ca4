//! What changed between two runs: the upgrade check.

mod display;

use std::collections::{BTreeMap, HashMap};

use crate::verdict::{Standing, Verdict};
use crate::{Area, Level, Outcome, Report, RunInfo};

/// What became of a scenario. The order is that of the output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Shift {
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

impl Shift {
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
    shift: Shift,
    old: Option<Outcome>,
    new: Option<Outcome>,
    /// Why it did not pass in the new run.
    headline: Option<String>,
}

/// The differences between two runs. Its `Display` is the output of `batch-conformance compare`.
#[derive(Debug)]
pub struct Comparison {
    old: RunInfo,
    new: RunInfo,
    /// The areas that both runs judged, and judged differently.
    verdicts: Vec<(Area, Verdict, Verdict)>,
    /// Every scenario that has a result in either run, by shift, area and id.
    entries: Vec<Entry>,
}

pub fn compare(old: &Report, new: &Report) -> Comparison {
    let mut pairs: BTreeMap<_, [Option<&Standing>; 2]> = BTreeMap::new();
    for (side, report) in [old, new].into_iter().enumerate() {
        for standing in &report.scenarios {
            pairs.entry((standing.area, &standing.id)).or_default()[side] = Some(standing);
        }
    }
    let worst: HashMap<_, _> =
        new.rounds().map(|rounds| (&rounds.worst().scenario.id, rounds.worst())).collect();
    // Then whatever the old run selected, the new one selected too.
    let covers = new.run.selection().is_none() || same_selection(&old.run, &new.run);

    let mut entries: Vec<_> = pairs
        .into_iter()
        .filter_map(|((_, id), [before, after])| {
            let level = after.or(before)?.level;
            let [was, is] = [before, after].map(|standing| standing?.outcome);
            was.or(is)?;
            let unpassed = worst.get(id).filter(|result| result.outcome != Outcome::Passed);
            Some(Entry {
                id: id.clone(),
                strict: level == Level::Strict,
                shift: Shift::between(was, is, new.is_binding(level), covers && after.is_some()),
                old: was,
                new: is,
                headline: unpassed.and_then(|result| result.headline()).map(Into::into),
            })
        })
        .collect();
    entries.sort_by_key(|entry| entry.shift);

    let verdict = |report: &Report, area| {
        let judged = report.areas.iter().find(|found| found.area == area)?;
        (judged.conformance.with_result() > 0).then_some(judged.verdict)
    };
    let verdicts = Area::all()
        .filter_map(|area| Some((area, verdict(old, area)?, verdict(new, area)?)))
        .filter(|(_, was, is)| was != is)
        .collect();
    Comparison { old: old.run.clone(), new: new.run.clone(), verdicts, entries }
}

fn same_selection(old: &RunInfo, new: &RunInfo) -> bool {
    let same =
        |a: &[String], b: &[String]| a.iter().all(|x| b.contains(x)) && b.iter().all(|x| a.contains(x));
    same(&old.filters, &new.filters) && same(&old.skips, &new.skips)
}

impl Comparison {
    pub fn has_regression(&self) -> bool {
        self.regressions() > 0
    }

    /// 1 on a regression, else 2 if the runs cannot rule one out, else 0.
    pub fn exit_code(&self) -> u8 {
        if self.has_regression() {
            1
        } else if self.doubt().is_some() {
            2
        } else {
            0
        }
    }

    fn regressions(&self) -> usize {
        self.entries.iter().filter(|entry| entry.shift.is_regression()).count()
    }

    /// Why the lack of a regression proves nothing.
    fn doubt(&self) -> Option<&'static str> {
        let judged =
            |outcome| matches!(outcome, Some(Outcome::Passed | Outcome::Failed | Outcome::KnownFailure));
        if self.entries.iter().any(|entry| entry.shift == Shift::Undecided) {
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
