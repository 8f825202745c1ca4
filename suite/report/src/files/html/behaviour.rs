//! The values of `behaviour.html`.

use minijinja::{Value, context};

use crate::BehaviourComparison;
use crate::behaviour::{Difference, scenarios_among};
use crate::text::{count, escape};

/// Of one field. Further ones would make the page huge, and say the same.
const MOST_ROWS: usize = 50;

pub(super) fn page(comparison: &BehaviourComparison) -> Value {
    let row = |Difference { scenario, object, old, new }: &Difference| {
        let [old, new] = [old, new].map(|value| value.as_deref().map(escape));
        context! { scenario => escape(scenario), object => escape(object), old, new }
    };
    let subjects = comparison.differences.iter().map(|(subject, differences)| {
        context! {
            kind => escape(&subject.kind),
            field => escape(&subject.field),
            scenarios => count(scenarios_among(differences), "scenario"),
            rows => differences.iter().take(MOST_ROWS).map(row).collect::<Value>(),
            further => differences.len().saturating_sub(MOST_ROWS),
        }
    });
    context! {
        tone => if comparison.exit_code() == 0 { "conformant" } else { "partial" },
        headline => comparison.headline(),
        notes => comparison.notes(),
        old => escape(&comparison.old.description()),
        new => escape(&comparison.new.description()),
        subjects => subjects.collect::<Value>(),
    }
}
