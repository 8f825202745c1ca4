//! What `PodsReady` says, while no time-out is near.

use objects::kueue::ConditionType::{PodsReady, QuotaReserved};

use super::{Pair, awaits_recovery, awaits_start};
use crate::prelude::*;

#[rstest]
#[test_attr(scenario(proves = ["RDY-01"], kinds = Kind::is_job_or_pod, needs = [PodsReady]))]
async fn started_job_is_not_ready_before_its_pods(cx: Scenario, kind: Kind) -> Result {
    let queue = cx.manager.queue().create().await?;
    let job = cx.manager.start(kind.build("train").queue(&queue)).await?;

    job.workload().eventually(awaits_start()).await?;
    cx.manager.await_job_controller(kind).await?;
    job.workload().never(is_true(PodsReady)).await?;

    if !kind.is_played() {
        job.run().await?;
        job.workload().eventually(true_because(PodsReady, Reason::Started)).await?;
    }
    Ok(())
}

#[rstest]
#[case::job(Kind::Job)]
#[case::group(Kind::Pod)]
#[test_attr(scenario(proves = ["RDY-01", "RDY-02"], needs = [PodsReady]))]
async fn condition_follows_a_loss_and_its_replacement(cx: Scenario, #[case] of: Kind) -> Result {
    let pair = Pair::start(&cx, of).await?;
    let (pods, workload) = (pair.pods().await?, pair.workload());
    pods[0].run().await?;
    if let Pair::Job(job) = &pair {
        job.eventually(shows_running()).await?;
    }
    cx.manager.await_job_controller(of).await?;
    workload.never(is_true(PodsReady)).await?;
    pods[1].run().await?;
    workload.eventually(true_because(PodsReady, Reason::Started)).await?;

    pods[0].fail().await?;
    workload.eventually(awaits_recovery()).await?;
    pair.replace_lost_pod().await?;

    workload.eventually(true_because(PodsReady, Reason::Recovered)).await?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["RDY-02"], needs = [PodsReady]))]
async fn readmitted_job_waits_for_its_start_again(cx: Scenario) -> Result {
    let pair = Pair::start(&cx, Kind::Job).await?;
    let workload = pair.workload();
    pair.run().await?;
    workload.eventually(is_true(PodsReady)).await.set_up("RDY-01")?;

    workload.set_active(false).await?;
    workload.eventually(is_false(QuotaReserved).and(awaits_start())).await?;
    workload.set_active(true).await?;

    workload.eventually(admitted()).await?.should(awaits_start())?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["RDY-01"], needs = [PodsReady]))]
async fn succeeded_pod_of_a_job_counts_as_ready(cx: Scenario) -> Result {
    let pair = Pair::start(&cx, Kind::Job).await?;
    let pods = pair.pods().await?;

    pods[0].succeed().await?;
    pods[1].run().await?;

    pair.workload().eventually(true_because(PodsReady, Reason::Started)).await?;
    Ok(())
}

/// The reclaimed Pod is the barrier: the controller has seen the success.
#[rstest]
#[test_attr(scenario(proves = ["STR-48"], needs = [PodsReady]))]
async fn succeeded_pod_of_a_group_counts_as_ready(cx: Scenario) -> Result {
    let pair = Pair::start(&cx, Kind::Pod).await?;
    let (pods, workload) = (pair.run().await?, pair.workload());
    workload.eventually(is_true(PodsReady)).await.set_up("RDY-01")?;

    pods[0].succeed().await?;
    workload
        .eventually(has("reclaimablePods", |it: &Workload| it.status().reclaimable_pods.len(), 1))
        .await?;
    cx.manager.await_job_controller(Kind::Pod).await?;

    workload.never(awaits_recovery()).await?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["RDY-01"], needs = [PodsReady, StatefulSets]))]
async fn group_is_not_ready_while_a_pod_has_yet_to_come(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    let is_fast = |pod: Draft| pod.annotation(names::POD_GROUP_FAST_ADMISSION_ANNOTATION, "true");
    let group = cx.manager.pod_group("train", 2, &queue).member(0, is_fast).member(1, is_fast);

    group.add(0).await?.run().await?;
    cx.manager.await_job_controller(Kind::Pod).await?;
    group.workload().never(is_true(PodsReady)).await?;

    group.add(1).await?.run().await?;
    group.workload().eventually(true_because(PodsReady, Reason::Started)).await?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["RDY-08"], needs = [PodsReady, MultiKueue]))]
async fn readiness_comes_from_the_worker(cx: Scenario) -> Result {
    let dispatched = cx.one_worker().await?.dispatch(Kind::Job.build("train")).await?;
    dispatched.workload.eventually(admitted().and(awaits_start())).await?;

    dispatched.run().await?;

    dispatched.workload.eventually(true_because(PodsReady, Reason::Started)).await?;
    Ok(())
}
