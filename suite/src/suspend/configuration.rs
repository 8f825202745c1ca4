//! The settings that widen or narrow what is queued, and a controller that is down.

use super::NOWHERE;
use crate::prelude::*;
use objects::kueue::names::QUEUE_NAME_LABEL;

/// With `manageJobsWithoutQueueName`, nothing runs until it is put in a queue.
#[rstest]
#[test_attr(scenario(proves = ["SUS-14"], kinds = Kind::is_job_or_pod, profile = ManageJobsWithoutQueueName))]
async fn unlabelled_job_is_held_when_all_are_managed(cx: Scenario, kind: Kind) -> Result {
    cx.manager.dry_run(kind.build("queueable").queue(NOWHERE)).await?;
    let job = cx.manager.create(kind.build("plain").suspend(false)).await?;
    job.reply().should(suspended().and(lacks_label(QUEUE_NAME_LABEL)))?;

    let workload =
        job.workload().eventually(false_because(ConditionType::QuotaReserved, Reason::Inadmissible)).await?;
    workload.should(has(
        "queueName",
        |workload: &Workload| workload.spec.queue_name.clone(),
        String::new(),
    ))?;
    assert_snapshot!(workload.contract(), @r"
    conditions:
      QuotaReserved: False/Inadmissible
    ");
    if kind == Kind::Pod {
        return Ok(());
    }
    assert_snapshot!(job.reply().contract(), @"suspend: true");

    let queue = cx.manager.queue().create().await?;
    job.set_label(QUEUE_NAME_LABEL, queue.as_ref()).await?;
    job.eventually(started()).await?;
    if !kind.is_played() {
        job.pods().one(exists()).await?.always(ungated()).await?;
    }
    cx.manager.all::<Workload>().ever_created().await?.should(count(1))?;
    Ok(())
}

/// Outside `managedJobsNamespaceSelector` no label, default queue or setting gets anything queued.
#[rstest]
#[test_attr(scenario(
    proves = ["SUS-15"],
    kinds = Kind::is_job_or_pod,
    profile = NamespaceSelector,
    waives = [StartedOnlyWhenAdmitted: "a labelled Pod outside the selector runs unqueued"],
))]
async fn namespace_outside_the_selector_is_left_alone(cx: Scenario, kind: Kind) -> Result {
    let outside = cx.manager.other_namespace("outside").with_namespace_label(UNMANAGED_LABEL, "true");
    let queue = outside.queue().named("default").create().await?;

    let labelled = outside.create(kind.build("labelled").queue(&queue).suspend(true)).await?;
    let unlabelled = outside.create(kind.build("unlabelled")).await?;
    cx.manager.dry_run(kind.build("inside")).await?.should(suspended())?;
    cx.manager.await_job_controller(kind).await?;

    unlabelled.always(started().and(lacks_label(QUEUE_NAME_LABEL))).await?;
    assert_snapshot!(marks_of(unlabelled.get().await?.meta()), @"{}");
    if kind == Kind::Pod {
        labelled.always(started()).await?;
    }
    outside.all::<Workload>().never_exists().await?;
    Ok(())
}

/// While the implementation is down, nothing that asks for a queue gets in.
#[rstest]
#[test_attr(scenario(proves = ["SUS-16"], alone = [Controller]))]
async fn queued_job_is_refused_while_the_controller_is_down(cx: Scenario) -> Result {
    let draft = |kind: Kind| kind.build("sneaky").queue(NOWHERE).suspend(false);
    cx.manager.dry_run(draft(Kind::Job)).await?;
    cx.controller().kill().await?;

    // One outage serves every kind that the implementation claims.
    for kind in cx.queued_kinds() {
        match cx.manager.create(draft(kind)).await {
            Err(Stop::Refused { .. }) => cx.manager.job(kind, "sneaky").never_exists().await?,
            Err(other) => Err(other)?,
            Ok(_) => {
                Err(Stop::mismatch(format!("A queued {kind} got past the webhook"), "refused", "stored"))?
            }
        }
    }
    Ok(())
}
