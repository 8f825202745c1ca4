//! MultiKueue dispatch.

use crate::prelude::*;

/// The worker that admits the Workload gets the job, and its end reaches the manager.
#[rstest]
#[test_attr(scenario(proves = ["MK-08", "MK-12"], needs = [MultiKueue]))]
async fn job_runs_on_the_worker_that_admits_it(cx: Scenario) -> Result {
    let queue =
        cx.federation().worker(cx.worker1.queue()).worker(cx.worker2.queue().millicpu(0)).create().await?;
    let job = cx.manager.start(Kind::Job.build("a").queue(&queue)).await?;

    let copy = job.on(&cx.worker1).await?;
    copy.succeed().await?;

    job.eventually(succeeded()).await?;
    copy.gone().await?;
    job.on(&cx.worker2).await?.never_exists().await?;
    Ok(())
}
