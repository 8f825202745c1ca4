//! What must hold of the controllers' writes, those that leave no version included.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use clusters::{Profile, Write};
use objects::kueue::names::{MULTIKUEUE_ORIGIN_LABEL, QUEUE_NAME_LABEL};

use super::Invariant;
use crate::api::Resource;
use crate::error::Step;
use crate::history::Version;
use crate::kinds::Kind;

/// A back-off that doubles from 5 ms, as controller-runtime's does, makes 12 attempts in a quarter of a minute.
const MOST_WRITES_AT_REST: usize = 20;

/// Queueing reads these, and has no cause to change one.
const ONLY_READ: [&str; 8] = [
    "configmaps",
    "limitranges",
    "namespaces",
    "nodes",
    "priorityclasses",
    "runtimeclasses",
    "secrets",
    "workloadpriorityclasses",
];

/// `ended` is when the scenario took its last step.
pub fn check_traffic(
    profile: Profile,
    is_waived: impl Fn(Invariant) -> bool,
    versions: &[Arc<Version>],
    writes: &[Write],
    ended: SystemTime,
) -> Step {
    let violations = [
        (Invariant::ControllersComeToRest, unrest(writes, ended)),
        (Invariant::OnlyOwnObjectsAreWritten, writes.iter().find_map(|it| trespass(profile, versions, it))),
    ];
    let mut broken = violations.into_iter().filter(|(invariant, _)| !is_waived(*invariant));
    broken.find_map(|(invariant, how)| Some(invariant.broken(&how?))).map_or(Ok(()), Err)
}

fn unrest(writes: &[Write], ended: SystemTime) -> Option<String> {
    let mut counts = BTreeMap::<_, usize>::new();
    // Creations have no name to tell them apart by.
    for write in writes.iter().filter(|write| write.at > ended && write.name.is_some()) {
        *counts.entry(describe(write)).or_default() += 1;
    }
    let (write, count) = counts.into_iter().find(|(_, count)| *count > MOST_WRITES_AT_REST)?;
    Some(format!("after the scenario's last step, there were {count} calls to {write}"))
}

fn trespass(profile: Profile, versions: &[Arc<Version>], write: &Write) -> Option<String> {
    if !write.has_succeeded {
        return None;
    }
    let is_target = |it: &&Arc<Version>| {
        (it.cluster, it.resource.plural, &it.meta.namespace, &it.meta.name)
            == (write.id.cluster, write.id.plural(), &write.namespace, &write.name)
    };
    let history: Vec<_> = versions.iter().filter(is_target).collect();
    let never = |holds: fn(&Version) -> bool| !history.is_empty() && !history.iter().any(|it| holds(it));
    // JobSets have their own controller in the implementation, and other profiles queue jobs that name no queue.
    let is_job =
        history.first().is_some_and(|it| Kind::of(it.resource).is_some() && it.resource != Resource::JobSet);
    let is_copy = |it: &Version| it.label(MULTIKUEUE_ORIGIN_LABEL).is_some();
    let why = if ONLY_READ.contains(&write.id.plural()) {
        "which queueing only reads"
    } else if write.writer.cluster != write.id.cluster && never(is_copy) {
        "which no manager has sent there"
    } else if is_job
        && profile == Profile::DEFAULT
        && never(is_copy)
        && never(|it| it.label(QUEUE_NAME_LABEL).is_some() || !it.owners().is_empty())
    {
        "which has neither a queue nor an owner"
    } else {
        return None;
    };
    Some(format!("a controller on {} went to {}, {why}", write.writer.cluster, describe(write)))
}

fn describe(Write { id, name, .. }: &Write) -> String {
    let name = name.as_ref().map(|name| format!(" {name}")).unwrap_or_default();
    format!("{} {}{name} on {}", id.verb, id.resource, id.cluster)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use clusters::{ClusterName, Writer};
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    fn write(id: &str) -> Write {
        Write {
            id: id.parse().unwrap(),
            writer: Writer { cluster: ClusterName::Manager, is_queueing: true },
            namespace: Some("team".to_owned()),
            name: Some("a".to_owned()),
            has_succeeded: true,
            at: SystemTime::UNIX_EPOCH + Duration::from_secs(10),
        }
    }

    #[rstest]
    #[case::a_back_off(12, 5, false)]
    #[case::a_loop(21, 5, true)]
    #[case::while_the_scenario_ran(21, 15, false)]
    fn unrest_is_many_writes_after_the_end(#[case] count: usize, #[case] end: u64, #[case] is_found: bool) {
        let writes = vec![write("manager:patch:jobs:1"); count];
        assert_eq!(unrest(&writes, SystemTime::UNIX_EPOCH + Duration::from_secs(end)).is_some(), is_found);
    }

    #[rstest]
    #[case::queued("manager:patch:jobs:1", QUEUE_NAME_LABEL, None)]
    #[case::unqueued("manager:patch:jobs/status:1", "other", Some("neither a queue"))]
    #[case::workers_own("worker1:delete:jobs:1", QUEUE_NAME_LABEL, Some("no manager has sent"))]
    #[case::copy("worker1:delete:jobs:1", MULTIKUEUE_ORIGIN_LABEL, None)]
    #[case::secret("manager:update:secrets:1", "other", Some("only reads"))]
    fn a_write_to_what_is_not_its_own(#[case] id: &str, #[case] label: &str, #[case] why: Option<&str>) {
        let write = write(id);
        let job = json!({"metadata": {"namespace": "team", "name": "a", "labels": {label: "x"}}});
        let versions = [Arc::new(Version::new(write.id.cluster, Resource::Job, job, false))];

        let found = trespass(Profile::DEFAULT, &versions, &write);

        assert_eq!(found.zip(Some(why)).map(|(found, why)| found.contains(why.unwrap())), why.map(|_| true));
    }
}
