//! Scenarios written from the guide of the first release, with each name that it shows. They must go on compiling and
//! passing as they are: where a name changes, keep a deprecated alias.

use crate::prelude::*;

/// A failed Pod keeps its finalizer until a replacement exists, and no longer.
#[rstest]
#[test_attr(scenario(proves = ["RPL-10"]))]
async fn replaced_pod_is_let_go(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    let group = cx.manager.pod_group("train", 2, &queue).start().await?;
    let held = has_finalizer(names::MANAGED_FINALIZER);

    group.pod(0).fail().await?;
    group.workload().eventually(is_true(ConditionType::WaitingForReplacementPods)).await?;
    group.pod(0).always(held.clone()).await?;

    group.add(2).await?.eventually(ungated()).await?;
    group.pod(0).eventually(not(held)).await?;
    group.await_controller(0).await?;
    Ok(())
}

#[rstest]
#[case::job(Kind::Job)]
#[case::job_set(Kind::JobSet)]
#[test_attr(scenario(proves = ["RPL-10"]))]
async fn jobs_are_described_and_steered(cx: Scenario, #[case] kind: Kind) -> Result {
    let queue = cx.manager.queue().millicpu(2).preempting().create().await?;
    cx.manager.dry_run(Kind::MpiJob.build("a").queue(&queue)).await?.should(suspended())?;
    cx.manager.dry_run(kind.build("a").queue("Bad_Queue")).await.refused_for("queue-name")?;
    let job = cx.manager.start(kind.build("a").queue(&queue).pods(2)).await?;
    let pod = cx.manager.create(Kind::Pod.build("waiting").queue(&queue)).await?;
    job.reply().should(suspended())?;

    let workload = pod.workload();
    workload.eventually(waiting()).await?;
    assert_snapshot!(workload.get().await?.contract(), @r"
    conditions:
      QuotaReserved: False/Pending
    ");
    cx.manager.find::<Pod>("waiting").is(gated()).await?;
    workload.never(admitted().or(true_because(ConditionType::Evicted, Reason::Preempted))).await?;

    job.run().await?;
    job.pods().never(gated()).await?;
    job.succeed().await?;
    workload.first(admitted().and(has("priority", Workload::priority, 0))).await?;
    job.from_here().await?.never_deleted().await?;
    job.hold().await?;
    job.delete().await?;
    job.edit(|job| job.meta_mut().finalizers = None).await?;
    job.gone().await?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(
    proves = ["RPL-10"],
    needs = [MultiKueue],
    alone = [Controller, Worker1, Worker2],
    profile = CustomOrigin,
    waives = [StartedOnlyWhenAdmitted: "the guide shows how"],
))]
async fn orders_are_forced(cx: Scenario) -> Result {
    let federation = cx.federation().worker(cx.worker1.queue()).create().await?;
    let job = cx.manager.start(Kind::Job.build("sent").queue(&federation)).await?;
    job.on(&cx.worker1).await?.eventually(started()).await?;
    cx.await_collection(&cx.worker1).await?;

    let queue = cx.manager.queue().named("local").millicpu(0).create().await?;
    cx.open_queue(&queue, 2, Kind::Job.build("opener")).await?;
    let ungating = cx.manager.block(Write::update(Resource::Pod).named("a")).await?;
    cx.manager.protect_namesake("a").await?;
    cx.manager.start(Kind::Job.build("b").queue(&queue)).await?.delete().await?;
    cx.manager.create(Kind::Pod.build("a").queue(&queue)).await?;
    cx.next_second().await;
    cx.manager.await_job_controller(Kind::Pod).await?;
    let pod = cx.manager.find::<Pod>("a");
    pod.always(gated()).await?;
    ungating.release().await?;
    cx.controller().restart().await?;

    pod.linger().await?;
    pod.edit_status(|pod| pod.status.get_or_insert_default().message = Some(cx.manager.unique("note")))
        .await?;
    pod.succeed().await?;
    cx.manager.find::<Job>("other").never_exists().await?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["RPL-01"]))]
async fn undeclared_worker_is_there(cx: Scenario) -> Result {
    cx.worker2.create(Kind::Job.build("a")).await?.pods().eventually(count(1)).await?;
    Ok(())
}
