//! What queueing makes of the field.

use objects::kueue::CheckState;
use objects::kueue::names::MULTIKUEUE_CONTROLLER;

use super::{FOREIGN, nothing_is_made_for, status_is_empty};
use crate::prelude::*;

/// A job for a MultiKueue queue is handed to MultiKueue, unless it names a third controller.
#[rstest]
#[test_attr(scenario(proves = ["MBY-08"], kinds = Kind::has_managed_by, needs = [MultiKueue]))]
async fn multikueue_queue_defaults_the_field(cx: Scenario, kind: Kind) -> Result {
    let queue = cx.federation().worker(cx.worker1.queue()).create().await?;
    let reply_to = async |value| cx.manager.dry_run(kind.build("a").queue(&queue).managed_by(value)).await;

    assert_snapshot!(reply_to(None).await?.contract(), @r"
    managedBy: kueue.x-k8s.io/multikueue
    queue: main
    suspend: true
    ");
    reply_to(kind.built_in_controller())
        .await?
        .should(managed_by(Some(MULTIKUEUE_CONTROLLER)).and(suspended()))?;
    reply_to(Some(FOREIGN)).await?.should(managed_by(Some(FOREIGN)).and(suspended()))?;
    Ok(())
}

/// A queue that is missing or ordinary leaves the field as it was sent.
#[rstest]
#[test_attr(scenario(proves = ["MBY-09"], kinds = Kind::has_managed_by))]
async fn other_queues_keep_the_field(cx: Scenario, kind: Kind) -> Result {
    let early = cx.manager.create(kind.build("early").queue("main")).await?;
    early.reply().should(managed_by(None).and(suspended()))?;
    assert_snapshot!(early.reply().contract(), @r"
    queue: main
    suspend: true
    ");
    cx.manager.queue().create().await?;
    early.eventually(started()).await?;

    for queue in ["main", "missing"] {
        for value in [None, kind.built_in_controller(), Some(FOREIGN)] {
            let reply = cx.manager.dry_run(kind.build("a").queue(queue).managed_by(value)).await?;
            reply.should(managed_by(value).and(suspended()))?;
        }
    }
    Ok(())
}

/// MultiKueue rejects a job that names another controller, or that is older than the queue and names none.
#[rstest]
#[test_attr(scenario(proves = ["MBY-10"], kinds = Kind::has_managed_by, needs = [MultiKueue]))]
async fn multikueue_rejects_a_job_that_is_not_its_own(cx: Scenario, kind: Kind) -> Result {
    let early = cx.manager.create(kind.build("early").queue("main")).await?;
    let queue = cx.federation().worker(cx.worker1.queue()).create().await?;
    let foreign = cx.manager.create(kind.build("foreign").queue(&queue).managed_by(FOREIGN)).await?;

    for job in [early, foreign] {
        let workload = job.workload();
        let rejected = workload.first(check_is(queue.check.name(), CheckState::Rejected)).await?;
        // MultiKueue can be quicker than the scheduler. There is then no quota to lose, and the job may simply wait.
        if rejected.admission().is_some() {
            assert_snapshot!(conditions_of(&workload.eventually(deactivated_by_its_check()).await?), @r"
            Evicted: True/DeactivatedDueToAdmissionCheck
            QuotaReserved: False/Pending
            Requeued: False/DeactivatedDueToAdmissionCheck
            ");
        }
        job.always(suspended()).await?;
        job.on(&cx.worker1).await?.never_exists().await?;
    }
    cx.worker1.all::<Workload>().never_exists().await?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["STR-51"], kinds = Kind::has_managed_by, needs = [MultiKueue]))]
async fn rejected_job_never_goes_on_waiting(cx: Scenario, kind: Kind) -> Result {
    let queue = cx.one_worker().await?;
    let job = cx.manager.create(kind.build("foreign").queue(&queue).managed_by(FOREIGN)).await?;
    job.workload().eventually(deactivated_by_its_check()).await?;
    Ok(())
}

fn deactivated_by_its_check() -> Expect<Workload> {
    let deactivated = has("spec.active", |workload: &Workload| workload.spec.active, Some(false));
    let evicted = true_because(ConditionType::Evicted, Reason::DeactivatedDueToAdmissionCheck);
    deactivated.and(evicted).and(is_false(ConditionType::QuotaReserved))
}

/// Another controller's job is admitted and unsuspended like any other, and then left to that controller.
#[rstest]
#[test_attr(scenario(proves = ["MBY-11"], kinds = Kind::has_managed_by))]
async fn foreign_job_is_queued_like_any_other(cx: Scenario, kind: Kind) -> Result {
    let queue = cx.manager.queue().create().await?;

    let job = cx.manager.start(kind.build("a").queue(&queue).managed_by(FOREIGN)).await.under_test()?;

    nothing_is_made_for(kind, &[&job]).await?;
    job.always(status_is_empty()).await?;
    assert_snapshot!(job.get().await?.contract(), @r"
    managedBy: example.com/other-controller
    queue: main
    suspend: false
    ");
    Ok(())
}

/// The worker's copy names no controller and runs. The manager's job is unsuspended, but nothing runs for it.
#[rstest]
#[test_attr(scenario(proves = ["MBY-12"], kinds = Kind::has_managed_by, needs = [MultiKueue]))]
async fn dispatched_job_runs_only_on_the_worker(cx: Scenario, kind: Kind) -> Result {
    let queue = cx.federation().worker(cx.worker1.queue()).create().await?;

    let job = cx.manager.start(kind.build("a").queue(&queue)).await.under_test()?;

    let copy = job.on(&cx.worker1).await?;
    copy.run().await?;
    copy.always(managed_by(None)).await?;
    job.always(managed_by(Some(MULTIKUEUE_CONTROLLER))).await?;
    assert_snapshot!(copy.get().await?.contract(), @r"
    queue: main
    suspend: false
    ");
    assert_snapshot!(job.get().await?.contract(), @r"
    managedBy: kueue.x-k8s.io/multikueue
    queue: main
    suspend: false
    ");
    nothing_is_made_for(kind, &[&job]).await?;
    Ok(())
}
