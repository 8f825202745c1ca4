//! Stopping a queue, and deactivating a Workload.

use objects::kueue::{CheckState, StopPolicy};

use super::{activity_under, evicted, inadmissible, reserved, stop_cluster_queue, without_quota};
use crate::prelude::*;

async fn stop_local_queue(queue: &Queue, policy: StopPolicy) -> Result {
    queue.local_queue.edit(|queue| queue.spec.stop_policy = Some(policy)).await?;
    queue.local_queue.eventually(activity_under(policy)).await?;
    Ok(())
}

/// `Hold` admits nothing new, `HoldAndDrain` evicts too, and `None` lets everything run again.
#[rstest]
#[case::cluster_queue(stop_cluster_queue, Reason::ClusterQueueStopped, Reason::ClusterQueueRestarted)]
#[case::local_queue(stop_local_queue, Reason::LocalQueueStopped, Reason::LocalQueueRestarted)]
#[test_attr(scenario(proves = ["ADM-12"]))]
async fn stopped_queue_holds_then_drains_then_resumes(
    cx: Scenario,
    #[case] stop: impl AsyncFn(&Queue, StopPolicy) -> Result,
    #[case] stopped: Reason,
    #[case] restarted: Reason,
) -> Result {
    let queue = cx.manager.queue().create().await?;
    let running = cx.manager.start(Kind::Job.build("running").queue(&queue)).await?;

    stop(&queue, StopPolicy::Hold).await?;
    let held = cx.manager.create(Kind::Job.build("held").queue(&queue)).await?;
    held.workload().eventually(without_quota()).await?;
    running.workload().never(evicted()).await?;

    stop(&queue, StopPolicy::HoldAndDrain).await?;
    running.workload().eventually(true_because(ConditionType::Evicted, stopped).and(without_quota())).await?;
    running.is(suspended()).await?;
    cx.manager
        .create(Kind::Job.build("later").queue(&queue))
        .await?
        .workload()
        .eventually(without_quota())
        .await?;
    held.workload().never(reserved()).await?;
    running.workload().never(is_true(ConditionType::Requeued)).await?;

    stop(&queue, StopPolicy::None).await?;
    running.workload().eventually(true_because(ConditionType::Requeued, restarted).and(admitted())).await?;
    running.eventually(started()).await?;
    held.eventually(started()).await?;
    Ok(())
}

/// Even `Hold` takes back the quota of a Workload that still awaits its checks.
#[rstest]
#[case::cluster_queue(stop_cluster_queue)]
#[case::local_queue(stop_local_queue)]
#[test_attr(scenario(proves = ["ADM-29"]))]
async fn held_queue_cancels_a_mere_reservation(
    cx: Scenario,
    #[case] stop: impl AsyncFn(&Queue, StopPolicy) -> Result,
) -> Result {
    let check = cx.manager.admission_check("check").await?;
    let queue = cx.manager.queue().check(check.name()).create().await?;
    let job = cx.manager.create(Kind::Job.build("a").queue(&queue)).await?;
    job.workload().eventually(reserved().and(check_is(check.name(), CheckState::Pending))).await?;

    stop(&queue, StopPolicy::Hold).await?;
    job.workload().eventually(inadmissible().and(without_quota())).await?;
    // The barrier: a later scheduling cycle. Upstream can lose a Workload whose queue resumes before that.
    let other = cx.manager.queue().named("other").create().await?;
    cx.manager.start(Kind::Job.build("sentinel").queue(&other)).await?;

    stop(&queue, StopPolicy::None).await?;
    job.workload().set_check(&check, CheckState::Ready).await?;
    job.eventually(started()).await?;
    Ok(())
}

/// An inactive Workload gives up its quota and takes none, until it is active again.
#[rstest]
#[test_attr(scenario(proves = ["ADM-14"], kinds = Kind::is_job))]
async fn deactivated_workload_holds_no_quota(cx: Scenario, kind: Kind) -> Result {
    let pods = kind.build("a").pod_count();
    let queue = cx.manager.queue().millicpu(pods).create().await?;
    let job = cx.manager.start(kind.build("a").queue(&queue)).await?;
    let workload = job.workload().pin().await?;

    workload.set_active(false).await?;

    let released = workload.eventually(without_quota()).await?;
    assert_snapshot!(released.contract(), @r"
    conditions:
      Admitted: False/NoReservation
      Evicted: True/Deactivated
      QuotaReserved: False/Pending
      Requeued: False/Deactivated
    ");
    job.is(suspended()).await?;
    let inactive = workload.from_here().await?;
    let other = cx.manager.start(Kind::Job.build("other").millicpu(pods).queue(&queue)).await?;
    inactive.never(reserved()).await?;

    workload.set_active(true).await?;
    other.delete().await?;

    workload.eventually(true_because(ConditionType::Requeued, Reason::Reactivated).and(admitted())).await?;
    job.eventually(started()).await?;
    Ok(())
}

/// This is how a MultiKueue manager stops a copy on its worker.
#[rstest]
#[test_attr(scenario(proves = ["ADM-38"]))]
async fn deactivation_target_is_deactivated(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    let job = cx.manager.start(Kind::Job.build("a").queue(&queue)).await?;
    let workload = job.workload().pin().await?;

    workload.mark_for_deactivation().await?;

    let inactive = satisfies("`spec.active` is false", |it: &Workload| it.spec.active == Some(false));
    workload.eventually(inactive.and(without_quota())).await?;
    job.is(suspended()).await?;
    Ok(())
}

/// After a restart a running Job still counts, and finished and inactive ones do not.
#[rstest]
#[test_attr(scenario(proves = ["ADM-22"], alone = [Controller]))]
async fn restart_rebuilds_the_true_usage(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(5).create().await?;
    let job = |name, millicpu| Kind::Job.build(name).millicpu(millicpu).queue(&queue);
    let running = cx.manager.start(job("running", 1)).await?;
    let finished = cx.manager.start(job("finished", 2)).await?;
    let inactive = cx.manager.start(job("inactive", 2)).await?.workload();
    inactive.set_active(false).await?;
    finished.succeed().await?;
    finished.workload().eventually(is_true(ConditionType::Finished)).await?;
    inactive.eventually(without_quota()).await?;
    let (running, inactive) = (running.from_here().await?, inactive.from_here().await?);

    cx.controller().restart().await?;

    cx.manager.start(job("rest", 4)).await?;
    cx.manager.create(job("excess", 1)).await?.workload().eventually(waiting()).await?;
    inactive.never(reserved()).await?;
    running.always(started()).await?;
    running.workload().never(evicted()).await?;
    Ok(())
}
