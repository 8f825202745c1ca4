//! The scenarios and the requirements cover each other.

use std::collections::BTreeSet;

use report::{Level, ScenarioInfo};

fn scenarios() -> Vec<ScenarioInfo> {
    // The scenarios register themselves only if their crate is linked.
    std::hint::black_box(&suite::SUITE);
    let cases = harness::driver::cases().expect("each scenario names only what the areas declare");
    cases.iter().map(|case| case.info.clone()).collect()
}

fn ids(scenarios: impl Iterator<Item = ScenarioInfo>) -> Vec<String> {
    scenarios.map(|scenario| scenario.id).collect()
}

#[test]
fn every_requirement_has_a_scenario() {
    let proven: BTreeSet<_> = scenarios().into_iter().flat_map(|scenario| scenario.requirements).collect();
    let unproven: Vec<_> =
        report::requirements().iter().map(|it| &it.id).filter(|id| !proven.contains(*id)).collect();
    assert!(unproven.is_empty(), "no scenario proves {unproven:?}");
}

#[test]
fn every_scenario_names_requirements_that_exist() {
    let names_none = |scenario: &ScenarioInfo| {
        scenario.requirements.is_empty()
            || scenario.requirements.iter().any(|id| report::requirement(id).is_none())
    };
    assert_eq!(ids(scenarios().into_iter().filter(names_none)), [""; 0]);
}

/// Otherwise a strict failure would count against the conformance verdict.
#[test]
fn no_scenario_mixes_strict_requirements_with_others() {
    let is_strict = |id: &String| report::requirement(id).is_some_and(|it| it.level == Level::Strict);
    let mixes =
        |it: &ScenarioInfo| it.requirements.iter().any(is_strict) && !it.requirements.iter().all(is_strict);
    assert_eq!(ids(scenarios().into_iter().filter(mixes)), [""; 0]);
}

#[test]
fn ids_are_unique_and_hold_no_position() {
    let mut seen = BTreeSet::new();
    let is_bad = |it: &ScenarioInfo| !seen.insert(it.id.clone()) || it.id.contains("::case_");
    assert_eq!(ids(scenarios().into_iter().filter(is_bad)), [""; 0]);
}
