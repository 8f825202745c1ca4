//! Jobs that do not run when the upgrade comes.

use objects::kueue::CheckState;
use objects::kueue::ConditionType::{Evicted, QuotaReserved};

use crate::prelude::*;

#[rstest]
#[test_attr(scenario(proves = ["UPG-02"], needs = [Upgrade]))]
async fn waiting_jobs_keep_their_places(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(1).create().await?;
    let urgent = cx.manager.priority_class("urgent", 10).await?;
    let first = cx.manager.start(Kind::Job.build("first").queue(&queue)).await?;
    // The names run against the order, which an implementation must not rebuild from them.
    let mut line = Vec::new();
    for job in [
        Kind::Job.build("z"),
        Kind::Job.build("y"),
        Kind::Job.build("x").label(names::PRIORITY_CLASS_LABEL, &urgent),
    ] {
        cx.next_second().await;
        let job = cx.manager.create(job.queue(&queue)).await?;
        line.push((job.workload().pin().await?, job));
    }
    line.rotate_right(1);

    cx.upgrade().await?;

    let late = cx.manager.create(Kind::Job.build("a").queue(&queue)).await?;
    line.push((late.workload().pin().await?, late));
    first.succeed().await?;
    for (workload, job) in line {
        workload.eventually(admitted()).await?;
        job.succeed().await?;
    }
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["UPG-03"], needs = [Upgrade]))]
async fn preempted_job_returns_when_there_is_room(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(1).preempting().create().await?;
    let urgent = cx.manager.priority_class("urgent", 10).await?;
    let victim = cx.manager.start(Kind::Job.build("victim").queue(&queue)).await?;
    let preemptor = Kind::Job.build("urgent").label(names::PRIORITY_CLASS_LABEL, &urgent);
    let preemptor = cx.manager.start(preemptor.queue(&queue)).await?;
    victim.eventually(suspended()).await?;
    let stopped = victim.from_here().await?;

    cx.upgrade().await?;

    cx.manager.await_job_controller(Kind::Job).await?;
    stopped.always(suspended()).await?;
    preemptor.succeed().await?;
    victim.succeed().await?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["UPG-03"], needs = [Upgrade]))]
async fn deactivated_job_returns_on_another_flavor(cx: Scenario) -> Result {
    let (pool, zone) = (Flavor::new("pool").node_label(POOL), Flavor::new("zone").node_label(ZONE));
    let queue = cx.manager.queue().flavor(pool).flavor(zone).create().await?;
    let job = cx.manager.start(Kind::Job.build("a").queue(&queue)).await?;
    job.workload().set_active(false).await?;
    job.workload().eventually(is_false(QuotaReserved)).await?;
    job.eventually(suspended()).await?;
    queue.set_millicpu(0, 0).await?;
    let stopped = job.from_here().await?;

    cx.upgrade().await?;

    cx.manager.start(Kind::Job.build("later").queue(&queue)).await?;
    stopped.always(suspended()).await?;
    job.workload().set_active(true).await?;
    job.eventually(started()).await?.should(selects(ZONE).and(not(selects(POOL))))?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["UPG-06"], needs = [Upgrade]))]
async fn reservation_goes_on_waiting_for_its_check(cx: Scenario) -> Result {
    let check = cx.manager.admission_check("approval").await?;
    let queue = cx.manager.queue().millicpu(1).check(check.name()).create().await?;
    let job = cx.manager.create(Kind::Job.build("a").queue(&queue)).await?;
    let workload = job.workload().pin().await?;
    workload.eventually(is_true(QuotaReserved).and(check_is(check.name(), CheckState::Pending))).await?;

    cx.upgrade().await?;

    cx.manager.create(Kind::Job.build("next").queue(&queue)).await?.workload().eventually(waiting()).await?;
    workload.never(admitted().or(is_true(Evicted))).await?;
    workload.set_check(&check, CheckState::Ready).await?;
    job.eventually(started()).await?;
    Ok(())
}
