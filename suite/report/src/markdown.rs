//! A run's verdict as Markdown, short enough for a job summary or a comment.

use crate::headline::headline;
use crate::text::{Page, count, truncate};
use crate::verdict::{AreaVerdict, CORE_AND_EXTENDED, LevelVerdict};
use crate::{Outcome, Report};

const MOST_FAILURES: usize = 50;
const LONGEST_TEXT: usize = 300;

pub fn markdown_summary(report: &Report) -> String {
    let mut page = Page::default();
    page.line(format_args!("## {}", headline(report).1));
    page.paragraph(text(&report.run.description()));
    if let Some(reason) = report.no_verdict() {
        page.paragraph(format_args!("There is no verdict: {reason}."));
    }

    page.paragraph("| Area | Core | Extended | Scenarios |\n|---|---|---|---|");
    let cell = |level: Option<LevelVerdict>| level.map_or("-", |level| level.in_words());
    for &AreaVerdict { area, core, extended, .. } in &report.areas {
        if let Some(both) = report.verdict(area, CORE_AND_EXTENDED).filter(LevelVerdict::was_selected) {
            page.line(format_args!("| `{area}` | {} | {} | {both} |", cell(core), cell(extended)));
        }
    }

    let worst = report.rounds().map(crate::report::Rounds::worst);
    let failures: Vec<_> =
        worst.filter(|it| matches!(it.outcome, Outcome::Failed | Outcome::Inconclusive)).collect();
    if !failures.is_empty() {
        page.paragraph("| Scenario | Outcome | Why |\n|---|---|---|");
    }
    for result in failures.iter().take(MOST_FAILURES) {
        let (id, why) = (text(&result.scenario.id), text(&result.headline().unwrap_or_default()));
        page.line(format_args!("| {id} | {} | {why} |", result.outcome.in_words()));
    }
    if failures.len() > MOST_FAILURES {
        page.paragraph(format_args!(
            "The report has {}.",
            count(failures.len() - MOST_FAILURES, "further failure")
        ));
    }
    for replays in &report.faults {
        page.paragraph(format_args!("Fault {}", text(&replays.to_string())));
    }
    for crash in &report.crashes {
        page.paragraph(text(crash));
    }
    page.into()
}

/// Outside text as one line, in which nothing is markup. CommonMark lets a backslash escape any punctuation.
fn text(outside: &str) -> String {
    let escape =
        |character: char| character.is_ascii_punctuation().then_some('\\').into_iter().chain([character]);
    truncate(outside, LONGEST_TEXT).chars().flat_map(escape).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn outside_text_is_no_markup() {
        assert_eq!(text("a|b\n<img> [x](y) `z`"), r"a\|b\\n\<img\> \[x\]\(y\) \`z\`");
    }
}
