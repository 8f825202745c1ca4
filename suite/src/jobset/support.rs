//! What the JobSet scenarios share.

use std::collections::BTreeMap;

use futures::future::try_join_all;
use k8s_openapi::api::core::v1::{PodSchedulingGate, PodTemplateSpec};
use objects::jobset::{JobSet, ReplicatedJobStatus, marks};
use serde_json::json;

use crate::prelude::*;

/// A JobSet named `train` with these replicated jobs, each as name, replicas and Pods per replica.
pub(super) fn train(replicated_jobs: &[(&str, i32, i32)]) -> Draft {
    Kind::JobSet.build("train").replicated_jobs(replicated_jobs)
}

pub(super) async fn create(cx: &Scenario, draft: Draft) -> Step<Handle<JobSet>> {
    Ok(cx.manager.create(draft).await?.cast())
}

/// Waits for the child Job `train-NAME` of this attempt. A restart reuses the names.
pub(super) async fn child(set: &Handle<JobSet>, name: &str, attempt: i32) -> Step<Handle<AnyJob>> {
    let is_it =
        named(&format!("{}-{name}", set.name())).and(has_label(marks::RESTART_ATTEMPT, &attempt.to_string()));
    Ok(set.owned::<Job>().one(is_it).await?.cast())
}

/// Lets these children of the first attempt succeed.
pub(super) async fn succeed(set: &Handle<JobSet>, names: &[&str]) -> Step {
    try_join_all(names.iter().map(async |name| child(set, name, 0).await?.succeed().await)).await.map(drop)
}

/// The counts of a replicated job that are not zero, in alphabetical order: `active=2 ready=1`.
pub(super) fn counts(replicated_job: &'static str, expected: &str) -> Expect<JobSet> {
    let describe =
        |&ReplicatedJobStatus { active, failed, ready, succeeded, suspended, .. }: &ReplicatedJobStatus| {
            let all = [
                ("active", active),
                ("failed", failed),
                ("ready", ready),
                ("succeeded", succeeded),
                ("suspended", suspended),
            ];
            let shown =
                all.into_iter().filter_map(|(state, count)| Some((state, count.filter(|it| *it != 0)?)));
            shown.map(|(state, count)| format!("{state}={count}")).collect::<Vec<_>>().join(" ")
        };
    let read = move |set: &JobSet| set.counts(replicated_job).map(describe);
    has(&format!("counts of {replicated_job}"), read, Some(expected.to_owned()))
}

/// The conditions, restarts and terminal state, for a snapshot.
pub(super) fn verdict(set: &JobSet) -> String {
    let status = set.status.clone().unwrap_or_default();
    let conditions: BTreeMap<_, _> =
        status.conditions.iter().map(|it| (&it.type_, format!("{}/{}", it.status, it.reason))).collect();
    yaml(&json!({
        "conditions": conditions,
        // The API leaves out a count of zero.
        "restarts": status.restarts.unwrap_or(0),
        "restartsCountTowardsMax": status.restarts_count_towards_max.unwrap_or(0),
        "terminalState": status.terminal_state,
    }))
}

/// The identifying keys among labels or annotations, without their prefix.
pub(super) fn marks_among(entries: Option<&BTreeMap<String, String>>) -> BTreeMap<String, String> {
    let marks = entries.into_iter().flatten().filter(|(key, _)| marks::ALL.contains(&key.as_str()));
    marks
        .map(|(key, value)| (key.trim_start_matches("jobset.sigs.k8s.io/").to_owned(), value.clone()))
        .collect()
}

pub(super) fn pod_template_of(job: &Job) -> PodTemplateSpec {
    job.spec.clone().unwrap_or_default().template
}

/// The `nodeSelector` of a Pod is exactly these labels.
pub(super) fn selects_only(labels: &[NodeLabel]) -> Expect<Pod> {
    let expected =
        labels.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())).collect::<BTreeMap<_, _>>();
    has(
        "nodeSelector",
        |pod: &Pod| pod.spec.clone().and_then(|spec| spec.node_selector).unwrap_or_default(),
        expected,
    )
}

/// One of the five things that may change in the pod template of a suspended JobSet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Directive {
    Label,
    Annotation,
    NodeSelector,
    Toleration,
    Gate,
}

impl Directive {
    pub(super) const ALL: [Self; 5] =
        [Self::Label, Self::Annotation, Self::NodeSelector, Self::Toleration, Self::Gate];

    pub(super) fn add(self, key: &str, template: &mut PodTemplateSpec) {
        let (meta, pod) = (template.metadata.get_or_insert_default(), template.spec.get_or_insert_default());
        let entry = [(key.to_owned(), "a".to_owned())];
        match self {
            Self::Label => meta.labels.get_or_insert_default().extend(entry),
            Self::Annotation => meta.annotations.get_or_insert_default().extend(entry),
            Self::NodeSelector => pod.node_selector.get_or_insert_default().extend(entry),
            Self::Toleration => pod.tolerations.get_or_insert_default().push(toleration(key)),
            Self::Gate => {
                pod.scheduling_gates.get_or_insert_default().push(PodSchedulingGate { name: key.into() })
            }
        }
    }

    pub(super) fn is_in(self, key: &str, template: &PodTemplateSpec) -> bool {
        let (meta, pod) =
            (template.metadata.clone().unwrap_or_default(), template.spec.clone().unwrap_or_default());
        match self {
            Self::Label => meta.labels.unwrap_or_default().contains_key(key),
            Self::Annotation => meta.annotations.unwrap_or_default().contains_key(key),
            Self::NodeSelector => pod.node_selector.unwrap_or_default().contains_key(key),
            Self::Toleration => pod.tolerations.unwrap_or_default().contains(&toleration(key)),
            Self::Gate => pod.scheduling_gates.unwrap_or_default().iter().any(|gate| gate.name == key),
        }
    }
}
