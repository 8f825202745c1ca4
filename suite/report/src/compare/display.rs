//! A [`Comparison`] as plain text.

use std::fmt;

use super::{Comparison, Entry, Shift, same_selection};
use crate::text::{clipped, count, inert};
use crate::{Outcome, RunInfo};

/// A longer list of what is neither alarming nor fixed is only counted.
const LONGEST_MINOR_LIST: usize = 20;

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "old: {}\nnew: {}", describe(&self.old), describe(&self.new))?;
        if !same_selection(&self.old, &self.new) {
            writeln!(f, "note: the two runs had different filters")?;
        }
        if self.old.provider != self.new.provider {
            writeln!(f, "note: the two runs had different providers, which skip different scenarios")?;
        }
        if self.old.suite_version != self.new.suite_version {
            writeln!(f, "note: the suite itself changed between the two runs")?;
        }

        if !self.verdicts.is_empty() {
            writeln!(f, "\nVerdicts")?;
        }
        for (area, was, is) in &self.verdicts {
            writeln!(f, "  {area:21}  {} -> {}", was.in_words(), is.in_words())?;
        }
        for group in self.entries.chunk_by(|a, b| a.shift == b.shift) {
            list(f, group)?;
        }

        let unchanged = self.entries.iter().filter(|entry| entry.shift == Shift::Unchanged).count();
        let unchanged = format!("{} unchanged", count(unchanged, "scenario"));
        match (self.regressions(), self.doubt()) {
            (0, Some(doubt)) => writeln!(f, "\nCannot tell: {doubt}"),
            (0, None) => writeln!(f, "\nNo regression, {unchanged}"),
            (regressions, _) => writeln!(f, "\n{}, {unchanged}", count(regressions, "regression")),
        }
    }
}

fn describe(run: &RunInfo) -> String {
    let selection = run.selection().map(|selection| format!(", selecting {selection}")).unwrap_or_default();
    inert(&format!("{} (suite {}, {}{selection})", run.setting(), run.suite_version, run.started_at))
}

fn list(f: &mut fmt::Formatter<'_>, group: &[Entry]) -> fmt::Result {
    let shift = group[0].shift;
    let heading = match shift {
        Shift::Broke => "Regression: passed before, fails now",
        Shift::NewlyFailing => "Regression: fails now, and was not judged before",
        Shift::NoLongerChecked => "Regression: passed before, is skipped now",
        Shift::Undecided => "Passed before, has no verdict now",
        Shift::Fixed => "Fixed",
        Shift::NewlyPassing => "Passes now, and was not judged before",
        Shift::Other => "Other changes",
        Shift::NotCompared => "Not compared: the new run did not select or does not have it",
        Shift::Unchanged => return Ok(()),
    };
    writeln!(f, "\n{heading} ({})", group.len())?;
    if matches!(shift, Shift::NewlyPassing | Shift::NotCompared) && group.len() > LONGEST_MINOR_LIST {
        return Ok(());
    }
    for entry in group {
        let [old, new] = [entry.old, entry.new].map(|outcome| outcome.map_or("not run", Outcome::in_words));
        let strict = if entry.strict { " (strict)" } else { "" };
        writeln!(f, "  {}{strict}  {old} -> {new}", inert(&entry.id))?;
        if let Some(headline) = &entry.headline {
            writeln!(f, "    {}", clipped(headline, 200))?;
        }
    }
    Ok(())
}
