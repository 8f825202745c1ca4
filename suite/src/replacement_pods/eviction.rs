//! Evicting a group, and admitting it again.

use std::time::Duration;

use objects::kueue::ConditionType::{Evicted, QuotaReserved, Requeued, WaitingForReplacementPods};

use super::{Eviction, awaits_replacements, deleted_or_marked, group_contract, is_complete_again};
use crate::prelude::*;

/// Eviction deletes the unfinished Pods, and the quota is held for as long as one of them still runs.
#[rstest]
#[case::preempted(Eviction::Preemption)]
#[case::deactivated(Eviction::Deactivation)]
#[case::queue_stopped(Eviction::QueueStop)]
#[test_attr(scenario(proves = ["RPL-14"]))]
async fn evicted_group_holds_quota_until_its_pods_stop(cx: Scenario, #[case] eviction: Eviction) -> Result {
    let queue = Eviction::queue(&cx).await?;
    let group = cx.manager.pod_group("train", 3, &queue).start().await?;
    let (succeeded, unbound, lingering) = (group.pod(0), group.pod(1), group.pod(2));
    succeeded.succeed().await?;
    lingering.linger().await?;
    let workload = group.workload().from_here().await?;

    eviction.begin(&queue, &workload).await?;

    unbound.eventually(eviction.mark().and(terminating())).await?;
    let marked = lingering.eventually(eviction.mark().and(terminating())).await?;
    assert_snapshot!(eviction.redact(&marked.shape()), @r"
    TerminationTarget: True/WorkloadEvictedDueTo[eviction]
    annotations:
      pod-group-total-count: '3'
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
    workload.eventually(awaits_replacements(eviction.reason())).await?;
    cx.manager.await_job_controller(Kind::Pod).await?;
    workload.always(is_true(QuotaReserved)).await?;

    lingering.fail().await?;
    workload.eventually(is_false(QuotaReserved)).await?;
    succeeded.never(deleted_or_marked()).await?;
    Ok(())
}

/// A Pod that is still Running long after its deletion, as on a lost node, stops holding the quota.
#[rstest]
#[test_attr(scenario(proves = ["RPL-14"]))]
async fn overdue_pod_stops_holding_quota(cx: Scenario) -> Result {
    let queue = Eviction::queue(&cx).await?;
    let one_second_of_grace =
        |pod: Draft| pod.pod_spec(|spec| spec.termination_grace_period_seconds = Some(1));
    let group = cx.manager.pod_group("train", 1, &queue).member(0, one_second_of_grace).start().await?;
    group.pod(0).linger().await?;
    Eviction::Preemption.begin(&queue, &group.workload()).await?;
    group.pod(0).eventually(terminating()).await?;

    cx.outlast(Duration::from_secs(2)).await;
    group.pod(0).set_label("touched", "yes").await?;

    group.workload().first(is_true(Evicted).and(is_false(QuotaReserved))).await?;
    cx.manager.find::<Pod>("preemptor").eventually(ungated()).await?;
    Ok(())
}

/// A group that waits for a replacement is evicted like any other, and its condition takes the new reason.
#[rstest]
#[case::preempted(Eviction::Preemption)]
#[case::deactivated(Eviction::Deactivation)]
#[test_attr(scenario(proves = ["RPL-14", "RPL-15"]))]
async fn waiting_group_can_be_evicted(cx: Scenario, #[case] eviction: Eviction) -> Result {
    let queue = Eviction::queue(&cx).await?;
    let group = cx.manager.pod_group("train", 2, &queue).start().await?;
    let (failed, survivor, workload) = (group.pod(0), group.pod(1), group.workload());
    survivor.run().await?;
    failed.fail().await?;
    workload.eventually(awaits_replacements(Reason::PodsFailed)).await?;

    eviction.begin(&queue, &workload).await?;

    survivor.eventually(eviction.mark().and(terminating())).await?;
    let stopped =
        workload.eventually(awaits_replacements(eviction.reason()).and(is_false(QuotaReserved))).await?;
    if matches!(eviction, Eviction::Preemption) {
        assert_snapshot!(group_contract(&stopped), @r"
        conditions:
          Admitted: False/NoReservation
          Evicted: True/Preempted
          Preempted: True/InClusterQueue
          QuotaReserved: False/Pending
          Requeued: True/Preempted
          WaitingForReplacementPods: True/Preempted
        ");
    } else {
        assert_snapshot!(group_contract(&stopped), @r"
        conditions:
          Admitted: False/NoReservation
          Evicted: True/Deactivated
          QuotaReserved: False/Pending
          Requeued: False/Deactivated
          WaitingForReplacementPods: True/Deactivated
        ");
    }
    workload.never(is_false(WaitingForReplacementPods)).await?;
    failed.never(deleted_or_marked()).await?;
    Ok(())
}

/// An evicted group reserves nothing until its last replacement has come. A succeeded Pod needs none.
#[rstest]
#[case::preempted(Eviction::Preemption)]
#[case::deactivated(Eviction::Deactivation)]
#[case::queue_stopped(Eviction::QueueStop)]
#[test_attr(scenario(proves = ["RPL-11", "RPL-16"]))]
async fn evicted_group_returns_once_it_is_complete(cx: Scenario, #[case] eviction: Eviction) -> Result {
    let queue = Eviction::queue(&cx).await?;
    let group = cx.manager.pod_group("train", 3, &queue).start().await?;
    group.pod(0).succeed().await?;
    group.pod(1).run().await?;
    eviction.begin(&queue, &group.workload()).await?;
    group.workload().eventually(awaits_replacements(eviction.reason()).and(is_false(QuotaReserved))).await?;
    let workload = group.workload().from_here().await?;
    eviction.end(&queue, &workload).await?;
    workload.eventually(is_true(Requeued)).await?;
    let requeued = workload.from_here().await?;

    let first = group.add(3).await?;
    // The barrier, which also leaves room for no more than the two replacements.
    cx.manager.start(Kind::Pod.build("later").queue(&queue).millicpu(Eviction::MILLICPU - 2)).await?;
    workload.never(is_true(QuotaReserved).or(is_false(WaitingForReplacementPods))).await?;
    first.always(gated()).await?;
    requeued.always(is_true(Requeued)).await?;

    group.add(4).await?.eventually(ungated()).await?;
    first.eventually(ungated()).await?;
    let readmitted = workload.first(is_true(QuotaReserved)).await?;
    readmitted.should(is_complete_again())?;
    assert_snapshot!(yaml(&with_numbered_roles(&readmitted).admission()), @r"
    clusterQueue: main
    podSetAssignments:
    - count: 2
      flavors:
        cpu: main
      name: role-0
      resourceUsage:
        cpu: 2m
    ");
    workload.never_deleted().await?;
    Ok(())
}

/// A second eviction of the same Workload goes like the first, and so does its return.
#[rstest]
#[test_attr(scenario(proves = ["RPL-14", "RPL-16"]))]
async fn group_returns_from_each_eviction(cx: Scenario) -> Result {
    let queue = Eviction::queue(&cx).await?;
    let group = cx.manager.pod_group("train", 1, &queue).start().await?;
    let workload = group.workload().pin().await?;

    for (round, eviction) in [Eviction::Deactivation, Eviction::QueueStop].into_iter().enumerate() {
        group.pod(round).run().await?;
        eviction.begin(&queue, &workload).await?;
        workload.eventually(awaits_replacements(eviction.reason()).and(is_false(QuotaReserved))).await?;
        group.pod(round).first(eviction.mark()).await?;
        eviction.end(&queue, &workload).await?;

        group.add(round + 1).await?.eventually(ungated()).await?;
        group.pod(round).gone().await?;
    }

    assert_snapshot!(group_contract(&workload.get().await?), @r"
    admission:
      clusterQueue: main
      podSetAssignments:
      - count: 1
        flavors:
          cpu: main
        name: role-0
        resourceUsage:
          cpu: 1m
    conditions:
      Admitted: True/Admitted
      Evicted: False/QuotaReserved
      QuotaReserved: True/QuotaReserved
      Requeued: True/ClusterQueueRestarted
      WaitingForReplacementPods: False/PodsReady
    ");
    Ok(())
}
