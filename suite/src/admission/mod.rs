//! Workloads and admission.

use crate::prelude::*;

/// A job that finishes gives its quota to the next.
#[rstest]
#[case::job(Kind::Job)]
#[case::job_set(Kind::JobSet)]
#[case::mpi_job(Kind::MpiJob)]
#[test_attr(scenario(proves = ["ADM-16"]))]
async fn finished_job_frees_its_quota(cx: Scenario, #[case] kind: Kind) -> Result {
    let queue = cx.manager.queue().millicpu(2).create().await?;
    let first = cx.manager.start(kind.build("first").queue(&queue)).await?;
    let second = cx.manager.create(Kind::Job.build("second").pods(2).queue(&queue)).await?;
    second.workload().eventually(waiting()).await?;

    first.succeed().await?;

    first.workload().eventually(true_because(ConditionType::Finished, Reason::Succeeded)).await?;
    second.workload().eventually(admitted()).await?;
    Ok(())
}
