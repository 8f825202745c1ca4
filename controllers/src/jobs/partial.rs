//! Partial admission: the annotations that let a Job run with fewer Pods, and what is refused of them.

use batch_api::kueue::names::{COMPLETIONS_EQUAL_PARALLELISM_ANNOTATION, MIN_PARALLELISM_ANNOTATION};

use super::kinds::Job;
use super::metadata::{annotation, annotation_path};
use crate::runtime::Refusal;

/// What is refused of a new job, or of a change. A running Job's parallelism may be as low as its minimum.
pub(super) fn validate_partial_admission(job: &Job, old: Option<&Job>) -> Vec<Refusal> {
    let marks = |job: &Job| {
        [MIN_PARALLELISM_ANNOTATION, COMPLETIONS_EQUAL_PARALLELISM_ANNOTATION]
            .map(|key| annotation(job.meta(), key).map(str::to_owned))
    };
    let ([least, keeps_equal], spec) = (marks(job), &job.object.data["spec"]);
    let mut refusals = Vec::new();
    if let Some(old) = old.filter(|old| !old.is_suspended() && marks(old)[0].is_some()) {
        let why = "cannot change while a Job that may be admitted in part is not suspended";
        if spec["parallelism"] != old.object.data["spec"]["parallelism"] {
            refusals.push(Refusal::forbidden("spec.parallelism", why));
        }
        if marks(old) != marks(job) {
            refusals.push(Refusal::forbidden(annotation_path(MIN_PARALLELISM_ANNOTATION), why));
        }
    }
    if old.is_some_and(|old| marks(old) == marks(job)) {
        return refusals;
    }
    if least.is_some() && !job.pod_sets().iter().any(|it| it.min_count.is_some_and(|least| least < it.count))
    {
        let why = "is for a batch Job, and must lie above 0 and below the number of its Pods";
        refusals.push(Refusal::invalid(annotation_path(MIN_PARALLELISM_ANNOTATION), why));
    }
    let is_equal = spec["completionMode"] == "Indexed" && spec["completions"] == spec["parallelism"];
    if keeps_equal.is_some_and(|text| text != "false" && (text != "true" || !is_equal)) {
        let why = "can be true only for an Indexed Job whose completions equal its parallelism";
        refusals.push(Refusal::invalid(annotation_path(COMPLETIONS_EQUAL_PARALLELISM_ANNOTATION), why));
    }
    refusals
}
