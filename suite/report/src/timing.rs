//! Where the time of a run went.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::{count, duration};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timing {
    /// Until the first scenario could begin.
    pub start_ms: u64,
    /// Those that the run may use.
    pub cores: usize,
    /// By the sort of process. Only the `local` provider can tell.
    pub cpu_ms: BTreeMap<String, u64>,
}

impl fmt::Display for Timing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} to start", duration(self.start_ms))?;
        let mut users: Vec<_> = self.cpu_ms.iter().collect();
        users.sort_by_key(|(_, ms)| Reverse(**ms));
        let users: Vec<_> = users.into_iter().map(|(name, ms)| format!("{name} {}", duration(*ms))).collect();
        if users.is_empty() {
            return Ok(());
        }
        write!(f, "; CPU on {}: {}", count(self.cores, "core"), users.join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_user_comes_first() {
        let cpu_ms = [("etcd".to_owned(), 1_000), ("suite".to_owned(), 2_500)].into();
        let timing = Timing { start_ms: 8_000, cores: 2, cpu_ms };
        assert_eq!(timing.to_string(), "8.0s to start; CPU on 2 cores: suite 2.5s, etcd 1.0s");
    }
}
