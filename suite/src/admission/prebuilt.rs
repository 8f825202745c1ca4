//! Workloads that a user creates, for a job that names one.

use objects::kueue::names::{MAIN_POD_SET, PREBUILT_WORKLOAD_NAME};
use objects::kueue::{PodSet, WorkloadSpec};

use crate::prelude::*;

/// An admitted Workload named `prebuilt`, for one Pod that is like this job's.
async fn prebuild(cx: &Scenario, job: Draft, queue: &Queue) -> Result<Handle<Workload>> {
    let mut template = cx.manager.dry_run(job).await?.templates().swap_remove(0);
    template.metadata = None;
    let (pod_sets, queue_name) = (vec![PodSet::new(MAIN_POD_SET, 1, template)], queue.as_ref().to_owned());
    let spec = WorkloadSpec { pod_sets, queue_name, ..WorkloadSpec::default() };
    let workload = cx.manager.create(Workload::new("prebuilt", spec)).await?;
    // What becomes of a job that the controller sees before its Workload is undefined.
    workload.eventually(admitted()).await?;
    Ok(workload)
}

/// A job that names a Workload gets no other. It takes that one over, and ends it.
#[rstest]
#[case::job(Kind::Job)]
#[case::pod(Kind::Pod)]
#[test_attr(scenario(proves = ["ADM-30"]))]
async fn job_takes_over_the_workload_that_it_names(cx: Scenario, #[case] kind: Kind) -> Result {
    let queue = cx.manager.queue().create().await?;
    let workload = prebuild(&cx, kind.build("a"), &queue).await?;

    let job =
        cx.manager.create(kind.build("a").label(PREBUILT_WORKLOAD_NAME, "prebuilt").queue(&queue)).await?;

    workload.eventually(owned_by("a").and(admitted())).await?;
    job.succeed().await?;
    workload.eventually(true_because(ConditionType::Finished, Reason::Succeeded)).await?;
    cx.manager.all::<Workload>().ever_created().await?.should(count(1))?;
    Ok(())
}

/// A job cannot run on the quota of a Workload that is smaller than it.
#[rstest]
#[case::job(Kind::Job)]
#[case::pod(Kind::Pod)]
#[test_attr(scenario(proves = ["ADM-30"]))]
async fn job_that_outgrows_its_prebuilt_workload_never_starts(cx: Scenario, #[case] kind: Kind) -> Result {
    let queue = cx.manager.queue().create().await?;
    let workload = prebuild(&cx, kind.build("a"), &queue).await?;

    let larger = kind.build("a").millicpu(2).label(PREBUILT_WORKLOAD_NAME, "prebuilt");
    let job = cx.manager.create(larger.queue(&queue)).await?;

    workload.eventually(true_because(ConditionType::Finished, Reason::OutOfSync)).await?;
    job.always(suspended()).await?;
    Ok(())
}

/// One admission must not serve two jobs.
#[rstest]
#[test_attr(scenario(proves = ["ADM-30"]))]
async fn prebuilt_workload_serves_only_one_job(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    let workload = prebuild(&cx, Kind::Job.build("a"), &queue).await?;
    let job = |name| Kind::Job.build(name).annotation(PREBUILT_WORKLOAD_NAME, "prebuilt").queue(&queue);
    let first = cx.manager.create(job("first")).await?;
    first.eventually(started()).await?;

    let second = cx.manager.create(job("second")).await?;
    cx.manager.await_job_controller(Kind::Job).await?;
    first.succeed().await?;

    workload.eventually(true_because(ConditionType::Finished, Reason::Succeeded)).await?;
    workload.never(owned_by("second")).await?;
    second.always(suspended()).await?;
    Ok(())
}
