//! The copy of a job that a worker receives.

use batch_api::kueue::names::{
    MULTIKUEUE_ORIGIN_LABEL, MULTIKUEUE_ORIGIN_UID_ANNOTATION, PREBUILT_WORKLOAD_NAME,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::core::DynamicObject;

use super::Kind;
use crate::jobs::kinds::{integration, remove};

pub(super) fn copy_of(kind: &Kind, original: DynamicObject, workload: &str, origin: &str) -> DynamicObject {
    let DynamicObject {
        types,
        metadata: ObjectMeta { name, namespace, labels, annotations, uid, .. },
        mut data,
    } = original;
    let (mut labels, mut annotations) = (labels.unwrap_or_default(), annotations.unwrap_or_default());
    labels.insert(MULTIKUEUE_ORIGIN_LABEL.into(), origin.into());
    annotations.insert(PREBUILT_WORKLOAD_NAME.into(), workload.into());
    remove(&mut data, "/status");
    match kind {
        Kind::Job(kind) => {
            // The worker's own controller must run the copy.
            if let Some(field) = &kind.file.managed_by {
                remove(&mut data, field.as_str());
            }
            integration(kind).prepare_copy(&mut data);
        }
        // A replacement may have both the name and the Workload of the Pod that it replaces.
        Kind::Pod => annotations.extend(uid.map(|uid| (MULTIKUEUE_ORIGIN_UID_ANNOTATION.into(), uid))),
    }
    let (labels, annotations) = (Some(labels), Some(annotations));
    DynamicObject {
        types,
        metadata: ObjectMeta { name, namespace, labels, annotations, ..ObjectMeta::default() },
        data,
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::{Value, json};

    use super::*;
    use crate::jobs::fixtures::kind;

    fn copy(kind: &Kind, spec: &Value) -> DynamicObject {
        let metadata = json!({
            "name": "a", "namespace": "n", "uid": "u", "resourceVersion": "7", "finalizers": ["f"],
            "labels": {"team": "x"}, "annotations": {"note": "y"},
        });
        copy_of(
            kind,
            serde_json::from_value(json!({"metadata": metadata, "spec": spec, "status": {}})).unwrap(),
            "job-a-1",
            "east",
        )
    }

    #[rstest]
    #[case::job_gets_a_fresh_selector(
        "job",
        json!({"managedBy": "m", "selector": {}, "template": {"metadata": {"labels": {"controller-uid": "u", "a": "b"}}}}),
        json!({"template": {"metadata": {"labels": {"a": "b"}}}}),
    )]
    #[case::job_keeps_a_manual_selector(
        "job",
        json!({"manualSelector": true, "selector": {}, "ttlSecondsAfterFinished": 0}),
        json!({"manualSelector": true, "selector": {}}),
    )]
    #[case::job_set_keeps_unknown_fields("job_set", json!({"managedBy": "m", "new": 1}), json!({"new": 1}))]
    #[case::mpi_job(
        "mpi_job",
        json!({"runPolicy": {"managedBy": "m", "suspend": true}}),
        json!({"runPolicy": {"suspend": true}}),
    )]
    #[case::train_job_gets_the_workers_patch(
        "train_job",
        json!({"runtimePatches": [{"manager": "kueue.x-k8s.io/manager"}, {"manager": "me"}]}),
        json!({"runtimePatches": [{"manager": "me"}]}),
    )]
    fn the_spec_is_one_that_the_worker_runs(
        #[case] name: &str,
        #[case] spec: Value,
        #[case] expected: Value,
    ) {
        assert_eq!(copy(&Kind::Job(kind(name)), &spec).data, json!({ "spec": expected }));
    }

    #[test]
    fn the_metadata_names_the_origin_and_the_workload() {
        let expected = json!({
            "name": "a", "namespace": "n",
            "labels": {"team": "x", MULTIKUEUE_ORIGIN_LABEL: "east"},
            "annotations": {"note": "y", PREBUILT_WORKLOAD_NAME: "job-a-1", MULTIKUEUE_ORIGIN_UID_ANNOTATION: "u"},
        });
        assert_eq!(serde_json::to_value(copy(&Kind::Pod, &json!({})).metadata).unwrap(), expected);
    }
}
