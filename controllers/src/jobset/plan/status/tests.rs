use rstest::rstest;
use serde_json::{Value, json};

use super::*;
use crate::jobset::fixtures::State::{self, Complete, Failed, Pending, Ready};
use crate::jobset::fixtures::{children, edited, in_order, job_set};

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
fn start_up_in_order_is_in_progress_whenever_a_job_is_not_ready() {
    let starting = after(&in_order(), [Ready, Ready, Pending]);
    let started = after(&starting, [Complete, Ready, Ready]);

    assert_eq!(summary(&starting), "InOrderStartupPolicyInProgress 0/0");
    assert_eq!(summary(&started), "InOrderStartupPolicyCompleted 0/0");
    assert_eq!(summary(&after(&started, [Complete, Pending, Ready])), summary(&starting));
}

#[test]
fn a_job_that_fails_because_it_was_deleted_fails_nothing() {
    let [leader, ..] = children(&job_set(), [Failed, Ready, Ready]);
    let deleted = edited(&*leader, "/metadata/deletionTimestamp", json!("1970-01-01T00:00:00Z"));
    assert!(!updated(&job_set(), &[Arc::new(deleted)], Timestamp::UNIX_EPOCH).is_finished());
}
