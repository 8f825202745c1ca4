//! The requirements of all areas.

use std::sync::LazyLock;

use serde::Serialize;

use crate::file::{Level, RequirementEntry, Subject};
use crate::names::Area;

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

/// Every requirement, by area, with an area's strict ones last.
pub fn requirements() -> &'static [Requirement] {
    static ALL: LazyLock<Vec<Requirement>> = LazyLock::new(|| {
        let of = |area: Area| area.file().requirements.iter().map(move |entry| in_area(entry.clone(), area));
        Area::all().flat_map(of).collect()
    });
    &ALL
}

pub fn requirement(id: &str) -> Option<&'static Requirement> {
    requirements().iter().find(|requirement| requirement.id == id)
}

fn in_area(entry: RequirementEntry, area: Area) -> Requirement {
    let RequirementEntry { id, level, title, text, applies_to, needs, documented, tests } = entry;
    Requirement { id, area, level, title, text, applies_to, needs, documented, tests }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_count_up_from_one_under_one_prefix_for_each_area() {
        for area in Area::all() {
            let own = requirements().iter().filter(|it| it.area == area && !it.id.starts_with("STR-"));
            let ids: Vec<_> = own.map(|requirement| requirement.id.clone()).collect();
            let (prefix, _) = ids[0].split_once('-').unwrap();
            let expected: Vec<_> = (1..=ids.len()).map(|number| format!("{prefix}-{number:02}")).collect();
            assert_eq!(ids, expected);
        }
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
}
