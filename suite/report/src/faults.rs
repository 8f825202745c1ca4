//! What `run --faults` adds to `report.json`.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::count;

/// The fault under which a scenario failed that passes without.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub fault: String,
    /// None if no single write is enough.
    pub write: Option<String>,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}", self.fault, self.write.as_deref().unwrap_or("every write"))
    }
}

/// How far the replays with one fault went.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Replays {
    pub fault: String,
    /// The scenarios that this fault can be put into, and their writes.
    pub scenarios: usize,
    pub writes: usize,
    /// Fewer, if the time ran out.
    pub replayed: usize,
    /// Fewer also where a replay took another course.
    pub writes_hit: usize,
    pub findings: usize,
    /// The scenarios that did not pass a replay, and then did not fail twice alike, each with what it said.
    pub unconfirmed: Vec<String>,
}

impl Replays {
    /// Adds the figures of another part of a run to those of the same faults.
    pub fn add_up(sums: &mut Vec<Self>, part: Vec<Self>) {
        for replays in part {
            let Some(sum) = sums.iter_mut().find(|sum| sum.fault == replays.fault) else {
                sums.push(replays);
                continue;
            };
            let Self { fault: _, scenarios, writes, replayed, writes_hit, findings, unconfirmed } = replays;
            sum.scenarios += scenarios;
            sum.writes += writes;
            sum.replayed += replayed;
            sum.writes_hit += writes_hit;
            sum.findings += findings;
            sum.unconfirmed.extend(unconfirmed);
        }
    }
}

impl fmt::Display for Replays {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (writes, scenarios) = (count(self.writes, "write"), count(self.scenarios, "scenario"));
        let findings = count(self.findings, "finding");
        write!(
            f,
            "{} at {} of {writes} in {} of {scenarios}: {findings}",
            self.fault, self.writes_hit, self.replayed
        )?;
        match self.unconfirmed.len() {
            0 => Ok(()),
            unconfirmed => write!(f, ", {unconfirmed} unconfirmed"),
        }
    }
}
