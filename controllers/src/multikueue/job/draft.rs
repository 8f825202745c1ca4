//! The copy of a job that a worker receives.

use batch_api::kueue::names::{
    MULTIKUEUE_ORIGIN_LABEL, MULTIKUEUE_ORIGIN_UID_ANNOTATION, PREBUILT_WORKLOAD_NAME,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::Value;

use super::Kind;
use crate::multikueue::form::Draft;

pub(super) fn copy_of(kind: Kind, original: Draft, workload: &str, origin: &str) -> Draft {
    let Draft { metadata: ObjectMeta { name, namespace, labels, annotations, uid, .. }, mut spec } = original;
    let (mut labels, mut annotations) = (labels.unwrap_or_default(), annotations.unwrap_or_default());
    labels.insert(MULTIKUEUE_ORIGIN_LABEL.into(), origin.into());
    annotations.insert(PREBUILT_WORKLOAD_NAME.into(), workload.into());

    // The worker's own controller must run the copy, and must not delete it before its outcome has been read.
    let for_the_manager = ["managedBy", "ttlSecondsAfterFinished"];
    match kind {
        Kind::Job => {
            remove(&mut spec, "", &for_the_manager);
            if spec["manualSelector"] != true {
                // The API server derived these from the original's uid, and derives them anew for the copy.
                remove(&mut spec, "", &["selector"]);
                let derived = ["controller-uid", "batch.kubernetes.io/controller-uid"];
                remove(&mut spec, "/template/metadata/labels", &derived);
            }
        }
        Kind::JobSet => remove(&mut spec, "", &for_the_manager),
        Kind::MpiJob => remove(&mut spec, "/runPolicy", &for_the_manager),
        // A replacement may have both the name and the Workload of the Pod that it replaces.
        Kind::Pod => annotations.extend(uid.map(|uid| (MULTIKUEUE_ORIGIN_UID_ANNOTATION.into(), uid))),
    }
    let (labels, annotations) = (Some(labels), Some(annotations));
    Draft { metadata: ObjectMeta { name, namespace, labels, annotations, ..ObjectMeta::default() }, spec }
}

fn remove(spec: &mut Value, pointer: &str, fields: &[&str]) {
    if let Some(object) = spec.pointer_mut(pointer).and_then(Value::as_object_mut) {
        object.retain(|field, _| !fields.contains(&field.as_str()));
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    fn copy(kind: Kind, spec: Value) -> Draft {
        let metadata = json!({
            "name": "a", "namespace": "n", "uid": "u", "resourceVersion": "7", "finalizers": ["f"],
            "labels": {"team": "x"}, "annotations": {"note": "y"},
        });
        copy_of(kind, Draft { metadata: serde_json::from_value(metadata).unwrap(), spec }, "job-a-1", "east")
    }

    #[rstest]
    #[case::job_gets_a_fresh_selector(
        Kind::Job,
        json!({"managedBy": "m", "selector": {}, "template": {"metadata": {"labels": {"controller-uid": "u", "a": "b"}}}}),
        json!({"template": {"metadata": {"labels": {"a": "b"}}}}),
    )]
    #[case::job_keeps_a_manual_selector(
        Kind::Job,
        json!({"manualSelector": true, "selector": {}, "ttlSecondsAfterFinished": 0}),
        json!({"manualSelector": true, "selector": {}}),
    )]
    #[case::job_set_keeps_unknown_fields(Kind::JobSet, json!({"managedBy": "m", "new": 1}), json!({"new": 1}))]
    #[case::mpi_job(
        Kind::MpiJob,
        json!({"runPolicy": {"managedBy": "m", "suspend": true}}),
        json!({"runPolicy": {"suspend": true}}),
    )]
    fn the_spec_is_one_that_the_worker_runs(
        #[case] kind: Kind,
        #[case] spec: Value,
        #[case] expected: Value,
    ) {
        assert_eq!(copy(kind, spec).spec, expected);
    }

    #[test]
    fn the_metadata_names_the_origin_and_the_workload() {
        let expected = json!({
            "name": "a", "namespace": "n",
            "labels": {"team": "x", MULTIKUEUE_ORIGIN_LABEL: "east"},
            "annotations": {"note": "y", PREBUILT_WORKLOAD_NAME: "job-a-1", MULTIKUEUE_ORIGIN_UID_ANNOTATION: "u"},
        });
        assert_eq!(serde_json::to_value(copy(Kind::Pod, json!({})).metadata).unwrap(), expected);
    }
}
