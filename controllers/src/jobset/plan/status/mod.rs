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

use super::startup::Startup;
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
            if job_set.starts_in_order() && !job_set.is_suspended() {
                next.starting_in_order(Startup::new(job_set, children).is_complete());
            }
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

    /// Each of the two conditions keeps its reason when it turns false.
    fn starting_in_order(&mut self, is_complete: bool) {
        let message = if is_complete {
            "every replicated job has started"
        } else {
            "a replicated job has yet to start"
        };
        let (in_progress, completed) =
            (Reason::InOrderStartupPolicyInProgress, Reason::InOrderStartupPolicyCompleted);
        self.set(ConditionType::StartupPolicyInProgress, !is_complete, in_progress.as_ref(), message);
        self.set(ConditionType::StartupPolicyCompleted, is_complete, completed.as_ref(), message);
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
mod tests;
