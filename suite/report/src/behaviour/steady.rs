//! Leaves out of a digest what varies by itself.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::ObjectDigest;

pub(super) type Facts = BTreeMap<String, String>;
pub(super) type Objects = BTreeMap<Identity, Vec<Facts>>;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Identity {
    pub kind: String,
    name: String,
    cluster: String,
    namespace: Option<String>,
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}", self.name, self.cluster)
    }
}

/// The ends of the paths of fields that depend on a clock, a uid or a scheduler's choice.
const ACCIDENTS: [&str; 6] =
    ["job-key", "role-hash", "accumulatedPastExecutionTimeSeconds", "spec.nodeName", "Time", "Timestamp"];

/// How far a job had come. A Workload or JobSet that finishes keeps what its controller happened to see last.
const PROGRESS: [&str; 3] =
    ["status.conditions[PodsReady]", "status.reclaimablePods", "status.conditions[StartupPolicy"];

/// These tell a start from a recovery, and so whether the controller saw a readiness that was soon over.
const READINESS_REASONS: [&str; 3] = [
    "status.conditions[PodsReady].reason",
    "status.conditions[PodsReady].message",
    "status.conditions[PodsReady] (was true because)",
];

/// Kubernetes' own controllers write these, and skip a state or not as their timing has it.
const PASSING: [&str; 2] = ["status.conditions[Suspended]", "status.conditions[Progressing]"];

/// The objects that are left, each group of namesakes in a fixed order.
pub(super) fn steady(objects: &[ObjectDigest]) -> Objects {
    let mut steady = BTreeMap::<_, Vec<_>>::new();
    for object in objects.iter().filter(|object| !object.fields.is_empty()) {
        let (kind, name) = (object.kind.clone(), either_worker(&object.name));
        let namespace = object.fields.get("metadata.namespace").cloned();
        let identity = Identity { kind, name, cluster: either_worker(&object.cluster), namespace };
        steady.entry(identity).or_default().push(facts(object));
    }
    for namesakes in steady.values_mut() {
        namesakes.sort();
    }
    steady
}

fn facts(object: &ObjectDigest) -> Facts {
    let fields =
        object.fields.iter().map(|(path, value)| (either_worker(path), any_port(&either_worker(value))));
    let is_finished = object.fields.get("status.conditions[Finished].status").is_some_and(|it| it == "True")
        || object.fields.contains_key("status.terminalState");
    // Kubernetes fails a deleted Pod that has no node at its next sweep, which can be 20 s away.
    let awaits_sweep = object.fields.contains_key("metadata.deletionTimestamp")
        && !object.fields.contains_key("spec.nodeName");
    let is_outdated = |path: &str| {
        (is_finished && PROGRESS.iter().any(|start| path.starts_with(start)))
            || (awaits_sweep && path == "status.phase")
    };
    fields.chain(reasons(object)).filter(|(path, _)| is_steady(path) && !is_outdated(path)).collect()
}

/// A controller can skip a state that is soon over, so the order and number of transitions vary.
fn reasons(object: &ObjectDigest) -> impl Iterator<Item = (String, String)> {
    // A LocalQueue follows its ClusterQueue late, so it can miss a state that a scenario has waited for there.
    let transitions = object.transitions.iter().filter(|_| object.kind != "LocalQueue");
    transitions.filter_map(|(condition, states)| {
        let reasons: BTreeSet<_> = states.iter().filter_map(|state| state.strip_prefix("True/")).collect();
        let path = format!("status.conditions[{condition}] (was true because)");
        (!reasons.is_empty()).then(|| (path, Vec::from_iter(reasons).join(", ")))
    })
}

fn is_steady(path: &str) -> bool {
    !ACCIDENTS.iter().any(|end| path.ends_with(end))
        && !PASSING.iter().any(|start| path.starts_with(start))
        && !READINESS_REASONS.contains(&path)
}

/// Whichever worker answers first gets a job.
fn either_worker(text: &str) -> String {
    text.replace("worker1", "worker").replace("worker2", "worker")
}

/// A message can name the address of a worker, whose port is chosen anew in each run.
fn any_port(text: &str) -> String {
    let mut parts = text.split("127.0.0.1:");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |text, rest| {
        text + "127.0.0.1:*" + rest.trim_start_matches(|c: char| c.is_ascii_digit())
    })
}
