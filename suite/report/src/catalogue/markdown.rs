//! The generated `docs/requirements.md`.

use std::collections::BTreeSet;

use requirements::{Area, Level, Requirement, requirements};

use crate::ScenarioInfo;
use crate::text::Page;

const PREAMBLE: &str = include_str!("preamble.md");

/// The page that lists every requirement with the scenarios that prove it.
pub fn requirements_markdown(scenarios: &[ScenarioInfo]) -> String {
    let mut page = Page::default();
    page.line(PREAMBLE);
    page.line("| Area | Filter | Core | Extended | Strict |");
    page.line("|---|---|--:|--:|--:|");
    for area in Area::all() {
        let title = &area.introduction().title;
        let [core, extended, strict] = [Level::Core, Level::Extended, Level::Strict]
            .map(|level| of_area(area).filter(|requirement| requirement.level == level).count());
        let link = format!("[{title}](#{})", title.to_lowercase().replace(' ', "-"));
        page.line(format_args!("| {link} | `{area}::` | {core} | {extended} | {strict} |"));
    }
    for area in Area::all() {
        introduce(&mut page, area);
        for requirement in of_area(area) {
            describe(&mut page, requirement, scenarios);
        }
    }
    page.into()
}

fn of_area(area: Area) -> impl Iterator<Item = &'static Requirement> {
    requirements().iter().filter(move |requirement| requirement.area == area)
}

fn introduce(page: &mut Page, area: Area) {
    let introduction = area.introduction();
    page.paragraph(format_args!("## {}", introduction.title));
    page.paragraph(&introduction.summary);
    let terms = introduction.glossary.iter().map(|term| format!("{} | {}", term.term, term.meaning));
    table(page, &["Term", "Meaning"], terms);
    let features = area.features().map(|feature| {
        let requires: Vec<_> = feature.requires().map(|required| format!("`{required}`")).collect();
        format!("`{feature}` | {} | {}", feature.declaration().meaning, requires.join(", "))
    });
    table(page, &["Feature", "Claims", "Requires"], features);
    let profiles = area.profiles().filter_map(|it| Some(format!("`{it}` | {}", it.declaration()?.meaning)));
    table(page, &["Profile", "Configuration"], profiles);
    if let Some(not_covered) = &introduction.not_covered {
        page.paragraph(format_args!("Not covered: {not_covered}"));
    }
}

/// One without rows is left out.
fn table(page: &mut Page, columns: &[&str], rows: impl Iterator<Item = String>) {
    for (index, row) in rows.enumerate() {
        if index == 0 {
            page.paragraph(format_args!("| {} |", columns.join(" | ")));
            page.line(format_args!("|{}", "---|".repeat(columns.len())));
        }
        page.line(format_args!("| {row} |"));
    }
}

fn describe(page: &mut Page, requirement: &Requirement, scenarios: &[ScenarioInfo]) {
    // The heading is the id alone, so that `requirements.md#sus-01` outlives a change of title.
    page.paragraph(format_args!("### {}", requirement.id));
    page.paragraph(format_args!("**{}** {}", requirement.title, requirement.text));
    if let Some(caveat) = requirement.tests.caveat() {
        page.paragraph(format_args!("*{caveat}*"));
    }
    let needs = requirement.needs.as_ref().map(|needs| format!(" (needs {needs})")).unwrap_or_default();
    let kinds = requirement.applies_to.join(", ");
    page.paragraph(format_args!(
        "- `{}`{needs}. Applies to: {kinds}. {}",
        requirement.level,
        basis(requirement)
    ));

    let functions: BTreeSet<_> = scenarios
        .iter()
        .filter(|scenario| scenario.proves(requirement))
        .map(|scenario| format!("`{}`", scenario.function()))
        .collect();
    let functions = if functions.is_empty() { "none".into() } else { Vec::from_iter(functions).join(", ") };
    page.line(format_args!("- Scenarios: {functions}"));
}

fn basis(requirement: &Requirement) -> String {
    if requirement.documented.is_empty() {
        let basis =
            if requirement.level == Level::Strict { "This suite's own rule." } else { "Only observed." };
        return basis.into();
    }
    let links: Vec<_> =
        requirement.documented.iter().map(|link| format!("[{}]({link})", page_name(link))).collect();
    format!("Documented upstream: {}.", links.join(", "))
}

/// The last part of a link's path that says something.
fn page_name(link: &str) -> &str {
    let path = link.split('#').next().unwrap_or(link);
    path.rsplit('/').find(|part| !matches!(*part, "" | "README.md" | "_index.md")).unwrap_or(link)
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;
    use requirements::{Feature, Profile};

    use super::*;
    use crate::requirement;
    use crate::samples::scenario;

    #[test]
    fn a_requirement_lists_each_proving_function_once() {
        let scenarios = [
            scenario("managed_by::field_is_immutable::job", &["MBY-07"]),
            scenario("managed_by::field_is_immutable::job_set", &["MBY-07"]),
            scenario("managed_by::unrelated", &["MBY-01"]),
        ];
        let mut page = Page::default();
        for id in ["MBY-07", "GC-08", "STR-03"] {
            describe(&mut page, requirement(id).unwrap(), &scenarios);
        }
        assert_snapshot!(String::from(page));
    }

    #[test]
    fn the_page_has_a_heading_for_every_requirement() {
        let page = requirements_markdown(&[]);
        let headings: Vec<_> = page.lines().filter_map(|line| line.strip_prefix("### ")).collect();
        assert_eq!(headings, requirements().iter().map(|requirement| &requirement.id).collect::<Vec<_>>());
    }

    #[test]
    fn an_area_has_a_table_for_what_it_declares_and_no_other() {
        for area in Area::all() {
            let mut page = Page::default();
            introduce(&mut page, area);
            let page = String::from(page);
            assert_eq!(page.contains("| Term |"), !area.introduction().glossary.is_empty(), "{page}");
            assert_eq!(page.contains("| Feature |"), area.features().count() > 0, "{page}");
            assert_eq!(page.contains("| Profile |"), area.profiles().count() > 0, "{page}");
            for name in area.features().map(Feature::name).chain(area.profiles().map(Profile::name)) {
                assert!(page.contains(&format!("\n| `{name}` | ")), "{name} has no row in {page}");
            }
        }
    }
}
