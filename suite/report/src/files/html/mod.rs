//! `report.html`: one file that loads nothing, and can be read without its script.

mod timeline;

use std::io::{self, Write};

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, UndefinedBehavior, Value, context};

use crate::report::Rounds;
use crate::text::{duration, inert, inert_lines, moment};
use crate::verdict::{AreaVerdict, Counts, Verdict};
use crate::{Failure, Level, LogLine, Outcome, Report, Requirement, ScenarioResult};

/// With more failures than this, opening them all would bury the list.
const MOST_OPENED: usize = 10;

pub(super) fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(render(report).map_err(io::Error::other)?.as_bytes())
}

fn render(report: &Report) -> Result<String, minijinja::Error> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    // A name that ends in `.html` turns escaping on for every value.
    environment.add_template("report.html", include_str!("report.html"))?;
    environment.add_template("scenario.html", include_str!("scenario.html"))?;
    environment.add_template("report.css", include_str!("report.css"))?;
    environment.add_template("report.js", include_str!("report.js"))?;
    environment.get_template("report.html")?.render(page(report))
}

fn page(report: &Report) -> Value {
    let (failed, others): (Vec<_>, Vec<_>) =
        report.rounds().partition(|rounds| rounds.worst().outcome == Outcome::Failed);
    let (inconclusive, others): (Vec<_>, Vec<_>) =
        others.into_iter().partition(|rounds| rounds.worst().outcome == Outcome::Inconclusive);

    let mut groups = vec![
        group("failed", "Failed", &failed, MOST_OPENED),
        group("inconclusive", "Inconclusive", &inconclusive, usize::from(failed.is_empty())),
    ];
    groups.extend(others.chunk_by(|a, b| a.worst().scenario.area == b.worst().scenario.area).map(|rounds| {
        let area = rounds[0].worst().scenario.area;
        group(&area.to_string(), &area.introduction().title, rounds, 0)
    }));

    let counts: Counts = report.scenarios.iter().map(|standing| standing.outcome).collect();
    let (verdict, headline) = headline(report);
    context! {
        subject => inert(&report.run.subject()),
        verdict => verdict.to_string(),
        headline,
        summary => counts.to_string(),
        no_verdict => report.no_verdict().filter(|_| report.exit_code() == 2),
        varied => report.scenarios.iter().filter(|standing| standing.varied).count(),
        facts => facts(report),
        areas => report.areas.iter().map(area).collect::<Value>(),
        outcomes => shares(&counts),
        groups,
    }
}

/// The verdict over all areas, and the sentence that gives it.
fn headline(report: &Report) -> (Verdict, String) {
    let areas = |verdict| report.areas.iter().filter(|area| area.verdict == verdict).count();
    let all = report.areas.len();
    match (areas(Verdict::NotConformant), areas(Verdict::Conformant)) {
        (0, conformant) if conformant == all => {
            (Verdict::Conformant, format!("Conformant in all {all} areas"))
        }
        (0, 0) => (Verdict::Partial, "No area was judged in full".into()),
        (0, conformant) => (Verdict::Partial, format!("Conformant in {conformant} of {all} areas")),
        (failed, _) => (Verdict::NotConformant, format!("Not conformant in {failed} of {all} areas")),
    }
}

fn facts(report: &Report) -> Value {
    let run = &report.run;
    let facts = [
        ("Provider", Some(run.provider.clone())),
        ("Kubernetes", Some(run.kubernetes_version.clone())),
        ("Suite", Some(run.suite_version.clone())),
        ("Started", Some(run.started_at.clone())),
        ("Took", Some(duration(report.duration_ms))),
        ("Seed", Some(run.seed.to_string())),
        ("Rounds", (run.repeat > 1).then(|| run.repeat.to_string())),
        ("Filters", run.selection()),
        ("Strict failures", run.strict.then(|| "fail the run".into())),
    ];
    facts.into_iter().filter_map(|(name, value)| Some(context! { name, value => inert(&value?) })).collect()
}

fn area(area: &AreaVerdict) -> Value {
    context! {
        name => area.area.to_string(),
        title => area.area.introduction().title.as_str(),
        verdict => area.verdict.to_string(),
        words => area.verdict.in_words(),
        counts => area.conformance.to_string(),
        shares => shares(&area.conformance),
        not_run => area.conformance.not_run,
        strict => area.strict.to_string(),
    }
}

/// The outcomes that occur, each with its count.
fn shares(counts: &Counts) -> Value {
    let share = |outcome: Outcome| {
        context! { outcome => outcome.to_string(), words => outcome.in_words(), count => counts.of(outcome) }
    };
    Outcome::WORST_FIRST.into_iter().filter(|&outcome| counts.of(outcome) > 0).map(share).collect()
}

/// A list of scenarios, whose first `opened` show their details at once.
fn group(name: &str, title: &str, scenarios: &[Rounds], opened: usize) -> Value {
    let scenarios = scenarios.iter().enumerate().map(|(index, &rounds)| scenario(rounds, index < opened));
    context! { name, title, scenarios => scenarios.collect::<Value>() }
}

fn scenario(rounds: Rounds, open: bool) -> Value {
    let result = rounds.worst();
    let info = &result.scenario;
    let location = result.failure.as_ref().and_then(|failure| failure.location.as_ref());
    context! {
        open,
        id => inert(&info.id),
        outcome => result.outcome.to_string(),
        words => result.outcome.in_words(),
        strict => info.level() == Level::Strict,
        time => (result.outcome != Outcome::Skipped).then(|| duration(result.duration_ms)),
        proves => inert(&info.requirements.join(" ")),
        requirements => info.known_requirements().map(requirement).collect::<Value>(),
        location => inert(location.unwrap_or(&info.source)),
        headline => result.headline().filter(|_| result.outcome != Outcome::Passed).map(inert),
        reason => result.reason.as_deref().map(inert_lines),
        passed_unexpectedly => result.passed_unexpectedly(),
        variation => rounds.variation(),
        round => result.round,
        failure => result.failure.as_ref().map(failure),
        timeline => timeline::draw(result),
        log => log(result),
        rerun => inert(&result.rerun),
    }
}

fn requirement(requirement: &Requirement) -> Value {
    context! {
        id => requirement.id.as_str(),
        level => requirement.level.to_string(),
        title => requirement.title.as_str(),
        // Prose and code take turns.
        parts => requirement.text.split('`').collect::<Value>(),
        caveat => requirement.tests.caveat(),
        documented => requirement.documented.iter().map(String::as_str).collect::<Value>(),
    }
}

fn failure(failure: &Failure) -> Value {
    let diff =
        failure.diff().into_iter().map(|line| context! { side => line.side.to_string(), text => line.text });
    context! { message => inert_lines(&failure.message), legend => failure.legend(), diff => diff.collect::<Value>() }
}

fn log(result: &ScenarioResult) -> Value {
    let line = |line: &LogLine| {
        let source = inert(&format!("{}, {}", line.cluster, line.process));
        context! { time => moment(line.at_ms), source, text => inert_lines(&line.text) }
    };
    result.log.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use insta::assert_snapshot;
    use rstest::rstest;

    use super::*;
    use crate::samples::{HOSTILE, hostile_result, mixed_report, report, result, run};
    use crate::{Area, RunInfo};

    /// The part of a page from `start` up to the next `end`.
    fn between<'a>(page: &'a str, start: &str, end: &str) -> &'a str {
        let rest = &page[page.find(start).unwrap()..];
        &rest[..rest.find(end).unwrap()]
    }

    #[test]
    fn a_failure_comes_first_and_is_open() {
        assert_snapshot!(between(&render(&mixed_report()).unwrap(), "<details", "</details>"));
    }

    #[test]
    fn only_the_first_of_many_failures_are_open() {
        let results = (0..30).map(|n| result(&format!("jobset::a::{n}"), "JS-01", Outcome::Failed));
        let page = render(&report(results.collect())).unwrap();
        assert_eq!((page.matches("<details").count(), page.matches(" open>").count()), (30, MOST_OPENED));
    }

    #[rstest]
    #[case::all_passed(Outcome::Passed, 8, "Conformant in all 8 areas")]
    #[case::some_ran(Outcome::Passed, 3, "Conformant in 3 of 8 areas")]
    #[case::all_skipped(Outcome::Skipped, 8, "No area was judged in full")]
    #[case::nothing_ran(Outcome::Passed, 0, "No area was judged in full")]
    #[case::known_failures(Outcome::KnownFailure, 2, "Not conformant in 2 of 8 areas")]
    fn the_heading_is_the_verdict(#[case] outcome: Outcome, #[case] areas: usize, #[case] expected: &str) {
        let results = Area::all().take(areas).map(|area| result(&format!("{area}::a"), "SUS-01", outcome));
        let page = render(&report(results.collect())).unwrap();
        assert!(between(&page, "<h1", "</h1>").ends_with(expected), "{page}");
    }

    #[test]
    fn markup_and_control_characters_stay_text() {
        let run = RunInfo { implementation: HOSTILE.into(), filters: vec![HOSTILE.into()], ..run() };
        let page = render(&Report::new(run, &[], vec![hostile_result()], Duration::ZERO)).unwrap();
        assert_eq!(page.matches("<script").count(), 1, "only the page's own script");
        assert!(page.contains("&lt;script&gt;alert(1)") && page.contains("&amp;amp;{{ 7 * 7 }}"));
        assert!(!page.contains("\"'>") && !page.contains(['\0', '\x1b', '\r', '\u{202e}']));
    }

    #[test]
    fn the_page_loads_nothing() {
        let page = render(&mixed_report()).unwrap();
        for loader in [" src=", "<link", "url(", "@import"] {
            assert!(!page.contains(loader), "the page has `{loader}`");
        }
    }
}
