//! What is refused of a Deployment or StatefulSet.

use batch_api::kueue::names::{MAX_EXEC_TIME_LABEL, PRIORITY_CLASS_LABEL, QUEUE_NAME_LABEL};
use k8s_openapi::api::apps::v1::{Deployment, StatefulSet};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use crate::jobs::metadata::{label, label_path, validate_metadata};
use crate::pods::shape;
use crate::runtime::Refusal;
use crate::serving::group::{is_queued, replicas};

pub(super) fn of_deployment(old: Option<&Deployment>, new: &Deployment) -> Vec<Refusal> {
    let mut refusals = validate_metadata(&new.metadata);
    // Each Pod has a Workload of its own, which the Deployment's label would never reach.
    let has_limit =
        [QUEUE_NAME_LABEL, MAX_EXEC_TIME_LABEL].iter().all(|key| label(&new.metadata, key).is_some());
    refusals.extend(has_limit.then(|| Refusal::unimplemented(label_path(MAX_EXEC_TIME_LABEL))));
    if let Some(old) = old {
        let ready = old.status.as_ref().and_then(|status| status.ready_replicas);
        refusals.extend(of_label_changes(&old.metadata, &new.metadata, ready));
    }
    refusals
}

pub(super) fn of_stateful_set(old: Option<&StatefulSet>, new: &StatefulSet) -> Vec<Refusal> {
    let mut refusals = validate_metadata(&new.metadata);
    if let Some(old) = old {
        let ready = old.status.as_ref().and_then(|status| status.ready_replicas);
        refusals.extend(of_label_changes(&old.metadata, &new.metadata, ready));
        if is_queued(new) {
            refusals.extend(of_shape_changes(old, new));
            refusals.extend(of_scaling(old, new));
        }
    }
    refusals
}

fn of_label_changes(
    old: &ObjectMeta,
    new: &ObjectMeta,
    ready_replicas: Option<i32>,
) -> impl Iterator<Item = Refusal> {
    let is_serving = ready_replicas.unwrap_or(0) > 0;
    [QUEUE_NAME_LABEL, PRIORITY_CLASS_LABEL].into_iter().filter_map(move |key| {
        let why = match [old, new].map(|meta| label(meta, key)) {
            [Some(_), None] => "cannot be removed",
            [None, Some(_)] if is_serving => "cannot be added while a replica is ready",
            [before, after] if before != after && is_serving && key == QUEUE_NAME_LABEL => {
                "cannot change while a replica is ready"
            }
            _ => return None,
        };
        Some(Refusal::invalid(label_path(key), why))
    })
}

/// One Workload stands for the Pods of every revision, so they must all cost and fit alike.
fn of_shape_changes(old: &StatefulSet, new: &StatefulSet) -> impl Iterator<Item = Refusal> {
    let [before, after] = [old, new].map(|set| shape(&set.spec.template.spec.clone().unwrap_or_default()));
    before.into_iter().zip(after).filter(|(before, after)| before != after).map(|((field, _), _)| {
        let why = "the requests, ports and placement of a queued StatefulSet's Pods cannot change";
        Refusal::invalid(format!("spec.template.spec.{field}"), why)
    })
}

fn of_scaling(old: &StatefulSet, new: &StatefulSet) -> Option<Refusal> {
    let has_pods = old.status.as_ref().is_some_and(|status| status.replicas > 0);
    let why = match (replicas(old), replicas(new)) {
        (before, after) if before == after || after == 0 => return None,
        (0, _) if has_pods => "cannot rise from zero until the last Pod has gone",
        (0, _) => return None,
        _ => "a queued StatefulSet can be scaled only to zero and from zero",
    };
    Some(Refusal::forbidden("spec.replicas", why))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::serving::fixtures::stateful_set;

    #[rstest]
    #[case::moved_while_waiting("pods=2", "queue=other", None)]
    #[case::moved_while_serving("ready=1", "queue=other", Some(QUEUE_NAME_LABEL))]
    #[case::withdrawn("", "queue=", Some(QUEUE_NAME_LABEL))]
    #[case::queued_while_serving("ready=1 queue= unmarked", "", Some(QUEUE_NAME_LABEL))]
    #[case::illegal_queue("", "queue=Bad_Name", Some(QUEUE_NAME_LABEL))]
    #[case::class_added_while_waiting("", "class=high", None)]
    #[case::class_added_while_serving("ready=1", "class=high", Some(PRIORITY_CLASS_LABEL))]
    #[case::class_changed_while_serving("ready=1 class=low", "class=high", None)]
    #[case::class_removed("class=low", "", Some(PRIORITY_CLASS_LABEL))]
    #[case::image("ready=2", "image=other", None)]
    #[case::requests("", "cpu=2", Some("spec.template.spec.containers"))]
    #[case::placement("", "zone=a", Some("spec.template.spec.nodeSelector"))]
    #[case::grown("", "replicas=3", Some("spec.replicas"))]
    #[case::shrunk("", "replicas=1", Some("spec.replicas"))]
    #[case::to_zero("ready=2", "replicas=0", None)]
    #[case::from_zero("replicas=0", "replicas=3", None)]
    #[case::from_zero_too_soon("replicas=0 pods=1", "", Some("spec.replicas"))]
    #[case::not_queued("queue= unmarked", "queue= unmarked replicas=3 cpu=2", None)]
    fn a_bad_change_is_refused_by_name(#[case] old: &str, #[case] new: &str, #[case] field: Option<&str>) {
        let refusals = of_stateful_set(Some(&stateful_set(old)), &stateful_set(new));
        let names_it = |refusal: &Refusal| field.is_some_and(|field| refusal.to_string().contains(field));
        assert!(refusals.len() == field.iter().len() && refusals.iter().all(names_it), "{refusals:?}");
    }
}
