//! Jobs that MultiKueue has sent or offered to a worker.

use objects::kueue::names::MULTIKUEUE_CONTROLLER;

use crate::prelude::*;

/// Upstream's webhook answers before it has read the queues, and then leaves `managedBy` out.
async fn upgrade(cx: &Scenario, queue: &Federation) -> Result {
    cx.upgrade().await?;
    let probe = Kind::Job.build("probe").queue(queue);
    cx.manager.dry_run_until(probe, managed_by(Some(MULTIKUEUE_CONTROLLER))).await.set_up("MBY-08")?;
    Ok(())
}

/// One connection serves all kinds, since the scenarios of an upgrade cannot take turns.
#[rstest]
#[test_attr(scenario(proves = ["UPG-04"], needs = [Upgrade, MultiKueue]))]
async fn dispatched_jobs_run_once(cx: Scenario) -> Result {
    let queue = cx.two_workers().await?;
    let kinds = cx.dispatched_kinds();
    let jobs = cx.together(kinds.iter().map(|kind| queue.run(kind.build(&kind.object_name())))).await?;
    queue.make_room(1).await?;
    queue.take_room(0).await?;

    upgrade(&cx, &queue).await?;

    queue.await_dispatcher(1).await?;
    for (kind, job) in kinds.iter().zip(&jobs) {
        job.is_undisturbed().await?;
        job.job.on(&cx.worker2).await?.never_exists().await?;
        if kind.ends() {
            job.complete().await?
        } else {
            job.job.delete().await?
        }
        job.copies_go().await?;
    }
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["UPG-04"], needs = [Upgrade, MultiKueue]))]
async fn offered_job_is_dispatched_when_there_is_room(cx: Scenario) -> Result {
    let (first, second) = (cx.worker1.queue().millicpu(0), cx.worker2.queue().millicpu(0));
    let queue = cx.federation().worker(first).worker(second).create().await?;
    let job = queue.submit(Kind::Job.build("a")).await?;
    let losing_offer = job.workload().on(&cx.worker1).await?;
    losing_offer.eventually(waiting()).await?;
    job.workload().on(&cx.worker2).await?.eventually(waiting()).await?;

    upgrade(&cx, &queue).await?;

    // The manager must have seen its workers again, or this would be STR-46.
    let later = queue.submit(Kind::Job.build("later")).await?.workload();
    for workload in [later, job.workload()] {
        workload.eventually(nominates(&queue.connections)).await?;
    }
    queue.make_room(1).await?;
    let dispatched = queue.started_on(1, &job).await?;
    losing_offer.gone().await?;
    dispatched.complete().await?;
    dispatched.copies_go().await?;
    cx.worker1.all::<Job>().never_exists().await?;
    Ok(())
}
