//! Plain Pods and pod groups, which stay gated on the manager.

use k8s_openapi::api::core::v1::PodCondition;
use objects::kueue::ConditionType::{Finished, QuotaReserved};
use objects::kueue::names::MANAGED_FINALIZER;

use crate::prelude::*;

/// `PodScheduled` has this status and reason.
fn scheduled(status: &str, reason: Option<&str>) -> Expect<Pod> {
    let read = |pod: &Pod| {
        let conditions = pod.status.clone()?.conditions?;
        conditions.into_iter().find(|it| it.type_ == "PodScheduled").map(|it| (it.status, it.reason))
    };
    has("PodScheduled", read, Some((status.to_owned(), reason.map(str::to_owned))))
}

/// A Pod runs on the winner alone. The manager's stays gated, shows its phase, and is released at the end.
#[rstest]
#[test_attr(scenario(proves = ["MK-21"], needs = [MultiKueue, MultiKueuePods]))]
async fn pod_runs_on_the_worker_and_stays_gated_here(cx: Scenario) -> Result {
    let train = cx.two_workers().await?.run(Kind::Pod.build("train")).await?;
    let pod = train.job.cast::<Pod>();

    train.complete().await?;

    pod.eventually(in_phase(Phase::Succeeded).and(not(has_finalizer(MANAGED_FINALIZER)))).await?;
    pod.always(gated()).await?;
    cx.worker2.all::<Pod>().never_exists().await?;
    Ok(())
}

/// All Pods of a group run on one worker. The manager's stay gated, show their phases, and are released.
#[rstest]
#[test_attr(scenario(proves = ["MK-12", "MK-21"], needs = [MultiKueue, MultiKueuePods]))]
async fn pod_group_runs_on_one_worker(cx: Scenario) -> Result {
    let queue = cx.two_workers().await?;
    let group = cx.manager.pod_group("train", 2, &queue).create().await?;
    let copy = group.on(&cx.worker1);
    group.workload().eventually(admitted().and(runs_on(&queue.connections[0]))).await?;
    copy.pods().at_least(2, ungated()).await?;

    copy.pod(0).run().await?;
    group.pod(0).eventually(in_phase(Phase::Running)).await?;
    group.pod(1).is(in_phase(Phase::Pending)).await?;
    copy.pod(0).succeed().await?;
    copy.pod(1).succeed().await?;

    group.workload().eventually(true_because(Finished, Reason::Succeeded)).await?;
    group
        .pods()
        .eventually(each(in_phase(Phase::Succeeded).and(not(has_finalizer(MANAGED_FINALIZER)))))
        .await?;
    group.pods().never(ungated()).await?;
    copy.pods().eventually(count(0)).await?;
    copy.workload().gone().await?;
    cx.worker2.all::<Pod>().never_exists().await?;
    Ok(())
}

/// A Pod that has yet to arrive on the worker is not a lost one.
#[rstest]
#[test_attr(scenario(proves = ["MK-21"], needs = [MultiKueue, MultiKueuePods]))]
async fn arriving_group_awaits_no_replacement(cx: Scenario) -> Result {
    let queue = cx.one_worker().await?;
    let arrival = cx.worker1.block(Write::create(Resource::Pod).named("train-1").by_anyone()).await?;
    let copy = cx.manager.pod_group("train", 2, &queue).create().await?.on(&cx.worker1);
    copy.pod(0).eventually(exists()).await?;
    cx.worker1.await_job_controller(Kind::Pod).await?;

    arrival.release().await?;

    copy.pods().at_least(2, ungated()).await?;
    copy.workload().always(lacks(ConditionType::WaitingForReplacementPods)).await?;
    Ok(())
}

/// A Pod of a group that fails on the worker is held there, and is replaced through the manager.
#[rstest]
#[test_attr(scenario(proves = ["MK-21"], needs = [MultiKueue, MultiKueuePods]))]
async fn replacement_pod_follows_its_group(cx: Scenario) -> Result {
    let queue = cx.one_worker().await?;
    let group = cx.manager.pod_group("train", 2, &queue).create().await?;
    let copy = group.on(&cx.worker1);
    copy.pod(0).run().await?;
    copy.pod(1).fail().await?;
    group.pod(1).eventually(in_phase(Phase::Failed)).await?;
    // So that the manager notes the loss in every run, and not only when it is faster than the replacement.
    cx.manager.await_job_controller(Kind::Pod).await?;
    cx.worker1.await_job_controller(Kind::Pod).await?;
    copy.pod(1).always(has_finalizer(MANAGED_FINALIZER)).await?;

    let replacement = group.add(2).await?;

    copy.pod(2).run().await?;
    replacement.eventually(in_phase(Phase::Running).and(gated())).await?;
    copy.pod(0).never_deleted().await?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["STR-53"], needs = [MultiKueue, MultiKueuePods]))]
async fn succeeded_pod_of_a_group_runs_once(cx: Scenario) -> Result {
    let queue = cx.one_worker().await?;
    let group = cx.manager.pod_group("train", 2, &queue).create().await?;
    let copy = group.on(&cx.worker1);
    let done = copy.pod(0).pin().await?;
    done.succeed().await?;
    group.pod(0).eventually(in_phase(Phase::Succeeded)).await?;

    done.edit(|pod| pod.metadata.finalizers = None).await?;
    done.delete().await?;
    done.gone().await?;

    copy.pod(1).run().await?;
    group.pod(1).eventually(in_phase(Phase::Running)).await?;
    queue.await_dispatcher(0).await?;
    copy.pods().ever_created().await?.should(count(2))?;
    Ok(())
}

/// The offer that a deleted group has left on a worker does not stand for a bigger group of the same name.
#[rstest]
#[test_attr(scenario(proves = ["MK-07"], needs = [MultiKueue, MultiKueuePods]))]
async fn offer_of_a_deleted_group_is_replaced(cx: Scenario) -> Result {
    let queue = cx.federation().worker(cx.worker1.queue().millicpu(0)).create().await?;
    let old = cx.manager.pod_group("train", 1, &queue).create().await?;
    let offer = old.on(&cx.worker1).workload();
    offer.eventually(waiting()).await?;
    let removal = cx.worker1.block(Write::delete(Resource::Workload).by_anyone()).await?;
    cx.manager.protect_namesake("train-0").await?;
    old.workload().delete().await?;
    old.workload().gone().await?;
    old.pod(0).gone().await?;
    // A controller that has yet to see the old Workload go would stop the new Pods for it.
    cx.manager.await_job_controller(Kind::Pod).await?;

    let group = cx.manager.pod_group("train", 2, &queue).create().await?;
    group.workload().eventually(is_true(QuotaReserved)).await?;
    removal.release().await?;

    let pods = |workload: &Workload| workload.spec.pod_sets.iter().filter_map(|role| role.count).sum();
    offer.eventually(has("Pods", pods, 2)).await?;
    Ok(())
}

/// A replacement that takes the name of a failed Pod does not inherit the failure of that Pod's copy.
#[rstest]
#[test_attr(scenario(proves = ["STR-13"], needs = [MultiKueue, MultiKueuePods]))]
async fn copy_of_a_failed_pod_is_not_its_namesakes(cx: Scenario) -> Result {
    let queue = cx.one_worker().await?;
    let group = cx.manager.pod_group("train", 2, &queue).create().await?;
    let old_copy = group.on(&cx.worker1).pod(1).pin().await?;
    old_copy.fail().await?;
    let old = group.pod(1).pin().await?;
    old.eventually(in_phase(Phase::Failed)).await?;
    let removal = cx.worker1.block(Write::delete(Resource::Pod).by_anyone()).await?;
    cx.manager.protect_namesake("train-1").await?;
    old.edit(|pod| pod.metadata.finalizers = None).await?;
    old.delete().await?;
    old.gone().await?;

    let replacement = group.add(1).await?.pin().await?;

    queue.await_dispatcher(0).await?;
    replacement.never(in_phase(Phase::Failed)).await?;
    removal.release().await?;
    old_copy.gone().await?;
    group.on(&cx.worker1).pod(1).run().await?;
    replacement.eventually(in_phase(Phase::Running)).await?;
    Ok(())
}

/// The manager's Pod never looks unschedulable, which would make an autoscaler add nodes there.
#[rstest]
#[test_attr(scenario(proves = ["MK-22"], needs = [MultiKueue, MultiKueuePods]))]
async fn unschedulable_copy_does_not_show_on_the_manager(cx: Scenario) -> Result {
    const NOTE: &str = "no node fits";
    let train = cx.one_worker().await?.dispatch(Kind::Pod.build("train")).await?;
    let (pod, copy) = (train.job.cast::<Pod>(), train.remote_job.cast::<Pod>());

    copy.edit_status(|copy| {
        let (type_, reason) = ("PodScheduled".to_owned(), Some("Unschedulable".to_owned()));
        let status = copy.status.get_or_insert_default();
        status.conditions =
            Some(vec![PodCondition { type_, status: "False".to_owned(), reason, ..PodCondition::default() }]);
        status.message = Some(NOTE.to_owned());
    })
    .await?;
    pod.eventually(has("message", |pod: &Pod| pod.status.clone()?.message, Some(NOTE.to_owned()))).await?;
    pod.always(scheduled("False", Some("SchedulingGated"))).await?;

    copy.run().await?;
    pod.eventually(scheduled("True", None)).await?;
    Ok(())
}
