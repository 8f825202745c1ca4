//! What the queue label does to a job as it is created.

use super::NOWHERE;
use crate::prelude::*;
use objects::kueue::names::QUEUE_NAME_LABEL;

const SUSPEND_VALUES: [Option<bool>; 3] = [None, Some(false), Some(true)];

/// A queued job is already suspended in the reply to its creation, however it was sent.
#[rstest]
#[test_attr(scenario(proves = ["SUS-01"], kinds = Kind::is_job))]
async fn queued_job_is_created_suspended(cx: Scenario, kind: Kind) -> Result {
    let queue = cx.manager.queue().millicpu(0).create().await?;
    for suspend in SUSPEND_VALUES {
        let draft = kind.build("dry").queue(&queue).suspend(suspend);
        cx.manager.dry_run(draft.clone()).await?.should(suspended())?;
        cx.manager.dry_run(draft.generate_name()).await?.should(suspended())?;
    }

    let job = cx.manager.create(kind.build("real").queue(&queue).suspend(false)).await?;
    assert_snapshot!(job.reply().contract(), @r"
    queue: main
    suspend: true
    ");

    job.workload().eventually(waiting()).await?;
    cx.manager.all::<Workload>().ever_created().await?.should(count(1))?;
    Ok(())
}

/// Without the label, nothing is done to a job or Pod.
#[rstest]
#[test_attr(scenario(proves = ["SUS-02"], kinds = Kind::is_job_or_pod))]
async fn unqueued_job_is_left_alone(cx: Scenario, kind: Kind) -> Result {
    let finalizers = |job: &AnyJob| job.meta().finalizers.clone().unwrap_or_default();
    let untouched = lacks_label(QUEUE_NAME_LABEL).and(has("finalizers", finalizers, Vec::new()));
    for suspend in SUSPEND_VALUES {
        let as_sent = if suspend == Some(true) && kind != Kind::Pod { suspended() } else { started() };
        cx.manager
            .dry_run(kind.build("dry").suspend(suspend))
            .await?
            .should(as_sent.and(untouched.clone()))?;
    }

    let job = cx.manager.create(kind.build("real")).await?;
    cx.manager.await_job_controller(kind).await?;

    job.always(started().and(untouched)).await?;
    assert_snapshot!(marks_of(job.get().await?.meta()), @"{}");
    job.workload().never_exists().await?;
    Ok(())
}

/// A job may be submitted before its queue exists.
#[rstest]
#[test_attr(scenario(proves = ["SUS-04"], kinds = Kind::is_job))]
async fn job_for_a_missing_queue_waits(cx: Scenario, kind: Kind) -> Result {
    let job = cx.manager.create(kind.build("early").queue(NOWHERE).suspend(false)).await?;
    job.reply().should(suspended())?;

    let workload = job.workload().eventually(is_false(ConditionType::QuotaReserved)).await?;

    assert_snapshot!(workload.contract(), @r"
    conditions:
      QuotaReserved: False/Inadmissible
    ");
    job.always(suspended()).await?;
    Ok(())
}

/// Unsuspending a job by hand does not get it past the queue, nor spoil its later start.
#[rstest]
#[test_attr(scenario(
    proves = ["SUS-10"],
    kinds = Kind::is_job,
    waives = [StartedOnlyWhenAdmitted: "the scenario unsuspends a waiting job"],
))]
async fn job_unsuspended_by_hand_is_suspended_again(cx: Scenario, kind: Kind) -> Result {
    let queue = cx.manager.queue().flavor(Flavor::new("full").millicpu(0).node_label(POOL)).create().await?;
    let job = cx.manager.create(kind.build("eager").queue(&queue)).await?;
    job.workload().eventually(waiting()).await?;

    for _attempt in 0..2 {
        job.edit(|job| job.set_suspend(Some(false))).await?;
        assert_snapshot!(job.eventually(suspended()).await?.contract(), @r"
        queue: main
        suspend: true
        ");
    }

    queue.set_millicpu(0, kind.build("eager").pod_count()).await?;
    job.eventually(started().and(selects(POOL))).await?;
    // Kubernetes may have kept a Pod from a moment without suspension, and that would show in the digest.
    job.delete().await?;
    Ok(())
}
