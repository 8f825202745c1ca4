//! Which jobs on a worker are collected.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::ConfigMap;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use objects::kueue::names::{MULTIKUEUE_ORIGIN_LABEL, PREBUILT_WORKLOAD_NAME};

use crate::prelude::*;

/// Plants a Workload with this owner on `worker1`, and only then makes it an orphan.
async fn orphan_of(cx: &Scenario, owner: OwnerReference) -> Step<Handle<Workload>> {
    let original = cx.manager.original(&owner.name).await?;
    let copy = cx.worker1.plant(&owner.name, cx.origin()).await?;
    copy.edit(|workload| workload.metadata.owner_references = Some(vec![owner.clone()])).await?;
    // A collection that is under way may have listed the Workload before it had its owner.
    cx.await_collection(&cx.worker1).await?;
    original.delete().await?;
    Ok(copy)
}

/// A job of ours goes with the orphan that it owns, and so does all that it runs.
#[rstest]
#[test_attr(scenario(proves = ["GC-05"], kinds = Kind::can_be_dispatched, needs = [MultiKueue]))]
async fn job_goes_with_its_orphan(cx: Scenario, kind: Kind) -> Result {
    cx.collect_on(&cx.worker1).await?;
    // It names no Workload, so only the orphan's owner reference leads to it.
    let job = cx.worker1.create(kind.build("train").label(MULTIKUEUE_ORIGIN_LABEL, cx.origin())).await?;
    job.run().await?;

    orphan_of(&cx, job.controller_reference().await?).await?.gone().await?;

    job.gone().await?;
    cx.worker1.all::<Job>().eventually(count(0)).await?;
    cx.worker1.all::<Pod>().eventually(count(0)).await?;
    Ok(())
}

/// An orphan's owner stays unless it is a job, of our origin.
#[rstest]
#[test_attr(scenario(proves = ["GC-06"], needs = [MultiKueue]))]
async fn owner_that_is_not_our_job_is_kept(cx: Scenario) -> Result {
    cx.collect_on(&cx.worker1).await?;
    let job = |name| Kind::Job.build(name).suspend(true);
    let unlabelled = cx.worker1.create(job("no-origin")).await?;
    let foreign =
        cx.worker1.create(job("other-origin").label(MULTIKUEUE_ORIGIN_LABEL, "another-manager")).await?;
    let mut no_job = ConfigMap::default();
    no_job.metadata.name = Some("no-job".to_owned());
    no_job.metadata.labels = Some([(MULTIKUEUE_ORIGIN_LABEL.to_owned(), cx.origin().to_owned())].into());
    let no_job = cx.worker1.create(no_job).await?;

    let owners = [
        unlabelled.controller_reference().await?,
        foreign.controller_reference().await?,
        no_job.controller_reference().await?,
    ];
    cx.together(owners.map(async |owner| orphan_of(&cx, owner).await?.gone().await)).await?;
    cx.await_collection(&cx.worker1).await?;

    unlabelled.never_deleted().await?;
    foreign.never_deleted().await?;
    no_job.is(not(terminating())).await?;
    let jobs = cx.worker1.jobs(Kind::Job).get().await?;
    let left: BTreeMap<_, _> = jobs
        .iter()
        .map(|job| {
            (
                job.meta().name.clone().unwrap_or_default(),
                job.label(MULTIKUEUE_ORIGIN_LABEL).unwrap_or("none"),
            )
        })
        .collect();
    assert_snapshot!(yaml(&left), @r"
    no-origin: none
    other-origin: another-manager
    ");
    Ok(())
}

/// A job of ours whose Workload exists nowhere is collected. One that is another's, or in use, is not.
#[rstest]
#[test_attr(scenario(proves = ["STR-11"], needs = [MultiKueue]))]
async fn job_without_any_workload_is_collected(cx: Scenario) -> Result {
    cx.collect_on(&cx.worker1).await?;
    let copy = |kind: Kind, name: &str, origin| {
        let job = kind.build(name).queue("nowhere").label(MULTIKUEUE_ORIGIN_LABEL, origin);
        cx.worker1.create(job.annotation(PREBUILT_WORKLOAD_NAME, name))
    };
    cx.manager.original("in-use").await?;
    let in_use = copy(Kind::Job, "in-use", cx.origin()).await?;
    let foreign = copy(Kind::Job, "foreign", "another-manager").await?;

    let strays = cx.dispatched_kinds().into_iter().map(|kind| copy(kind, &kind.object_name(), cx.origin()));
    let strays = cx.together(strays).await?;

    cx.together(strays.iter().map(Handle::gone)).await?;
    cx.await_collection(&cx.worker1).await?;
    in_use.never_deleted().await?;
    foreign.never_deleted().await?;
    Ok(())
}
