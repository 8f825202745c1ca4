//! The job's copy on the winner: what it looks like, what comes back from it, and when it goes.

use std::collections::BTreeMap;

use objects::kueue::ClusterQueue;
use objects::kueue::ConditionType::Finished;
use objects::kueue::names::{MULTIKUEUE_ORIGIN_LABEL, PREBUILT_WORKLOAD_NAME};

use crate::prelude::*;

/// The copy has the job's labels and annotations, names its origin and its Workload, and takes that one over.
#[rstest]
#[test_attr(scenario(proves = ["MK-09"], kinds = Kind::has_managed_by, needs = [MultiKueue]))]
async fn copy_takes_over_the_offered_workload(cx: Scenario, kind: Kind) -> Result {
    let queue = cx.one_worker().await?;
    let train =
        queue.dispatch(kind.build("train").label("team", "vision").annotation("note", "nightly")).await?;
    let workload = train.workload.name();

    let copy = train.remote_job.first(exists()).await?;
    copy.should(has_label("team", "vision").and(has_annotation("note", "nightly")))?;
    copy.should(has_label(MULTIKUEUE_ORIGIN_LABEL, cx.origin()))?;
    copy.should(
        has_annotation(PREBUILT_WORKLOAD_NAME, workload).or(has_label(PREBUILT_WORKLOAD_NAME, workload)),
    )?;
    assert_snapshot!(copy.contract(), @r"
    queue: main
    suspend: true
    ");

    let owner = Some(train.remote_job.controller_reference().await?.uid);
    let controller = |workload: &Workload| {
        let mut owners = workload.metadata.owner_references.iter().flatten();
        owners.find(|owner| owner.controller == Some(true)).map(|owner| owner.uid.clone())
    };
    train.remote_workload.is(has("controller owner", controller, owner)).await?;
    train.run().await?;
    cx.worker1.all::<Workload>().ever_created().await?.should(count(1))?;
    Ok(())
}

/// A Job's copy selects its Pods by its own uid, not by the original's.
#[rstest]
#[test_attr(scenario(proves = ["MK-09"], needs = [MultiKueue]))]
async fn copy_of_a_job_gets_a_fresh_selector(cx: Scenario) -> Result {
    let train = cx.one_worker().await?.dispatch(Kind::Job.build("train")).await?;
    let copy = train.remote_job.cast::<Job>().get().await?;

    let own_uid = BTreeMap::from([(
        "batch.kubernetes.io/controller-uid".to_owned(),
        copy.metadata.uid.clone().unwrap_or_default(),
    )]);
    copy.should(has("selector", |job: &Job| job.spec.clone()?.selector?.match_labels, Some(own_uid)))?;
    Ok(())
}

/// The copy is placed by the worker's flavor alone, and the manager's Job starts all the same.
#[rstest]
#[test_attr(scenario(proves = ["MK-10"], needs = [MultiKueue]))]
async fn copy_gets_only_the_workers_node_labels(cx: Scenario) -> Result {
    let manager = cx.manager.queue().flavor(Flavor::new("here").node_label(POOL));
    let worker = cx.worker1.queue().flavor(Flavor::new("there").node_label(ZONE));
    let queue = cx.federation().manager(manager).worker(worker).create().await?;

    let train = queue.run(Kind::Job.build("train")).await?;

    train.remote_job.is(selects(ZONE)).await?;
    train.remote_job.never(selects(POOL)).await?;
    Ok(())
}

/// A copy that runs before the manager's Job is unsuspended shows there only afterwards, with no further event.
#[rstest]
#[test_attr(scenario(proves = ["MK-10", "MK-11"], needs = [MultiKueue]))]
async fn status_waits_until_the_job_is_unsuspended(cx: Scenario) -> Result {
    let manager = cx.manager.queue().flavor(Flavor::new("here").node_label(POOL));
    let queue = cx.federation().manager(manager).worker(cx.worker1.queue()).create().await?;
    let unsuspending =
        cx.manager.block(Write::update(Resource::Job).named("train").when("!object.spec.suspend")).await?;
    let job = queue.submit(Kind::Job.build("train")).await?;
    let copy = job.on(&cx.worker1).await?;
    copy.run().await?;
    copy.eventually(shows_running()).await?;
    queue.await_dispatcher(0).await?;

    unsuspending.release().await?;

    job.eventually(started().and(shows_running())).await?;
    let has_started =
        satisfies("a startTime", |job: &Job| job.status.iter().any(|status| status.start_time.is_some()));
    let is_suspended = has("suspend", |job: &Job| job.spec.as_ref()?.suspend, Some(true));
    job.cast().never(is_suspended.and(has_started)).await?;
    Ok(())
}

/// A job that never ends shows on the manager that its copy runs.
#[rstest]
#[test_attr(scenario(proves = ["MK-11"], kinds = |kind| kind.has_managed_by() && !kind.ends(), needs = [MultiKueue]))]
async fn status_comes_back(cx: Scenario, kind: Kind) -> Result {
    cx.one_worker().await?.dispatch(kind.build("serve")).await?.run().await?;
    Ok(())
}

/// The manager's job shows how its copy runs and ends. Then the quota is freed and the copies go.
#[rstest]
#[case::succeeds(Reason::Succeeded)]
#[case::fails(Reason::Failed)]
#[test_attr(scenario(proves = ["MK-11", "MK-12"], kinds = |kind| kind.can_be_dispatched() && kind.ends(), needs = [MultiKueue]))]
async fn outcome_comes_back(cx: Scenario, kind: Kind, #[case] outcome: Reason) -> Result {
    let queue = cx.one_worker().await?;
    let train = queue.run(kind.build("train")).await?;
    let reserving = |count| {
        has("reservingWorkloads", |it: &ClusterQueue| it.status.as_ref()?.reserving_workloads, Some(count))
    };
    queue.queue.cluster_queue.eventually(reserving(1)).await?;

    if outcome == Reason::Succeeded {
        train.remote_job.succeed().await?;
        train.job.eventually(succeeded()).await?;
    } else {
        train.remote_job.fail().await?;
        train.job.eventually(failed()).await?;
    }

    let finished = train.workload.eventually(true_because(Finished, outcome)).await?;
    assert_snapshot!(conditions_of(&finished).replace(outcome.as_ref(), "[outcome]"), @r"
    Admitted: True/Admitted
    Finished: True/[outcome]
    QuotaReserved: True/QuotaReserved
    ");
    queue.queue.cluster_queue.eventually(reserving(0)).await?;
    train.copies_go().await?;
    Ok(())
}

/// Deleting a job on the manager removes its copies, with no help from the collector.
#[rstest]
#[test_attr(scenario(proves = ["MK-13", "GC-12"], kinds = Kind::can_be_dispatched, needs = [MultiKueue], profile = CollectionOff))]
async fn deletion_reaches_the_worker(cx: Scenario, kind: Kind) -> Result {
    let train = cx.one_worker().await?.dispatch(kind.build("train")).await?;

    train.job.delete().await?;

    train.copies_go().await?;
    train.remote_job.pods().eventually(count(0)).await?;
    Ok(())
}

/// The copy of a deleted job goes even if its Workload on the worker has gone first.
#[rstest]
#[test_attr(scenario(proves = ["MK-13"], needs = [MultiKueue], profile = CollectionOff))]
async fn deletion_reaches_a_copy_without_its_workload(cx: Scenario) -> Result {
    let train = cx.one_worker().await?.dispatch(Kind::Job.build("train")).await?;
    let deleting = cx.worker1.block(Write::delete(Resource::Job).by_anyone()).await?;
    train.remote_workload.hold().await?;

    train.job.delete().await?;
    train.workload.gone().await?;
    train.remote_workload.delete().await?;
    train.remote_workload.release().await?;
    train.remote_workload.gone().await?;

    deleting.release().await?;
    train.remote_job.gone().await?;
    Ok(())
}

/// An admission policy stands in for the rule of Kubernetes 1.36.0, so that any version shows this.
#[rstest]
#[test_attr(scenario(proves = ["MK-23"], needs = [MultiKueue]))]
async fn job_starts_where_its_template_needs_the_suspended_condition(cx: Scenario) -> Result {
    let queue = cx.one_worker().await?;
    let is_frozen =
        "!oldObject.?status.?conditions.orValue([]).exists(c, c.type == 'Suspended' && c.status == 'True')";
    let change = Write::update(Resource::Job).when("object.spec.template != oldObject.spec.template");
    cx.manager.block(change.when(is_frozen)).await?;

    queue.dispatch(Kind::Job.build("train")).await.under_test()?.complete().await?;
    Ok(())
}
