//! A Deployment, each of whose Pods is queued by itself.

use super::server::ServerKind::Deployment;
use super::server::{Server, pods, ready, revised, run_next, scale, serve};
use super::{in_queue, marked_for, preempt, rival};
use crate::prelude::*;

/// Each Pod is created gated and has a Workload of its own, so as many run as there is quota for.
#[rstest]
#[test_attr(scenario(proves = ["SRV-05"], needs = [Deployments]))]
async fn each_pod_of_a_deployment_is_admitted_by_itself(cx: Scenario) -> Result {
    let queue = cx.manager.queue().flavor(Flavor::new("pool").node_label(POOL).millicpu(2)).create().await?;
    let class = cx.manager.priority_class("high", 7).await?;

    let server = cx
        .manager
        .create(Deployment.build(3).queue(&queue).label(names::PRIORITY_CLASS_LABEL, &class))
        .await?;

    let workloads = cx.manager.all::<Workload>();
    workloads.eventually(count(3).and(exactly(2, admitted())).and(exactly(1, waiting()))).await?;
    pods(&server).eventually(exactly(2, ungated()).and(exactly(1, gated()))).await?;
    let pod = pods(&server).one(ungated()).await?;
    assert_snapshot!(pod.first(exists()).await?.shape(), @r"
    annotations:
      pod-suspending-parent: deployment
      role-hash: '[role]'
    gates:
    - kueue.x-k8s.io/admission
    labels:
      managed: 'true'
      priority-class: high
      queue-name: main
    ");
    assert_snapshot!(pod.first(ungated()).await?.shape(), @r"
    annotations:
      pod-suspending-parent: deployment
      role-hash: '[role]'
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
    assert_snapshot!(pod.workload().first(exists()).await?.shape().replace(pod.name(), "[pod]"), @r"
    finalizers:
    - kueue.x-k8s.io/resource-in-use
    labels:
      job-uid: '[uid]'
    owners:
    - Pod [pod] (controller)
    podSets:
      main:
        count: 1
        requests:
        - cpu: 1m
    priority: 7
    priorityClass: high
    queueName: main
    ");
    Ok(())
}

/// Scaling up queues the new Pods and disturbs no other. Scaling down, to zero too, frees their quota.
#[rstest]
#[test_attr(scenario(proves = ["SRV-06"], needs = [Deployments]))]
async fn deployment_is_charged_for_its_replicas(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(2).create().await?;
    let (server, running) = serve(&cx, Deployment.build(1).queue(&queue)).await?;
    let workloads = cx.manager.all::<Workload>();

    scale(&server, 3).await?;
    workloads.eventually(exactly(2, admitted()).and(exactly(1, waiting()))).await?;
    pods(&server).eventually(exactly(2, ungated())).await?;

    scale(&server, 1).await?;
    workloads.eventually(count(1)).await?;
    cx.manager.start(rival(&queue, 1)).await.under_test()?.succeed().await?;
    running[0].never_deleted().await?;

    scale(&server, 0).await?;
    pods(&server).eventually(count(0)).await?;
    cx.manager.start(rival(&queue, 2).generate_name()).await.under_test()?;
    Ok(())
}

/// The Pod of a new revision needs quota of its own, and the old one serves until then.
#[rstest]
#[test_attr(scenario(proves = ["SRV-06"], needs = [Deployments]))]
async fn rolling_update_of_a_deployment_waits_for_quota(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(1).create().await?;
    let (server, running) = serve(&cx, Deployment.build(1).queue(&queue)).await?;

    server.edit(Server::revise).await?;

    let new = pods(&server).one(revised()).await?;
    new.workload().eventually(waiting()).await?;
    new.always(gated()).await?;
    running[0].never_deleted().await?;
    queue.set_millicpu(0, 2).await?;
    new.run().await?;
    running[0].gone().await?;
    running[0].workload().gone().await?;
    new.never_deleted().await?;
    Ok(())
}

/// A deleted Pod goes at once with its Workload, and its replacement gets the quota.
#[rstest]
#[test_attr(scenario(proves = ["SRV-07"], needs = [Deployments]))]
async fn lost_pod_of_a_deployment_is_replaced(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(1).create().await?;
    let (server, running) = serve(&cx, Deployment.build(1).queue(&queue)).await?;

    running[0].delete().await?;

    running[0].gone().await?;
    running[0].workload().gone().await?;
    run_next(&server).await?.workload().eventually(admitted()).await?;
    cx.manager.all::<Workload>().ever_created().await?.should(count(2))?;
    Ok(())
}

/// Preemption takes one Pod and leaves the other. The replacement waits in the queue for its turn.
#[rstest]
#[test_attr(scenario(proves = ["SRV-07"], needs = [Deployments]))]
async fn preempted_pod_of_a_deployment_is_queued_anew(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(2).preempting().create().await?;
    let (server, running) = serve(&cx, Deployment.build(2).queue(&queue)).await?;

    let preemptor = preempt(&cx, &queue, 1).await?;

    preemptor.eventually(started()).await?;
    let replacement = pods(&server).one(gated()).await?;
    replacement.workload().eventually(waiting()).await?;
    pods(&server).eventually(count(2)).await?;
    let marked =
        pods(&server).history().await?.into_iter().find(|pod| marked_for(Reason::Preempted).holds(pod));
    assert_snapshot!(marked.unwrap_or_default().shape(), @r"
    TerminationTarget: True/WorkloadEvictedDueToPreempted
    annotations:
      pod-suspending-parent: deployment
      role-hash: '[role]'
    labels:
      cluster-queue-name: main
      local-queue-name: main
      managed: 'true'
      podset: main
      queue-name: main
    ");
    pods(&server).ever_created().await?.should(count(running.len() + 1))?;

    preemptor.succeed().await?;
    replacement.run().await?;
    server.eventually(ready(2)).await?;
    Ok(())
}

/// A Deployment that is moved while it waits gets new Pods in the new queue, and leaves nothing in the old one.
#[rstest]
#[test_attr(scenario(proves = ["SRV-08"], needs = [Deployments]))]
async fn waiting_deployment_moves_to_another_queue(cx: Scenario) -> Result {
    let full = cx.manager.queue().named("full").millicpu(0).create().await?;
    let free = cx.manager.queue().named("free").create().await?;
    let server = cx.manager.create(Deployment.build(1).queue(&full)).await?;
    cx.manager.all::<Workload>().one(waiting()).await?;

    server.set_label(names::QUEUE_NAME_LABEL, free.as_ref()).await?;

    run_next(&server).await?.is(has_label(names::QUEUE_NAME_LABEL, free.as_ref())).await?;
    cx.manager.all::<Workload>().eventually(count(1).and(each(in_queue(&free).and(admitted())))).await?;
    Ok(())
}

/// Deleting a Deployment leaves neither a Pod nor a Workload, whether admitted or waiting.
#[rstest]
#[test_attr(scenario(proves = ["SRV-14"], needs = [Deployments]))]
async fn deleted_deployment_leaves_nothing(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(1).create().await?;
    let server = cx.manager.create(Deployment.build(2).queue(&queue)).await?;
    run_next(&server).await.set_up("SRV-05")?;
    cx.manager.all::<Workload>().one(waiting()).await?;

    server.delete().await?;

    pods(&server).eventually(count(0)).await?;
    cx.manager.all::<Workload>().eventually(count(0)).await?;
    cx.manager.start(rival(&queue, 1)).await.under_test()?;
    Ok(())
}
