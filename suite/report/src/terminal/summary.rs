//! What is printed at the end of a run. The verdict comes last, where it stays on the screen.

use super::{LONGEST_HEADLINE, verdicts};
use crate::explanation::message;
use crate::headline::headline;
use crate::report::Rounds;
use crate::style::{BAD, DIM, HEADING, WARNING, paint};
use crate::text::{Page, count, duration, escape, truncate};
use crate::{Outcome, Report};

/// The most scenarios that one list names.
const LONGEST_LIST: usize = 20;

pub(super) fn summary(report: &Report) -> String {
    let mut page = Page::default();
    let ended = |outcome: Outcome| {
        move |rounds: Rounds| {
            let worst = rounds.worst();
            (worst.outcome == outcome).then(|| worst.headline().unwrap_or_default())
        }
    };
    list(&mut page, report, "Failed", ended(Outcome::Failed));
    list(&mut page, report, "Inconclusive", ended(Outcome::Inconclusive));
    list(&mut page, report, "Passed, although listed as a known failure", |rounds| {
        let worst = rounds.worst();
        worst.passed_unexpectedly().then(|| worst.headline().unwrap_or_default())
    });
    let varied = format!("Varied between rounds (seed {})", report.run.seed);
    list(&mut page, report, &varied, Rounds::variation);
    crashes(&mut page, report);
    faults(&mut page, report);
    verdicts::claims(&mut page, report);
    verdicts::areas(&mut page, report);
    verdicts::strict(&mut page, report);
    closing(&mut page, report);
    page.into()
}

/// Names the scenarios of which `remark` has something to say.
fn list<'a>(
    page: &mut Page,
    report: &'a Report,
    heading: &str,
    remark: impl Fn(Rounds<'a>) -> Option<String>,
) {
    let entries: Vec<_> =
        report.rounds().filter_map(|rounds| Some((rounds.worst(), remark(rounds)?))).collect();
    if entries.is_empty() {
        return;
    }
    page.paragraph(paint(HEADING, heading));
    for (result, remark) in entries.iter().take(LONGEST_LIST) {
        let requirements = result.requirement_ids().join(" ");
        page.line(format_args!("  {}  {}", escape(&result.scenario.id), escape(&requirements)));
        if !remark.is_empty() {
            page.line(format_args!("    {}", paint(DIM, truncate(remark, LONGEST_HEADLINE))));
        }
    }
    if entries.len() > LONGEST_LIST {
        page.line(format_args!("  and {} more", entries.len() - LONGEST_LIST));
    }
}

fn crashes(page: &mut Page, report: &Report) {
    if !report.crashes.is_empty() {
        page.paragraph(paint(BAD.bold(), "Crashed while no scenario ran"));
    }
    for crash in &report.crashes {
        message(page, crash);
    }
}

fn faults(page: &mut Page, report: &Report) {
    if !report.faults.is_empty() {
        page.paragraph(paint(HEADING, "Faults"));
    }
    for replays in &report.faults {
        page.line(format_args!("  {}", escape(&replays.to_string())));
        for scenario in replays.unconfirmed.iter().take(LONGEST_LIST) {
            page.line(format_args!("    {}", paint(DIM, truncate(scenario, LONGEST_HEADLINE))));
        }
    }
}

fn closing(page: &mut Page, report: &Report) {
    let totals = report.totals();
    let (verdict, headline) = headline(report);
    page.paragraph(paint(verdicts::style(verdict), headline));
    if let (2, Some(why)) = (report.exit_code(), report.no_verdict()) {
        page.line(paint(WARNING.bold(), format_args!("No verdict: {why}.")));
    }
    let mut also = Vec::new();
    if totals.known_failure > 0 {
        also.push(count(totals.known_failure, "known failure"));
    }
    if totals.inconclusive > 0 {
        also.push(format!("{} inconclusive", totals.inconclusive));
    }
    let also = if also.is_empty() { String::new() } else { format!(", with {}", also.join(" and ")) };
    if let Some(timing) = &report.timing {
        page.line(paint(DIM, format_args!("Time: {}", escape(&timing.to_string()))));
    }
    page.line(format_args!("Finished in {}{also}", duration(report.duration_ms)));
    // Scripts match this line, so it has one form and no colour.
    page.line(format_args!("{} passed, {} failed, {} skipped", totals.passed, totals.failed, totals.skipped));
}
