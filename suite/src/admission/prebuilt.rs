//! Workloads that a user creates, for a job that names one.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use objects::kueue::names::{MAIN_POD_SET, PREBUILT_WORKLOAD_NAME};
use objects::kueue::{PodSet, WorkloadSpec};

use crate::prelude::*;

/// A Workload named `prebuilt`, for one Pod that is like this job's.
async fn prebuild(
    cx: &Scenario,
    job: Draft,
    queue: &Queue,
    state: Expect<Workload>,
) -> Result<Handle<Workload>> {
    let mut template = cx.manager.dry_run(job).await?.templates().swap_remove(0);
    template.metadata = None;
    let (pod_sets, queue_name) = (vec![PodSet::new(MAIN_POD_SET, 1, template)], queue.as_ref().to_owned());
    let spec = WorkloadSpec { pod_sets, queue_name, ..WorkloadSpec::default() };
    let workload = cx.manager.create(Workload::new("prebuilt", spec)).await?;
    // What becomes of a job that the controller sees before its Workload is undefined.
    workload.eventually(state).await?;
    Ok(workload)
}

/// A job that names a Workload gets no other. It takes that one over, and ends it.
#[rstest]
#[case::job(Kind::Job)]
#[case::pod(Kind::Pod)]
#[test_attr(scenario(proves = ["ADM-30"]))]
async fn job_takes_over_the_workload_that_it_names(cx: Scenario, #[case] kind: Kind) -> Result {
    let queue = cx.manager.queue().create().await?;
    let workload = prebuild(&cx, kind.build("a"), &queue, admitted()).await?;

    let job =
        cx.manager.create(kind.build("a").label(PREBUILT_WORKLOAD_NAME, "prebuilt").queue(&queue)).await?;

    workload.eventually(owned_by("a").and(admitted())).await?;
    job.succeed().await?;
    workload.eventually(true_because(ConditionType::Finished, Reason::Succeeded)).await?;
    cx.manager.all::<Workload>().ever_created().await?.should(count(1))?;
    Ok(())
}

/// The queue has room, so a Workload of the job's own would start it.
#[rstest]
#[case::job(Kind::Job)]
#[case::pod(Kind::Pod)]
#[test_attr(scenario(proves = ["ADM-30"]))]
async fn job_that_names_a_missing_workload_gets_none(cx: Scenario, #[case] kind: Kind) -> Result {
    let queue = cx.manager.queue().create().await?;

    let job =
        cx.manager.create(kind.build("a").label(PREBUILT_WORKLOAD_NAME, "missing").queue(&queue)).await?;

    cx.manager.start(kind.build("sentinel").queue(&queue)).await?;
    cx.manager.all::<Workload>().ever_created().await?.should(count(1))?;
    job.always(suspended()).await?;
    Ok(())
}

/// A job cannot run on the quota of a Workload that is smaller than it.
#[rstest]
#[case::job(Kind::Job)]
#[case::pod(Kind::Pod)]
#[test_attr(scenario(proves = ["ADM-30"]))]
async fn job_that_outgrows_its_prebuilt_workload_never_starts(cx: Scenario, #[case] kind: Kind) -> Result {
    let queue = cx.manager.queue().create().await?;
    let workload = prebuild(&cx, kind.build("a"), &queue, admitted()).await?;

    let larger = kind.build("a").millicpu(2).label(PREBUILT_WORKLOAD_NAME, "prebuilt");
    let job = cx.manager.create(larger.queue(&queue)).await?;

    workload.eventually(true_because(ConditionType::Finished, Reason::OutOfSync)).await?;
    job.always(suspended()).await?;
    Ok(())
}

/// One admission must not serve two jobs. `naming` has a job name the Workload.
async fn serves_only_the_first(
    cx: &Scenario,
    kind: Kind,
    [first, second]: [&str; 2],
    naming: fn(Draft) -> Draft,
) -> Result {
    let queue = cx.manager.queue().create().await?;
    let workload = prebuild(cx, kind.build("a"), &queue, admitted()).await?;
    let job = |name| naming(kind.build(name)).queue(&queue);
    let owner = cx.manager.create(job(first)).await?;
    owner.eventually(started()).await?;

    let latecomer = cx.manager.create(job(second)).await?;
    cx.manager.await_job_controller(kind).await?;
    owner.succeed().await?;

    workload.eventually(true_because(ConditionType::Finished, Reason::Succeeded)).await?;
    workload.never(owned_by(second)).await?;
    latecomer.always(suspended()).await?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["ADM-30"]))]
async fn prebuilt_workload_serves_only_one_job(cx: Scenario) -> Result {
    let naming = |job: Draft| job.annotation(PREBUILT_WORKLOAD_NAME, "prebuilt");
    serves_only_the_first(&cx, Kind::Job, ["first", "second"], naming).await
}

/// The latecomer is the first by name.
#[rstest]
#[test_attr(scenario(proves = ["ADM-30"]))]
async fn prebuilt_workload_serves_only_one_pod(cx: Scenario) -> Result {
    let naming = |pod: Draft| pod.label(PREBUILT_WORKLOAD_NAME, "prebuilt");
    serves_only_the_first(&cx, Kind::Pod, ["owner", "latecomer"], naming).await
}

/// A Workload without quota can still be changed, but a prebuilt one is not the controller's to change.
#[rstest]
#[case::job(Kind::Job)]
#[case::pod(Kind::Pod)]
#[test_attr(scenario(proves = ["ADM-30"]))]
async fn waiting_prebuilt_workload_keeps_its_pod_sets(cx: Scenario, #[case] kind: Kind) -> Result {
    let queue = cx.manager.queue().millicpu(0).create().await?;
    let workload = prebuild(&cx, kind.build("a"), &queue, waiting()).await?;
    let specs = |it: &Workload| -> Vec<_> {
        it.spec.pod_sets.iter().map(|pod_set| pod_set.template.as_ref()?.spec.clone()).collect()
    };
    let written = specs(&workload.get().await?);

    let job =
        cx.manager.create(kind.build("a").label(PREBUILT_WORKLOAD_NAME, "prebuilt").queue(&queue)).await?;
    workload.eventually(owned_by("a")).await?;
    cx.manager.await_job_controller(kind).await?;
    queue.set_millicpu(0, 1).await?;

    job.eventually(started()).await?;
    workload.always(has("pod templates", specs, written)).await?;
    Ok(())
}

/// Whoever builds a Workload may own it, so that it goes with them.
#[rstest]
#[test_attr(scenario(proves = ["ADM-30"]))]
async fn prebuilt_workload_keeps_its_other_owners(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    let workload = prebuild(&cx, Kind::Job.build("a"), &queue, admitted()).await?;
    let builder = OwnerReference { controller: None, ..queue.local_queue.controller_reference().await? };
    workload.edit(|it| it.metadata.owner_references = Some(vec![builder.clone()])).await?;

    cx.manager.create(Kind::Job.build("a").label(PREBUILT_WORKLOAD_NAME, "prebuilt").queue(&queue)).await?;

    workload.eventually(owned_by("a")).await?.should(owned_by(&builder.name))?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["ADM-30"]))]
async fn prebuilt_name_is_legal_and_final_once_the_job_runs(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    prebuild(&cx, Kind::Job.build("a"), &queue, admitted()).await?;
    let naming = |job, workload| Kind::Job.build(job).label(PREBUILT_WORKLOAD_NAME, workload).queue(&queue);
    let rename = |job: &mut AnyJob| job.set_label(PREBUILT_WORKLOAD_NAME, Some("other"));

    cx.manager.dry_run(naming("a", "Bad_Name")).await.refused_for(PREBUILT_WORKLOAD_NAME)?;
    cx.manager.create(naming("waiting", "absent")).await?.dry_edit(rename).await?;
    let running = cx.manager.start(naming("a", "prebuilt")).await?;
    running.dry_edit(rename).await.refused_for(PREBUILT_WORKLOAD_NAME)?;
    running.dry_edit(|job| job.set_label("unrelated", Some("fine"))).await?;
    Ok(())
}
