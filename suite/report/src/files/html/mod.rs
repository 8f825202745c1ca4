//! `report.html`: one file that loads nothing, and can be read without its script.

mod behaviour;
mod scenario;
mod timeline;

use std::io::{self, Write};

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, UndefinedBehavior, Value, context};

use self::scenario::scenario;
use crate::counts::Counts;
use crate::headline::headline;
use crate::report::Rounds;
use crate::text::{count, duration, escape, escape_lines};
use crate::verdict::{AreaVerdict, CORE_AND_EXTENDED, LevelVerdict};
use crate::{BehaviourComparison, Claim, Level, Outcome, Report};

/// With more failures than this, opening them all would bury the list.
const MOST_OPENED: usize = 10;

pub(super) fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(render(report).map_err(io::Error::other)?.as_bytes())
}

pub(super) fn write_behaviour(comparison: &BehaviourComparison, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(fill("behaviour.html", behaviour::page(comparison)).map_err(io::Error::other)?.as_bytes())
}

fn render(report: &Report) -> Result<String, minijinja::Error> {
    fill("report.html", page(report))
}

fn fill(template: &str, values: Value) -> Result<String, minijinja::Error> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    // A name that ends in `.html` turns escaping on for every value.
    environment.add_template("report.html", include_str!("report.html"))?;
    environment.add_template("scenario.html", include_str!("scenario.html"))?;
    environment.add_template("report.css", include_str!("report.css"))?;
    environment.add_template("report.js", include_str!("report.js"))?;
    environment.add_template("behaviour.html", include_str!("behaviour.html"))?;
    environment.get_template(template)?.render(values)
}

fn page(report: &Report) -> Value {
    let claimed = report.rounds().filter(|rounds| rounds.worst().unclaimed.is_none());
    let (failed, others): (Vec<_>, Vec<_>) =
        claimed.partition(|rounds| rounds.worst().outcome == Outcome::Failed);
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

    let all = LevelVerdict::new(report.scenarios.iter());
    let names = |names: &[String]| names.iter().map(|name| escape(name)).collect::<Value>();
    let (verdict, headline) = headline(report);
    context! {
        subject => escape(&report.run.name_and_version()),
        verdict => verdict.to_string(),
        headline,
        summary => all.map(|all| all.to_string()),
        crashes => report.crashes.iter().map(|crash| escape_lines(crash)).collect::<Value>(),
        no_verdict => report.no_verdict().filter(|_| report.exit_code() == 2),
        varied => report.scenarios.iter().filter(|summary| summary.varied).count(),
        facts => facts(report),
        features => names(&report.run.features),
        kinds => names(&report.run.kinds),
        unclaimed => report.unclaimed().into_iter().map(|(claim, ids)| unclaimed(claim, &ids)).collect::<Value>(),
        areas => report.areas.iter().map(|it| area(report, it)).collect::<Value>(),
        outcomes => outcomes(&all.map(|all| all.counts).unwrap_or_default()),
        groups,
    }
}

fn facts(report: &Report) -> Value {
    let run = &report.run;
    let facts = [
        ("Workers", run.worker_implementation.clone()),
        ("Upgraded from", run.upgraded_from.clone()),
        ("Provider", Some(run.provider.clone())),
        ("Kubernetes", Some(run.kubernetes_version.clone())),
        ("Suite", Some(run.suite_version.clone())),
        ("Started", Some(run.started_at.clone())),
        ("Took", Some(duration(report.duration_ms))),
        ("Time", report.timing.as_ref().map(ToString::to_string)),
        ("Seed", Some(run.seed.to_string())),
        ("Rounds", (run.repeat > 1).then(|| run.repeat.to_string())),
        ("Filters", run.selection()),
        ("Strict failures", run.strict.then(|| "fail the run".into())),
    ];
    let digests = run.digests.iter().map(|(source, digest)| ("Fetched", Some(format!("{source} {digest}"))));
    facts
        .into_iter()
        .chain(report.faults.iter().map(|replays| ("Fault", Some(replays.to_string()))))
        .chain(digests)
        .filter_map(|(name, value)| Some(context! { name, value => escape(&value?) }))
        .collect()
}

fn unclaimed(claim: &Claim, ids: &[&str]) -> Value {
    let (Claim::Feature(name) | Claim::Kind(name)) = claim;
    context! {
        name => escape(name),
        is_kind => matches!(claim, Claim::Kind(_)),
        count => count(ids.len(), "scenario"),
        ids => ids.iter().map(|id| escape(id)).collect::<Value>(),
    }
}

fn area(report: &Report, &AreaVerdict { area, core, extended, .. }: &AreaVerdict) -> Value {
    let level = |level: LevelVerdict| {
        let class = if level.was_selected() { level.verdict.to_string() } else { "not_run".into() };
        context! { class, words => level.in_words() }
    };
    let both = report.verdict(area, CORE_AND_EXTENDED);
    let counts = both.map(|both| both.counts).unwrap_or_default();
    context! {
        name => area.name(),
        title => area.introduction().title.as_str(),
        core => core.map(level),
        extended => extended.map(level),
        counts => both.map(|both| both.to_string()),
        outcomes => outcomes(&counts),
        not_run => counts.not_run,
        strict => report.verdict(area, &[Level::Strict]).map(|strict| strict.to_string()),
    }
}

/// The outcomes that occur, each with its count.
fn outcomes(counts: &Counts) -> Value {
    let describe = |outcome: Outcome| {
        context! { name => outcome.to_string(), words => outcome.in_words(), count => counts.of(outcome) }
    };
    Outcome::WORST_FIRST.into_iter().filter(|&outcome| counts.of(outcome) > 0).map(describe).collect()
}

/// A list of scenarios, whose first `opened` show their details at once.
fn group(name: &str, title: &str, scenarios: &[Rounds], opened: usize) -> Value {
    let scenarios = scenarios.iter().enumerate().map(|(index, &rounds)| scenario(rounds, index < opened));
    context! { name, title, scenarios => scenarios.collect::<Value>() }
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use super::*;
    use crate::samples::{crashed_report, failed_set_up, hostile_report, mixed_report, report, result};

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

    /// The words of a part of a page, without its tags.
    fn words(html: &str) -> String {
        let texts = html.split('<').filter_map(|part| Some(part.split_once('>')?.1));
        texts.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn an_area_has_a_verdict_for_each_level_and_the_claims_are_listed() {
        let page = render(&mixed_report()).unwrap();
        let jobset = words(between(&page, "<a href=\"#jobset\"", "</tr>"));
        assert!(
            jobset.ends_with("conformant not claimed 1 passed, 1 not claimed 1 known failure"),
            "{jobset}"
        );
        assert_eq!(
            words(between(&page, "<dl class=\"claims", "</dl>")),
            "Features Queueing JobSet Kinds job job_set Not claimed JobSetFailureRules ray_job"
        );
        assert!(
            words(between(&page, "<section id=\"not-claimed", "</section>")).contains("ray_job 2 scenarios")
        );
    }

    #[test]
    fn a_failed_set_up_quotes_only_the_requirement_that_it_relies_on() {
        let page = render(&report(vec![failed_set_up()])).unwrap();
        let body = words(between(&page, "<div class=\"body", "</details>"));
        assert!(
            body.starts_with("The set-up failed") && body.contains("MK-01 A MultiKueueCluster"),
            "{body}"
        );
        assert!(!page.contains("GC-12"), "{page}");
    }

    #[test]
    fn a_crash_is_shown_and_is_the_headline() {
        let page = render(&crashed_report()).unwrap();
        assert_eq!(
            words(between(&page, "<title", "</title>")),
            "example 1.2.3: Failed: a controller crashed"
        );
        assert_eq!(words(between(&page, "<h1", "</h1>")), "Failed: a controller crashed");
        assert!(page.contains("panic: index out of range"), "{page}");
    }

    #[test]
    fn markup_and_control_characters_stay_text() {
        let page = render(&hostile_report()).unwrap();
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
