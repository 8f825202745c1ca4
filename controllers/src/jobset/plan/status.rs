//! Decides a JobSet's status from its Jobs: the counts, and whether it succeeds, fails or restarts.

use std::sync::Arc;

use batch_api::jobset::{
    ConditionType, FailureAction, FailureRule, JobSet, JobSetStatus, Operator, Reason, ReplicatedJobStatus,
};
use batch_api::kueue::api_time;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;

use crate::jobset::child::{Child, replicas};

/// `job_set` with the status that `children` call for.
pub(super) fn updated(job_set: &JobSet, children: &[Arc<Job>], now: Timestamp) -> JobSet {
    let jobs: Vec<&Job> = children.iter().map(AsRef::as_ref).filter(|job| job.is_current(job_set)).collect();
    let mut next = StatusUpdate { status: job_set.status.clone().unwrap_or_default(), now };
    next.status.replicated_jobs_status = counts(job_set, &jobs);
    if !job_set.is_finished() {
        let mut failed: Vec<_> = jobs.iter().copied().filter(|job| failed_by_itself(job)).collect();
        failed.sort_by_key(|job| job.failure().and_then(|failure| failure.last_transition_time.as_ref()));
        if let Some(first) = failed.first() {
            next.after_failure(job_set, first, &failed);
        } else if has_succeeded(job_set, &jobs) {
            next.finish(ConditionType::Completed, Reason::AllJobsCompleted, "the success policy is met");
        } else {
            next.under_way(job_set);
        }
    }
    JobSet { status: Some(next.status), ..job_set.clone() }
}

fn counts(job_set: &JobSet, jobs: &[&Job]) -> Vec<ReplicatedJobStatus> {
    let count = |name: &String| {
        let mut counts = ReplicatedJobStatus { name: name.clone(), ..ReplicatedJobStatus::default() };
        for job in jobs.iter().filter(|job| job.replicated_job() == name) {
            counts.succeeded += i32::from(job.is_complete());
            counts.failed += i32::from(job.failure().is_some());
            if !job.is_finished() {
                counts.active += i32::from(job.has_active_pods());
                counts.ready += i32::from(job.is_ready());
                counts.suspended += i32::from(job.is_suspended());
            }
        }
        counts
    };
    job_set.spec.replicated_jobs.iter().map(|replicated| count(&replicated.name)).collect()
}

/// Deleting a Job in the foreground kills its Pods, which can fail it. That Job is to be replaced.
fn failed_by_itself(job: &Job) -> bool {
    let deleted = job.metadata.deletion_timestamp.as_ref();
    job.failure().is_some_and(|failure| deleted.is_none() || failure.last_transition_time.as_ref() < deleted)
}

fn has_succeeded(job_set: &JobSet, jobs: &[&Job]) -> bool {
    let policy = job_set.spec.success_policy.clone().unwrap_or_default();
    let is_target = |name: &str| allows(&policy.target_replicated_jobs, name);
    let complete: i64 =
        jobs.iter().map(|job| i64::from(job.is_complete() && is_target(job.replicated_job()))).sum();
    let needed = match policy.operator {
        Operator::Any => 1,
        Operator::All => {
            replicas(job_set.spec.replicated_jobs.iter().filter(|replicated| is_target(&replicated.name)))
        }
    };
    complete >= needed && jobs.iter().any(|job| job.is_complete())
}

fn applies(rule: &FailureRule, job: &Job) -> bool {
    let reason = job.failure().and_then(|failure| failure.reason.as_deref()).unwrap_or_default();
    allows(&rule.target_replicated_jobs, job.replicated_job()) && allows(&rule.on_job_failure_reasons, reason)
}

fn allows(list: &[String], value: &str) -> bool {
    list.is_empty() || list.iter().any(|listed| listed == value)
}

struct StatusUpdate {
    status: JobSetStatus,
    now: Timestamp,
}

impl StatusUpdate {
    fn after_failure(&mut self, job_set: &JobSet, first: &Job, failed: &[&Job]) {
        let mut rules = job_set.spec.failure_policy.iter().flat_map(|policy| &policy.rules);
        let matched = rules.find_map(|rule| Some((rule, *failed.iter().find(|job| applies(rule, job))?)));
        let cause = format!("Job {} failed", matched.map_or(first, |(_, job)| job).name_any());
        let Some(policy) = &job_set.spec.failure_policy else {
            return self.finish(ConditionType::Failed, Reason::FailedJobs, &cause);
        };
        match matched.map_or(FailureAction::RestartJobSet, |(rule, _)| rule.action) {
            FailureAction::FailJobSet => {
                return self.finish(ConditionType::Failed, Reason::FailJobSetFailurePolicyAction, &cause);
            }
            FailureAction::RestartJobSetAndIgnoreMaxRestarts
            | FailureAction::RestartJobAndIgnoreMaxRestarts => {}
            FailureAction::RestartJobSet | FailureAction::RestartJob => {
                if self.status.restarts_count_towards_max >= policy.max_restarts.unwrap_or(0) {
                    let cause = format!("{cause}, and no restart is left");
                    return self.finish(ConditionType::Failed, Reason::ReachedMaxRestarts, &cause);
                }
                self.status.restarts_count_towards_max += 1;
            }
        }
        self.status.restarts = self.status.restarts.saturating_add(1);
        let reason = matched
            .map_or(Reason::DefaultFailurePolicy.to_string(), |(rule, _)| Reason::for_rule(&rule.name));
        self.set(ConditionType::RestartingJobSet, true, &reason, &cause);
    }

    fn finish(&mut self, outcome: ConditionType, reason: Reason, message: &str) {
        self.set(outcome, true, reason.as_ref(), message);
        self.status.terminal_state = Some(outcome.to_string());
        let reason =
            if outcome == ConditionType::Failed { Reason::JobSetFailed } else { Reason::JobSetCompleted };
        self.set(ConditionType::RestartingJobSet, false, reason.as_ref(), "the JobSet has finished");
    }

    fn under_way(&mut self, job_set: &JobSet) {
        if job_set.is_suspended() {
            let message = "the JobSet is suspended";
            self.set(ConditionType::Suspended, true, Reason::SuspendedJobs.as_ref(), message);
            self.set(ConditionType::RestartingJobSet, false, Reason::JobSetSuspended.as_ref(), message);
            return;
        }
        self.set(ConditionType::Suspended, false, Reason::ResumeJobs.as_ref(), "the JobSet was resumed");
        let counts = self.status.replicated_jobs_status.iter();
        let up: i64 = counts.map(|counts| i64::from(counts.ready + counts.succeeded)).sum();
        if up >= replicas(job_set.spec.replicated_jobs.iter()) {
            self.set(
                ConditionType::RestartingJobSet,
                false,
                Reason::JobsReady.as_ref(),
                "every Job is ready",
            );
        }
    }

    /// A condition appears only once it is true.
    fn set(&mut self, type_: ConditionType, is_true: bool, reason: &str, message: &str) {
        let mut wanted = Condition {
            type_: type_.to_string(),
            status: if is_true { "True" } else { "False" }.into(),
            reason: reason.into(),
            message: message.into(),
            observed_generation: None,
            last_transition_time: api_time(self.now),
        };
        match self.status.conditions.iter_mut().find(|condition| condition.type_ == wanted.type_) {
            Some(present) => {
                if present.status == wanted.status {
                    wanted.last_transition_time = present.last_transition_time.clone();
                }
                *present = wanted;
            }
            None => self.status.conditions.extend(is_true.then_some(wanted)),
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::{Value, json};

    use super::*;
    use crate::jobset::fixtures::State::{self, Complete, Failed, Pending, Ready};
    use crate::jobset::fixtures::{children, edited, job_set};

    /// The true conditions by their reasons, and both restart counts.
    fn summary(job_set: &JobSet) -> String {
        let status = job_set.status.clone().unwrap();
        let reasons =
            status.conditions.iter().filter(|held| held.status == "True").map(|held| held.reason.as_str());
        format!("{} {}/{}", reasons.collect::<String>(), status.restarts, status.restarts_count_towards_max)
    }

    fn after(job_set: &JobSet, states: [State; 3]) -> JobSet {
        updated(job_set, &children(job_set, states), Timestamp::UNIX_EPOCH)
    }

    #[rstest]
    #[case::all_but_one("All", &[], [Complete, Complete, Ready], false)]
    #[case::all("All", &[], [Complete; 3], true)]
    #[case::all_of_the_target("All", &["workers"], [Ready, Complete, Complete], true)]
    #[case::others_do_not_make_up_for_the_target("All", &["workers"], [Complete, Complete, Ready], false)]
    #[case::any_of_the_target("Any", &["workers"], [Ready, Ready, Complete], true)]
    #[case::any_outside_the_target("Any", &["workers"], [Complete, Ready, Ready], false)]
    fn the_success_policy_decides(
        #[case] operator: &str,
        #[case] targets: &[&str],
        #[case] states: [State; 3],
        #[case] completes: bool,
    ) {
        let policy = json!({ "operator": operator, "targetReplicatedJobs": targets });
        let job_set = edited(&job_set(), "/spec/successPolicy", policy);
        assert_eq!(after(&job_set, states).is(ConditionType::Completed), completes);
    }

    #[rstest]
    #[case::no_policy(Value::Null, "FailedJobs 0/0")]
    #[case::no_restart_left(json!({ "maxRestarts": 0 }), "ReachedMaxRestarts 0/0")]
    #[case::two_failures_are_one_restart(json!({ "maxRestarts": 2 }), "DefaultFailurePolicy 1/1")]
    #[case::free_restart(
        json!({ "rules": [{ "name": "free", "action": "RestartJobSetAndIgnoreMaxRestarts" }] }),
        "FailurePolicy_free 1/0"
    )]
    #[case::first_rule_that_matches_in_full(
        json!({ "maxRestarts": 2, "rules": [
            { "name": "a", "action": "RestartJobSet", "targetReplicatedJobs": ["leader"] },
            { "name": "b", "action": "RestartJobSet", "onJobFailureReasons": ["DeadlineExceeded"] },
            { "name": "c", "action": "FailJobSet", "onJobFailureReasons": ["BackoffLimitExceeded"] },
            { "name": "d", "action": "RestartJobSet" },
        ] }),
        "FailJobSetFailurePolicyAction 0/0"
    )]
    fn the_failure_policy_decides(#[case] policy: Value, #[case] expected: &str) {
        let job_set = edited(&job_set(), "/spec/failurePolicy", policy);
        assert_eq!(summary(&after(&job_set, [Ready, Failed, Failed])), expected);
    }

    #[test]
    fn a_restart_is_counted_once_and_lasts_until_every_job_is_up() {
        let first = edited(&job_set(), "/spec/failurePolicy", json!({ "maxRestarts": 2 }));
        let old_jobs = children(&first, [Failed, Ready, Ready]);
        let second = updated(&first, &old_jobs, Timestamp::UNIX_EPOCH);

        assert_eq!(summary(&updated(&second, &old_jobs, Timestamp::UNIX_EPOCH)), "DefaultFailurePolicy 1/1");
        assert_eq!(summary(&after(&second, [Ready, Ready, Pending])), "DefaultFailurePolicy 1/1");
        assert_eq!(summary(&after(&second, [Ready, Ready, Complete])), " 1/1");
    }

    #[test]
    fn a_job_that_fails_because_it_was_deleted_fails_nothing() {
        let [leader, ..] = children(&job_set(), [Failed, Ready, Ready]);
        let deleted = edited(&*leader, "/metadata/deletionTimestamp", json!("1970-01-01T00:00:00Z"));
        assert!(!updated(&job_set(), &[Arc::new(deleted)], Timestamp::UNIX_EPOCH).is_finished());
    }
}
