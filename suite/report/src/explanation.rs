//! The block of text that explains a result, for the terminal and for JUnit.

use anstyle::Style;

use crate::diff::Side;
use crate::style::{BAD, DIM, GOOD, HEADING, WARNING, paint};
use crate::text::{Page, align, count, escape, timestamp, truncate, wrap};
use crate::{Change, Failure, LogLine, Outcome, Requirement, ScenarioResult};

const PROSE_WIDTH: usize = 96;
const LONGEST_LINE: usize = 400;
const LONGEST_MESSAGE_LINE: usize = 2000;

/// How much of a long list is shown. The end tells most: it is what happened just before the failure.
#[derive(Clone, Copy)]
struct Excerpt {
    first: usize,
    last: usize,
    noun: &'static str,
}

const MESSAGE: Excerpt = Excerpt { first: 30, last: 30, noun: "line" };
const DIFF: Excerpt = Excerpt { first: 60, last: 20, noun: "line" };
const TIMELINE: Excerpt = Excerpt { first: 10, last: 30, noun: "change" };
const LOG: Excerpt = Excerpt { first: 0, last: 20, noun: "line" };

impl Excerpt {
    /// Shows the two ends of `items`, which `render` turns into one line each.
    fn show<T>(self, page: &mut Page, indent: &str, items: &[T], render: impl Fn(&[&T]) -> Vec<String>) {
        let left_out = match items.len().saturating_sub(self.first + self.last) {
            // The notice would take as much room as the line that it hides.
            1 => 0,
            left_out => left_out,
        };
        let (first, rest) = items.split_at(self.first.min(items.len()));
        let shown: Vec<_> = first.iter().chain(&rest[left_out..]).collect();
        for (index, line) in render(&shown).into_iter().enumerate() {
            if left_out > 0 && index == self.first {
                let notice = format!("... {} left out; --report-dir keeps all", count(left_out, self.noun));
                page.line(format_args!("{indent}{}", paint(DIM, notice)));
            }
            page.line(format_args!("{indent}{line}"));
        }
    }
}

/// Styled text that starts with a blank line.
pub(crate) fn explain(result: &ScenarioResult) -> String {
    let mut page = Page::default();
    page.blank();
    if let Some(notice) = result.set_up_notice() {
        page.line(format_args!("  {}", paint(WARNING, escape(&notice))));
        page.blank();
    }
    // An inconclusive result says nothing about the requirements.
    if result.outcome != Outcome::Inconclusive {
        result.requirements().for_each(|proved| requirement(&mut page, proved));
    }
    let location = result.failure.as_ref().and_then(|failure| failure.location.as_ref());
    page.line(format_args!("  at {}", escape(location.unwrap_or(&result.scenario.source))));

    if let Some(reason) = &result.reason {
        page.blank();
        message(&mut page, reason);
    }
    if let Some(failed) = &result.failure {
        failure(&mut page, failed);
    }
    timeline(&mut page, &result.timeline);
    log(&mut page, &result.log);
    page.paragraph(format_args!("  {} {}", paint(HEADING, "Rerun:"), escape(&result.rerun)));
    page.into()
}

fn requirement(page: &mut Page, requirement: &Requirement) {
    page.line(format_args!(
        "  {}",
        paint(HEADING, format_args!("{}  {}", requirement.id, requirement.title))
    ));
    let indent = " ".repeat(requirement.id.len() + 4);
    let mut prose = |style: Style, text: &str| {
        for line in wrap(text, PROSE_WIDTH) {
            page.line(format_args!("{indent}{}", paint(style, line)));
        }
    };
    prose(Style::new(), &requirement.text);
    if let Some(caveat) = requirement.tests.caveat() {
        prose(WARNING, caveat);
    }
    for link in &requirement.documented {
        prose(DIM, link);
    }
}

/// Indents outside text, of which a very long one keeps only its ends.
pub(crate) fn message(page: &mut Page, text: &str) {
    let lines: Vec<_> = text.lines().collect();
    MESSAGE.show(page, "  ", &lines, |lines| {
        lines.iter().map(|line| truncate(line, LONGEST_MESSAGE_LINE)).collect()
    });
}

fn failure(page: &mut Page, failure: &Failure) {
    page.blank();
    let text = failure.message.trim_end();
    match failure.legend() {
        None => message(page, text),
        Some(legend) if text.contains('\n') => message(page, &format!("{text}\n({legend}):")),
        Some(legend) => message(page, &format!("{} ({legend}):", text.trim_end_matches([':', '.']))),
    }
    DIFF.show(page, "    ", &failure.diff(), |lines| {
        let style = |side| match side {
            Side::Both => Style::new(),
            Side::Expected => GOOD,
            Side::Actual => BAD,
            Side::Gap => DIM,
        };
        lines.iter().map(|line| paint(style(line.side), truncate(&line.text, LONGEST_LINE))).collect()
    });
}

fn timeline(page: &mut Page, changes: &[Change]) {
    if changes.is_empty() {
        return;
    }
    page.paragraph(format_args!("  {}", paint(HEADING, "Timeline")));
    TIMELINE.show(page, "    ", changes, |changes| {
        let row = |change: &&Change| {
            let object = format!("{} {}", change.kind, change.name);
            let cells = [&change.cluster, &object, &change.writer, &change.summary];
            (change.at_ms, cells.map(|cell| truncate(cell, LONGEST_LINE)).join("\t"))
        };
        table(&changes.iter().map(row).collect::<Vec<_>>())
    });
}

/// One section for each process, so that a talkative one cannot crowd out the others.
fn log(page: &mut Page, lines: &[LogLine]) {
    let mut lines: Vec<_> = lines.iter().collect();
    lines.sort_by_key(|line| (&line.cluster, &line.process));
    for section in lines.chunk_by(|a, b| a.cluster == b.cluster && a.process == b.process) {
        let source = escape(&format!("{}, {}", section[0].cluster, section[0].process));
        page.paragraph(format_args!("  {} ({source})", paint(HEADING, "Log")));
        LOG.show(page, "    ", section, |lines| {
            let rows = lines.iter().map(|line| (line.at_ms, truncate(&line.text, LONGEST_LINE)));
            table(&rows.collect::<Vec<_>>())
        });
    }
}

/// Aligns rows that each have a time, and cells separated by tabs.
fn table(rows: &[(u64, String)]) -> Vec<String> {
    let width = rows.iter().map(|(at_ms, _)| timestamp(*at_ms).len()).max().unwrap_or(0);
    let time = |at_ms| paint(DIM, format_args!("{:>width$}", timestamp(at_ms)));
    align(rows.iter().map(|(at_ms, cells)| format!("{}\t{cells}", time(*at_ms))))
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use super::*;
    use crate::samples::{change, hostile_result, log_line, result};
    use crate::style::plain;

    #[test]
    fn long_timelines_and_logs_keep_their_ends() {
        let talkative = (0..50).map(|n| log_line(n * 200, "manager", &format!("INFO reconciled {n}")));
        let result = ScenarioResult {
            timeline: (0..100)
                .map(|n| change(n * 110, "manager", "Job a", "suite", &format!("#{n}")))
                .collect(),
            log: [log_line(5, "worker1", "ERROR the only line")].into_iter().chain(talkative).collect(),
            ..result("jobset::a", "JS-10", Outcome::Failed)
        };
        assert_snapshot!(plain(&explain(&result)));
    }

    #[test]
    fn a_failure_of_kubernetes_itself_says_so() {
        let text = plain(&explain(&result("managed_by::a", "MBY-13", Outcome::Failed)));
        assert!(text.contains("This tests Kubernetes, not the implementation"), "{text}");
    }

    #[test]
    fn text_from_a_cluster_cannot_steer_the_terminal() {
        let text = explain(&hostile_result());
        assert!(text.contains(r"\u{1b}[2J"), "{text}");
        assert!(!text.contains("\x1b[2J") && !text.contains(['\r', '\0', '\u{202e}']), "{text:?}");
    }
}
