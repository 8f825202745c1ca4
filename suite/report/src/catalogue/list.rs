//! The output of `batch-conformance list`.

use serde::Serialize;

use crate::ScenarioInfo;
use crate::text::Page;
use requirements::{Level, Requirement, requirements};

/// One line for each scenario, starting with its id, so that `grep` and `cut` work on it.
pub fn list_text(scenarios: &[ScenarioInfo]) -> String {
    let width = scenarios.iter().map(|scenario| scenario.id.len()).max().unwrap_or(0);
    let mut page = Page::default();
    for scenario in scenarios {
        let (id, level, proves) = (&scenario.id, scenario.level(), scenario.requirements.join(" "));
        page.line(format_args!("{id:width$}  {level:8}  {proves}"));
    }
    page.into()
}

/// The scenarios, and the requirements that they prove.
pub fn list_json(scenarios: &[ScenarioInfo]) -> String {
    #[derive(Serialize)]
    struct Listing<'a> {
        scenarios: Vec<Listed<'a>>,
        requirements: Vec<&'static Requirement>,
    }

    #[derive(Serialize)]
    struct Listed<'a> {
        #[serde(flatten)]
        scenario: &'a ScenarioInfo,
        level: Level,
    }

    let listing = Listing {
        scenarios: scenarios.iter().map(|scenario| Listed { scenario, level: scenario.level() }).collect(),
        requirements: requirements()
            .iter()
            .filter(|requirement| scenarios.iter().any(|scenario| scenario.proves(requirement)))
            .collect(),
    };
    serde_json::to_string_pretty(&listing).expect("a listing holds only strings and lists") + "\n"
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use super::*;
    use crate::samples::scenario;

    #[test]
    fn text_has_one_aligned_line_for_each_scenario() {
        let scenarios =
            [scenario("suspend::a::job", &["SUS-14", "SUS-01"]), scenario("jobset::b", &["STR-01"])];
        assert_snapshot!(list_text(&scenarios), @r"
        suspend::a::job  core      SUS-14 SUS-01
        jobset::b        strict    STR-01
        ");
    }

    #[test]
    fn json_carries_the_requirements_that_its_scenarios_prove() {
        assert_snapshot!(list_json(&[scenario("suspend::a::job", &["SUS-16"])]));
    }
}
