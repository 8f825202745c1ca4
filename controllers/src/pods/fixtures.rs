//! Pods and Workloads for tests, described in words.

use batch_api::kueue::ConditionType::{Admitted, QuotaReserved, WaitingForReplacementPods};
use batch_api::kueue::{
    Admission, Conditioned, PodSet, PodSetAssignment, Reason, ReclaimablePod, Workload, WorkloadSpec, names,
};
use k8s_openapi::api::core::v1::{Pod, PodTemplateSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{OwnerReference, Time};
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;
use serde_json::{Value, json};

use crate::queueing::transitions::{evict, finish, release_quota};

pub const NOW: Timestamp = Timestamp::constant(1_000_000, 0);

/// A Pod of the group `train`, of size two, in role `worker`. Its uid is its name.
pub fn member(name: &str, words: &str) -> Pod {
    let mut pod = json!({
        "metadata": {
            "name": name, "uid": name, "namespace": "team", "creationTimestamp": Time(NOW),
            "finalizers": [names::MANAGED_FINALIZER],
            "labels": {
                names::MANAGED_LABEL: "true",
                names::QUEUE_NAME_LABEL: "main",
                names::POD_GROUP_NAME_LABEL: "train",
            },
            "annotations": {
                names::POD_GROUP_TOTAL_COUNT_ANNOTATION: "2",
                names::ROLE_HASH_ANNOTATION: "worker",
            },
        },
        "spec": { "containers": [{ "name": "main" }] },
    });
    for word in words.split_whitespace() {
        json_patch::merge(&mut pod, &meaning(word));
    }
    serde_json::from_value(pod).unwrap()
}

fn meaning(word: &str) -> Value {
    let label = |key: &str, value: Value| json!({ "metadata": { "labels": { key: value } } });
    let annotation = |key: &str, value: &str| json!({ "metadata": { "annotations": { key: value } } });
    let on_node = |phase: &str| json!({ "spec": { "nodeName": "node" }, "status": { "phase": phase } });
    let deleted = |ago: i64| {
        let time = Time(NOW - SignedDuration::from_secs(ago));
        json!({ "metadata": { "deletionTimestamp": time, "deletionGracePeriodSeconds": 30 } })
    };
    match word.split_once('=').unwrap_or((word, "")) {
        ("gated", _) => json!({ "spec": { "schedulingGates": [{ "name": names::ADMISSION_GATE }] } }),
        ("unbound", _) => json!({}),
        ("running", _) => on_node("Running"),
        ("succeeded", _) => on_node("Succeeded"),
        ("failed", _) => on_node("Failed"),
        ("mirrors", phase) => json!({ "status": { "phase": phase } }),
        ("deleted", _) => deleted(0),
        ("overdue", _) => deleted(30),
        ("released", _) => json!({ "metadata": { "finalizers": null } }),
        ("older", _) => json!({ "metadata": { "creationTimestamp": Time(Timestamp::UNIX_EPOCH) } }),
        ("alone", _) => label(names::POD_GROUP_NAME_LABEL, Value::Null),
        ("queue", name) => label(names::QUEUE_NAME_LABEL, name.into()),
        ("class", name) => label(names::PRIORITY_CLASS_LABEL, name.into()),
        ("total", count) => annotation(names::POD_GROUP_TOTAL_COUNT_ANNOTATION, count),
        ("role", name) => annotation(names::ROLE_HASH_ANNOTATION, name),
        ("unretriable", _) => annotation(names::RETRIABLE_IN_GROUP_ANNOTATION, "false"),
        ("prebuilt", _) => annotation(names::PREBUILT_WORKLOAD_NAME, "train"),
        ("serving", _) => annotation(names::POD_GROUP_SERVING_ANNOTATION, "true"),
        ("fast", _) => annotation(names::POD_GROUP_FAST_ADMISSION_ANNOTATION, "true"),
        ("parented", _) => {
            let annotations = json!({ names::POD_SUSPENDING_PARENT_ANNOTATION: "parent" });
            json!({ "metadata": { "annotations": annotations, "finalizers": null } })
        }
        ("uid", uid) => json!({ "metadata": { "uid": uid } }),
        ("zone", name) => json!({ "spec": { "nodeSelector": { "zone": name } } }),
        ("cpu", cpu) => {
            json!({ "spec": { "containers": [{ "name": "main", "resources": { "requests": { "cpu": cpu } } }] } })
        }
        _ => panic!("no such word for a Pod: {word}"),
    }
}

/// The Workload `train`: that of a group of two workers, owned by `a` and `b`.
pub fn workload(words: &str) -> Workload {
    let template = PodTemplateSpec { metadata: None, spec: member("a", "").spec };
    let pod_sets = vec![PodSet::new("worker", 2, template)];
    let spec = WorkloadSpec { pod_sets, queue_name: "main".to_owned(), ..WorkloadSpec::default() };
    let mut workload = Workload::new("train", spec);
    workload.finalizers_mut().push(names::RESOURCE_IN_USE_FINALIZER.to_owned());
    workload.annotations_mut().insert(names::IS_GROUP_WORKLOAD_ANNOTATION.to_owned(), "true".to_owned());
    for word in "owners=a,b".split_whitespace().chain(words.split_whitespace()) {
        apply(&mut workload, word);
    }
    workload
}

fn apply(workload: &mut Workload, word: &str) {
    let owner = |kind: &str, name: &str, controller| OwnerReference {
        api_version: "v1".to_owned(),
        kind: kind.to_owned(),
        name: name.to_owned(),
        uid: name.to_owned(),
        controller,
        block_owner_deletion: None,
    };
    match word.split_once('=').unwrap_or((word, "")) {
        ("owners", names) => {
            *workload.owner_references_mut() =
                names.split_terminator(',').map(|name| owner("Pod", name, None)).collect();
        }
        ("single", _) => {
            workload.metadata.annotations = None;
            *workload.owner_references_mut() = vec![owner("Pod", "a", Some(true))];
            (workload.spec.pod_sets[0].name, workload.spec.pod_sets[0].count) = ("main".to_owned(), 1);
        }
        ("foreign", _) => {
            workload.metadata.annotations = None;
            *workload.owner_references_mut() = vec![owner("Other", "other", Some(true))];
        }
        ("of-statefulset", _) => {
            let owner =
                OwnerReference { api_version: "apps/v1".to_owned(), ..owner("StatefulSet", "S", None) };
            workload.owner_references_mut().insert(0, owner);
        }
        ("with-driver", _) => {
            workload.spec.pod_sets.push(PodSet::new("driver", 1, PodTemplateSpec::default()));
        }
        ("admitted", _) => admit(workload),
        ("preempted", _) => assert!(evict(workload, Reason::Preempted, "", NOW)),
        ("requeued", _) => assert!(release_quota(workload, NOW)),
        ("finished", _) => assert!(finish(workload, Reason::Succeeded, "", NOW)),
        ("inactive", _) => workload.spec.active = false,
        ("deleted", _) => workload.metadata.deletion_timestamp = Some(Time(NOW)),
        ("waiting", _) => {
            let message = "Lost Pods have yet to be replaced";
            workload.set_condition(WaitingForReplacementPods, true, Reason::PodsFailed, message, NOW);
        }
        ("one-success", _) => {
            workload
                .status_mut()
                .reclaimable_pods
                .push(ReclaimablePod { name: "worker".to_owned(), count: 1 });
        }
        _ => panic!("no such word for a Workload: {word}"),
    }
}

/// Each pod set gets the flavor of its own name.
fn admit(workload: &mut Workload) {
    let assign = |pod_set: &PodSet| PodSetAssignment {
        name: pod_set.name.clone(),
        flavors: [("cpu".to_owned(), pod_set.name.clone())].into(),
        ..PodSetAssignment::default()
    };
    let pod_set_assignments = workload.spec.pod_sets.iter().map(assign).collect();
    workload.status_mut().admission =
        Some(Admission { cluster_queue: "pool".to_owned(), pod_set_assignments });
    workload.set_condition(QuotaReserved, true, Reason::QuotaReserved, "", NOW);
    workload.set_condition(Admitted, true, Reason::Admitted, "", NOW);
}
