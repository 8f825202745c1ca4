//! A [`BehaviourComparison`] as plain text.

use std::collections::BTreeSet;
use std::fmt;

use super::{BehaviourComparison, Difference};
use crate::text::{count, escape, truncate};

const MOST_EXAMPLES: usize = 3;
const LONGEST_VALUE: usize = 100;

impl BehaviourComparison {
    pub(crate) fn headline(&self) -> String {
        let compared = count(self.compared, "scenario");
        match (self.differences.len(), self.compared) {
            (_, 0) => "Cannot tell: no scenario has a digest in both reports".to_owned(),
            (0, _) => format!("No difference in {compared}"),
            (fields, _) => {
                let differing = scenarios_among(self.differences.values().flatten());
                format!("{} in {differing} of {compared}", count(fields, "difference"))
            }
        }
    }

    /// What was not compared.
    pub(crate) fn notes(&self) -> Vec<String> {
        let races = self.raced.iter().map(|(reason, scenarios)| {
            format!("A known race is left out in {}: {}", count(scenarios.len(), "scenario"), escape(reason))
        });
        let uncompared = count(self.uncompared, "scenario");
        let one_sided = (self.uncompared > 0 || self.compared == 0).then(|| {
            format!("Only one report has a digest of {uncompared}. A scenario has one if it passed and its objects came to rest.")
        });
        let unlike = (!self.is_of_one_implementation())
            .then(|| "Messages and habits are compared only between runs of one implementation.".to_owned());
        races.chain(one_sided).chain(unlike).collect()
    }
}

pub(crate) fn scenarios_among<'a>(differences: impl IntoIterator<Item = &'a Difference>) -> usize {
    differences.into_iter().map(|it| &it.scenario).collect::<BTreeSet<_>>().len()
}

impl fmt::Display for BehaviourComparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "old: {}\nnew: {}", escape(&self.old.description()), escape(&self.new.description()))?;
        for (subject, differences) in &self.differences {
            let scenarios = count(scenarios_among(differences), "scenario");
            writeln!(f, "\n{} {} ({scenarios})", escape(&subject.kind), escape(&subject.field))?;
            let mut shown = BTreeSet::new();
            let (unlike, repeated): (Vec<_>, Vec<_>) =
                differences.iter().partition(|it| shown.insert((&it.old, &it.new)));
            for Difference { scenario, object, old, new } in
                unlike.into_iter().chain(repeated).take(MOST_EXAMPLES)
            {
                let [old, new] =
                    [old, new].map(|it| truncate(it.as_deref().unwrap_or("(absent)"), LONGEST_VALUE));
                writeln!(f, "  {old} -> {new}\n    {} in {}", escape(object), escape(scenario))?;
            }
        }
        writeln!(f)?;
        self.notes().iter().chain([&self.headline()]).try_for_each(|line| writeln!(f, "{line}"))
    }
}
