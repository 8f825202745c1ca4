//! Which values the queue label may have, and when it may change.

use super::NOWHERE;
use crate::prelude::*;
use objects::kueue::names::QUEUE_NAME_LABEL;

fn set_queue(name: Option<&str>) -> impl Fn(&mut AnyJob) {
    move |job| job.set_label(QUEUE_NAME_LABEL, name)
}

/// A label value that no LocalQueue could have as its name is refused.
#[rstest]
#[test_attr(scenario(proves = ["SUS-05"], kinds = Kind::is_job_or_pod))]
async fn illegal_queue_name_is_refused(cx: Scenario, kind: Kind) -> Result {
    for name in ["Bad_Queue", "a..b", "a.-b", "a-.b"] {
        cx.manager.dry_run(kind.build("a").queue(name)).await.refused_for(QUEUE_NAME_LABEL)?;
    }
    let job = cx.manager.create(kind.build("a").queue("a.b")).await?;
    if kind == Kind::Pod {
        return Ok(());
    }

    cx.manager.dry_run(kind.build("b").queue("")).await.refused_for(QUEUE_NAME_LABEL)?;
    job.dry_edit(set_queue(Some("b.c"))).await?;
    if checks_updates(kind) { illegal_updates_are_refused(&job).await } else { Ok(()) }
}

/// Nor can an update give a waiting job such a value, whatever its kind.
#[rstest]
#[test_attr(scenario(proves = ["STR-23"], kinds = |kind| kind.is_job() && !checks_updates(kind)))]
async fn illegal_queue_name_is_refused_in_an_update(cx: Scenario, kind: Kind) -> Result {
    illegal_updates_are_refused(&cx.manager.create(kind.build("a").queue(NOWHERE)).await?).await
}

/// Upstream checks the label of other kinds only as they are created.
fn checks_updates(kind: Kind) -> bool {
    ["job", "job_set", "mpi_job", "ray_job", "ray_cluster", "train_job"].contains(&kind.name())
}

async fn illegal_updates_are_refused(job: &Handle<AnyJob>) -> Result {
    for name in ["Bad_Queue", ""] {
        job.dry_edit(set_queue(Some(name))).await.refused_for(QUEUE_NAME_LABEL)?;
    }
    Ok(())
}

/// No update may touch the queue label and leave the job unsuspended.
#[rstest]
#[test_attr(scenario(proves = ["SUS-08"], kinds = Kind::is_job))]
async fn queue_of_an_unsuspended_job_is_frozen(cx: Scenario, kind: Kind) -> Result {
    let queue = cx.manager.queue().create().await?;
    let running = cx.manager.start(kind.build("running").queue(&queue)).await?;
    running.dry_edit(set_queue(Some("other"))).await.refused_for(QUEUE_NAME_LABEL)?;
    running.dry_edit(set_queue(None)).await.refused_for(QUEUE_NAME_LABEL)?;
    running.dry_edit(|job| job.set_label("unrelated", Some("fine"))).await?;

    let waiting = cx.manager.create(kind.build("waiting").queue(NOWHERE)).await?;
    let move_and_unsuspend = |job: &mut AnyJob| {
        job.set_label(QUEUE_NAME_LABEL, Some("other"));
        job.set_suspend(Some(false));
    };
    waiting.dry_edit(move_and_unsuspend).await.refused_for(QUEUE_NAME_LABEL)?;

    let unqueued = cx.manager.create(kind.build("unqueued")).await?;
    unqueued.dry_edit(set_queue(Some("other"))).await.refused_for(QUEUE_NAME_LABEL)?;
    Ok(())
}

/// A suspended job can be queued, and moved to another queue with its Workload.
#[rstest]
#[test_attr(scenario(proves = ["SUS-09"], kinds = Kind::is_job))]
async fn suspended_job_follows_its_queue_label(cx: Scenario, kind: Kind) -> Result {
    let full = cx.manager.queue().named("full").millicpu(0).create().await?;
    let free = cx.manager.queue().named("free").create().await?;
    let job = cx.manager.create(kind.build("mover").suspend(true)).await?;

    job.edit(set_queue(Some(full.as_ref()))).await?;
    let workload = job.workload().pin().await?;
    workload.eventually(waiting()).await?;

    job.edit(set_queue(Some(free.as_ref()))).await?;
    let moved = workload.eventually(admitted()).await?;

    let queues = (moved.spec.queue_name.as_str(), moved.admission().map(|it| &it.cluster_queue));
    assert_snapshot!(yaml(&queues), @r"
    - free
    - free
    ");
    job.eventually(started()).await?;
    Ok(())
}
