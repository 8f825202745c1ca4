//! `blockAdmission`. It spans all queues, so this runs alone.

use objects::kueue::ConditionType::QuotaReserved;

use crate::prelude::*;

#[rstest]
#[test_attr(scenario(proves = ["RDY-07"], needs = [PodsReady], alone = [Controller], profile = BlockAdmission))]
async fn next_job_follows_when_the_last_is_ready_or_evicted(cx: Scenario) -> Result {
    let (a, b) =
        (cx.manager.queue().named("a").create().await?, cx.manager.queue().named("b").create().await?);
    let held_back = async |name, queue: &Queue| {
        let workload = cx.manager.create(Kind::Job.build(name).queue(queue)).await?.workload();
        workload.eventually(not(lacks(QuotaReserved))).await?;
        workload.never(is_true(QuotaReserved)).await?;
        Step::Ok(workload)
    };
    let first = cx.manager.start(Kind::Job.build("first").queue(&a)).await?;

    let second = held_back("second", &b).await?;
    first.run().await?;
    second.eventually(admitted()).await?;

    let third = held_back("third", &a).await?;
    second.set_active(false).await?;
    third.eventually(admitted()).await?;
    Ok(())
}
