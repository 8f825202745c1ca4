//! Objects for the tests of this area.

use std::sync::Arc;

use batch_api::jobset::JobSet;
use k8s_openapi::api::batch::v1::Job;
use serde_json::{Value, json};

use super::{child, defaults};
use crate::runtime::Object;

/// The pod spec of the leader.
pub const POD: &str = "/spec/replicatedJobs/0/template/spec/template/spec";

#[derive(Clone, Copy)]
pub enum State {
    /// Suspended, and has never run.
    Waiting,
    Pending,
    Ready,
    /// Suspended, with Pods left.
    Stopping,
    Stopped,
    Complete,
    Failed,
}

/// One leader and two workers, each of two Pods.
pub fn job_set() -> JobSet {
    let container = json!({ "name": "main", "image": "work", "resources": { "requests": { "cpu": "1" } } });
    let job = json!({ "spec": { "parallelism": 2, "completions": 2, "template": { "spec": { "containers": [container] } } } });
    let job_set = json!({
        "metadata": { "namespace": "team", "name": "train", "uid": "u" },
        "spec": { "replicatedJobs": [
            { "name": "leader", "template": job },
            { "name": "workers", "replicas": 2, "template": job },
        ] },
    });
    defaults::applied(serde_json::from_value(job_set).unwrap())
}

pub fn in_order() -> JobSet {
    edited(&job_set(), "/spec/startupPolicy/startupPolicyOrder", json!("InOrder"))
}

/// The workers depend on the leader being in this state.
pub fn after_leader(status: &str) -> JobSet {
    edited(&job_set(), "/spec/replicatedJobs/1/dependsOn", json!([{ "name": "leader", "status": status }]))
}

/// `object` with `value` at the JSON pointer `path`.
pub fn edited<K: Object>(object: &K, path: &str, value: Value) -> K {
    let (mut form, (parent, field)) = (json!(object), path.rsplit_once('/').unwrap());
    form.pointer_mut(parent).unwrap()[field] = value;
    serde_json::from_value(form).unwrap()
}

/// The leader and the two workers of the JobSet's present attempt.
pub fn children(job_set: &JobSet, states: [State; 3]) -> [Arc<Job>; 3] {
    const START: &str = "1970-01-01T00:00:00Z";
    let ended = |type_, reason| json!({ "conditions": [{ "type": type_, "status": "True", "reason": reason, "lastTransitionTime": START }] });
    [(0, 0, states[0]), (1, 0, states[1]), (1, 1, states[2])].map(|(position, index, state)| {
        let (suspend, progress) = match state {
            State::Waiting => (true, json!({})),
            State::Pending => (false, json!({ "startTime": START, "active": 2, "ready": 1 })),
            State::Ready => (false, json!({ "startTime": START, "active": 1, "ready": 1, "succeeded": 1 })),
            State::Stopping => (true, json!({ "startTime": START, "active": 2, "ready": 2 })),
            State::Stopped => (true, json!({ "startTime": START })),
            State::Complete => (false, ended("Complete", "CompletionsReached")),
            State::Failed => (false, ended("Failed", "BackoffLimitExceeded")),
        };
        let job = child::job(job_set, &job_set.spec.replicated_jobs[position], index);
        Arc::new(edited(&edited(&job, "/spec/suspend", json!(suspend)), "/status", progress))
    })
}
