//! Scaling a StatefulSet: to zero and back, and through its subresource.

use objects::kueue::ConditionType::QuotaReserved;

use super::rival;
use super::server::ServerKind::StatefulSet;
use super::server::{Server, pods, ready, run_next, scale, serve, submit};
use crate::prelude::*;

fn on_hold() -> Expect<Workload> {
    false_because(QuotaReserved, "OnHold")
}

fn has_no_pods() -> Expect<Server> {
    has("status.replicas", |server: &Server| server.status.replicas, 0)
}

/// At zero the Workload is on hold, and takes no quota even if there is some. With replicas it is queued again.
#[rstest]
#[test_attr(scenario(proves = ["SRV-11"], needs = [StatefulSets]))]
async fn stateful_set_at_zero_is_on_hold(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(2).create().await?;
    let (server, _) = serve(&cx, StatefulSet.build(2).queue(&queue)).await?;
    let workload = server.workload().pin().await?;

    scale(&server, 0).await?;

    assert_snapshot!(workload.eventually(on_hold()).await?.contract(), @r"
    conditions:
      Admitted: False/NoReservation
      QuotaReserved: False/OnHold
    ");
    let held = workload.from_here().await?;
    server.eventually(has_no_pods()).await?;
    let rival = cx.manager.start(rival(&queue, 2)).await.under_test()?;
    held.always(on_hold()).await?;

    scale(&server, 2).await?;
    workload.eventually(waiting()).await?;
    pods(&server).one(active()).await?.always(gated()).await?;
    rival.succeed().await?;
    run_next(&server).await?;
    run_next(&server).await?;
    workload.is(admitted()).await?;
    Ok(())
}

/// A StatefulSet that is created without replicas gets its Workload with the first.
#[rstest]
#[test_attr(scenario(proves = ["SRV-11"], needs = [StatefulSets]))]
async fn stateful_set_without_replicas_has_no_workload(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    let server = cx.manager.create(StatefulSet.build(0).queue(&queue)).await?;
    submit(&cx.manager.other_namespace("sentinel"), StatefulSet.build(1).queue("nowhere")).await?;
    cx.manager.all::<Workload>().none_so_far().await?;

    scale(&server, 3).await?;

    run_next(&server).await?;
    server.workload().always(asks_for(3)).await?;
    Ok(())
}

/// Until its last Pod has gone, a StatefulSet cannot be scaled up again.
#[rstest]
#[test_attr(scenario(proves = ["SRV-04"], needs = [StatefulSets]))]
async fn stateful_set_cannot_return_while_it_has_a_pod(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    let (server, running) = serve(&cx, StatefulSet.build(1).queue(&queue)).await?;
    running[0].hold().await?;

    scale(&server, 0).await?;

    running[0].eventually(terminating()).await?;
    scale(&server, 1).await.refused_for("spec.replicas")?;
    running[0].release().await?;
    Ok(())
}

fn asks_for(pods: i32) -> Expect<Workload> {
    let counts = |workload: &Workload| workload.spec.pod_sets.iter().map(|set| set.count).collect();
    has("counts of the pod sets", counts, vec![Some(pods)])
}

/// A StatefulSet that returns from zero with another size is charged for that size, and all its Pods run.
#[rstest]
#[case::smaller(1)]
#[case::bigger(3)]
#[test_attr(scenario(proves = ["STR-18"], needs = [StatefulSets]))]
async fn stateful_set_returns_with_another_size(cx: Scenario, #[case] replicas: i32) -> Result {
    let queue = cx.manager.queue().create().await?;
    let (server, _) = serve(&cx, StatefulSet.build(2).queue(&queue)).await?;
    scale(&server, 0).await?;
    server.workload().eventually(on_hold()).await.set_up("SRV-11")?;
    server.eventually(has_no_pods()).await?;
    // The barrier for the webhook's view of that Workload.
    cx.manager.start(rival(&queue, 1)).await?;

    scale(&server, replicas).await?;

    server.workload().eventually(admitted()).await?.should(asks_for(replicas))?;
    for _ in 0..replicas {
        run_next(&server).await?;
    }
    Ok(())
}

/// A StatefulSet that is scaled to zero while it waits takes no quota, and can be scaled up again.
#[rstest]
#[test_attr(scenario(proves = ["STR-19"], needs = [StatefulSets]))]
async fn waiting_stateful_set_can_be_scaled_to_zero(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(0).create().await?;
    let server = submit(&cx.manager, StatefulSet.build(1).queue(&queue)).await?;
    server.workload().eventually(waiting()).await.set_up("SRV-09")?;
    pods(&server).one(exists()).await?;

    scale(&server, 0).await?;

    pods(&server).eventually(count(0)).await?;
    server.eventually(has_no_pods()).await?;
    server.workload().eventually(on_hold()).await?;
    queue.set_millicpu(0, 1).await?;
    cx.manager.start(rival(&queue, 1)).await.under_test()?.succeed().await?;
    server.workload().never(is_true(QuotaReserved)).await?;
    scale(&server, 1).await?;
    run_next(&server).await?;
    Ok(())
}

/// A running StatefulSet that `kubectl scale` makes bigger is charged for its new size, and all its Pods run.
#[rstest]
#[test_attr(scenario(proves = ["STR-59"], needs = [StatefulSets]))]
async fn stateful_set_that_is_scaled_up_is_charged(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    let (server, _) = serve(&cx, StatefulSet.build(1).queue(&queue)).await?;

    if server.scale(2).await.accepted()? {
        server.workload().eventually(admitted().and(asks_for(2))).await?;
        run_next(&server).await?;
        run_next(&server).await?;
        server.eventually(ready(2)).await?;
    }
    Ok(())
}

/// A waiting StatefulSet that `kubectl scale` resizes asks for its new size.
#[rstest]
#[case::smaller(1)]
#[case::bigger(3)]
#[test_attr(scenario(proves = ["STR-59"], needs = [StatefulSets]))]
async fn waiting_stateful_set_asks_for_its_scale(cx: Scenario, #[case] replicas: i32) -> Result {
    let queue = cx.manager.queue().millicpu(0).create().await?;
    let server = submit(&cx.manager, StatefulSet.build(2).queue(&queue)).await?;
    server.workload().eventually(waiting()).await.set_up("SRV-09")?;
    pods(&server).one(exists()).await?;

    if server.scale(replicas).await.accepted()? {
        server.workload().eventually(asks_for(replicas)).await?;
    }
    Ok(())
}

/// The Pods that are left when `kubectl scale` makes a StatefulSet smaller run on.
#[rstest]
#[test_attr(scenario(proves = ["SRV-19"], needs = [StatefulSets]))]
async fn stateful_set_that_is_scaled_down_runs_on(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    let (server, running) = serve(&cx, StatefulSet.build(2).queue(&queue)).await?;

    if server.scale(1).await.accepted()? {
        running[1].gone().await?;
        cx.manager.start(rival(&queue, 1)).await?;
        running[0].never_deleted().await?;
        server.workload().never(is_true(ConditionType::Evicted)).await?;
    }
    Ok(())
}
