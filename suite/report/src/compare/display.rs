//! A [`Comparison`] as plain text.

use std::fmt;

use super::{Comparison, Entry, Transition, VerdictChange};
use crate::text::{align, count, escape, truncate};
use crate::{Outcome, RunInfo};

/// A longer list of what is neither alarming nor fixed is only counted.
const LONGEST_MINOR_LIST: usize = 20;
const LONGEST_LINE: usize = 300;

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "old: {}\nnew: {}", describe(&self.old), describe(&self.new))?;
        if !self.new.selects_as(&self.old) {
            writeln!(f, "note: the two runs had different filters")?;
        }
        if self.old.provider != self.new.provider {
            writeln!(f, "note: the two runs had different providers, which skip different scenarios")?;
        }
        if self.old.suite_version != self.new.suite_version {
            writeln!(f, "note: the suite itself changed between the two runs")?;
        }

        section(f, "Verdicts", &align(self.verdicts.iter().map(verdict)))?;
        section(f, "Regression: a controller crashed while no scenario ran", &self.new_crashes)?;
        section(f, "Regression: no longer claimed", &self.dropped_claims)?;
        section(f, "Newly claimed", &self.added_claims)?;
        for group in self.entries.chunk_by(|a, b| a.transition == b.transition) {
            list(f, group)?;
        }

        let unchanged = self.entries.iter().filter(|entry| entry.transition == Transition::Unchanged).count();
        let unchanged = format!("{} unchanged", count(unchanged, "scenario"));
        match (self.regressions(), self.no_verdict()) {
            (0, Some(why)) => writeln!(f, "\nCannot tell: {why}"),
            (0, None) => writeln!(f, "\nNo regression, {unchanged}"),
            (regressions, _) => writeln!(f, "\n{}, {unchanged}", count(regressions, "regression")),
        }
    }
}

fn describe(run: &RunInfo) -> String {
    let selection = run.selection().map(|selection| format!(", selecting {selection}")).unwrap_or_default();
    escape(&format!("{} (suite {}, {}{selection})", run.description(), run.suite_version, run.started_at))
}

fn verdict(VerdictChange { area, level, old, new }: &VerdictChange) -> String {
    let level = level.map_or("overall".into(), |level| level.to_string());
    format!("{area}\t{level}\t{} -> {}", old.in_words(), new.in_words())
}

fn section(f: &mut fmt::Formatter<'_>, heading: &str, lines: &[impl ToString]) -> fmt::Result {
    if !lines.is_empty() {
        writeln!(f, "\n{heading}")?;
    }
    lines.iter().try_for_each(|line| writeln!(f, "  {}", truncate(&line.to_string(), LONGEST_LINE)))
}

fn list(f: &mut fmt::Formatter<'_>, group: &[Entry]) -> fmt::Result {
    let transition = group[0].transition;
    let heading = match transition {
        Transition::Broke => "Regression: passed before, fails now",
        Transition::NewlyFailing => "Regression: fails now, and was not judged before",
        Transition::NoLongerChecked => "Regression: passed before, is skipped now",
        Transition::Undecided => "Passed before, has no verdict now",
        Transition::Fixed => "Fixed",
        Transition::NewlyPassing => "Passes now, and was not judged before",
        Transition::Other => "Other changes",
        Transition::NotCompared => "Not compared: the new run did not select or does not have it",
        Transition::Unchanged => return Ok(()),
    };
    writeln!(f, "\n{heading} ({})", group.len())?;
    if matches!(transition, Transition::NewlyPassing | Transition::NotCompared)
        && group.len() > LONGEST_MINOR_LIST
    {
        return Ok(());
    }
    for entry in group {
        let [old, new] = [entry.old, entry.new].map(|outcome| outcome.map_or("not run", Outcome::in_words));
        let strict = if entry.strict { " (strict)" } else { "" };
        writeln!(f, "  {}{strict}  {old} -> {new}", escape(&entry.id))?;
        if let Some(headline) = &entry.headline {
            writeln!(f, "    {}", truncate(headline, LONGEST_LINE))?;
        }
    }
    Ok(())
}
