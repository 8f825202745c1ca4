//! A job holds its quota for as long as its Pods may run, and no longer.

use objects::jobset::{FailurePolicy, JobSet};
use objects::kueue::ConditionType::{Finished, QuotaReserved};
use serde_json::Value;

use super::reserved;
use crate::prelude::*;

/// Lets the leader of a JobSet succeed and its worker fail, and returns once both run again.
async fn restarted_job_set(cx: &Scenario, queue: &Queue) -> Result<Handle<AnyJob>> {
    let policy = FailurePolicy { max_restarts: Some(1), ..FailurePolicy::default() };
    let set = Kind::JobSet.build("train").queue(queue).replicated_jobs(&[("leader", 1, 1), ("worker", 1, 1)]);
    let set = cx.manager.start(set.job_set_spec(|spec| spec.failure_policy = Some(policy))).await?;
    cx.manager.job(Kind::Job, "train-leader-0").succeed().await?;
    let succeeded = |set: &JobSet| set.counts("leader")?.succeeded;
    set.cast().eventually(has("succeeded leaders", succeeded, Some(1))).await?;
    cx.manager.await_job_controller(Kind::JobSet).await?;
    cx.manager.job(Kind::Job, "train-worker-0").fail().await?;
    let second = has_label(objects::jobset::marks::RESTART_ATTEMPT, "1");
    set.pods().at_least(2, active().and(second)).await?;
    Ok(set)
}

/// A restart runs the Jobs that had succeeded again, under quota.
#[rstest]
#[test_attr(scenario(proves = ["STR-27"]))]
async fn restarted_job_set_is_charged_in_full(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(2).create().await?;
    restarted_job_set(&cx, &queue).await?;

    let rival = cx.manager.create(Kind::Job.build("rival").queue(&queue)).await?;

    rival.workload().first(not(lacks(QuotaReserved))).await?.should(waiting())?;
    Ok(())
}

/// A JobSet that has restarted can still be stopped.
#[rstest]
#[test_attr(scenario(proves = ["STR-28"]))]
async fn restarted_job_set_can_be_deactivated(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(2).create().await?;
    let set = restarted_job_set(&cx, &queue).await?;

    set.workload().set_active(false).await?;

    set.eventually(suspended()).await?;
    set.workload().eventually(is_false(QuotaReserved)).await?;
    Ok(())
}

/// While another's finalizer keeps a deleted Job and its Pod runs, nobody else gets that quota.
#[rstest]
#[test_attr(scenario(proves = ["STR-29"]))]
async fn deleted_job_holds_quota_while_its_pod_runs(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(1).create().await?;
    let job = cx.manager.start(Kind::Job.build("train").queue(&queue)).await?;
    job.run().await?;
    job.eventually(shows_running()).await?;
    job.hold().await?;
    let rival = cx.manager.create(Kind::Job.build("rival").queue(&queue)).await?.workload();
    rival.eventually(waiting()).await?;

    job.delete().await?;

    cx.manager.await_job_controller(Kind::Job).await?;
    job.workload().always(lacks(Finished).and(not(terminating()))).await?;
    rival.never(reserved()).await?;
    job.release().await?;
    rival.eventually(admitted()).await?;
    Ok(())
}

/// A replicated job without replicas costs nothing.
#[rstest]
#[test_attr(scenario(proves = ["STR-37"]))]
async fn replicated_job_of_no_replicas_costs_nothing(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(1).create().await?;
    let set = Kind::JobSet.build("train").queue(&queue).replicated_jobs(&[("leader", 1, 1), ("spare", 0, 1)]);

    let set = cx.manager.start(set).await.under_test()?;

    set.succeed().await?;
    Ok(())
}

/// A user's own suspension of an admitted job is undone, under the same admission.
#[rstest]
#[test_attr(scenario(
    proves = ["ADM-34"],
    kinds = Kind::is_job,
    waives = [StartedOnlyWhenAdmitted: "it starts twice under one admission"],
))]
async fn admitted_job_that_is_suspended_by_hand_resumes(cx: Scenario, kind: Kind) -> Result {
    let queue = cx.manager.queue().flavor(Flavor::new("pool").node_label(POOL)).create().await?;
    let job = cx.manager.start(kind.build("train").queue(&queue)).await?;
    let workload = job.workload().pin().await?;

    job.edit(|job| job.set_suspend(Some(true))).await?;

    job.eventually(started().and(selects(POOL))).await?;
    workload.is(admitted()).await?;
    workload.never_deleted().await?;
    Ok(())
}

/// Workloads that have finished, or are inactive, do not keep a deleted ClusterQueue.
#[rstest]
#[test_attr(scenario(proves = ["ADM-21"]))]
async fn idle_workloads_keep_no_deleted_queue(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    let done = cx.manager.start(Kind::Job.build("done").queue(&queue)).await?;
    let inactive = cx.manager.start(Kind::Job.build("inactive").queue(&queue)).await?.workload();
    done.succeed().await?;
    done.workload().eventually(is_true(Finished)).await.set_up("ADM-16")?;
    inactive.set_active(false).await?;
    inactive.eventually(is_false(QuotaReserved)).await.set_up("ADM-14")?;

    queue.cluster_queue.delete().await?;

    queue.cluster_queue.gone().await?;
    Ok(())
}

/// A class's new value reaches its waiting and its running Workloads, and no other.
#[rstest]
#[test_attr(scenario(proves = ["ADM-31"], kinds = |kind| kind == Kind::Job || kind == Kind::Pod))]
async fn priority_follows_the_value_of_its_class(cx: Scenario, kind: Kind) -> Result {
    let queue = cx.manager.queue().millicpu(1).create().await?;
    let (class, other) = (cx.manager.unique("class"), cx.manager.priority_class("other", 10).await?);
    let resource = Resource::WorkloadPriorityClass;
    let object = serde_json::json!({"apiVersion": resource.api_version, "kind": resource.kind, "metadata": {"name": class}, "value": 10});
    let stored = cx.manager.create(object).await?;
    let job = |name, class| kind.build(name).queue(&queue).label(names::PRIORITY_CLASS_LABEL, class);
    let running = cx.manager.start(job("running", &class)).await?.workload();
    let waits = cx.manager.create(job("waiting", &class)).await?.workload();
    // Upstream gives no condition to a Workload that equals one which waits.
    let bystander = cx.manager.create(job("bystander", &other).millicpu(2)).await?.workload();
    for workload in [&waits, &bystander] {
        workload.eventually(waiting()).await.set_up("ADM-04")?;
    }

    stored.edit(|class: &mut Value| class["value"] = 500.into()).await?;

    waits.eventually(has("priority", Workload::priority, 500)).await?;
    running.eventually(has("priority", Workload::priority, 500)).await?.should(admitted())?;
    bystander.always(has("priority", Workload::priority, 10)).await?;
    Ok(())
}
