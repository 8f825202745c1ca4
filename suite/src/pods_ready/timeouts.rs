//! The time-outs, the back-off and its limit. Times are judged by the Workload's own timestamps.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use objects::Conditioned;
use objects::kueue::CheckState;
use objects::kueue::ConditionType::{Admitted, Evicted, PodsReady, QuotaReserved};

use super::{Pair, awaits_recovery};
use crate::prelude::*;

// As the profile `PodsReadyTimeouts` has them.
const TIMEOUT: Duration = Duration::from_secs(5);
const RECOVERY_TIMEOUT: Duration = Duration::from_secs(7);
const SECOND: Duration = Duration::from_secs(1);

fn timed_out() -> Expect<Workload> {
    true_because(Evicted, Reason::PodsReadyTimeout)
}

fn requeued_times(count: i32) -> Expect<Workload> {
    has("requeueState.count", |it: &Workload| it.status().requeue_state.as_ref()?.count, Some(count))
}

fn time_of(workload: &Workload, type_: ConditionType) -> Timestamp {
    workload.condition(type_).map_or(Timestamp::UNIX_EPOCH, |it| it.last_transition_time.0)
}

/// A machine that is too slow to beat the time-out says nothing about the implementation.
fn require_in_time(deadline: Timestamp) -> Step {
    if Timestamp::now() + SECOND < deadline {
        return Ok(());
    }
    Err(Stop::Inconclusive("the suite could not have the Pods ready before the time-out".to_owned()))
}

async fn ready_pair(cx: &Scenario, kind: Kind) -> Step<(Pair, Vec<Handle<Pod>>)> {
    let pair = Pair::start(cx, kind).await?;
    let admission = pair.workload().first(admitted()).await?;
    let pods = pair.run().await;
    require_in_time(time_of(&admission, Admitted) + TIMEOUT)?;
    pair.workload().eventually(is_true(PodsReady)).await.set_up("RDY-01")?;
    Ok((pair, pods?))
}

#[rstest]
#[test_attr(scenario(proves = ["RDY-03", "RDY-04", "RDY-05"], needs = [PodsReady], profile = PodsReadyTimeouts))]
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
#[test_attr(scenario(proves = ["RDY-03"], needs = [PodsReady], profile = PodsReadyTimeouts))]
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
#[test_attr(scenario(proves = ["RDY-03"], needs = [PodsReady], profile = PodsReadyTimeouts))]
async fn clock_starts_with_the_admission(cx: Scenario) -> Result {
    let check = cx.manager.admission_check("check").await?;
    let queue = cx.manager.queue().check(check.name()).create().await?;
    let workload = cx.manager.create(Kind::Job.build("train").queue(&queue)).await?.workload();
    workload.eventually(is_true(QuotaReserved)).await?;
    cx.outlast(TIMEOUT + SECOND).await;
    workload.never(is_true(Evicted)).await?;

    workload.set_check(&check, CheckState::Ready).await?;

    let deadline = time_of(&workload.first(admitted()).await?, Admitted) + TIMEOUT;
    workload.first(timed_out()).await?.should(changed_no_sooner_than(Evicted, deadline))?;
    Ok(())
}

/// A job whose check is never answered holds the quota until the back-off is over, so that only the order can decide.
#[rstest]
#[test_attr(scenario(proves = ["RDY-04"], needs = [PodsReady], profile = PodsReadyTimeouts))]
async fn evicted_job_goes_behind_a_younger_one(cx: Scenario) -> Result {
    let check = cx.manager.admission_check("check").await?;
    let queue = cx.manager.queue().millicpu(1).check(check.name()).create().await?;
    let mut workloads = Vec::new();
    for name in ["older", "holder", "younger"] {
        let workload = cx.manager.create(Kind::Job.build(name).queue(&queue)).await?.workload();
        workload.eventually(not(lacks(QuotaReserved))).await?;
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
#[case::job(Kind::Job)]
#[case::group(Kind::Pod)]
#[test_attr(scenario(proves = ["RDY-03", "RDY-06"], needs = [PodsReady], profile = PodsReadyTimeouts))]
async fn job_that_does_not_recover_is_evicted(cx: Scenario, #[case] of: Kind) -> Result {
    let (pair, pods) = ready_pair(&cx, of).await?;
    let workload = pair.workload();
    cx.outlast(TIMEOUT + SECOND).await;
    workload.never(is_true(Evicted)).await?;

    pods[0].fail().await?;

    let deadline = time_of(&workload.first(awaits_recovery()).await?, PodsReady) + RECOVERY_TIMEOUT;
    workload.first(timed_out()).await?.should(changed_no_sooner_than(Evicted, deadline))?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["RDY-06"], needs = [PodsReady], profile = PodsReadyTimeouts))]
async fn replacement_in_time_keeps_the_group_running(cx: Scenario) -> Result {
    let (pair, pods) = ready_pair(&cx, Kind::Pod).await?;
    let workload = pair.workload();
    pods[0].fail().await?;
    let deadline = time_of(&workload.first(awaits_recovery()).await?, PodsReady) + RECOVERY_TIMEOUT;

    pair.replace_lost_pod().await?;
    require_in_time(deadline)?;
    cx.outlast(RECOVERY_TIMEOUT + SECOND).await;

    workload.never(is_true(Evicted)).await?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["RDY-08"], needs = [PodsReady, MultiKueue], profile = PodsReadyTimeouts))]
async fn dispatched_job_that_is_not_ready_leaves_its_worker(cx: Scenario) -> Result {
    let dispatched = cx.one_worker().await?.dispatch(Kind::Job.build("train")).await?;

    dispatched.workload.first(timed_out().and(is_false(QuotaReserved))).await?;

    dispatched.copies_go().await?;
    Ok(())
}
