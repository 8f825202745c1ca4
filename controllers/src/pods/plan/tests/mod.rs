//! Each table gives the Pods `a`, `b`, `c`… and the Workload in the words of the fixtures, and the plan in
//! those of [`describe`].

mod groups;
mod properties;
mod serving;
mod singles;

use std::sync::Arc;

use batch_api::kueue::{Conditioned, ResourceFlavor, ResourceFlavorSpec};

use super::*;
use crate::pods::fixtures::{NOW, member, workload};

/// Every flavor stands for the zone of its own name.
fn flavor(name: &str) -> Arc<ResourceFlavor> {
    let node_labels = [("zone".to_owned(), name.to_owned())].into();
    Arc::new(ResourceFlavor::new(name, ResourceFlavorSpec { node_labels, ..ResourceFlavorSpec::default() }))
}

fn plan_for<'a>(pods: &'a [Pod], workload: Option<&Workload>, runs_elsewhere: bool) -> Plan<'a> {
    let pods: Vec<_> = pods.iter().collect();
    plan(&Snapshot {
        waits_for_pods_ready: false,
        pods: &pods,
        workload,
        flavors: &|name| Some(flavor(name)),
        runs_elsewhere,
        is_namespace_deleted: false,
        now: NOW,
    })
}

fn pods(words: &[&str]) -> Vec<Pod> {
    ('a'..).zip(words).map(|(name, words)| member(&name.to_string(), words)).collect()
}

/// Besides the fixtures' words, the Workload may be `none`, or begin with `dispatched`.
fn outcome(pod_words: &[&str], workload_words: &str) -> String {
    let dispatched = workload_words.strip_prefix("dispatched");
    let stored = (workload_words != "none").then(|| workload(dispatched.unwrap_or(workload_words)));
    describe(&plan_for(&pods(pod_words), stored.as_ref(), dispatched.is_some()), stored.as_ref())
}

fn describe(plan: &Plan, stored: Option<&Workload>) -> String {
    let mut steps = match (&plan.workload, stored) {
        (Some(WorkloadAction::Create(created, _)), _) => {
            let sets: Vec<_> =
                created.spec.pod_sets.iter().map(|it| format!("{}*{}", it.name, it.count)).collect();
            vec![format!("create {} for {}", sets.join(" "), owner_names(created))]
        }
        (Some(WorkloadAction::Prioritize(pod)), _) => vec![format!("prioritize like {}", pod.name_any())],
        (Some(WorkloadAction::Edit(edited)), Some(stored)) => edits(stored, edited),
        (Some(WorkloadAction::Status(edited)), Some(stored)) => reports(stored, edited),
        _ => Vec::new(),
    };
    steps.extend(plan.pods.iter().map(|(pod, write)| {
        let name = pod.name_any();
        match write {
            PodAction::Start(ungated) => {
                assert!(!ungated.is_gated());
                format!(
                    "start {name} in {}",
                    ungated.spec.as_ref().unwrap().node_selector.as_ref().unwrap()["zone"]
                )
            }
            PodAction::Stop(cause) => format!("stop {name} {}", cause.reason),
            PodAction::DeleteExcess => format!("dismiss {name}"),
            PodAction::RemoveFinalizer => format!("release {name}"),
        }
    }));
    let variant = |obstacle| format!("{obstacle:?}").split('(').next().unwrap().to_owned();
    steps.extend(plan.obstacle.as_ref().map(variant));
    steps.extend(plan.requeue_at.map(|time| format!("again in {}s", time.duration_since(NOW).as_secs())));
    steps.join(", ")
}

fn owner_names(workload: &Workload) -> String {
    workload.owner_references().iter().map(|owner| owner.name.as_str()).collect()
}

fn edits(stored: &Workload, edited: &Workload) -> Vec<String> {
    let changes = [
        (owner_names(stored) != owner_names(edited), format!("owners {}", owner_names(edited))),
        (stored.finalizers() != edited.finalizers(), "release the Workload".to_owned()),
        (stored.spec.queue_name != edited.spec.queue_name, format!("queue {}", edited.spec.queue_name)),
        (stored.spec.pod_sets != edited.spec.pod_sets, "new pod set".to_owned()),
    ];
    changes.into_iter().filter_map(|(changed, step)| changed.then_some(step)).collect()
}

fn reports(stored: &Workload, edited: &Workload) -> Vec<String> {
    let changed = edited.conditions().iter().filter(|condition| !stored.conditions().contains(condition));
    let steps = changed.filter_map(|condition| match condition.type_.as_str() {
        "Finished" => Some(format!("finish {}", condition.reason)),
        "WaitingForReplacementPods" => Some(format!("waiting {}/{}", condition.status, condition.reason)),
        "QuotaReserved" => Some("free the quota".to_owned()),
        _ => None,
    });
    let spare = edited.status().reclaimable_pods.iter().filter(|it| it.count != stored.reclaimable(&it.name));
    steps.chain(spare.map(|spare| format!("reclaim {}*{}", spare.name, spare.count))).collect()
}
