//! The tables that end a run: what is claimed, and the verdicts on it.

use std::iter::once;

use anstyle::Style;

use crate::style::{BAD, DIM, GOOD, HEADING, WARNING, paint};
use crate::text::{Page, count, escape};
use crate::verdict::{AreaVerdict, CORE_AND_EXTENDED, LevelVerdict, Verdict};
use crate::{Level, Report};

pub(super) fn style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Conformant => GOOD.bold(),
        Verdict::Partial => WARNING.bold(),
        Verdict::NotConformant => BAD.bold(),
        Verdict::NotClaimed => DIM,
    }
}

pub(super) fn claims(page: &mut Page, report: &Report) {
    let claimed = [("Features", &report.run.features), ("Kinds", &report.run.kinds)];
    let claimed = claimed.map(|(label, names)| {
        format!("{label}\t{}", if names.is_empty() { "none".into() } else { escape(&names.join(", ")) })
    });
    let unclaimed = report.unclaimed().into_iter().enumerate().map(|(index, (claim, ids))| {
        let label = if index == 0 { "Not claimed" } else { "" };
        format!("{label}\t{} ({})", escape(&claim.to_string()), count(ids.len(), "scenario"))
    });
    page.paragraph(paint(HEADING, "Claims"));
    page.table(claimed.into_iter().chain(unclaimed));
}

pub(super) fn areas(page: &mut Page, report: &Report) {
    let cell = |level: Option<LevelVerdict>| match level {
        Some(level) if level.was_selected() => paint(style(level.verdict), level.in_words()),
        Some(level) => paint(DIM, level.in_words()),
        None => paint(DIM, "-"),
    };
    let (mut rows, mut not_run) = (Vec::new(), Vec::new());
    for &AreaVerdict { area, core, extended, .. } in &report.areas {
        match report.verdict(area, CORE_AND_EXTENDED).filter(LevelVerdict::was_selected) {
            Some(both) => rows.push(format!("{area}\t{}\t{}\t{both}", cell(core), cell(extended))),
            None => not_run.push(area.name()),
        }
    }
    page.paragraph(paint(HEADING, format_args!("Verdict for {}", escape(&report.run.description()))));
    if !rows.is_empty() {
        page.table(once(paint(DIM, "Area\tCore\tExtended\tScenarios")).chain(rows));
    }
    if !not_run.is_empty() {
        page.line(format_args!("  {}", paint(DIM, format_args!("not run: {}", not_run.join(", ")))));
    }
}

pub(super) fn strict(page: &mut Page, report: &Report) {
    let row = |&AreaVerdict { area, .. }| {
        let strict = report.verdict(area, &[Level::Strict]).filter(|it| it.counts.with_result() > 0)?;
        Some(format!("{area}\t{strict}"))
    };
    let rows: Vec<_> = report.areas.iter().filter_map(row).collect();
    if rows.is_empty() {
        return;
    }
    let effect = if report.is_binding(Level::Strict) { "fails the run" } else { "counts only with --strict" };
    let heading = paint(HEADING, "Strict requirements");
    page.paragraph(format_args!("{heading} (apart from the verdict; a failure {effect})"));
    page.table(rows);
}
