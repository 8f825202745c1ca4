//! The ways in which a group ends.

use objects::kueue::ConditionType::Finished;

use super::{
    awaits_replacements, bigger, deleted_or_marked, group_contract, group_shape, held, marked_for, released,
    role_of, unretriable,
};
use crate::prelude::*;

fn reclaims_only(role: String, count: i32) -> Expect<Workload> {
    let spare = |workload: &Workload| {
        let roles = workload.status().reclaimable_pods.iter().filter(|role| role.count > Some(0));
        roles.map(|role| (role.name.clone(), role.count.unwrap_or(0))).collect()
    };
    has("reclaimablePods", spare, vec![(role, count)])
}

/// A Pod that succeeds gives up its quota at once, but keeps the finalizer while the group goes on.
#[rstest]
#[test_attr(scenario(proves = ["RPL-17"]))]
async fn succeeded_pod_is_reclaimable(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(3).create().await?;
    let group = cx.manager.pod_group("train", 2, &queue).member(1, bigger).start().await?;
    let rival = cx.manager.create(bigger(Kind::Pod.build("rival").queue(&queue))).await?;
    rival.workload().eventually(waiting()).await?;

    group.pod(1).succeed().await?;

    let workload = group.workload().eventually(reclaims_only(role_of(&group.pod(1).get().await?), 1)).await?;
    assert_snapshot!(group_contract(&workload), @r"
    admission:
      clusterQueue: main
      podSetAssignments:
      - count: 1
        flavors:
          cpu: main
        name: role-0
        resourceUsage:
          cpu: 1m
      - count: 1
        flavors:
          cpu: main
        name: role-1
        resourceUsage:
          cpu: 2m
    conditions:
      Admitted: True/Admitted
      QuotaReserved: True/QuotaReserved
    reclaimablePods:
    - count: 1
      name: role-1
    ");
    rival.eventually(started()).await?;
    group.pod(1).always(held()).await?;
    group.workload().never(is_true(Finished)).await?;
    Ok(())
}

/// The group finishes when its successes, a replacement's included, reach the total count.
#[rstest]
#[test_attr(scenario(proves = ["RPL-17"]))]
async fn group_finishes_when_enough_pods_succeed(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(2).create().await?;
    let group = cx.manager.pod_group("train", 2, &queue).start().await?;
    group.pod(0).succeed().await?;
    group.pod(1).fail().await?;
    // So that the loss is noted in every run, and not only when the controller is faster than the replacement.
    cx.manager.await_job_controller(Kind::Pod).await?;
    let replacement = group.add(2).await?;
    replacement.eventually(ungated()).await?;
    group.workload().never(is_true(Finished)).await?;

    replacement.succeed().await?;

    let is_let_go = not(has_finalizer(names::RESOURCE_IN_USE_FINALIZER));
    let finished =
        group.workload().eventually(true_because(Finished, Reason::Succeeded).and(is_let_go)).await?;
    assert_snapshot!(group_shape(&finished), @r"
    annotations:
      is-group-workload: 'true'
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
    group.pods().eventually(each(released())).await?;
    cx.manager.start(bigger(Kind::Pod.build("next").queue(&queue))).await?;
    group.pods().never(deleted_or_marked()).await?;
    Ok(())
}

/// A group that has finished and gone leaves nothing to a new group of the same name.
#[rstest]
#[test_attr(scenario(proves = ["RPL-06", "RPL-17"]))]
async fn later_group_of_the_same_name_starts_from_nothing(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(2).create().await?;
    for _round in 0..2 {
        let group = cx.manager.pod_group("train", 2, &queue).start().await?;
        let workload = group.workload().pin().await?;
        group.pod(0).succeed().await?;
        workload.eventually(reclaims_only(role_of(&group.pod(0).get().await?), 1)).await?;
        workload.never(is_true(Finished)).await?;

        group.pod(1).succeed().await?;
        workload.eventually(true_because(Finished, Reason::Succeeded)).await?;
        group.pod(0).delete().await?;
        group.pod(1).delete().await?;
        group.pods().eventually(count(0)).await?;
        workload.gone().await?;
    }
    Ok(())
}

/// A restart forgets neither a group's successes nor its vacancies.
#[rstest]
#[test_attr(scenario(proves = ["RPL-10", "RPL-17"], alone = [Controller]))]
async fn group_carries_on_after_a_restart(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(2).create().await?;
    let group = cx.manager.pod_group("train", 2, &queue).start().await?;
    group.pod(0).succeed().await?;
    group.pod(1).fail().await?;
    group.workload().eventually(awaits_replacements(Reason::PodsFailed)).await?;

    cx.controller().restart().await?;

    let replacement = group.add(2).await?;
    replacement.eventually(ungated()).await?;
    group.pod(1).eventually(released()).await?;
    replacement.succeed().await?;
    group.workload().eventually(true_because(Finished, Reason::Succeeded)).await?;
    group.workload().never(is_true(ConditionType::Evicted)).await?;
    Ok(())
}

/// Once the Workload is finished, a Pod is released even if the others have disappeared meanwhile.
#[rstest]
#[test_attr(scenario(proves = ["RPL-17"]))]
async fn finished_group_is_released_without_a_recount(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    let group = cx.manager.pod_group("train", 2, &queue).start().await?;
    let (first, second) = (group.pod(0), group.pod(1));
    let release = cx.manager.block(Write::update(Resource::Pod).named(second.name())).await?;
    first.succeed().await?;
    first.delete().await?;
    second.succeed().await?;
    group.workload().eventually(true_because(Finished, Reason::Succeeded)).await?;
    first.gone().await?;
    second.delete().await?;
    second.is(held()).await?;

    release.release().await?;

    second.gone().await?;
    group.workload().gone().await?;
    Ok(())
}

/// An unretriable group finishes once none of its Pods is left to run, and not before.
#[rstest]
#[test_attr(scenario(proves = ["RPL-18"]))]
async fn unretriable_group_finishes_with_its_last_pod(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    let group =
        cx.manager.pod_group("train", 2, &queue).member(0, unretriable).member(1, bigger).start().await?;

    group.pod(0).fail().await?;
    group.await_controller(1).await?;
    group.workload().never(is_true(Finished)).await?;
    group.pod(1).succeed().await?;

    group.workload().eventually(is_true(Finished)).await?;
    group.pods().eventually(each(released())).await?;
    assert_snapshot!(group.pod(0).get().await?.shape(), @r"
    annotations:
      pod-group-total-count: '2'
      retriable-in-group: 'false'
      role-hash: '[role]'
    labels:
      cluster-queue-name: main
      local-queue-name: main
      managed: 'true'
      pod-group-name: train
      podset: '[role]'
      queue-name: main
    ");
    Ok(())
}

/// Marking a Pod as unretriable ends a group that waits for replacements.
#[rstest]
#[test_attr(scenario(proves = ["RPL-18"]))]
async fn waiting_group_can_be_made_unretriable(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    let group = cx.manager.pod_group("train", 2, &queue).start().await?;
    group.pod(0).succeed().await?;
    group.pod(1).fail().await?;
    group.workload().eventually(awaits_replacements(Reason::PodsFailed).and(not(is_true(Finished)))).await?;

    let mark = [(names::RETRIABLE_IN_GROUP_ANNOTATION.to_owned(), "false".to_owned())];
    group.pod(1).edit(|pod| pod.metadata.annotations.get_or_insert_default().extend(mark.clone())).await?;

    group.workload().eventually(is_true(Finished)).await?;
    group.pods().eventually(each(released())).await?;
    Ok(())
}

/// An unretriable group whose Pods all fail is not reported as a success.
#[rstest]
#[test_attr(scenario(proves = ["STR-03"]))]
async fn failed_unretriable_group_is_reported_as_failed(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    let group = cx.manager.pod_group("train", 2, &queue).member(0, unretriable).start().await?;

    group.pod(0).fail().await?;
    group.pod(1).fail().await?;

    group.workload().eventually(is_true(Finished)).await?.should(true_because(Finished, Reason::Failed))?;
    Ok(())
}

/// Deleting the Workload deletes every Pod of its group, finished or not, and no other group's.
#[rstest]
#[test_attr(scenario(proves = ["RPL-19"]))]
async fn deleting_the_workload_ends_the_group(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    let group = cx.manager.pod_group("train", 4, &queue).start().await?;
    let namesake = group.on(&cx.manager.other_namespace("decoy")).add(0).await?;
    let neighbour = cx.manager.pod_group("train-on", 2, &queue).add(0).await?;
    group.pod(0).succeed().await?;
    group.pod(1).fail().await?;
    group.pod(2).run().await?;

    group.workload().delete().await?;

    for index in 0..4 {
        assert_snapshot!(group.pod(index).first(marked_for("WorkloadDeleted")).await?.shape(), @r"
        TerminationTarget: True/WorkloadDeleted
        annotations:
          pod-group-total-count: '4'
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
        group.pod(index).gone().await?;
    }
    group.workload().gone().await?;
    namesake.never(deleted_or_marked().or(released())).await?;
    neighbour.never(deleted_or_marked().or(released())).await?;
    cx.manager.all::<Workload>().ever_created().await?.should(count(1))?;
    Ok(())
}

/// A group that is still gated goes with its Workload too, and does not form again on the way.
#[rstest]
#[test_attr(scenario(proves = ["RPL-19"]))]
async fn deleted_workload_of_a_gated_group_is_not_recreated(cx: Scenario) -> Result {
    let group = cx.manager.pod_group("train", 2, "missing").create().await?;

    group.workload().delete().await?;

    for pod in [group.pod(0), group.pod(1)] {
        pod.first(marked_for("WorkloadDeleted")).await?;
        pod.gone().await?;
    }
    group.workload().gone().await?;
    cx.manager.await_job_controller(Kind::Pod).await?;
    cx.manager.all::<Workload>().ever_created().await?.should(exactly(1, named("train")))?;
    Ok(())
}
