//! A dispatched job that changes or disappears on one side.

use objects::kueue::ConditionType::Finished;

use crate::prelude::*;

/// The time to live of a dispatched job counts on the manager.
#[rstest]
#[test_attr(scenario(proves = ["STR-31"], needs = [MultiKueue]))]
async fn dispatched_job_set_goes_after_its_time_to_live(cx: Scenario) -> Result {
    let queue = cx.one_worker().await?;
    let set = Kind::JobSet.build("train").job_set_spec(|spec| spec.ttl_seconds_after_finished = Some(2));
    let train = queue.dispatch(set).await?;

    train.remote_job.succeed().await?;

    train.job.first(succeeded()).await?;
    train.job.gone().await?;
    Ok(())
}

/// A copy that ends in an outage is still there when the manager looks, whatever its time to live.
#[rstest]
#[test_attr(scenario(proves = ["STR-33"], needs = [MultiKueue]))]
async fn copy_outlives_its_time_to_live(cx: Scenario) -> Result {
    let queue = cx.one_worker().await?;
    let job = Kind::Job.build("train").job_spec(|spec| spec.ttl_seconds_after_finished = Some(0));

    let train = queue.dispatch(job).await?;

    let time_to_live = |job: &Job| job.spec.as_ref()?.ttl_seconds_after_finished;
    train.remote_job.cast().is(has("ttlSecondsAfterFinished of the copy", time_to_live, None)).await?;
    train.remote_job.succeed().await?;
    train.workload.first(true_because(Finished, Reason::Succeeded)).await?;
    Ok(())
}

/// A copy that is resized on its worker does not match its Workload, so a fresh one takes its place.
#[rstest]
#[test_attr(scenario(proves = ["STR-34"], needs = [MultiKueue]))]
async fn copy_that_is_resized_on_its_worker_is_replaced(cx: Scenario) -> Result {
    let queue = cx.one_worker().await?;
    let train = queue.dispatch(Kind::Job.build("train").job_spec(|spec| spec.completions = Some(2))).await?;

    train.remote_job.edit(|job| job.set_count(Some(2))).await?;

    train.copies_go().await?;
    train.workload.never(is_true(Finished)).await?;
    let fresh = queue.started_on(0, &train.job).await?;
    fresh.remote_job.is(has("parallelism", |job: &AnyJob| job.pod_sets()[0].count, 1)).await?;
    Ok(())
}

/// A waiting job is offered to the workers of the configuration that its check names now.
#[rstest]
#[test_attr(scenario(proves = ["STR-35"], needs = [MultiKueue]))]
async fn waiting_job_follows_its_checks_configuration(cx: Scenario) -> Result {
    let queue =
        cx.federation().worker(cx.worker1.queue().millicpu(0)).worker(cx.worker2.queue()).create().await?;
    let [full, free] = [0, 1].map(|worker| queue.connections[worker].name());
    queue.list(&[full]).await?;
    let other = cx.multikueue_config("other", &[free]).await?;
    // The barrier: the controller has seen this configuration, and so the change to the first.
    cx.multikueue_check("sentinel", "other")
        .await?
        .eventually(is_true(ConditionType::Active))
        .await
        .set_up("MK-04")?;
    let job = queue.submit(Kind::Job.build("train")).await?;
    job.workload().eventually(nominates(&queue.connections[..1])).await.set_up("MK-07")?;
    job.workload().on(&cx.worker1).await?.eventually(waiting()).await?;

    let repoint = |check: &mut objects::kueue::AdmissionCheck| {
        other.name().clone_into(&mut check.spec.parameters.get_or_insert_default().name);
    };
    queue.check.edit(repoint).await?;

    queue.started_on(1, &job).await?;
    Ok(())
}

/// Orphaning keeps a job's dependents on the manager, and nothing on the worker.
#[rstest]
#[test_attr(scenario(proves = ["STR-36"], needs = [MultiKueue]))]
async fn orphaning_deletion_reaches_the_worker(cx: Scenario) -> Result {
    let queue = cx.one_worker().await?;
    let train = queue.run(Kind::Job.build("train")).await?;

    train.job.delete_leaving_orphans().await?;

    train.copies_go().await?;
    Ok(())
}
