//! The time-out for a start, the back-off and its limit. Times are judged by the Workload's own timestamps.

use std::time::Duration;

use objects::kueue::CheckState;
use objects::kueue::ConditionType::{Admitted, Evicted, QuotaReserved};

use super::{SECOND, time_of, timed_out};
use crate::prelude::*;

// As the profile `StartTimeout` has them.
const TIMEOUT: Duration = Duration::from_secs(5);

fn requeued_times(count: i32) -> Expect<Workload> {
    has("requeueState.count", |it: &Workload| it.status().requeue_state.as_ref()?.count, Some(count))
}

#[rstest]
#[test_attr(scenario(proves = ["RDY-03", "RDY-04", "RDY-05"], needs = [PodsReady], profile = StartTimeout))]
async fn job_that_is_never_ready_backs_off_and_is_deactivated(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    let job = cx.manager.start(Kind::Job.build("train").queue(&queue)).await?;
    let (workload, since) = (job.workload(), job.from_here().await?);
    let mut admission = workload.first(admitted()).await?;

    for (count, backoff) in [(1, SECOND), (2, 2 * SECOND)] {
        let deadline = time_of(&admission, Admitted) + TIMEOUT;
        let eviction = workload.first(timed_out().and(requeued_times(count))).await?;
        eviction.should(changed_no_sooner_than(Evicted, deadline))?;
        let latest = time_of(&eviction, Evicted) + backoff + SECOND;
        let is_due = move |it: &Workload| {
            let at = it.status().requeue_state.as_ref().and_then(|state| state.requeue_at.as_ref());
            at.is_some_and(|at| (deadline + backoff..=latest).contains(&at.0))
        };
        eviction.should(satisfies(&format!("requeueAt is {backoff:?} after the eviction"), is_due))?;
        admission = workload.first(admitted().and(is_false(Evicted)).and(requeued_times(count))).await?;
        admission.should(changed_no_sooner_than(QuotaReserved, deadline + backoff))?;
    }
    since.first(suspended()).await?;

    let given_up = true_because(Evicted, Reason::DeactivatedDueToRequeuingLimitExceeded);
    let end = workload.eventually(given_up.and(is_false(QuotaReserved))).await?;
    end.should(has("active", |it: &Workload| it.spec.active, Some(false)))?;

    let count = |it: &Workload| it.status().requeue_state.as_ref()?.count;
    workload
        .eventually(has("requeueState.count", count, None).and(lacks(ConditionType::DeactivationTarget)))
        .await?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["RDY-03"], needs = [PodsReady], profile = StartTimeout))]
async fn group_that_is_not_ready_is_stopped(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    let group = cx.manager.pod_group("train", 2, &queue).start().await?;

    group.workload().first(timed_out().and(is_false(QuotaReserved))).await?;

    group.pods().eventually(each(terminating())).await?;
    group
        .workload()
        .eventually(true_because(ConditionType::WaitingForReplacementPods, Reason::PodsReadyTimeout))
        .await?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["RDY-03"], needs = [PodsReady], profile = StartTimeout))]
async fn clock_runs_from_admission_to_readiness(cx: Scenario) -> Result {
    let check = cx.manager.admission_check("check").await?;
    let queue = cx.manager.queue().check(check.name()).create().await?;
    let workload = cx.manager.create(Kind::Job.build("train").queue(&queue)).await?.workload();
    workload.eventually(is_true(QuotaReserved)).await?;
    // No Pod could be ready in time on every machine, so this one has none.
    let ready = cx.manager.bare_workload("ready", queue.as_ref()).await?;
    ready.eventually(is_true(QuotaReserved)).await?;
    ready.report_pods_ready().await?;
    ready.set_check(&check, CheckState::Ready).await?;
    cx.outlast(TIMEOUT + SECOND).await;
    workload.never(is_true(Evicted)).await?;

    workload.set_check(&check, CheckState::Ready).await?;

    let deadline = time_of(&workload.first(admitted()).await?, Admitted) + TIMEOUT;
    workload.first(timed_out()).await?.should(changed_no_sooner_than(Evicted, deadline))?;
    ready.is(admitted().and(lacks(Evicted))).await?;
    Ok(())
}

/// A job whose check is never answered holds the quota until the back-off is over, so that only the order can decide.
#[rstest]
#[test_attr(scenario(proves = ["RDY-04"], needs = [PodsReady], profile = StartTimeout))]
async fn evicted_job_goes_behind_a_younger_one(cx: Scenario) -> Result {
    let check = cx.manager.admission_check("check").await?;
    let queue = cx.manager.queue().millicpu(1).check(check.name()).create().await?;
    let mut workloads = Vec::new();
    for name in ["older", "holder", "younger"] {
        let workload = cx.manager.create(Kind::Job.build(name).queue(&queue)).await?.workload();
        workload.eventually(exists()).await?;
        workloads.push(workload);
        cx.next_second().await;
    }
    let (older, holder, younger) = (&workloads[0], &workloads[1], &workloads[2]);
    older.set_check(&check, CheckState::Ready).await?;
    older.eventually(timed_out().and(true_because(ConditionType::Requeued, Reason::BackoffFinished))).await?;
    holder.eventually(is_true(QuotaReserved)).await?;

    holder.set_active(false).await?;

    younger.eventually(is_true(QuotaReserved)).await?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["RDY-08"], needs = [PodsReady, MultiKueue], profile = StartTimeout))]
async fn dispatched_job_that_is_not_ready_leaves_its_worker(cx: Scenario) -> Result {
    let dispatched = cx.one_worker().await?.dispatch(Kind::Job.build("train")).await?;

    dispatched.workload.first(timed_out().and(is_false(QuotaReserved))).await?;

    dispatched.copies_go().await?;
    // It would go on timing out, and its digest would tell how often.
    dispatched.job.delete().await?;
    Ok(())
}

/// No controller reports on its Pods, so it never has the condition `PodsReady`.
#[rstest]
#[test_attr(scenario(proves = ["RDY-03"], needs = [PodsReady], profile = StartTimeout))]
async fn workload_without_a_job_times_out(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;

    let workload = cx.manager.bare_workload("bare", queue.as_ref()).await?;

    let deadline = time_of(&workload.first(admitted()).await?, Admitted) + TIMEOUT;
    workload.first(timed_out()).await?.should(changed_no_sooner_than(Evicted, deadline))?;
    // It would go on timing out, and its digest would tell how often.
    workload.delete().await?;
    Ok(())
}
