//! JobSet: the `completions` of its Jobs, and the quota of those that have succeeded.

use batch_api::kueue::ReclaimablePod;
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use super::pod_sets::{concurrent_pods, described, number};
use super::{Integration, Job, JobPodSet, PodSetError, entries, get, remove, status};
use crate::config::JobKind;

pub(super) struct JobSet;

impl Integration for JobSet {
    fn pod_sets(&self, job: &Job) -> Result<Vec<JobPodSet>, PodSetError> {
        let mut pod_sets = described(job)?;
        for pod_set in &mut pod_sets {
            if let Some(replicated) = replicated_job(job, &pod_set.name) {
                pod_set.count = pod_count(replicated);
            }
        }
        Ok(pod_sets)
    }

    fn reclaimable_pods(&self, job: &Job) -> Vec<ReclaimablePod> {
        if may_restart(get(&job.object.data, "/spec/failurePolicy")) {
            return Vec::new();
        }
        reclaimable(&job.status()["replicatedJobsStatus"], |name| replicated_job(job, name))
    }

    fn are_pods_ready(&self, job: &Job) -> bool {
        are_all_ready(
            entries(get(&job.object.data, "/spec/replicatedJobs")),
            &job.status()["replicatedJobsStatus"],
        )
    }

    fn prepare_copy(&self, data: &mut Value) {
        // The worker must not delete the copy before its outcome has been read.
        remove(data, "/spec/ttlSecondsAfterFinished");
    }

    fn idle_status(&self, kind: &JobKind, name: &str, own: &Value, now: Timestamp) -> Value {
        let mut idle = status::idle(kind, name, own, now);
        status::zero(&mut idle, "/replicatedJobsStatus/*/ready");
        idle
    }
}

/// A restart runs the Jobs that have succeeded again, so their quota is not spare.
pub(super) fn may_restart(policy: &Value) -> bool {
    let is_unlimited = |rule: &Value| rule["action"] == "RestartJobSetAndIgnoreMaxRestarts";
    number(&policy["maxRestarts"]) > Some(0) || entries(&policy["rules"]).iter().any(is_unlimited)
}

fn replicated_job<'a>(job: &'a Job, name: &str) -> Option<&'a Value> {
    entries(get(&job.object.data, "/spec/replicatedJobs")).iter().find(|it| it["name"] == name)
}

/// Whether each Job of these replicated jobs is ready or has succeeded, given the counts of each.
pub(super) fn are_all_ready(replicated_jobs: &[Value], counts: &Value) -> bool {
    let done =
        entries(counts).iter().flat_map(|it| [&it["ready"], &it["succeeded"]]).filter_map(Value::as_i64);
    done.sum::<i64>() >= replicated_jobs.iter().map(|it| it["replicas"].as_i64().unwrap_or(1)).sum()
}

/// The most Pods that a replicated job runs at once.
pub(super) fn pod_count(replicated: &Value) -> i32 {
    number(&replicated["replicas"])
        .unwrap_or(1)
        .saturating_mul(concurrent_pods(&replicated["template"]["spec"]))
}

/// The Pods of the Jobs that have succeeded, given the counts of each replicated job.
pub(super) fn reclaimable<'a>(
    counts: &Value,
    replicated_job: impl Fn(&str) -> Option<&'a Value>,
) -> Vec<ReclaimablePod> {
    let spare = entries(counts).iter().filter_map(|counts| {
        let name = counts["name"].as_str()?;
        let each = concurrent_pods(&replicated_job(name)?["template"]["spec"]);
        let count = number(&counts["succeeded"])?.saturating_mul(each);
        (count > 0).then(|| ReclaimablePod { name: name.to_owned(), count })
    });
    spare.collect()
}
