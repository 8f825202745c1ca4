//! Edits to a job that does not run yet, and a Workload too many.

use objects::kueue::names::{MAX_EXEC_TIME_LABEL, MIN_PARALLELISM_ANNOTATION, QUEUE_NAME_LABEL};
use objects::kueue::{CheckState, PodSet, WorkloadSpec};
use objects::quantity::Amount;

use super::{admitted_on, pod_sets, reserved, set_parallelism};
use crate::prelude::*;

/// The second Workload is the first by name, and does not match the job.
#[rstest]
#[test_attr(scenario(proves = ["ADM-01"]))]
async fn second_workload_of_a_job_is_deleted(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    let job = cx.manager.start(Kind::Job.build("train").queue(&queue)).await?;
    let (workload, running) = (job.workload().pin().await?, job.from_here().await?);
    let spec = WorkloadSpec {
        pod_sets: vec![PodSet::new(names::MAIN_POD_SET, 2, pod_template())],
        queue_name: "nowhere".to_owned(),
        ..WorkloadSpec::default()
    };
    let mut second = Workload::new("another", spec);
    second.metadata.owner_references = Some(vec![job.controller_reference().await?]);

    cx.manager.create(second).await?.gone().await?;

    workload.is(admitted()).await?;
    running.never(suspended()).await?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["ADM-39"], needs = [PartialAdmission]))]
async fn waiting_job_with_a_minimum_can_be_resized(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(0).create().await?;
    let job = Kind::Job.build("train").pods(5).annotation(MIN_PARALLELISM_ANNOTATION, "2");
    let job = cx.manager.create(job.queue(&queue)).await?;
    job.workload().eventually(waiting()).await?;

    set_parallelism(&job, 4).await?;

    job.workload().eventually(pod_sets(&[("main", 4)])).await?;

    set_parallelism(&job, 2).await?;

    job.workload().eventually(pod_sets(&[("main", 2)])).await?;
    Ok(())
}

#[rstest]
#[case::job(Kind::Job)]
#[case::pod(Kind::Pod)]
#[test_attr(scenario(proves = ["ADM-40"], needs = [MaxExecutionTime]))]
async fn time_limit_of_a_waiting_job_can_change(cx: Scenario, #[case] of: Kind) -> Result {
    let queue = cx.manager.queue().millicpu(0).create().await?;
    let job = cx.manager.create(of.build("train").queue(&queue).label(MAX_EXEC_TIME_LABEL, "3600")).await?;
    job.workload().eventually(waiting()).await?;

    job.set_label(MAX_EXEC_TIME_LABEL, "7200").await?;

    let limit = |it: &Workload| it.spec.maximum_execution_time_seconds;
    job.workload().eventually(has("maximumExecutionTimeSeconds", limit, Some(7200))).await?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["ADM-19"], needs = [Pods]))]
async fn waiting_pod_is_charged_for_its_new_size(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(2).create().await?;
    let holder = cx.manager.start(Kind::Job.build("holder").pods(2).queue(&queue)).await?;
    let pod = cx.manager.create(Kind::Pod.build("train").queue(&queue)).await?;
    pod.workload().eventually(waiting()).await?;

    let grow = |pod: &mut Pod| {
        let resources = pod.spec.get_or_insert_default().containers[0].resources.get_or_insert_default();
        resources.requests.get_or_insert_default().insert("cpu".to_owned(), Amount::millis(2).into());
    };
    pod.cast::<Pod>().resize(grow).await?;
    cx.manager.await_job_controller(Kind::Pod).await?;
    holder.delete().await?;

    let charged = |it: &Workload| it.assignment("main")?.resource_usage.get("cpu").copied();
    pod.workload().eventually(admitted().and(has("CPU", charged, Some(Amount::millis(2))))).await?;
    pod.eventually(started()).await?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["STR-54"]))]
async fn job_that_leaves_its_queue_leaves_no_workload(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(0).create().await?;
    let job = cx.manager.create(Kind::Job.build("train").queue(&queue)).await?;
    let workload = job.workload().pin().await?;
    workload.eventually(waiting()).await?;

    job.edit(|job| job.set_label(QUEUE_NAME_LABEL, None)).await?;

    workload.gone().await?;
    job.always(suspended()).await?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["STR-55"]))]
async fn job_that_awaits_a_check_can_move(cx: Scenario) -> Result {
    let check = cx.manager.admission_check("check").await?;
    let checked = cx.manager.queue().named("checked").check(check.name()).create().await?;
    let free = cx.manager.queue().named("free").create().await?;
    let job = cx.manager.create(Kind::Job.build("train").queue(&checked)).await?;
    job.workload().eventually(reserved().and(check_is(check.name(), CheckState::Pending))).await?;

    job.set_label(QUEUE_NAME_LABEL, free.as_ref()).await?;

    job.workload().eventually(admitted_on(&free.flavors[0])).await?;
    job.eventually(started()).await?;
    Ok(())
}
