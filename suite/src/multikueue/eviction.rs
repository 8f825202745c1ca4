//! Taking a job back from its worker.

use std::pin::pin;

use futures::TryFutureExt;
use objects::kueue::ConditionType::{Evicted, QuotaReserved};
use objects::kueue::names::PRIORITY_CLASS_LABEL;
use objects::kueue::{CheckState, StopPolicy};

use crate::prelude::*;

/// The job has stopped on the worker, and the manager shows that and holds no quota for it.
async fn is_taken_back(train: &Dispatched) -> Result {
    train.workload.eventually(is_false(QuotaReserved).and(runs_nowhere())).await?;
    train.job.eventually(suspended().and(shows_idle())).await?;
    train.copies_go().await?;
    train.remote_job.pods().eventually(exactly(0, active())).await?;
    Ok(())
}

/// Deactivation on the manager stops the job on its worker. Once reactivated it is dispatched again.
#[rstest]
#[test_attr(scenario(proves = ["MK-14"], kinds = Kind::has_managed_by, needs = [MultiKueue]))]
async fn deactivation_reaches_the_worker(cx: Scenario, kind: Kind) -> Result {
    let queue = cx.one_worker().await?;
    let train = queue.run(kind.build("train")).await?;

    train.workload.set_active(false).await?;
    is_taken_back(&train).await?;
    assert_snapshot!(train.job.get().await?.contract(), @r"
    managedBy: kueue.x-k8s.io/multikueue
    queue: main
    suspend: true
    ");

    train.workload.set_active(true).await?;
    let again = queue.started_on(0, &train.job).await?;
    if kind.ends() {
        again.complete().await?
    } else {
        again.run().await?
    }
    Ok(())
}

/// Preemption on the manager stops the job on its worker, and hands its quota to the preemptor.
#[rstest]
#[test_attr(scenario(proves = ["MK-14"], kinds = Kind::has_managed_by, needs = [MultiKueue]))]
async fn preemption_reaches_the_worker(cx: Scenario, kind: Kind) -> Result {
    let manager = cx.manager.queue().millicpu(kind.build("train").pod_count()).preempting();
    let queue = cx.federation().manager(manager).worker(cx.worker1.queue()).create().await?;
    let high = cx.manager.priority_class("high", 100).await?;
    cx.worker1.priority_class("high", 100).await?;
    let train = queue.run(kind.build("train")).await?;
    queue.dispatch(Kind::Job.build("urgent").label(PRIORITY_CLASS_LABEL, &high)).await?;

    train.workload.first(true_because(Evicted, Reason::Preempted)).await?;
    is_taken_back(&train).await
}

/// Upstream has a copy deactivate itself, and mistakes it for an outdated one until it is evicted too.
#[rstest]
#[test_attr(scenario(proves = ["STR-45"], needs = [MultiKueue]))]
async fn eviction_outlasts_a_slow_worker(cx: Scenario) -> Result {
    let check = cx.manager.admission_check("approval").await?;
    let manager = cx.manager.queue().check(check.name());
    let queue = cx.federation().manager(manager).worker(cx.worker1.queue()).create().await?;
    let job = queue.submit(Kind::Job.build("train")).await?;
    job.workload().set_check(&check, CheckState::Ready).await?;
    let train = queue.started_on(0, &job).await.set_up("MK-08")?;
    train.run().await.set_up("MK-11")?;
    let eviction = Write::update_status(Resource::Workload)
        .when("object.status.conditions.exists(c, c.type == 'Evicted')");
    let slowness = cx.worker1.block(eviction).await?;

    queue.queue.local_queue.edit(|it| it.spec.stop_policy = Some(StopPolicy::HoldAndDrain)).await?;
    let told = train.remote_workload.first(has("active", |it: &Workload| it.spec.active, Some(false)));
    futures::future::select(pin!(told.map_ok(drop)), pin!(train.remote_workload.gone()))
        .await
        .factor_first()
        .0?;
    train.workload.set_label("example.com/looked-at", "again").await?;
    train.await_rest().await?;
    slowness.release().await?;

    is_taken_back(&train).await
}

/// A job that its worker preempts goes back to the manager's queue, and on to a worker with room.
#[rstest]
#[test_attr(scenario(proves = ["MK-15"], needs = [MultiKueue]))]
async fn job_evicted_by_its_worker_moves_on(cx: Scenario) -> Result {
    let (first, second) = (cx.worker1.queue().millicpu(1).preempting(), cx.worker2.queue().millicpu(0));
    let queue = cx.federation().worker(first).worker(second).create().await?;
    let high = cx.worker1.priority_class("high", 100).await?;
    let train = queue.run(Kind::Job.build("train")).await?;
    queue.make_room(1).await?;

    let urgent = Kind::Job.build("urgent").queue(&queue.worker_queues[0]).label(PRIORITY_CLASS_LABEL, &high);
    cx.worker1.start(urgent).await?;

    train.workload.first(check_is(queue.check.name(), CheckState::Retry)).await?;
    train.workload.first(requeued()).await?;
    queue.started_on(1, &train.job).await?.run().await?;
    train.copies_go().await?;
    Ok(())
}

/// A job whose Workload is deleted on a reachable worker is requeued at once: no time-out applies.
#[rstest]
#[test_attr(scenario(proves = ["MK-16"], needs = [MultiKueue]))]
async fn job_is_requeued_when_the_winner_loses_its_workload(cx: Scenario) -> Result {
    let queue = cx.one_worker().await?;
    let train = queue.dispatch(Kind::Job.build("train")).await?;

    train.remote_workload.delete().await?;
    train.remote_workload.gone().await?;

    queue.await_dispatcher(0).await?;
    let retried = check_is(queue.check.name(), CheckState::Retry);
    train.workload.history().await?.should(not(exactly(0, retried)))?;
    train.workload.first(requeued()).await?;
    train.workload.eventually(admitted().and(is_false(Evicted))).await?;
    // The old copy may have been replaced or kept, so the history must catch up to show which is to run.
    cx.worker1.all::<Job>().history().await?;
    queue.started_on(0, &train.job).await?.run().await?;
    Ok(())
}

/// The manager's job still shows the Pods of its old copy, and nothing is left to correct that.
#[rstest]
#[test_attr(scenario(proves = ["STR-52"], needs = [MultiKueue]))]
async fn job_is_dispatched_again_when_the_manager_loses_its_workload(cx: Scenario) -> Result {
    let queue = cx.one_worker().await?;
    let train = queue.run(Kind::Job.build("train")).await?;

    train.workload.delete().await?;

    train.workload.gone().await?;
    train.copies_go().await?;
    queue.started_on(0, &train.job).await?.complete().await?;
    Ok(())
}

/// A Job that is dispatched again after a Pod has succeeded still completes on the manager.
#[rstest]
#[test_attr(scenario(proves = ["STR-05"], needs = [MultiKueue]))]
async fn job_with_a_succeeded_pod_completes_in_its_second_round(cx: Scenario) -> Result {
    let queue = cx.one_worker().await?;
    let train = queue.dispatch(Kind::Job.build("train").job_spec(|spec| spec.completions = Some(2))).await?;
    let counts = |succeeded, ready| {
        let read =
            |job: &Job| job.status.as_ref().map(|status| (status.succeeded, status.ready.unwrap_or(0)));
        has("succeeded and ready", read, Some((Some(succeeded), ready)))
    };
    train.remote_job.pods().one(active()).await?.succeed().await?;
    train.job.cast().eventually(counts(1, 0)).await?;

    train.workload.set_active(false).await?;
    is_taken_back(&train).await?;
    train.workload.set_active(true).await?;
    let again = queue.started_on(0, &train.job).await?;

    again.remote_job.run().await?;
    train.job.cast().eventually(counts(1, 1)).await?;
    again.complete().await?;
    train.job.is(succeeded()).await?;
    Ok(())
}

/// A winner that is dropped from the configuration but still connected never shares the job with another.
#[rstest]
#[test_attr(scenario(proves = ["STR-07"], needs = [MultiKueue]))]
async fn job_of_a_dropped_worker_never_runs_twice(cx: Scenario) -> Result {
    let queue = cx.two_workers().await?;
    let train = queue.run(Kind::Job.build("train")).await?;
    queue.make_room(1).await?;

    queue.list(&[queue.connections[1].name()]).await?;
    queue.take_room(0).await?;
    queue.await_dispatcher(1).await?;
    queue.await_dispatcher(1).await?;

    // Either the job stays where it is, or it has left before it starts elsewhere.
    if cx.worker2.all::<Job>().history().await?.iter().any(|job| named("train").holds(job)) {
        train.remote_job.gone().await?;
    }
    train.workload.set_active(false).await?;
    train.copies_go().await?;
    Ok(())
}
