//! A StatefulSet, whose Pods share one Workload.

use objects::kueue::ConditionType::{Evicted, Finished, QuotaReserved, WaitingForReplacementPods};

use super::server::ServerKind::StatefulSet;
use super::server::{Server, is_member, pods, ready, revised, run_next, serve, submit};
use super::{in_queue, marked_for, preempt, rival};
use crate::prelude::*;

fn keeps_its_admission() -> Expect<Workload> {
    admitted().and(lacks(Evicted)).and(lacks(Finished)).and(lacks(WaitingForReplacementPods))
}

/// One Workload asks for all replicas while only the first Pod exists. Each later Pod starts under it.
#[rstest]
#[test_attr(scenario(proves = ["SRV-09"], needs = [StatefulSets]))]
async fn stateful_set_is_admitted_as_a_whole(cx: Scenario) -> Result {
    let queue = cx.manager.queue().flavor(Flavor::new("pool").node_label(POOL).millicpu(1)).create().await?;
    let class = cx.manager.priority_class("high", 7).await?;

    let server =
        submit(&cx.manager, StatefulSet.build(2).queue(&queue).label(names::PRIORITY_CLASS_LABEL, &class))
            .await
            .under_test()?;

    let (workload, first) = (server.workload(), pods(&server).one(is_member()).await?);
    workload.eventually(waiting().and(owned_by(first.name()))).await?;
    assert_snapshot!(workload.first(exists()).await?.shape(), @r"
    annotations:
      is-group-workload: 'true'
      job-owner-gvk: apps/v1, Kind=StatefulSet
      job-owner-name: server
    finalizers:
    - kueue.x-k8s.io/resource-in-use
    labels:
      job-uid: '[uid]'
    owners:
    - StatefulSet server
    podSets:
      main:
        count: 2
        requests:
        - cpu: 1m
    priority: 7
    priorityClass: high
    queueName: main
    ");
    assert_snapshot!(first.first(is_member()).await?.shape(), @r"
    annotations:
      pod-group-fast-admission: 'true'
      pod-group-name: '[workload]'
      pod-group-serving: 'true'
      pod-group-total-count: '2'
      pod-suspending-parent: statefulset
      prebuilt-workload-name: '[workload]'
      role-hash: main
    gates:
    - kueue.x-k8s.io/admission
    labels:
      managed: 'true'
      priority-class: high
      queue-name: main
    ");
    first.always(gated()).await?;

    queue.set_millicpu(0, 2).await?;
    first.run().await?;
    let second = run_next(&server).await?;
    second.first(exists()).await?.should(gated())?;
    let started = second.first(ungated()).await?;
    assert_snapshot!(started.shape(), @r"
    annotations:
      pod-group-fast-admission: 'true'
      pod-group-name: '[workload]'
      pod-group-serving: 'true'
      pod-group-total-count: '2'
      pod-suspending-parent: statefulset
      prebuilt-workload-name: '[workload]'
      role-hash: main
    labels:
      cluster-queue-name: main
      local-queue-name: main
      managed: 'true'
      podset: main
      priority-class: high
      queue-name: main
    nodeSelector:
      batch-conformance/pool: a
    ");
    let workload = workload.eventually(owned_by(second.name())).await?;
    assert_snapshot!(workload.contract(), @r"
    admission:
      clusterQueue: main
      podSetAssignments:
      - count: 2
        flavors:
          cpu: pool
        name: main
        resourceUsage:
          cpu: 2m
    conditions:
      Admitted: True/Admitted
      QuotaReserved: True/QuotaReserved
    ");
    started
        .should(has_annotation(names::POD_GROUP_NAME_LABEL, &workload.metadata.name.unwrap_or_default()))?;
    cx.manager.all::<Workload>().ever_created().await?.should(count(1))?;
    Ok(())
}

/// Deleted Pods come back under their names and the same admission, even if none was left.
#[rstest]
#[case::one(1)]
#[case::all(2)]
#[test_attr(scenario(proves = ["SRV-10"], needs = [StatefulSets]))]
async fn lost_pods_of_a_stateful_set_keep_their_quota(cx: Scenario, #[case] losses: usize) -> Result {
    let queue = cx.manager.queue().millicpu(2).create().await?;
    let (server, running) = serve(&cx, StatefulSet.build(2).queue(&queue)).await?;
    let workload = server.workload().from_here().await?;
    let rival = cx.manager.create(rival(&queue, 1)).await?;
    rival.workload().eventually(waiting()).await?;

    for pod in &running[..losses] {
        pod.delete().await?;
    }

    for pod in &running[..losses] {
        pod.gone().await?;
        run_next(&server).await?.is(named(pod.name())).await?;
    }
    server.eventually(ready(2)).await?;
    workload.always(keeps_its_admission()).await?;
    workload.never_deleted().await?;
    rival.always(suspended()).await?;
    Ok(())
}

/// A rolling update replaces every Pod under the same admission, and needs no spare quota.
#[rstest]
#[test_attr(scenario(proves = ["SRV-10"], needs = [StatefulSets]))]
async fn rolling_update_of_a_stateful_set_keeps_its_admission(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(2).create().await?;
    let (server, running) = serve(&cx, StatefulSet.build(2).queue(&queue)).await?;
    let workload = server.workload().from_here().await?;

    server.edit(Server::revise).await?;

    for old in running.iter().rev() {
        run_next(&server).await?.is(named(old.name()).and(revised())).await?;
    }
    pods(&server).eventually(count(2).and(each(revised().and(in_phase(Phase::Running))))).await?;
    workload.always(keeps_its_admission()).await?;
    workload.never_deleted().await?;
    Ok(())
}

/// A new template does not let the Pods of a waiting StatefulSet through the gate.
#[rstest]
#[test_attr(scenario(proves = ["STR-20"], needs = [StatefulSets]))]
async fn rolling_update_of_a_waiting_stateful_set_starts_no_pod(cx: Scenario) -> Result {
    let server = submit(&cx.manager, StatefulSet.build(1).queue("nowhere")).await?;
    pods(&server).one(is_member()).await.set_up("SRV-09")?;

    server.edit(Server::revise).await?;

    let is_updating = |server: &Server| server.status.current_revision != server.status.update_revision;
    server.eventually(has("is updating", is_updating, true)).await?;
    // The barrier: the controller has finished with one later version, and begun with another.
    for queue in ["elsewhere", "nowhere"] {
        server.set_label(names::QUEUE_NAME_LABEL, queue).await?;
        server.workload().eventually(in_queue(queue)).await.set_up("SRV-13")?;
    }
    pods(&server).never(ungated()).await?;
    Ok(())
}

/// Preemption deletes every Pod. Their replacements wait, gated, until the same Workload is admitted again.
#[rstest]
#[test_attr(scenario(proves = ["SRV-12"], needs = [StatefulSets]))]
async fn preempted_stateful_set_returns(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(2).preempting().create().await?;
    let (server, running) = serve(&cx, StatefulSet.build(2).queue(&queue)).await?;
    let workload = server.workload().pin().await?;

    let preemptor = preempt(&cx, &queue, 1).await?;

    for pod in &running {
        assert_snapshot!(pod.first(marked_for(Reason::Preempted)).await?.shape(), @r"
        TerminationTarget: True/WorkloadEvictedDueToPreempted
        annotations:
          pod-group-fast-admission: 'true'
          pod-group-name: '[workload]'
          pod-group-serving: 'true'
          pod-group-total-count: '2'
          pod-suspending-parent: statefulset
          prebuilt-workload-name: '[workload]'
          role-hash: main
        labels:
          cluster-queue-name: main
          local-queue-name: main
          managed: 'true'
          podset: main
          queue-name: main
        ");
        pod.gone().await?;
    }
    preemptor.eventually(started()).await?;
    assert_snapshot!(workload.eventually(waiting()).await?.contract(), @r"
    conditions:
      Admitted: False/NoReservation
      Evicted: True/Preempted
      Preempted: True/InClusterQueue
      QuotaReserved: False/Pending
      Requeued: True/Preempted
    ");
    pods(&server).one(is_member().and(active())).await?.always(gated()).await?;

    preemptor.succeed().await?;
    for _ in &running {
        run_next(&server).await?;
    }
    assert_snapshot!(workload.eventually(admitted()).await?.contract(), @r"
    admission:
      clusterQueue: main
      podSetAssignments:
      - count: 2
        flavors:
          cpu: main
        name: main
        resourceUsage:
          cpu: 2m
    conditions:
      Admitted: True/Admitted
      Evicted: False/QuotaReserved
      Preempted: False/QuotaReserved
      QuotaReserved: True/QuotaReserved
      Requeued: True/Preempted
    ");
    workload.never_deleted().await?;
    Ok(())
}

/// An evicted StatefulSet holds its quota for as long as one of its Pods still runs.
#[rstest]
#[test_attr(scenario(proves = ["SRV-12"], needs = [StatefulSets]))]
async fn deactivated_stateful_set_holds_quota_until_its_pods_stop(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    let server = submit(&cx.manager, StatefulSet.build(2).parallel().queue(&queue)).await?;
    let started = pods(&server).at_least(2, ungated()).await.set_up("SRV-09")?;
    let (lingering, unbound) = (&started[0], &started[1]);
    lingering.linger().await?;
    let workload = server.workload().from_here().await?;

    workload.set_active(false).await?;

    lingering.eventually(marked_for(Reason::Deactivated).and(terminating())).await?;
    unbound.gone().await?;
    let replacement = pods(&server).one(named(unbound.name()).and(is_member()).and(active())).await?;
    cx.manager.await_job_controller(Kind::Pod).await?;
    workload.always(is_true(QuotaReserved)).await?;

    lingering.fail().await?;
    workload.eventually(is_false(QuotaReserved)).await?;
    replacement.always(gated()).await?;
    workload.set_active(true).await?;
    pods(&server).eventually(count(2).and(each(ungated().and(active())))).await?;
    Ok(())
}

/// A StatefulSet that is moved while it waits takes its Workload and its Pods along.
#[rstest]
#[test_attr(scenario(proves = ["SRV-13"], needs = [StatefulSets]))]
async fn waiting_stateful_set_moves_to_another_queue(cx: Scenario) -> Result {
    let full = cx.manager.queue().named("full").millicpu(0).create().await?;
    let free = cx.manager.queue().named("free").create().await?;
    let server = submit(&cx.manager, StatefulSet.build(2).queue(&full)).await?;
    let (workload, pod) = (server.workload().pin().await?, pods(&server).one(is_member()).await?);
    workload.eventually(waiting().and(owned_by(pod.name()))).await?;
    // Upstream's scheduler loses an edit that arrives during its retry, a second after a queue has changed.
    cx.open_queue(&full, 1, Kind::Pod.build("sentinel")).await?;

    server.set_label(names::QUEUE_NAME_LABEL, free.as_ref()).await?;

    workload.eventually(in_queue(&free).and(admitted())).await?;
    pod.eventually(ungated().and(has_label(names::QUEUE_NAME_LABEL, free.as_ref()))).await?;
    pod.never_deleted().await?;
    Ok(())
}

/// The Workload of a waiting StatefulSet takes the priority class that it is given.
#[rstest]
#[test_attr(scenario(proves = ["STR-22"], needs = [StatefulSets]))]
async fn waiting_stateful_set_follows_its_priority_class(cx: Scenario) -> Result {
    let (low, high) =
        (cx.manager.priority_class("low", 1).await?, cx.manager.priority_class("high", 7).await?);
    let server =
        submit(&cx.manager, StatefulSet.build(1).queue("nowhere").label(names::PRIORITY_CLASS_LABEL, &low))
            .await?;
    let priority = |value| has("priority", |workload: &Workload| workload.spec.priority, Some(value));
    server.workload().eventually(priority(1)).await.set_up("SRV-09")?;

    server.set_label(names::PRIORITY_CLASS_LABEL, &high).await?;

    server.workload().eventually(priority(7)).await?;
    Ok(())
}

/// Deleting a StatefulSet leaves neither a Pod nor a Workload, and a successor of its name starts from nothing.
#[rstest]
#[test_attr(scenario(proves = ["SRV-14"], needs = [StatefulSets]))]
async fn deleted_stateful_set_leaves_nothing(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(2).create().await?;
    let (server, _) = serve(&cx, StatefulSet.build(2).queue(&queue)).await?;
    let workload = server.workload().pin().await?;

    server.delete().await?;

    pods(&server).eventually(count(0)).await?;
    workload.gone().await?;
    let (successor, _) = serve(&cx, StatefulSet.build(2).queue(&queue)).await?;
    successor.workload().is(not(named(workload.name()))).await?;
    Ok(())
}
