//! Jobs that hold quota, or have held it.

use objects::kueue::ConditionType::{Evicted, Finished, WaitingForReplacementPods};

use crate::prelude::*;

#[rstest]
#[test_attr(scenario(proves = ["UPG-01"], kinds = Kind::is_job_or_pod, needs = [Upgrade]))]
async fn running_job_runs_on(cx: Scenario, kind: Kind) -> Result {
    let (draft, flavor) = (kind.build("a"), Flavor::new("pool").node_label(POOL).toleration("spot"));
    let queue = cx.manager.queue().flavor(flavor.millicpu(draft.pod_count())).create().await?;
    let job = cx.manager.start(draft.queue(&queue)).await?;
    job.run().await?;
    let (workload, running) = (job.workload().pin().await?, job.from_here().await?);

    cx.upgrade().await?;

    cx.manager.await_job_controller(kind).await?;
    let next = cx.manager.create(Kind::Job.build("next").queue(&queue)).await?;
    next.workload().eventually(waiting()).await?;
    running.always(if kind.holds_templates() { started().and(selects(POOL)) } else { started() }).await?;
    workload.never(is_true(Evicted).or(is_true(Finished))).await?;
    workload.never_deleted().await?;
    if !kind.is_played() {
        job.pods().never(terminating()).await?;
    }

    if kind.ends() {
        job.succeed().await?
    } else {
        job.delete().await?
    }
    next.workload().eventually(admitted()).await?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["UPG-05"], needs = [Upgrade, Pods]))]
async fn group_takes_a_replacement_for_a_pod_that_it_lost_before(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(2).create().await?;
    let group = cx.manager.pod_group("train", 2, &queue).start().await?;
    group.pod(1).run().await?;
    group.pod(0).fail().await?;
    group.workload().eventually(is_true(WaitingForReplacementPods)).await?;

    cx.upgrade().await?;

    group.add(2).await?.eventually(ungated()).await?;
    group.workload().eventually(is_false(WaitingForReplacementPods)).await?;
    group.pod(0).eventually(not(has_finalizer(names::MANAGED_FINALIZER))).await?;
    group.workload().never(is_true(Evicted)).await?;
    group.workload().never_deleted().await?;
    group.pod(1).never_deleted().await?;
    Ok(())
}

#[rstest]
#[case::job(Kind::Job)]
#[case::pod(Kind::Pod)]
#[test_attr(scenario(proves = ["UPG-07"], needs = [Upgrade]))]
async fn nothing_from_before_is_left_after_its_deletion(cx: Scenario, #[case] kind: Kind) -> Result {
    let queue = cx.manager.queue().create().await?;
    let ended = cx.manager.start(kind.build("ended").queue(&queue)).await?;
    let running = cx.manager.start(kind.build("running").queue(&queue)).await?;
    ended.succeed().await?;
    running.run().await?;
    ended.workload().eventually(is_true(Finished)).await?;

    cx.upgrade().await?;

    cx.manager.await_job_controller(kind).await?;
    ended.workload().is(is_true(Finished)).await?;
    for job in [ended, running] {
        let workload = job.workload().pin().await?;
        job.delete().await?;
        job.gone().await?;
        workload.gone().await?;
    }
    queue.cluster_queue.delete().await?;
    queue.cluster_queue.gone().await?;
    queue.flavors[0].delete().await?;
    queue.flavors[0].gone().await?;
    Ok(())
}
