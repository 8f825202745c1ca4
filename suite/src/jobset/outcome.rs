//! Success, failure and restarts.

use k8s_openapi::api::core::v1::Service;
use objects::jobset::{
    ConditionType, FailureAction, FailurePolicy, FailureRule, JobSet, Operator, Reason, SuccessPolicy,
};

use super::support::{child, counts, create, succeed, train, verdict};
use crate::prelude::*;

fn jobs_succeeded(count: usize) -> Expect<JobSet> {
    let total = |set: &JobSet| {
        set.status.iter().flat_map(|it| &it.replicated_jobs_status).filter_map(|it| it.succeeded).sum::<i32>()
    };
    has("Jobs succeeded", move |set| usize::try_from(total(set)).ok(), Some(count))
}

fn with_failure_policy(max_restarts: i32, rules: Vec<FailureRule>) -> Draft {
    let policy = FailurePolicy { max_restarts: Some(max_restarts), rules, ..FailurePolicy::default() };
    train(&[("leader", 1, 1), ("worker", 1, 1)]).job_set_spec(|spec| spec.failure_policy = Some(policy))
}

/// A JobSet completes with the Job that meets its policy and no sooner. Only unfinished Jobs are then deleted.
#[rstest]
#[case::all(Operator::All, &[], &["aide-0", "aide-1", "main-0"])]
#[case::all_of_a_target(Operator::All, &["main"], &["aide-0", "main-0"])]
#[case::any_of_a_target(Operator::Any, &["main"], &["aide-0"])]
#[test_attr(scenario(proves = ["JS-09"]))]
async fn success_policy_decides(
    cx: Scenario,
    #[case] operator: Operator,
    #[case] targets: &[&str],
    #[case] not_enough: &[&str],
) -> Result {
    let policy = SuccessPolicy {
        operator: Some(operator),
        target_replicated_jobs: targets.iter().map(|&name| name.into()).collect(),
        ..SuccessPolicy::default()
    };
    let draft =
        train(&[("aide", 2, 1), ("main", 2, 1)]).job_set_spec(|spec| spec.success_policy = Some(policy));
    let set = create(&cx, draft).await?;
    succeed(&set, not_enough).await?;
    set.eventually(jobs_succeeded(not_enough.len())).await?;
    set.always(lacks(ConditionType::Completed)).await?;

    succeed(&set, &["main-1"]).await?;

    assert_snapshot!(verdict(&set.eventually(is_true(ConditionType::Completed)).await?), @r"
    conditions:
      Completed: True/AllJobsCompleted
    restarts: 0
    restartsCountTowardsMax: 0
    terminalState: Completed
    ");
    set.owned::<Job>().eventually(count(not_enough.len() + 1).and(each(is_true("Complete")))).await?;
    cx.manager.await_controller_of(Kind::JobSet).await?;
    set.owned::<Job>().never(is_true("Complete").and(terminating())).await?;
    set.owned::<Job>().is(count(not_enough.len() + 1)).await?;
    cx.manager.find::<Service>("train").never_deleted().await?;
    Ok(())
}

/// Without a failure policy one failed Job fails the JobSet. That Job stays, and the unfinished ones go.
#[rstest]
#[test_attr(scenario(proves = ["JS-05", "JS-10"]))]
async fn one_failed_job_fails_the_job_set(cx: Scenario) -> Result {
    let set = create(&cx, train(&[("workers", 2, 1)])).await?;
    let (failing, other) = (child(&set, "workers-0", 0).await?, child(&set, "workers-1", 0).await?);

    failing.fail().await?;

    assert_snapshot!(verdict(&set.eventually(is_true(ConditionType::Failed)).await?), @r"
    conditions:
      Failed: True/FailedJobs
    restarts: 0
    restartsCountTowardsMax: 0
    terminalState: Failed
    ");
    other.gone().await?;
    set.eventually(counts("workers", "failed=1")).await?;
    failing.never_deleted().await?;
    Ok(())
}

/// Deleting a Job after it has failed does not take the failure back.
#[rstest]
#[test_attr(scenario(proves = ["JS-10"]))]
async fn failure_counts_while_its_job_is_being_deleted(cx: Scenario) -> Result {
    let set = create(&cx, train(&[("workers", 1, 1)])).await?;
    let job = child(&set, "workers-0", 0).await?;
    job.hold().await?;
    let verdict = cx.manager.block(Write::update_status(Resource::JobSet).by_anyone()).await?;
    job.fail().await?;
    cx.next_second().await;

    job.delete().await?;
    verdict.release().await?;

    set.eventually(true_because(ConditionType::Failed, Reason::FailedJobs)).await?;
    job.release().await?;
    Ok(())
}

/// A failure restarts every Job, completed ones too, until the restarts are used up.
#[rstest]
#[test_attr(scenario(proves = ["JS-11"]))]
async fn job_set_restarts_up_to_its_limit(cx: Scenario) -> Result {
    let set = create(&cx, with_failure_policy(1, Vec::new())).await?;
    succeed(&set, &["leader-0"]).await?;

    child(&set, "worker-0", 0).await?.fail().await?;

    let (leader, worker) = (child(&set, "leader-0", 1).await?, child(&set, "worker-0", 1).await?);
    leader.run().await?;
    let half_ready = set.eventually(counts("leader", "active=1 ready=1")).await?;
    assert_snapshot!(verdict(&half_ready), @r"
    conditions:
      RestartingJobSet: True/DefaultFailurePolicy
    restarts: 1
    restartsCountTowardsMax: 1
    ");
    worker.run().await?;
    set.eventually(false_because(ConditionType::RestartingJobSet, Reason::JobsReady)).await?;

    worker.fail().await?;

    assert_snapshot!(verdict(&set.eventually(is_true(ConditionType::Failed)).await?), @r"
    conditions:
      Failed: True/ReachedMaxRestarts
      RestartingJobSet: False/JobSetFailed
    restarts: 1
    restartsCountTowardsMax: 1
    terminalState: Failed
    ");
    Ok(())
}

/// A restart is also over when a Job has completed and the other is ready, or when the JobSet is suspended.
#[rstest]
#[test_attr(scenario(proves = ["JS-11"]))]
async fn restart_ends_with_completions_or_a_suspension(cx: Scenario) -> Result {
    let set = create(&cx, with_failure_policy(2, Vec::new())).await?;
    child(&set, "worker-0", 0).await?.fail().await?;

    child(&set, "leader-0", 1).await?.succeed().await?;
    child(&set, "worker-0", 1).await?.run().await?;
    set.eventually(false_because(ConditionType::RestartingJobSet, Reason::JobsReady)).await?;

    child(&set, "worker-0", 1).await?.fail().await?;
    set.eventually(is_true(ConditionType::RestartingJobSet)).await?;
    set.edit(|set| set.spec.suspend = Some(true)).await?;
    set.eventually(false_because(ConditionType::RestartingJobSet, Reason::JobSetSuspended)).await?;
    Ok(())
}

/// The first rule whose targets and reasons both match a failure decides what follows.
#[rstest]
#[test_attr(scenario(proves = ["JS-12"], needs = [JobSetFailureRules]))]
async fn first_matching_failure_rule_decides(cx: Scenario) -> Result {
    let rule = |name: &str, action, target: Option<&str>, reason: Option<&str>| FailureRule {
        name: name.into(),
        action: Some(action),
        target_replicated_jobs: target.into_iter().map(String::from).collect(),
        on_job_failure_reasons: reason.into_iter().map(String::from).collect(),
        ..FailureRule::default()
    };
    let rules = vec![
        rule("otherReason", FailureAction::RestartJobSet, Some("leader"), Some("DeadlineExceeded")),
        rule("free", FailureAction::RestartJobSetAndIgnoreMaxRestarts, Some("worker"), None),
        rule("fatal", FailureAction::FailJobSet, None, Some("BackoffLimitExceeded")),
        rule("tooLate", FailureAction::RestartJobSet, None, None),
    ];
    let set = create(&cx, with_failure_policy(3, rules)).await?;

    child(&set, "worker-0", 0).await?.fail().await?;
    assert_snapshot!(verdict(&set.eventually(is_true(ConditionType::RestartingJobSet)).await?), @r"
    conditions:
      RestartingJobSet: True/FailurePolicy_free
    restarts: 1
    restartsCountTowardsMax: 0
    ");

    child(&set, "leader-0", 1).await?.fail().await?;
    let failed = true_because(ConditionType::Failed, Reason::FailJobSetFailurePolicyAction);
    assert_snapshot!(verdict(&set.eventually(failed.and(has("restarts", JobSet::restarts, 1))).await?), @r"
    conditions:
      Failed: True/FailJobSetFailurePolicyAction
      RestartingJobSet: False/JobSetFailed
    restarts: 1
    restartsCountTowardsMax: 0
    terminalState: Failed
    ");
    Ok(())
}
