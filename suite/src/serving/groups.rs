//! The annotations that a StatefulSet's Pods have, on plain pod groups.

use objects::kueue::ConditionType::{Finished, WaitingForReplacementPods};
use objects::kueue::names::POD_GROUP_NAME_LABEL as NAME;

use super::{SUSPENDING_PARENT, marked_for, preempt, rival};
use crate::prelude::*;

fn serving(pod: Draft) -> Draft {
    pod.annotation("kueue.x-k8s.io/pod-group-serving", "true")
}

fn fast(pod: Draft) -> Draft {
    pod.annotation("kueue.x-k8s.io/pod-group-fast-admission", "true")
}

fn pair(cx: &Scenario, queue: &Queue, change: fn(Draft) -> Draft) -> PodGroup {
    cx.manager.pod_group("serve", 2, queue).member(0, change).member(1, change)
}

/// A Pod that names a suspending parent is gated and has no finalizer, even without a queue.
#[rstest]
#[test_attr(scenario(proves = ["SRV-15"], needs = [StatefulSets]))]
async fn pod_of_a_suspending_parent_is_gated(cx: Scenario) -> Result {
    let pod = cx.manager.create(Kind::Pod.build("a").annotation(SUSPENDING_PARENT, "another")).await?;

    assert_snapshot!(pod.cast::<Pod>().reply().shape(), @r"
    annotations:
      pod-suspending-parent: another
      role-hash: '[role]'
    gates:
    - kueue.x-k8s.io/admission
    ");
    Ok(())
}

/// The first Pod brings a Workload for the whole group, and those that follow start under it.
#[rstest]
#[test_attr(scenario(proves = ["SRV-16"], needs = [StatefulSets]))]
async fn fast_group_is_admitted_with_its_first_pod(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(2).create().await?;
    let group = pair(&cx, &queue, fast);

    group.add(0).await?.eventually(ungated()).await?;

    assert_snapshot!(with_numbered_roles(&group.workload().first(exists()).await?).shape(), @r"
    annotations:
      is-group-workload: 'true'
    finalizers:
    - kueue.x-k8s.io/resource-in-use
    owners:
    - Pod serve-0
    podSets:
      role-0:
        count: 2
        requests:
        - cpu: 1m
    priority: 0
    queueName: main
    ");
    cx.manager.create(rival(&queue, 1)).await?.workload().eventually(waiting()).await?;
    group.add(1).await?.eventually(ungated()).await?;
    group.workload().eventually(owned_by("serve-1")).await?;
    group.workload().always(lacks(WaitingForReplacementPods)).await?;
    Ok(())
}

/// Such a group waits for replacements only when it has no Pod left.
#[rstest]
#[test_attr(scenario(proves = ["SRV-16"], needs = [StatefulSets]))]
async fn fast_group_needs_only_one_pod(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    let group = pair(&cx, &queue, fast).start().await?;

    group.pod(0).fail().await?;
    cx.manager.await_job_controller(Kind::Pod).await?;
    group.workload().always(lacks(WaitingForReplacementPods)).await?;

    group.pod(1).fail().await?;
    group.workload().eventually(true_because(WaitingForReplacementPods, Reason::PodsFailed)).await?;
    cx.manager.create(fast(group.draft(2))).await?.eventually(started()).await?;
    group.workload().eventually(false_because(WaitingForReplacementPods, Reason::PodsReady)).await?;
    Ok(())
}

/// A serving group keeps all its quota and does not finish, even when every Pod has succeeded.
#[rstest]
#[test_attr(scenario(proves = ["SRV-17"], needs = [StatefulSets]))]
async fn serving_group_never_finishes(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(2).create().await?;
    let group = pair(&cx, &queue, serving).start().await?;

    group.pod(0).succeed().await?;
    group.pod(1).succeed().await?;

    let surplus = cx.manager.create(serving(group.draft(2))).await?;
    surplus.gone().await.set_up("RPL-08")?;
    cx.manager.create(rival(&queue, 1)).await?.workload().eventually(waiting()).await?;
    assert_snapshot!(with_numbered_roles(&group.workload().get().await?).contract(), @r"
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
    ");
    group.workload().never(is_true(Finished)).await?;
    Ok(())
}

/// The evicted Pods of a serving group disappear once they have stopped, so that their names can be used again.
#[rstest]
#[test_attr(scenario(proves = ["STR-17"], needs = [StatefulSets]))]
async fn evicted_serving_group_frees_its_names(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(2).preempting().create().await?;
    let group = pair(&cx, &queue, serving).start().await?;
    group.pod(0).run().await?;

    let preemptor = preempt(&cx, &queue, 2).await?;

    group.pod(0).first(marked_for(Reason::Preempted)).await.set_up("RPL-14")?;
    group.pods().eventually(count(0)).await?;
    preemptor.succeed().await?;
    group.workload().gone().await?;
    group.start().await.under_test()?;
    Ok(())
}

/// A name that is too long for a label can be given as an annotation, which wins over the label.
#[rstest]
#[test_attr(scenario(proves = ["SRV-18"], needs = [StatefulSets]))]
async fn group_can_be_named_by_an_annotation(cx: Scenario) -> Result {
    let (queue, name) = (cx.manager.queue().create().await?, "n".repeat(70));
    let group = cx.manager.pod_group("by-label", 2, &queue);
    let unlabelled = group.draft(1).edit(|pod| pod.set_label(NAME, None));
    cx.manager.dry_run(unlabelled.clone().annotation(NAME, "Bad_Name")).await.refused_for(NAME)?;

    let first = cx.manager.create(group.draft(0).annotation(NAME, &name)).await?;
    let second = cx.manager.create(unlabelled.annotation(NAME, &name)).await?;

    first.eventually(started()).await?;
    second.eventually(started()).await?;
    assert_snapshot!(with_numbered_roles(&cx.manager.find(&name).first(exists()).await?).shape(), @r"
    annotations:
      is-group-workload: 'true'
    finalizers:
    - kueue.x-k8s.io/resource-in-use
    owners:
    - Pod by-label-0
    - Pod by-label-1
    podSets:
      role-0:
        count: 2
        requests:
        - cpu: 1m
    priority: 0
    queueName: main
    ");
    group.workload().never_exists().await?;
    let rename = |pod: &mut AnyJob| {
        drop(pod.meta_mut().annotations.get_or_insert_default().insert(NAME.into(), "other".into()))
    };
    second.dry_edit(rename).await.refused_for(NAME)?;
    Ok(())
}
