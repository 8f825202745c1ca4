//! The requirements, embedded from `requirements/*.yaml`: the one source for listings, reports and docs.

mod list;
mod markdown;

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray};

pub use list::{list_json, list_text};
pub use markdown::requirements_markdown;

/// A group of requirements with a verdict of its own. Its name is the first part of a scenario's id.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Display,
    EnumString,
    VariantArray,
    Serialize,
    Deserialize,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Area {
    Suspend,
    Admission,
    ReplacementPods,
    SchedulingDirectives,
    ManagedBy,
    Jobset,
    Multikueue,
    MultikueueGc,
}

impl Area {
    pub const ALL: &[Self] = Self::VARIANTS;

    fn source(self) -> &'static str {
        match self {
            Self::Suspend => include_str!("../../requirements/suspend.yaml"),
            Self::Admission => include_str!("../../requirements/admission.yaml"),
            Self::ReplacementPods => include_str!("../../requirements/replacement_pods.yaml"),
            Self::SchedulingDirectives => include_str!("../../requirements/scheduling_directives.yaml"),
            Self::ManagedBy => include_str!("../../requirements/managed_by.yaml"),
            Self::Jobset => include_str!("../../requirements/jobset.yaml"),
            Self::Multikueue => include_str!("../../requirements/multikueue.yaml"),
            Self::MultikueueGc => include_str!("../../requirements/multikueue_gc.yaml"),
        }
    }

    pub(crate) fn introduction(self) -> &'static Introduction {
        &CATALOGUE.introductions[self as usize]
    }
}

/// How binding a requirement is, from most to least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Level {
    /// Every implementation of the area must meet it.
    Core,
    /// It must be met by an implementation that claims the feature.
    Extended,
    /// Users need it, but upstream does not meet it. It is reported apart from the verdict.
    Strict,
}

/// Whose behaviour a requirement is about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    #[default]
    Implementation,
    Kubernetes,
    /// Kubernetes for a Job, and the implementation for the other kinds.
    KubernetesForJob,
}

impl Subject {
    /// What a reader must know before blaming the implementation.
    pub(crate) fn caveat(self) -> Option<&'static str> {
        match self {
            Self::Implementation => None,
            Self::Kubernetes => Some(
                "This tests Kubernetes, not the implementation: a failure points to the cluster's version, \
                 feature gates or admission plugins.",
            ),
            Self::KubernetesForJob => Some(
                "For a Job, this tests Kubernetes, not the implementation: a failure there means that the \
                 cluster is not fit for MultiKueue.",
            ),
        }
    }
}

/// One behaviour that scenarios prove. Its texts mark code with backticks, and have no other markup.
#[derive(Debug, Serialize)]
pub struct Requirement {
    pub id: String,
    pub area: Area,
    pub level: Level,
    pub title: String,
    pub text: String,
    pub applies_to: Vec<String>,
    /// The feature, setting or fault that an `extended` requirement depends on.
    pub needs: Option<String>,
    /// Upstream's pages that state the rule. With none, it was only observed, or is `strict`.
    pub documented: Vec<String>,
    pub tests: Subject,
}

/// What a reader needs before the requirements of an area.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Introduction {
    pub title: String,
    pub summary: String,
    glossary: Vec<Term>,
    not_covered: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Term {
    term: String,
    meaning: String,
}

/// Every requirement, by area, with an area's strict ones last.
pub fn requirements() -> &'static [Requirement] {
    &CATALOGUE.requirements
}

pub fn requirement(id: &str) -> Option<&'static Requirement> {
    requirements().iter().find(|requirement| requirement.id == id)
}

#[derive(Default)]
struct Catalogue {
    /// In the order of [`Area::ALL`].
    introductions: Vec<Introduction>,
    requirements: Vec<Requirement>,
}

static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| {
    let mut catalogue = Catalogue::default();
    for &area in Area::ALL {
        let file: AreaFile = serde_yaml::from_str(area.source())
            .unwrap_or_else(|error| panic!("the embedded requirements/{area}.yaml is invalid: {error}"));
        catalogue.introductions.push(file.introduction);
        catalogue.requirements.extend(file.requirements.into_iter().map(|entry| entry.in_area(area)));
    }
    catalogue
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AreaFile {
    introduction: Introduction,
    requirements: Vec<Entry>,
}

/// A [`Requirement`] as it is written, without the area that its file implies.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    id: String,
    level: Level,
    title: String,
    text: String,
    applies_to: Vec<String>,
    needs: Option<String>,
    #[serde(default)]
    documented: Vec<String>,
    #[serde(default)]
    tests: Subject,
}

impl Entry {
    fn in_area(self, area: Area) -> Requirement {
        let Self { id, level, title, text, applies_to, needs, documented, tests } = self;
        Requirement { id, area, level, title, text, applies_to, needs, documented, tests }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::suspend(Area::Suspend, "SUS")]
    #[case::admission(Area::Admission, "ADM")]
    #[case::replacement_pods(Area::ReplacementPods, "RPL")]
    #[case::scheduling_directives(Area::SchedulingDirectives, "DIR")]
    #[case::managed_by(Area::ManagedBy, "MBY")]
    #[case::jobset(Area::Jobset, "JS")]
    #[case::multikueue(Area::Multikueue, "MK")]
    #[case::multikueue_gc(Area::MultikueueGc, "GC")]
    fn ids_count_up_from_one_under_the_prefix_of_their_area(#[case] area: Area, #[case] prefix: &str) {
        let ids: Vec<_> = requirements()
            .iter()
            .filter(|requirement| requirement.area == area && !requirement.id.starts_with("STR-"))
            .map(|requirement| requirement.id.clone())
            .collect();
        let expected: Vec<_> = (1..=ids.len().max(1)).map(|number| format!("{prefix}-{number:02}")).collect();
        assert_eq!(ids, expected);
    }

    #[test]
    fn each_id_finds_its_own_requirement() {
        for listed in requirements() {
            assert!(std::ptr::eq(requirement(&listed.id).unwrap(), listed), "{} is used twice", listed.id);
        }
        assert!(requirement("SUS-1").is_none());
    }

    #[test]
    fn every_requirement_is_complete_and_written_in_sentences() {
        for Requirement { id, level, title, text, applies_to, needs, documented, .. } in requirements() {
            assert!(title.ends_with('.') && title.len() <= 90, "{id}: the title is one short sentence");
            assert!(text.ends_with('.') && !text.contains(['→', '\n']), "{id}: the text is one paragraph");
            assert_eq!(text.matches('`').count() % 2, 0, "{id}: a backtick is not closed");
            assert!(!applies_to.is_empty(), "{id}: it applies to nothing");
            assert_eq!(needs.is_some(), *level == Level::Extended, "{id}: `needs` goes with `extended`");
            assert!(documented.iter().all(|link| link.starts_with("https://")), "{id}: not a link");
        }
    }

    #[test]
    fn an_area_has_one_name_in_ids_and_in_json() {
        for &area in Area::ALL {
            assert_eq!(area.to_string().parse(), Ok(area));
            assert_eq!(serde_json::to_value(area).unwrap(), area.to_string());
        }
        assert_eq!(Area::MultikueueGc.to_string(), "multikueue_gc");
    }
}
