//! From results to a verdict for each area.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::counts::Counts;
use crate::{Area, Claim, Level, Outcome, ScenarioInfo, ScenarioResult};

/// How one scenario of the catalogue did, over all rounds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ScenarioSummary {
    pub id: String,
    pub area: Area,
    pub level: Level,
    /// The worst of its rounds, or none if it did not run.
    pub outcome: Option<Outcome>,
    /// Its rounds had different outcomes.
    pub varied: bool,
    /// Every round was skipped because the implementation does not claim this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unclaimed: Option<Claim>,
}

impl ScenarioSummary {
    pub fn of_all(catalogue: &[ScenarioInfo], results: &[ScenarioResult]) -> Vec<Self> {
        let mut rounds = BTreeMap::new();
        let unrun = catalogue.iter().map(|scenario| (scenario, None));
        let run = results.iter().map(|result| (&result.scenario, Some(result)));
        for (scenario, result) in unrun.chain(run) {
            rounds.entry((scenario.area, &scenario.id)).or_insert((scenario, Vec::new())).1.extend(result);
        }
        rounds.into_values().map(|(scenario, rounds)| Self::new(scenario, &rounds)).collect()
    }

    fn new(scenario: &ScenarioInfo, rounds: &[&ScenarioResult]) -> Self {
        let outcomes: BTreeSet<_> = rounds.iter().map(|result| result.outcome).collect();
        Self {
            id: scenario.id.clone(),
            area: scenario.area,
            level: scenario.level(),
            outcome: outcomes.last().copied(),
            varied: outcomes.len() > 1,
            // The least is none as soon as one round has none.
            unclaimed: rounds.iter().map(|result| result.unclaimed.clone()).min().flatten(),
        }
    }
}

/// Whether a scenario is in the totals and in an area's `verdict`. A kind that is not claimed is left out, so
/// that a kind which the suite gains changes neither for an implementation that has never heard of it.
pub(crate) fn is_counted(unclaimed: Option<&Claim>) -> bool {
    !matches!(unclaimed, Some(Claim::Kind(_)))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Verdict {
    Conformant,
    Partial,
    NotConformant,
    /// Only a [`LevelVerdict`] can be this.
    NotClaimed,
}

impl Verdict {
    fn of(counts: &Counts) -> Self {
        if counts.failed + counts.known_failure > 0 {
            Self::NotConformant
        } else if counts.passed == 0 || counts.skipped + counts.inconclusive + counts.not_run > 0 {
            Self::Partial
        } else {
            Self::Conformant
        }
    }

    pub fn in_words(self) -> &'static str {
        match self {
            Self::Conformant => "conformant",
            Self::Partial => "partial",
            Self::NotConformant => "not conformant",
            Self::NotClaimed => "not claimed",
        }
    }
}

/// The levels that decide whether an implementation is conformant.
pub(crate) const CORE_AND_EXTENDED: &[Level] = &[Level::Core, Level::Extended];

/// A verdict on what the implementation claims.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct LevelVerdict {
    pub verdict: Verdict,
    /// The scenarios that decide it.
    pub counts: Counts,
    /// The number of the others.
    pub not_claimed: usize,
}

impl LevelVerdict {
    /// Without a scenario there is no verdict.
    pub fn new<'a>(scenarios: impl Iterator<Item = &'a ScenarioSummary>) -> Option<Self> {
        let (claimed, unclaimed): (Vec<_>, Vec<_>) = scenarios.partition(|it| it.unclaimed.is_none());
        let counts = claimed.iter().map(|scenario| scenario.outcome).collect();
        let verdict = match (claimed.len(), unclaimed.len()) {
            (0, 0) => return None,
            (0, _) => Verdict::NotClaimed,
            _ => Verdict::of(&counts),
        };
        Some(Self { verdict, counts, not_claimed: unclaimed.len() })
    }

    /// Whether the run selected any of its scenarios.
    pub fn was_selected(&self) -> bool {
        self.counts.with_result() + self.not_claimed > 0
    }

    pub fn in_words(&self) -> &'static str {
        if self.was_selected() { self.verdict.in_words() } else { "not run" }
    }
}

/// The counts that are not zero, such as `3 passed, 2 not claimed`.
impl fmt::Display for LevelVerdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.verdict, self.not_claimed) {
            (_, 0) => write!(f, "{}", self.counts),
            (Verdict::NotClaimed, number) => write!(f, "{number} not claimed"),
            (_, number) => write!(f, "{}, {number} not claimed", self.counts),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct AreaVerdict {
    pub area: Area,
    /// Over `conformance`, so a feature that is not claimed makes it partial.
    pub verdict: Verdict,
    /// Its `core` and `extended` scenarios.
    pub conformance: Counts,
    pub strict: Counts,
    pub core: Option<LevelVerdict>,
    pub extended: Option<LevelVerdict>,
}

impl AreaVerdict {
    pub fn new(area: Area, scenarios: &[ScenarioSummary]) -> Self {
        let of = |levels: &'static [Level]| {
            scenarios.iter().filter(move |scenario| scenario.area == area && levels.contains(&scenario.level))
        };
        let counts = |levels| -> Counts {
            of(levels).filter(|it| is_counted(it.unclaimed.as_ref())).map(|it| it.outcome).collect()
        };
        let conformance = counts(CORE_AND_EXTENDED);
        Self {
            area,
            verdict: Verdict::of(&conformance),
            conformance,
            strict: counts(&[Level::Strict]),
            core: LevelVerdict::new(of(&[Level::Core])),
            extended: LevelVerdict::new(of(&[Level::Extended])),
        }
    }

    /// The verdicts of the levels that have one.
    pub fn levels(&self) -> impl Iterator<Item = (Level, LevelVerdict)> {
        let levels = [(Level::Core, self.core), (Level::Extended, self.extended)];
        levels.into_iter().filter_map(|(level, verdict)| Some((level, verdict?)))
    }
}

#[cfg(test)]
mod tests;
