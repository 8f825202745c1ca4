//! MPIJob, PyTorchJob and TFJob, which share their `runPolicy`.

use serde_json::Value;

use super::{Integration, Job, remove, status};

pub(super) struct Kubeflow;

impl Integration for Kubeflow {
    fn are_pods_ready(&self, job: &Job) -> bool {
        status::true_condition(job.status(), "Running").is_some()
    }

    fn prepare_copy(&self, data: &mut Value) {
        // The worker must not delete the copy before its outcome has been read.
        remove(data, "/spec/runPolicy/ttlSecondsAfterFinished");
    }
}
