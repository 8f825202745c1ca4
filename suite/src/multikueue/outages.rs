//! Jobs on a worker that the manager cannot reach.

use k8s_openapi::jiff::Timestamp;
use objects::kueue::ConditionType::{Evicted, Finished, QuotaReserved};

use crate::prelude::*;

/// A way to lose a worker.
#[derive(Clone, Copy)]
enum Loss {
    CutLink,
    DeletedSecret,
}

/// A short outage changes no job, even one older than the time-out. What ends meanwhile is seen afterwards.
#[rstest]
#[test_attr(scenario(proves = ["MK-17"], needs = [MultiKueue], alone = [Controller]))]
async fn short_outage_changes_no_job(cx: Scenario) -> Result {
    let timeout = cx.short_lost_timeout()?;
    let queue = cx.one_worker().await?;
    let old = queue.dispatch(Kind::Job.build("old")).await?;
    let ending = queue.run(Kind::Job.build("ending")).await?;
    cx.outlast(timeout).await;

    let outage = queue.connections[0].interrupt().await?;
    old.workload.set_label("touched", "in-the-outage").await?;
    ending.remote_job.pods().one(active()).await?.succeed().await?;
    outage.end_within(timeout).await?;

    ending.job.eventually(succeeded()).await?;
    ending.workload.eventually(true_because(Finished, Reason::Succeeded)).await?;
    ending.workload.never(is_true(Evicted)).await?;
    old.run().await?;
    old.is_undisturbed().await?;
    Ok(())
}

/// The eviction waits for the worker, which then reports that there is nothing left to stop.
#[rstest]
#[test_attr(scenario(proves = ["MK-24"], needs = [MultiKueue], alone = [Controller]))]
async fn job_that_ends_in_an_outage_keeps_its_outcome_through_an_eviction(cx: Scenario) -> Result {
    let timeout = cx.short_lost_timeout()?;
    let queue = cx.one_worker().await?;
    let train = queue.run(Kind::Job.build("train")).await?;

    let outage = queue.connections[0].interrupt().await?;
    train.remote_job.succeed().await?;
    train.workload.set_active(false).await?;
    train.job.eventually(suspended()).await?;
    train.await_rest().await?;
    outage.end_within(timeout).await?;

    train.copies_go().await?;
    train.job.eventually(succeeded()).await?;
    Ok(())
}

/// A job whose worker stays lost for the time-out is requeued, no sooner, and runs on the other worker.
#[rstest]
#[case::cut_link(Loss::CutLink)]
#[case::deleted_secret(Loss::DeletedSecret)]
#[test_attr(scenario(proves = ["MK-18"], needs = [MultiKueue], waives = [OneWorkerAtATime: "nothing reaches the copy on the lost worker"]))]
async fn job_of_a_lost_worker_moves_on(cx: Scenario, #[case] loss: Loss) -> Result {
    let timeout = cx.short_lost_timeout()?;
    let queue = cx.two_workers().await?;
    let train = queue.run(Kind::Job.build("train")).await?;
    queue.make_room(1).await?;

    let lost = Timestamp::now();
    match loss {
        Loss::CutLink => queue.connections[0].cut().await?,
        Loss::DeletedSecret => queue.connections[0].secret.delete().await?,
    }
    cx.outlast(timeout).await;

    train.workload.first(requeued()).await?.should(changed_no_sooner_than(Evicted, lost + timeout))?;
    queue.started_on(1, &train.job).await?;
    Ok(())
}

/// When a lost worker returns, its stale copy goes and the job that has moved on is untouched.
#[rstest]
#[test_attr(scenario(proves = ["STR-04"], needs = [MultiKueue]))]
async fn returning_worker_loses_its_stale_copy(cx: Scenario) -> Result {
    let timeout = cx.short_lost_timeout()?;
    let queue = cx.two_workers().await?;
    let stale = queue.dispatch(Kind::Job.build("train")).await?;
    queue.make_room(1).await?;
    queue.connections[0].cut().await?;
    cx.outlast(timeout).await;
    let moved = queue.started_on(1, &stale.job).await?;

    queue.connections[0].reconnect().await?;

    stale.copies_go().await?;
    moved.run().await?;
    moved.remote_job.never_deleted().await?;
    moved.workload.is(runs_on(&queue.connections[1])).await?;
    Ok(())
}

/// The copy that a deleted job has left on a worker decides nothing for a new job of the same name.
#[rstest]
#[test_attr(scenario(proves = ["STR-13"], kinds = |kind| kind.has_managed_by() && kind.ends(), needs = [MultiKueue]))]
async fn copy_of_a_deleted_job_is_not_its_successors(cx: Scenario, kind: Kind) -> Result {
    let queue = cx.one_worker().await?;
    let old = queue.dispatch(kind.build("train")).await?;
    let removal = cx.worker1.block(Write::delete(kind.resource()).named("train").by_anyone()).await?;
    // It ends first: once its Workload has gone, the worker would suspend it.
    old.remote_job.succeed().await?;
    old.job.delete().await?;
    old.job.gone().await?;

    let job = queue.submit(kind.build("train")).await?.pin().await?;
    job.workload().on(&cx.worker1).await?.first(admitted()).await?;
    queue.await_dispatcher(0).await?;
    job.never(succeeded()).await?;
    removal.release().await?;

    old.copies_go().await?;
    queue.started_on(0, &job).await?.run().await?;
    job.never(succeeded()).await?;
    Ok(())
}

/// A job whose worker's MultiKueueCluster is deleted is requeued within the time-out.
#[rstest]
#[test_attr(scenario(proves = ["STR-06"], needs = [MultiKueue], waives = [OneWorkerAtATime: "nothing reaches the copy on the deleted worker"]))]
async fn job_of_a_deleted_worker_moves_on(cx: Scenario) -> Result {
    let timeout = cx.short_lost_timeout()?;
    let queue = cx.two_workers().await?;
    let train = queue.dispatch(Kind::Job.build("train")).await?;
    queue.make_room(1).await?;

    queue.connections[0].cluster.delete().await?;
    cx.outlast(timeout).await;

    train.workload.first(requeued()).await?;
    queue.started_on(1, &train.job).await?;
    Ok(())
}

/// When the only worker stays lost for the time-out, the Job is suspended and gives its quota back.
#[rstest]
#[test_attr(scenario(proves = ["STR-09"], needs = [MultiKueue]))]
async fn job_of_the_only_lost_worker_releases_its_quota(cx: Scenario) -> Result {
    let timeout = cx.short_lost_timeout()?;
    let queue = cx.one_worker().await?;
    let train = queue.run(Kind::Job.build("train")).await?;

    queue.connections[0].cut().await?;
    cx.outlast(timeout).await;

    train.workload.eventually(is_false(QuotaReserved).and(runs_nowhere())).await?;
    train.job.eventually(suspended().and(shows_idle())).await?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["STR-46"], needs = [MultiKueue]))]
async fn offer_that_is_admitted_in_an_outage_is_honoured(cx: Scenario) -> Result {
    let queue = cx.federation().worker(cx.worker1.queue().millicpu(0)).create().await?;
    let job = queue.submit(Kind::Job.build("train")).await?;
    let offer = job.workload().on(&cx.worker1).await?;
    offer.eventually(waiting()).await.set_up("MK-07")?;

    queue.connections[0].interrupt().await?;
    job.workload().set_label("example.com/looked-at", "again").await?;
    job.workload().eventually(nominates(&[])).await?;
    queue.make_room(0).await?;
    offer.eventually(admitted()).await?;
    queue.connections[0].reconnect().await?;

    queue.started_on(0, &job).await?;
    Ok(())
}
