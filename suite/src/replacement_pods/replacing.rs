//! Lost Pods, their replacements, and Pods for which there is no place.

use objects::kueue::ConditionType::{Evicted, Finished, WaitingForReplacementPods};

use super::forming::other_image;
use super::{
    awaits_replacements, bigger, deleted_or_marked, group_contract, group_shape, held, is_complete_again,
    released,
};
use crate::prelude::*;

fn keeps_its_admission() -> Expect<Workload> {
    admitted().and(not(is_true(Evicted))).and(not(is_true(Finished)))
}

/// A Pod that joins a full role is deleted without ever running, even if a Pod of that role has succeeded.
#[rstest]
#[test_attr(scenario(proves = ["RPL-08"]))]
async fn pod_that_joins_a_full_role_is_deleted(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    let group = cx.manager.pod_group("train", 2, &queue).start().await?;

    group.add(2).await?.gone().await?;
    group.pod(0).succeed().await?;
    group.add(3).await?.gone().await?;

    group.pod(2).always(gated()).await?;
    group.pod(3).always(gated()).await?;
    group.pod(0).never(deleted_or_marked()).await?;
    group.pod(1).never(deleted_or_marked()).await?;
    Ok(())
}

/// A vacancy is for a Pod of the lost one's role: not of another of the group's, nor of a new one.
#[rstest]
#[test_attr(scenario(proves = ["RPL-08", "RPL-10"]))]
async fn vacancy_is_kept_for_its_own_role(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    let group = cx.manager.pod_group("train", 2, &queue).member(1, bigger).start().await?;
    group.pod(1).fail().await?;
    group.workload().eventually(awaits_replacements(Reason::PodsFailed)).await?;

    let of_a_new_role = cx.manager.create(group.draft(2).millicpu(3)).await?.cast::<Pod>();
    group.add(3).await?.gone().await?;

    group.workload().never(is_false(WaitingForReplacementPods)).await?;
    group.pod(1).always(held()).await?;
    cx.manager.create(bigger(group.draft(4))).await?.eventually(started()).await?;
    group.pod(3).always(gated()).await?;
    of_a_new_role.always(gated()).await?;
    Ok(())
}

/// When Pods fail, the group keeps its admission and its quota, and nothing else happens.
#[rstest]
#[case::one(1)]
#[case::all(2)]
#[test_attr(scenario(proves = ["RPL-09"]))]
async fn group_keeps_its_quota_when_pods_fail(cx: Scenario, #[case] failures: usize) -> Result {
    let queue = cx.manager.queue().millicpu(2).create().await?;
    let group = cx.manager.pod_group("train", 2, &queue).start().await?;

    for index in 0..failures {
        group.pod(index).fail().await?;
    }

    group.workload().eventually(awaits_replacements(Reason::PodsFailed)).await?;
    let rival = cx.manager.create(Kind::Pod.build("rival").queue(&queue)).await?;
    rival.workload().eventually(waiting()).await?;
    assert_snapshot!(group_contract(&group.workload().get().await?), @r"
    admission:
      clusterQueue: main
      podSetAssignments:
      - count: 2
        flavors:
          cpu: main
        name: role-0
        resourceUsage:
          cpu: 2m
    conditions:
      Admitted: True/Admitted
      QuotaReserved: True/QuotaReserved
      WaitingForReplacementPods: True/PodsFailed
    ");
    assert_snapshot!(group.pod(0).get().await?.shape(), @r"
    annotations:
      pod-group-total-count: '2'
      role-hash: '[role]'
    finalizers:
    - kueue.x-k8s.io/managed
    labels:
      cluster-queue-name: main
      local-queue-name: main
      managed: 'true'
      pod-group-name: train
      podset: '[role]'
      queue-name: main
    ");
    group.pods().never(deleted_or_marked().or(released())).await?;
    group.pods().ever_created().await?.should(count(2))?;
    Ok(())
}

/// A replacement starts under the same admission, whatever its labels and image, and the failed Pod is let go.
#[rstest]
#[test_attr(scenario(proves = ["RPL-07", "RPL-10"]))]
async fn failed_pod_is_replaced_in_place(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(2).create().await?;
    let group = cx.manager.pod_group("train", 2, &queue).start().await?;
    let workload = group.workload().from_here().await?;
    group.pod(0).fail().await?;
    workload.eventually(awaits_replacements(Reason::PodsFailed)).await?;

    let replacement = cx.manager.create(other_image(group.draft(2)).label("attempt", "2")).await?;

    replacement.eventually(started()).await?;
    assert_snapshot!(group.pod(2).first(ungated()).await?.shape(), @r"
    annotations:
      pod-group-total-count: '2'
      role-hash: '[role]'
    finalizers:
    - kueue.x-k8s.io/managed
    labels:
      cluster-queue-name: main
      local-queue-name: main
      managed: 'true'
      pod-group-name: train
      podset: '[role]'
      queue-name: main
    ");
    assert_snapshot!(group_shape(&workload.eventually(owned_by(replacement.name())).await?), @r"
    annotations:
      is-group-workload: 'true'
    finalizers:
    - kueue.x-k8s.io/resource-in-use
    owners:
    - Pod train-0
    - Pod train-1
    - Pod train-2
    podSets:
      role-0:
        count: 2
        requests:
        - cpu: 1m
    priority: 0
    queueName: main
    ");
    assert_snapshot!(group.pod(0).eventually(released()).await?.shape(), @r"
    annotations:
      pod-group-total-count: '2'
      role-hash: '[role]'
    labels:
      cluster-queue-name: main
      local-queue-name: main
      managed: 'true'
      pod-group-name: train
      podset: '[role]'
      queue-name: main
    ");
    group.await_controller(0).await?;
    group.pod(0).never_deleted().await?;
    workload.never_deleted().await?;
    workload.always(keeps_its_admission()).await?;
    Ok(())
}

/// Failed Pods that were deleted stay until they are replaced, one for one.
#[rstest]
#[test_attr(scenario(proves = ["RPL-10"]))]
async fn each_replacement_releases_one_lost_pod(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    let group = cx.manager.pod_group("train", 3, &queue).member(2, bigger).start().await?;
    for lost in [group.pod(0), group.pod(1)] {
        lost.fail().await?;
        lost.delete().await?;
    }

    group.add(3).await?.eventually(ungated()).await?;
    group.await_controller(2).await?;
    group.pods().eventually(exactly(1, in_phase(Phase::Failed).and(held()))).await?;

    group.add(4).await?.eventually(ungated()).await?;
    group.pod(0).gone().await?;
    group.pod(1).gone().await?;
    Ok(())
}

/// The condition is True for as long as any place is vacant, and again after the next loss.
#[rstest]
#[test_attr(scenario(proves = ["RPL-11"]))]
async fn waiting_lasts_while_a_vacancy_remains(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    let group = cx.manager.pod_group("train", 3, &queue).member(2, bigger).start().await?;
    let workload = group.workload();
    group.pod(0).fail().await?;
    group.pod(1).fail().await?;
    workload.eventually(awaits_replacements(Reason::PodsFailed)).await?;

    group.add(3).await?.eventually(ungated()).await?;
    group.await_controller(2).await?;
    workload.never(is_false(WaitingForReplacementPods)).await?;

    let last = group.add(4).await?;
    assert_snapshot!(group_contract(&workload.eventually(is_complete_again()).await?), @r"
    admission:
      clusterQueue: main
      podSetAssignments:
      - count: 1
        flavors:
          cpu: main
        name: role-0
        resourceUsage:
          cpu: 2m
      - count: 2
        flavors:
          cpu: main
        name: role-1
        resourceUsage:
          cpu: 2m
    conditions:
      Admitted: True/Admitted
      QuotaReserved: True/QuotaReserved
      WaitingForReplacementPods: False/PodsReady
    ");

    last.fail().await?;
    workload.eventually(awaits_replacements(Reason::PodsFailed)).await?;
    group.add(5).await?.eventually(ungated()).await?;
    workload.eventually(is_complete_again()).await?;
    Ok(())
}

/// Once the Workload says that it waits, neither a new label nor a further loss causes a write.
#[rstest]
#[test_attr(scenario(proves = ["RPL-12"]))]
async fn waiting_workload_is_not_rewritten(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    let group = cx.manager.pod_group("train", 3, &queue).member(2, bigger).start().await?;
    group.pod(0).fail().await?;
    group.workload().eventually(awaits_replacements(Reason::PodsFailed)).await?;
    group.await_controller(2).await?;
    // A rewrite within the same second would have the same timestamps, and change nothing.
    cx.next_second().await;
    let settled = group.workload().get().await?;

    group.pod(1).set_label("touched", "yes").await?;
    group.pod(1).fail().await?;

    cx.manager.await_job_controller(Kind::Pod).await?;
    let version = |workload: &Workload| workload.metadata.resource_version.clone();
    group.workload().is(has("resourceVersion", version, version(&settled))).await?;
    // The surer barrier may add an owner, so only the status is compared after it.
    group.await_controller(2).await?;
    group.workload().is(has("status", |workload: &Workload| workload.status.clone(), settled.status)).await?;
    Ok(())
}

/// A Pod that is deleted before it has a node is lost, and stays until a replacement exists, gated or not.
#[rstest]
#[case::before_admission(0, waiting())]
#[case::after_admission(3, admitted())]
#[test_attr(scenario(proves = ["RPL-11", "RPL-13"]))]
async fn deleted_unbound_pod_is_lost(
    cx: Scenario,
    #[case] quota: i64,
    #[case] state: Expect<Workload>,
) -> Result {
    let queue = cx.manager.queue().millicpu(quota).create().await?;
    let group = cx.manager.pod_group("train", 2, &queue).member(1, bigger).create().await?;
    group.workload().eventually(state).await?;

    group.pod(0).delete().await?;

    let conditions =
        conditions_of(&group.workload().eventually(awaits_replacements(Reason::PodsFailed)).await?);
    if quota == 0 {
        assert_snapshot!(conditions, @r"
        QuotaReserved: False/Pending
        WaitingForReplacementPods: True/PodsFailed
        ");
    } else {
        assert_snapshot!(conditions, @r"
        Admitted: True/Admitted
        QuotaReserved: True/QuotaReserved
        WaitingForReplacementPods: True/PodsFailed
        ");
    }
    cx.manager.await_job_controller(Kind::Pod).await?;
    group.pod(0).is(held()).await?;
    group.add(2).await?;
    group.workload().eventually(is_complete_again()).await?;
    group.pod(0).gone().await?;
    Ok(())
}

/// A deleted Pod that still runs holds its place: a replacement is welcome only once it has failed.
#[rstest]
#[test_attr(scenario(proves = ["RPL-13"]))]
async fn terminating_pod_holds_its_place(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    let group = cx.manager.pod_group("train", 2, &queue).start().await?;
    group.pod(0).linger().await?;
    group.pod(0).delete().await?;

    let too_early = group.add(2).await?;
    too_early.gone().await?;
    too_early.always(gated()).await?;
    group.workload().always(lacks(WaitingForReplacementPods)).await?;

    group.pod(0).fail().await?;
    group.workload().eventually(awaits_replacements(Reason::PodsFailed)).await?;
    group.add(3).await?.eventually(ungated()).await?;
    group.pod(0).gone().await?;
    Ok(())
}
