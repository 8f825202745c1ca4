//! What is printed at the end of a run. The verdict comes last, where it stays on the screen.

use super::LONGEST_HEADLINE;
use super::style::{BAD, DIM, DOUBT, GOOD, HEADING, paint};
use crate::report::Rounds;
use crate::text::{Page, clipped, count, duration, inert};
use crate::verdict::{AreaVerdict, Verdict};
use crate::{Level, Outcome, Report};

/// The most scenarios that one list names.
const LONGEST_LIST: usize = 20;

pub(super) fn summary(report: &Report) -> String {
    let mut page = Page::default();
    let ended = |outcome: Outcome| {
        move |rounds: Rounds| {
            let worst = rounds.worst();
            (worst.outcome == outcome).then(|| worst.headline().unwrap_or_default().to_owned())
        }
    };
    list(&mut page, report, "Failed", ended(Outcome::Failed));
    list(&mut page, report, "Inconclusive", ended(Outcome::Inconclusive));
    list(&mut page, report, "Passed, although listed as a known failure", |rounds| {
        let worst = rounds.worst();
        worst.passed_unexpectedly().then(|| worst.headline().unwrap_or_default().to_owned())
    });
    let varied = format!("Varied between rounds (seed {})", report.run.seed);
    list(&mut page, report, &varied, Rounds::variation);
    verdicts(&mut page, report);
    strict(&mut page, report);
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
        report.rounds().filter_map(|rounds| Some((&rounds.worst().scenario, remark(rounds)?))).collect();
    if entries.is_empty() {
        return;
    }
    page.paragraph(paint(HEADING, heading));
    for (scenario, remark) in entries.iter().take(LONGEST_LIST) {
        page.line(format_args!("  {}  {}", inert(&scenario.id), inert(&scenario.requirements.join(" "))));
        if !remark.is_empty() {
            page.line(format_args!("    {}", paint(DIM, clipped(remark, LONGEST_HEADLINE))));
        }
    }
    if entries.len() > LONGEST_LIST {
        page.line(format_args!("  and {} more", entries.len() - LONGEST_LIST));
    }
}

fn verdicts(page: &mut Page, report: &Report) {
    page.paragraph(paint(HEADING, format_args!("Verdict for {}", inert(&report.run.setting()))));
    let (judged, unjudged): (Vec<&AreaVerdict>, Vec<_>) =
        report.areas.iter().partition(|area| area.conformance.with_result() > 0);
    for AreaVerdict { area, verdict, conformance, .. } in judged {
        let style = match verdict {
            Verdict::Conformant => GOOD,
            Verdict::Partial => DOUBT,
            Verdict::NotConformant => BAD,
        };
        let verdict = paint(style.bold(), format_args!("{:14}", verdict.in_words()));
        page.line(format_args!("  {area:21}  {verdict}  {conformance}"));
    }
    if !unjudged.is_empty() {
        let names: Vec<_> = unjudged.iter().map(|area| area.area.to_string()).collect();
        page.line(format_args!("  {}", paint(DIM, format_args!("not run: {}", names.join(", ")))));
    }
}

fn strict(page: &mut Page, report: &Report) {
    let areas: Vec<_> = report.areas.iter().filter(|area| area.strict.with_result() > 0).collect();
    if areas.is_empty() {
        return;
    }
    let effect = if report.is_binding(Level::Strict) { "fails the run" } else { "counts only with --strict" };
    let heading = paint(HEADING, "Strict requirements");
    page.paragraph(format_args!("{heading} (apart from the verdict; a failure {effect})"));
    for AreaVerdict { area, strict, .. } in areas {
        page.line(format_args!("  {area:21}  {strict}"));
    }
}

fn closing(page: &mut Page, report: &Report) {
    let totals = report.totals();
    page.blank();
    if let (2, Some(why)) = (report.exit_code(), report.no_verdict()) {
        page.line(paint(DOUBT.bold(), format_args!("No verdict: {why}.")));
    }
    let mut also = Vec::new();
    if totals.known_failure > 0 {
        also.push(count(totals.known_failure, "known failure"));
    }
    if totals.inconclusive > 0 {
        also.push(format!("{} inconclusive", totals.inconclusive));
    }
    let also = if also.is_empty() { String::new() } else { format!(", with {}", also.join(" and ")) };
    page.line(format_args!("Finished in {}{also}", duration(report.duration_ms)));
    // Scripts match this line, so it has one form and no colour.
    page.line(format_args!("{} passed, {} failed, {} skipped", totals.passed, totals.failed, totals.skipped));
}
