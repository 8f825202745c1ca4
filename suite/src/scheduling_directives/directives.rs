//! Reads and edits the directives of a template, for the scenarios of this area.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{
    NodeAffinity, NodeSelector, NodeSelectorRequirement, NodeSelectorTerm, PodAffinity, PodAffinityTerm,
    PodSpec, PodTemplateSpec, PreferredSchedulingTerm,
};
use objects::kueue::PodSetUpdate;
use serde::Serialize;

use crate::prelude::*;

pub(super) type Strings = BTreeMap<String, String>;

/// What a template says about where and how its Pods run.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Directives {
    pub labels: Strings,
    pub annotations: Strings,
    pub node_selector: Strings,
    /// The key of each, but for those that the API server gives every Pod.
    pub tolerations: Vec<String>,
    pub node_affinity: Option<NodeAffinity>,
}

impl Directives {
    pub fn of(template: &PodTemplateSpec) -> Self {
        let (meta, spec) =
            (template.metadata.clone().unwrap_or_default(), template.spec.clone().unwrap_or_default());
        let keys =
            spec.tolerations.into_iter().flatten().map(|toleration| toleration.key.unwrap_or_default());
        let mut tolerations: Vec<_> = keys.filter(|key| !key.starts_with("node.kubernetes.io/")).collect();
        tolerations.sort();
        Self {
            labels: meta.labels.unwrap_or_default(),
            annotations: meta.annotations.unwrap_or_default(),
            node_selector: spec.node_selector.unwrap_or_default(),
            tolerations,
            node_affinity: spec.affinity.and_then(|affinity| affinity.node_affinity),
        }
    }

    pub fn of_each(job: &AnyJob) -> Vec<Self> {
        job.templates().iter().map(Self::of).collect()
    }

    /// Without the labels and annotations that Kubernetes and the queues add, which differ by kind.
    pub fn without_bookkeeping(mut self) -> Self {
        let is_ours =
            |key: &String| !key.contains('/') && !["job-name", "controller-uid"].contains(&key.as_str());
        self.labels.retain(|key, _| is_ours(key));
        self.annotations.retain(|key, _| is_ours(key));
        self
    }
}

pub(super) fn strings(pairs: &[(&str, &str)]) -> Strings {
    pairs.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())).collect()
}

/// The part that `read` picks has this value in every template.
pub(super) fn each_template<V>(field: &str, read: fn(Directives) -> V, value: V) -> Expect<AnyJob>
where
    V: PartialEq + Serialize + 'static,
{
    let (field, wanted) = (field.to_owned(), yaml(&value));
    let first_other =
        move |job: &AnyJob| Directives::of_each(job).into_iter().map(read).find(|found| *found != value);
    let first_other = std::rc::Rc::new(first_other);
    let (shown, expected) = (first_other.clone(), format!("{field}:\n{wanted}"));
    Expect::new(
        expected,
        move |job: &AnyJob| !job.pod_sets().is_empty() && first_other(job).is_none(),
        move |job| format!("{field}:\n{}", shown(job).map_or_else(|| wanted.clone(), |found| yaml(&found))),
    )
}

/// The `nodeSelector` of every template has these keys and no other.
pub(super) fn selects_only(labels: &[NodeLabel]) -> Expect<AnyJob> {
    each_template("nodeSelector", |it| it.node_selector, strings(labels))
}

/// Every template has these tolerations, given in alphabetical order, once each and no other.
pub(super) fn tolerates_only(keys: &[&str]) -> Expect<AnyJob> {
    each_template("tolerations", |it| it.tolerations, keys.iter().map(|&key| key.to_owned()).collect())
}

/// Every template has exactly the directives that it has in `original`.
pub(super) fn directed_like(original: &AnyJob) -> Expect<AnyJob> {
    let wanted = Directives::of_each(original);
    Expect::new(
        yaml(&wanted),
        move |job| Directives::of_each(job) == wanted,
        |job| yaml(&Directives::of_each(job)),
    )
}

/// Gives every template one of each directive, to show that they survive.
pub(super) fn with_own_directives(draft: Draft) -> Draft {
    draft.node_selector(TIER).toleration("own").templates(|template| {
        let meta = template.metadata.get_or_insert_default();
        meta.labels.get_or_insert_default().insert("own".to_owned(), "label".to_owned());
        meta.annotations.get_or_insert_default().insert("own".to_owned(), "annotation".to_owned());
        require(template.spec.get_or_insert_default(), vec![term(&[TIER])]);
    })
}

/// A job named `train`, with two pod sets if its kind allows.
pub(super) fn several_pod_sets(kind: Kind) -> Draft {
    let job = kind.build("train");
    if kind == Kind::JobSet { job.replicated_jobs(&[("leader", 1, 1), ("workers", 1, 1)]) } else { job }
}

pub(super) fn last_pod_set(job: &AnyJob) -> String {
    job.pod_sets().pop().map(|pod_set| pod_set.name).unwrap_or_default()
}

/// A check's update with one of each directive.
pub(super) fn full_update(pod_set: &str) -> PodSetUpdate {
    PodSetUpdate {
        name: pod_set.to_owned(),
        labels: strings(&[("checked", "label")]),
        annotations: strings(&[("checked", "annotation")]),
        node_selector: strings(&[ZONE]),
        tolerations: vec![toleration("checked")],
        ..PodSetUpdate::default()
    }
}

/// An edit of the spec of a Pod, or of every template of a job.
pub(super) fn pod_spec(change: impl Fn(&mut PodSpec)) -> impl Fn(&mut AnyJob) {
    move |job| job.edit_templates(|template| change(template.spec.get_or_insert_default()))
}

pub(super) fn select(spec: &mut PodSpec, (key, value): NodeLabel) {
    spec.node_selector.get_or_insert_default().insert(key.to_owned(), value.to_owned());
}

/// `key In values`.
pub(super) fn requirement(key: &str, values: &[&str]) -> NodeSelectorRequirement {
    let values = Some(values.iter().map(|&value| value.to_owned()).collect());
    NodeSelectorRequirement { key: key.to_owned(), operator: "In".to_owned(), values }
}

/// A term that needs all of these node labels.
pub(super) fn term(labels: &[(&str, &str)]) -> NodeSelectorTerm {
    let expressions = labels.iter().map(|&(key, value)| requirement(key, &[value]));
    NodeSelectorTerm { match_expressions: Some(expressions.collect()), match_fields: None }
}

pub(super) fn node_affinity(spec: &mut PodSpec) -> &mut NodeAffinity {
    spec.affinity.get_or_insert_default().node_affinity.get_or_insert_default()
}

/// The required terms, which are alternatives.
pub(super) fn terms(spec: &mut PodSpec) -> &mut Vec<NodeSelectorTerm> {
    let required = &mut node_affinity(spec).required_during_scheduling_ignored_during_execution;
    &mut required.get_or_insert_with(NodeSelector::default).node_selector_terms
}

pub(super) fn require(spec: &mut PodSpec, alternatives: Vec<NodeSelectorTerm>) {
    *terms(spec) = alternatives;
}

/// Replaces the preferred terms.
pub(super) fn prefer(spec: &mut PodSpec, labels: &[(&str, &str)]) {
    let preferred =
        labels.iter().map(|&label| PreferredSchedulingTerm { weight: 1, preference: term(&[label]) });
    node_affinity(spec).preferred_during_scheduling_ignored_during_execution = Some(preferred.collect());
}

pub(super) fn same_host() -> Vec<PodAffinityTerm> {
    vec![PodAffinityTerm { topology_key: "kubernetes.io/hostname".to_owned(), ..PodAffinityTerm::default() }]
}

pub(super) fn set_pod_affinity(spec: &mut PodSpec) {
    let affinity = PodAffinity {
        required_during_scheduling_ignored_during_execution: Some(same_host()),
        ..PodAffinity::default()
    };
    spec.affinity.get_or_insert_default().pod_affinity = Some(affinity);
}
