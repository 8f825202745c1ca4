//! `batch/v1` Job: `completions`, its start time, and the rules that the API server has for its status.

use batch_api::kueue::names::{
    COMPLETIONS_EQUAL_PARALLELISM_ANNOTATION, MAIN_POD_SET, MIN_PARALLELISM_ANNOTATION,
};
use batch_api::kueue::{ReclaimablePod, api_time};
use k8s_openapi::api::batch::v1::{JobCondition, JobStatus};
use k8s_openapi::jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::pod_sets::{concurrent_pods, described, number};
use super::{Integration, Job, JobPodSet, Mutability, PodSetError, entries, remove};
use crate::config::JobKind;
use crate::jobs::metadata::annotation;

const SUSPENDED: &str = "Suspended";

pub(super) struct BatchJob;

impl Integration for BatchJob {
    fn pod_sets(&self, job: &Job) -> Result<Vec<JobPodSet>, PodSetError> {
        let count = concurrent_pods(&job.object.data["spec"]);
        let least = annotation(job.meta(), MIN_PARALLELISM_ANNOTATION).and_then(|text| text.parse().ok());
        let mut pod_sets = described(job)?;
        for pod_set in &mut pod_sets {
            (pod_set.count, pod_set.min_count) = (count, least.filter(|least| *least > 0));
            pod_set.directives.count = pod_set.min_count.and(Some(count));
        }
        Ok(pod_sets)
    }

    fn set_count(&self, job: &mut Job, count: i32) {
        if annotation(job.meta(), COMPLETIONS_EQUAL_PARALLELISM_ANNOTATION) == Some("true") {
            job.data_mut()["spec"]["completions"] = count.into();
        }
        job.data_mut()["spec"]["parallelism"] = count.into();
    }

    fn are_pods_ready(&self, job: &Job) -> bool {
        let status = job.status();
        let uncounted = entries(&status["uncountedTerminatedPods"]["succeeded"]).len();
        let given_up = status["failedIndexes"].as_str().map_or(0, count_indexes);
        let counts = [
            number(&status["ready"]),
            number(&status["succeeded"]),
            uncounted.try_into().ok(),
            Some(given_up),
        ];
        counts.into_iter().flatten().fold(0, i32::saturating_add) >= concurrent_pods(&job.object.data["spec"])
    }

    fn mutability(&self) -> Mutability {
        Mutability::BeforeStart
    }

    fn reclaimable_pods(&self, job: &Job) -> Vec<ReclaimablePod> {
        let (spec, status) = (&job.object.data["spec"], job.status());
        let given_up = status["failedIndexes"].as_str().map_or(0, count_indexes);
        let done = number(&status["succeeded"]).unwrap_or(0).saturating_add(given_up);
        let reserved = concurrent_pods(spec);
        let remaining = number(&spec["completions"]).unwrap_or(reserved).saturating_sub(done).max(0);
        // The last Pod's quota is freed by the Job's end, which saves a write for every one-Pod Job.
        if reserved <= 1 || remaining >= reserved {
            return Vec::new();
        }
        vec![ReclaimablePod { name: MAIN_POD_SET.to_owned(), count: reserved - remaining }]
    }

    fn prepare_copy(&self, data: &mut Value) {
        // The worker must not delete the copy before its outcome has been read.
        remove(data, "/spec/ttlSecondsAfterFinished");
        if data["spec"]["manualSelector"] != true {
            // The API server derived these from the original's uid, and derives them anew for the copy.
            remove(data, "/spec/selector");
            remove(data, "/spec/template/metadata/labels/controller-uid");
            remove(data, "/spec/template/metadata/labels/batch.kubernetes.io~1controller-uid");
        }
    }

    /// A second copy counts from zero and starts later, but the API server refuses to lower a count, to move
    /// `startTime`, or to withdraw an announced outcome.
    fn follow_status(&self, own: &Value, copy: &Value, has_ended: bool) -> Value {
        let [own, copy] = [own, copy].map(|status| JobStatus::deserialize(status).unwrap_or_default());
        let start_time = own.start_time.or_else(|| copy.start_time.clone());
        let mut conditions = copy.conditions.clone().unwrap_or_default();
        conditions
            .retain(|it| has_ended || !matches!(it.type_.as_str(), "SuccessCriteriaMet" | "FailureTarget"));
        json!(JobStatus {
            succeeded: own.succeeded.max(copy.succeeded),
            failed: own.failed.max(copy.failed),
            completion_time: copy.completion_time.clone().and_then(|end| start_time.clone().max(Some(end))),
            start_time,
            conditions: Some(conditions).filter(|conditions| !conditions.is_empty()),
            // These name Pods on the worker, and would cost a write for each.
            uncounted_terminated_pods: own.uncounted_terminated_pods.filter(|_| !has_ended),
            ..copy
        })
    }

    fn idle_status(&self, _: &JobKind, _: &str, own: &Value, _: Timestamp) -> Value {
        let mut idle = own.clone();
        if let Some(fields) = idle.as_object_mut() {
            fields.retain(|key, count| {
                *count == 0 || !matches!(key.as_str(), "active" | "ready" | "terminating")
            });
        }
        idle
    }

    /// Kubernetes 1.36.0 and 1.36.1 let a template change only under this condition, which no Job controller writes here.
    fn suspended_status(&self, own: Value, now: Timestamp) -> Value {
        let mut status = JobStatus::deserialize(&own).unwrap_or_default();
        let conditions = status.conditions.get_or_insert_default();
        if conditions.iter().any(|it| it.type_ == SUSPENDED && it.status == "True") {
            return own;
        }
        conditions.retain(|it| it.type_ != SUSPENDED);
        conditions.push(JobCondition {
            type_: SUSPENDED.to_owned(),
            status: "True".to_owned(),
            reason: Some("JobSuspended".to_owned()),
            last_transition_time: Some(api_time(now)),
            ..JobCondition::default()
        });
        json!(status)
    }
}

/// How many indexes a list such as `1,3-5` holds.
fn count_indexes(ranges: &str) -> i32 {
    let lengths = ranges.split(',').filter_map(|range| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        Some(last.parse::<i32>().ok()?.saturating_sub(first.parse().ok()?).saturating_add(1).max(0))
    });
    lengths.fold(0, i32::saturating_add)
}
