//! Jobs, Workloads and flavors for the tests of this area.

use std::collections::BTreeMap;
use std::sync::Arc;

use batch_api::kueue::{
    Admission, ConditionType, Conditioned, PodSetAssignment, Reason, ResourceFlavor, Workload, names,
};
use k8s_openapi::jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::kinds::Job;
use super::priority::Priority;
use super::workload::{new_workload, pod_sets_of, set_controller};
use crate::config::JobKind;

pub(super) const NOW: Timestamp = Timestamp::UNIX_EPOCH;

pub(super) fn parse<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

pub(super) fn strings(pairs: &[(&str, &str)]) -> BTreeMap<String, String> {
    pairs.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())).collect()
}

pub(crate) fn kind(name: &str) -> Arc<JobKind> {
    JobKind::new(kind_file::shipped().iter().find(|file| file.name == name).unwrap().clone())
}

/// A suspended job of the shipped kind of this name, in the queue `main`, with `changes` as a merge patch.
pub(crate) fn job(name: &str, changes: &Value) -> Job {
    let kind = kind(name);
    let template = json!({
        "metadata": {"labels": {"app": "train"}},
        "spec": {"nodeSelector": {"disk": "ssd"}, "containers": [{"name": "c"}]},
    });
    let spec = match name {
        "job" => json!({"template": template}),
        "job_set" => json!({
            "replicatedJobs": [{"name": "a", "replicas": 2, "template": {"spec": {"parallelism": 3, "template": template}}}],
        }),
        "mpi_job" => json!({
            "mpiReplicaSpecs": {"Launcher": {"template": template}, "Worker": {"replicas": 4, "template": template}},
        }),
        _ => kind.file.sample["spec"].clone(),
    };
    let labels = json!({ names::QUEUE_NAME_LABEL: "main" });
    let mut job = json!({"metadata": {"namespace": "team", "name": "train", "uid": "1", "labels": labels}, "spec": spec});
    kind.file.suspend.assign(&mut job, true).unwrap();
    super::kinds::integration(&kind).apply_defaults(&mut job);
    json_patch::merge(&mut job, changes);
    Job::new(&kind, Arc::new(parse(job))).beside(&kind.file.companions)
}

pub(super) fn waiting_workload(job: &Job) -> Workload {
    let mut workload = new_workload("workload", job.meta(), pod_sets_of(job), Priority::default());
    set_controller(&mut workload, &job.kind.resource.api_version, &job.kind.resource.kind, job.meta());
    workload
}

/// Admits every pod set on one flavor.
pub(super) fn admit(workload: &mut Workload, flavor: &str) {
    let assignments = workload.spec.pod_sets.iter().map(|set| PodSetAssignment {
        name: set.name.clone(),
        flavors: strings(&[("cpu", flavor)]),
        ..PodSetAssignment::default()
    });
    let admission =
        Admission { cluster_queue: "pool".to_owned(), pod_set_assignments: assignments.collect() };
    workload.status_mut().admission = Some(admission);
    workload.set_condition(ConditionType::QuotaReserved, true, Reason::QuotaReserved, "", NOW);
    workload.set_condition(ConditionType::Admitted, true, Reason::Admitted, "", NOW);
    workload.set_condition(ConditionType::Evicted, false, Reason::QuotaReserved, "", NOW);
}

/// `spot` and `gpu` set a node label and tolerate a taint of their own name. `hdd` contradicts the jobs.
pub(super) fn flavors(name: &str) -> Option<Arc<ResourceFlavor>> {
    let spec = match name {
        "spot" | "gpu" => json!({"nodeLabels": {name: "yes"}, "tolerations": [{"key": name}]}),
        "hdd" => json!({"nodeLabels": {"disk": "hdd"}}),
        _ => return None,
    };
    Some(Arc::new(ResourceFlavor::new(name, parse(spec))))
}
