//! Orphans as they really come about: through an outage, or while the controller is down.

use objects::kueue::ConditionType::Active;

use crate::prelude::*;

/// Jobs that are deleted while their worker is cut off go at once, and their copies go when it returns.
#[rstest]
#[test_attr(scenario(proves = ["GC-07"], needs = [MultiKueue], alone = [Worker1]))]
async fn copies_of_jobs_deleted_in_an_outage_are_collected(cx: Scenario) -> Result {
    cx.short_gc_interval()?;
    let queue = cx.one_worker().await?;
    let drafts = cx.dispatched_kinds().into_iter().map(|kind| kind.build(&kind.object_name()));
    let jobs = cx.together(drafts.map(|job| queue.dispatch(job))).await?;
    let connection = &queue.connections[0];
    // A sweep that listed the copies before they had owners could outlast the cut, and would then miss their jobs.
    cx.await_collection(&cx.worker1).await?;

    connection.interrupt().await?;
    cx.together(jobs.iter().map(async |it| {
        it.job.delete().await?;
        it.job.gone().await?;
        it.workload.gone().await?;
        it.remote_job.never_deleted().await?;
        it.remote_workload.never_deleted().await
    }))
    .await?;
    connection.heal().await?;

    connection.cluster.eventually(is_true(Active)).await?;
    cx.together(jobs.iter().map(Dispatched::copies_go)).await?;
    cx.worker1.all::<Pod>().eventually(count(0)).await?;
    Ok(())
}

/// An offer that could not be withdrawn goes when its worker returns, although its original is still there.
#[rstest]
#[test_attr(scenario(proves = ["GC-10"], needs = [MultiKueue]))]
async fn losing_offer_goes_when_its_worker_returns(cx: Scenario) -> Result {
    cx.short_lost_timeout()?;
    let queue = cx
        .federation()
        .worker(cx.worker1.queue().millicpu(0))
        .worker(cx.worker2.queue().millicpu(0))
        .create()
        .await?;
    let job = queue.submit(Kind::Job.build("train")).await?;
    let losing_offer = job.workload().on(&cx.worker1).await?.pin().await?;
    job.workload().on(&cx.worker2).await?.eventually(exists()).await?;

    queue.connections[0].interrupt().await?;
    queue.make_room(1).await?;
    let train = queue.started_on(1, &job).await?;
    train.complete().await?;
    train.copies_go().await?;
    losing_offer.never_deleted().await?;

    queue.connections[0].reconnect().await?;
    losing_offer.gone().await?;
    train.workload.never_deleted().await?;
    Ok(())
}

/// Copies of a job that was deleted while the controller was down go when it is back. Those of live jobs stay.
#[rstest]
#[test_attr(scenario(proves = ["GC-11"], needs = [MultiKueue], alone = [Controller]))]
async fn copies_of_a_job_deleted_in_the_controllers_absence_are_collected(cx: Scenario) -> Result {
    cx.short_gc_interval()?;
    let queue = cx.one_worker().await?;
    let jobs = cx.together(["live", "deleted"].map(|name| queue.dispatch(Kind::Job.build(name)))).await?;
    let (live, deleted) = (&jobs[0], &jobs[1]);
    // Without its finalizer the Workload vanishes unseen, which leaves its copies to the collector.
    deleted.workload.edit(|workload| workload.metadata.finalizers = None).await?;

    cx.controller().stop().await?;
    deleted.job.delete().await?;
    cx.controller().start().await?;

    deleted.copies_go().await?;
    cx.await_collection(&cx.worker1).await?;
    live.is_undisturbed().await?;
    Ok(())
}

/// The Pods of an orphaned group disappear from the worker: no finalizer holds them.
#[rstest]
#[test_attr(scenario(proves = ["STR-12"], needs = [MultiKueue, MultiKueuePods]))]
async fn pods_of_an_orphaned_group_disappear(cx: Scenario) -> Result {
    cx.short_gc_interval()?;
    let queue = cx.one_worker().await?;
    let group = cx.manager.pod_group("train", 2, &queue).create().await?;
    let copy = group.on(&cx.worker1);
    copy.pods().at_least(2, ungated()).await?;

    queue.connections[0].interrupt().await?;
    group.workload().delete().await?;
    group.workload().gone().await?;
    queue.connections[0].reconnect().await?;

    copy.workload().gone().await?;
    copy.pods().eventually(count(0)).await?;
    Ok(())
}
