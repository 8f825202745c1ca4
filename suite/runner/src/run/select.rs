//! Which scenarios the filters choose.

use clusters::KnownFailure;
use report::{Area, ScenarioInfo};

pub(crate) struct Selection<'a> {
    pub(crate) filters: &'a [String],
    pub(crate) skips: &'a [String],
    /// Filters are whole ids, as test runners pass them.
    pub(crate) exact: bool,
}

impl Selection<'_> {
    pub(crate) fn includes(&self, scenario: &ScenarioInfo) -> bool {
        let any = |filters: &[String]| filters.iter().any(|filter| self.matches(filter, scenario));
        (self.filters.is_empty() || any(self.filters)) && !any(self.skips)
    }

    /// A mistyped filter must not pass for a green run, even beside one that matches.
    pub(crate) fn idle_filter(&self, catalogue: &[ScenarioInfo]) -> Option<&String> {
        self.filters.iter().find(|filter| !catalogue.iter().any(|scenario| self.matches(filter, scenario)))
    }

    fn matches(&self, filter: &str, scenario: &ScenarioInfo) -> bool {
        if self.exact { scenario.id == filter } else { matches(filter, scenario) }
    }
}

/// An area's name means that area; anything else is a requirement's id or a part of a scenario's id.
pub(super) fn matches(filter: &str, scenario: &ScenarioInfo) -> bool {
    if let Ok(area) = filter.parse::<Area>() {
        return scenario.area == area;
    }
    scenario.id.contains(filter) || scenario.requirements.iter().any(|id| id.eq_ignore_ascii_case(filter))
}

/// The entry that lists the scenario, if one does.
pub(super) fn known_failure<'a>(
    list: &'a [KnownFailure],
    scenario: &ScenarioInfo,
) -> Option<&'a KnownFailure> {
    list.iter().find(|known| matches(&known.matches, scenario))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::its_area("multikueue_gc", true)]
    #[case::an_area_in_its_name("managed_by", false)]
    #[case::an_area_that_starts_alike("multikueue", false)]
    #[case::part_of_the_id("orphan::job", true)]
    #[case::requirement("gc-01", true)]
    #[case::part_of_a_requirement("GC-0", false)]
    fn filters(#[case] filter: &str, #[case] expected: bool) {
        let scenario = ScenarioInfo {
            id: "multikueue_gc::managed_by_orphan::job".to_owned(),
            area: "multikueue_gc".parse().unwrap(),
            requirements: vec!["GC-01".to_owned()],
            source: String::new(),
        };
        assert_eq!(matches(filter, &scenario), expected);
    }
}
