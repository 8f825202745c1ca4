//! What belongs to one run of one scenario, and the names that mark it.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use clusters::{ClusterName, Link};
use parking_lot::Mutex;

use super::Query;
use crate::Definition;
use crate::api::{Resource, Target};
use crate::history::Journal;

const PREFIX: &str = "bc-";
const RUN_ID_LENGTH: usize = 5;

pub(crate) struct Scope {
    /// `bc-RUN-NUMBER`: its namespace, and the start of the name of all else that it creates.
    pub(crate) name: String,
    pub(crate) definition: &'static Definition,
    pub(crate) journal: Journal,
    /// Locked while one is being created, so that concurrent first writes wait for it.
    pub(crate) namespaces: tokio::sync::Mutex<BTreeSet<(ClusterName, String)>>,
    pub(crate) state: Mutex<State>,
}

#[derive(Default)]
pub(crate) struct State {
    /// Objects that do not go with the scenario's namespaces.
    pub(crate) outside: Vec<(ClusterName, Target)>,
    /// The kinds of job that went to the manager, if only as a dry run.
    pub(crate) kinds_sent: BTreeSet<Resource>,
    pub(crate) links: Vec<Arc<Link>>,
    /// A worker was out of reach at some time, so a job may have been left behind on it.
    pub(crate) lost_a_worker: bool,
    /// The uids of Pods that ignore their deletion.
    pub(crate) lingering: HashSet<String>,
    pub(crate) notes: Vec<(std::time::Instant, String)>,
    /// What must still never have existed when the scenario ends.
    pub(crate) absences: Vec<Query>,
}

impl Scope {
    pub(crate) fn new(run_id: &str, number: u32, definition: &'static Definition) -> Self {
        Self {
            name: format!("{PREFIX}{run_id}-{number}"),
            definition,
            journal: Journal::default(),
            namespaces: tokio::sync::Mutex::default(),
            state: Mutex::default(),
        }
    }
}

/// The scope's name with which `name` starts.
pub(crate) fn scope_of(name: &str) -> Option<&str> {
    let (run_id, rest) = name.strip_prefix(PREFIX)?.split_at_checked(RUN_ID_LENGTH)?;
    let digits = rest.strip_prefix('-')?.bytes().take_while(u8::is_ascii_digit).count();
    let is_ours = digits > 0 && run_id.bytes().all(|byte| byte.is_ascii_alphanumeric());
    is_ours.then(|| &name[..PREFIX.len() + RUN_ID_LENGTH + 1 + digits])
}

pub(crate) fn is_suite_name(name: &str) -> bool {
    scope_of(name).is_some()
}

/// Drops the scope from the names in `text`, which then read the same in every run.
pub(crate) fn without_scope(text: &str) -> String {
    let (mut plain, mut rest) = (String::new(), text);
    while let Some(start) = rest.find(PREFIX) {
        let (before, candidate) = rest.split_at(start);
        plain.push_str(before);
        let after = scope_of(candidate).map(|scope| &candidate[scope.len()..]);
        let (kept, remainder) = match after {
            Some(after) => after.strip_prefix('-').map_or(("[namespace]", after), |name| ("", name)),
            None => candidate.split_at(PREFIX.len()),
        };
        plain.push_str(kept);
        rest = remainder;
    }
    plain + rest
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::namespace("bc-x1y2z-17", Some("bc-x1y2z-17"))]
    #[case::cluster_scoped("bc-x1y2z-17-main", Some("bc-x1y2z-17"))]
    #[case::no_number("bc-x1y2z-node", None)]
    #[case::someone_elses("bc-prod", None)]
    #[case::not_ascii("bc-ééé-1", None)]
    fn a_name_tells_its_scope(#[case] name: &str, #[case] scope: Option<&str>) {
        assert_eq!(scope_of(name), scope);
    }

    #[test]
    fn names_read_the_same_in_every_run() {
        assert_eq!(without_scope("bc-x1y2z-17/a in bc-x1y2z-17-main, abc-d"), "[namespace]/a in main, abc-d");
    }
}
