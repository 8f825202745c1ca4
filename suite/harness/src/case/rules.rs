//! Cases of the rules beyond the fixed ones: drawn from a seed, found by their id, or made smaller.

use std::sync::Arc;

use super::{Case, Definition};
use crate::inputs::{Input, Inputs};
use crate::kinds::Kind;

/// A scenario with generated inputs, for one kind.
#[derive(Clone, Copy)]
pub(super) struct Rule {
    pub definition: &'static Definition,
    pub kind: Kind,
}

impl Rule {
    fn all() -> Vec<Self> {
        let rules = inventory::iter::<Definition>().filter(|definition| definition.inputs.is_some());
        let mut rules: Vec<_> = rules.collect();
        // The linker decides the order of registration.
        rules.sort_by_key(|definition| (definition.module, definition.function));
        let for_kinds = |definition: &'static Definition| {
            definition.kinds().into_iter().flatten().map(move |kind| Self { definition, kind })
        };
        rules.into_iter().flat_map(for_kinds).collect()
    }

    fn inputs(self) -> Inputs {
        self.definition.inputs.map(|inputs| inputs(self.kind)).unwrap_or_default()
    }

    fn case(self, input: Input) -> Option<Arc<Case>> {
        self.definition.case(Some(self.kind), Some(input)).ok().map(Arc::new)
    }
}

/// Up to `count` different cases that are not fixed ones.
pub fn drawn_cases(seed: u64, count: usize) -> Vec<Arc<Case>> {
    let (rules, mut random) = (Rule::all(), fastrand::Rng::with_seed(seed));
    let mut ids = std::collections::HashSet::new();
    let draws = std::iter::repeat_with(|| {
        let rule = *random.choice(&rules)?;
        let inputs = rule.inputs();
        rule.case(inputs.draw(&mut random).filter(|input| !inputs.fixed().contains(input))?)
    });
    let draws = draws.take(count.saturating_mul(20)).flatten();
    draws.filter(|case| ids.insert(case.info.id.clone())).take(count).collect()
}

/// The case of a rule that has this id, fixed or not.
pub fn generated_case(id: &str) -> Option<Arc<Case>> {
    let (_, last) = id.rsplit_once("::")?;
    Rule::all().into_iter().find_map(|rule| {
        let input = rule.inputs().named(last.strip_prefix(rule.kind.name())?.strip_prefix('_')?)?;
        rule.case(input).filter(|case| case.info.id == id)
    })
}

impl Case {
    /// The cases of its rule whose input has one choice less.
    pub fn smaller(&self) -> Vec<Arc<Self>> {
        let Some((rule, input)) = &self.generated else { return Vec::new() };
        rule.inputs().smaller(input).into_iter().filter_map(|input| rule.case(input)).collect()
    }
}
