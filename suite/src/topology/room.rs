//! How much room a node has.

use std::time::Duration;

use k8s_openapi::api::core::v1::{Node, NodeCondition, Taint};
use objects::kueue::ConditionType::Preempted;
use objects::quantity::Amount;
use serde_json::json;

use super::{assigned, in_one, site};
use crate::prelude::*;

fn taint(node: &mut Node) {
    let taint = Taint { key: "reserved".to_owned(), effect: "NoSchedule".to_owned(), ..Taint::default() };
    node.spec.get_or_insert_default().taints = Some(vec![taint]);
}

fn fail_under_pressure(node: &mut Node) {
    let conditions = [("MemoryPressure", "True"), ("Ready", "False")].map(|(type_, status)| NodeCondition {
        type_: type_.to_owned(),
        status: status.to_owned(),
        ..NodeCondition::default()
    });
    node.status.get_or_insert_default().conditions = Some(conditions.into());
}

fn allocate(node: &mut Node, resource: &str, units: i64) {
    let allocatable = node.status.get_or_insert_default().allocatable.get_or_insert_default();
    allocatable.insert(resource.to_owned(), Amount::units(units).into());
}

fn unlabel(node: &mut Node, key: &str) {
    node.metadata.labels.get_or_insert_default().remove(key);
}

fn with_memory(cx: &Scenario) -> QueueBuilder {
    cx.manager.queue().flavor(cx.manager.site_flavor().quota("memory", Amount::units(1 << 30)))
}

fn two_pods(queue: &Queue) -> Draft {
    in_one(RACK, Kind::Job.build("train")).queue(queue).pods(2).request("memory", Amount::units(100))
}

/// The flawed node would be the tighter fit. It is created first, so it is known by the time that the other is.
#[rstest]
#[case::cordoned(|node: &mut Node| node.spec.get_or_insert_default().unschedulable = Some(true))]
#[case::not_ready(|node: &mut Node| node.status.get_or_insert_default().conditions = None)]
#[case::down_under_pressure(fail_under_pressure)]
#[case::tainted(taint)]
#[case::of_another_flavor(|node: &mut Node| unlabel(node, SITE))]
#[case::in_no_rack(|node: &mut Node| unlabel(node, RACK))]
#[case::too_few_pods(|node: &mut Node| allocate(node, "pods", 1))]
#[case::too_little_memory(|node: &mut Node| allocate(node, "memory", 199))]
#[test_attr(scenario(proves = ["TAS-04"], needs = [Topology]))]
async fn unusable_node_is_passed_over(cx: Scenario, #[case] flaw: fn(&mut Node)) -> Result {
    let mut flawed = cx.manager.node("a11", 2);
    flaw(&mut flawed);
    cx.manager.add_node(flawed).await?;
    site(&cx, &[("b11", 3)]).await?;
    let queue = with_memory(&cx).create().await?;

    let job = cx.manager.create(two_pods(&queue)).await?;

    job.workload().eventually(admitted()).await?.should(assigned(&[("b11", 2)]))?;
    Ok(())
}

#[rstest]
#[case::selector(json!({"nodeSelector": {BLOCK: "b"}}))]
#[case::affinity(json!({"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {
    "nodeSelectorTerms": [{"matchExpressions": [{"key": BLOCK, "operator": "NotIn", "values": ["a"]}]}],
}}}}))]
#[test_attr(scenario(proves = ["TAS-04"], needs = [Topology]))]
async fn pods_own_directives_narrow_the_nodes(
    cx: Scenario,
    #[case] mut directives: serde_json::Value,
) -> Result {
    cx.manager.add_node(cx.manager.node("a11", 1)).await?;
    let queue = site(&cx, &[("b11", 2)]).await?.create().await?;
    directives["containers"] = json!([]);
    let own: k8s_openapi::api::core::v1::PodSpec =
        serde_json::from_value(directives).map_err(Stop::misuse)?;
    let job = Kind::Job.build("train").pod_spec(|pod| {
        (pod.node_selector, pod.affinity) = (own.node_selector.clone(), own.affinity.clone())
    });

    let job = cx.manager.create(in_one(RACK, job).queue(&queue)).await?;

    job.workload().eventually(admitted()).await?.should(assigned(&[("b11", 1)]))?;
    Ok(())
}

#[rstest]
#[case::by_the_pod(true)]
#[case::by_the_flavor(false)]
#[test_attr(scenario(proves = ["TAS-04"], needs = [Topology]))]
async fn tolerated_taint_is_no_obstacle(cx: Scenario, #[case] by_the_pod: bool) -> Result {
    let mut node = cx.manager.node("a11", 1);
    taint(&mut node);
    cx.manager.add_node(node).await?;
    site(&cx, &[]).await?;
    let [of_pod, of_flavor] = if by_the_pod { ["reserved", "other"] } else { ["other", "reserved"] };
    let queue = cx.manager.queue().flavor(cx.manager.site_flavor().toleration(of_flavor)).create().await?;

    let job = cx.manager.create(Kind::Job.build("train").queue(&queue).toleration(of_pod)).await?;

    job.workload().eventually(assigned(&[("a11", 1)])).await?;
    Ok(())
}

/// The node has room for both jobs and no more, in each resource.
#[rstest]
#[test_attr(scenario(proves = ["TAS-05"], needs = [Topology]))]
async fn room_is_shared_between_queues_and_freed(cx: Scenario) -> Result {
    let mut node = cx.manager.node("a11", 4);
    allocate(&mut node, "memory", 400);
    cx.manager.add_node(node).await?;
    site(&cx, &[]).await?;
    let (a, b) = (with_memory(&cx).named("a").create().await?, with_memory(&cx).named("b").create().await?);
    let first = cx.manager.start(two_pods(&a)).await?;
    // Its Pods are on the node now, and must not count a second time.
    first.run().await?;
    cx.manager.start(two_pods(&b).generate_name()).await.under_test()?;
    let third = cx.manager.create(two_pods(&a).generate_name()).await?.workload();
    third.eventually(waiting().or(admitted())).await?;
    third.never(admitted()).await?;

    first.succeed().await?;

    third.eventually(assigned(&[("a11", 2)])).await?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["TAS-05"], needs = [Topology]))]
async fn pod_sets_do_not_take_the_same_room(cx: Scenario) -> Result {
    let queue = site(&cx, &[("a11", 2), ("a21", 2)]).await?.create().await?;
    let job = Kind::JobSet.build("train").replicated_jobs(&[("leaders", 1, 2), ("workers", 2, 1)]);

    let job = cx.manager.create(in_one(RACK, job).queue(&queue)).await?;

    job.workload().eventually(admitted()).await?.should(assigned(&[("a11", 2), ("a21", 2)]))?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["TAS-05"], needs = [Topology]))]
async fn job_preempts_for_room_though_quota_is_ample(cx: Scenario) -> Result {
    let queue = site(&cx, &[("a11", 2)]).await?.preempting().create().await?;
    let victim = cx.manager.start(Kind::Job.build("victim").queue(&queue)).await?;
    let urgent = in_one(RACK, Kind::Job.build("urgent")).queue(&queue).pods(2);

    let urgent = cx
        .manager
        .create(urgent.label(names::PRIORITY_CLASS_LABEL, &cx.manager.priority_class("high", 9).await?))
        .await?;

    urgent.workload().eventually(assigned(&[("a11", 2)])).await?;
    victim.workload().is(true_because(Preempted, Reason::InClusterQueue)).await?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["TAS-05"], needs = [Topology], alone = [Controller]))]
async fn assigned_room_is_remembered_through_a_restart(cx: Scenario) -> Result {
    let queue = site(&cx, &[("a11", 3)]).await?.create().await?;
    cx.manager.start(Kind::Job.build("first").queue(&queue).pods(2)).await?;
    let second = cx.manager.create(Kind::Job.build("second").queue(&queue).pods(2)).await?.workload();
    second.eventually(waiting()).await?;

    cx.controller().restart().await?;
    cx.manager.start(Kind::Job.build("sentinel").queue(&queue)).await.under_test()?;

    second.never(admitted()).await?;
    Ok(())
}

/// The holder's Pods never reach the node, so only its Workload tells that the room is free.
#[rstest]
#[test_attr(scenario(proves = ["STR-57"], needs = [Topology]))]
async fn room_that_one_queue_frees_admits_a_job_of_another(cx: Scenario) -> Result {
    let a = site(&cx, &[("a11", 1)]).await?.named("a").create().await?;
    let b = cx.manager.queue().named("b").flavor(cx.manager.site_flavor()).create().await?;
    let holder = cx.manager.start(Kind::Job.build("holder").queue(&a)).await?;
    let workload = cx.manager.create(Kind::Job.build("train").queue(&b)).await?.workload();
    workload.eventually(waiting()).await?;
    // Upstream tries every waiting job again a second after a change to a Node or a queue.
    cx.outlast(Duration::from_secs(2)).await;

    holder.workload().set_active(false).await?;

    workload.eventually(assigned(&[("a11", 1)])).await?;
    Ok(())
}
