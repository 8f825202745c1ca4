//! The gate, and the life of a Pod that is queued by itself.

use objects::kueue::CheckState;
use objects::kueue::ConditionType::{Finished, QuotaReserved, WaitingForReplacementPods};

use super::{Eviction, held, marked_for, released, role_of};
use crate::prelude::*;

/// Whether a Pod is queued by itself, or as a group of one.
#[derive(Clone, Copy)]
enum Queued {
    Alone,
    AsGroup,
}

impl Queued {
    fn pod(self, cx: &Scenario, queue: impl AsRef<str>) -> Draft {
        match self {
            Self::Alone => Kind::Pod.build("a").queue(queue),
            Self::AsGroup => cx.manager.pod_group("train", 1, queue).draft(0),
        }
    }
}

/// A queued Pod is gated, held and labelled in the reply to its creation.
#[rstest]
#[case::single(Queued::Alone)]
#[case::group(Queued::AsGroup)]
#[test_attr(scenario(proves = ["RPL-01"]))]
async fn queued_pod_is_created_gated(cx: Scenario, #[case] queued: Queued) -> Result {
    let pod = cx.manager.create(queued.pod(&cx, "main")).await?;

    assert_snapshot!(pod.reply().contract(), @r"
    gates:
    - kueue.x-k8s.io/admission
    queue: main
    ");
    let has_role = has("has a role-hash", |pod| !role_of(pod).is_empty(), true);
    pod.cast::<Pod>().reply().should(held().and(has_label(names::MANAGED_LABEL, "true")).and(has_role))?;
    let shape = pod.cast::<Pod>().reply().shape();
    match queued {
        Queued::Alone => assert_snapshot!(shape, @r"
        annotations:
          role-hash: '[role]'
        finalizers:
        - kueue.x-k8s.io/managed
        gates:
        - kueue.x-k8s.io/admission
        labels:
          managed: 'true'
          queue-name: main
        "),
        Queued::AsGroup => assert_snapshot!(shape, @r"
        annotations:
          pod-group-total-count: '1'
          role-hash: '[role]'
        finalizers:
        - kueue.x-k8s.io/managed
        gates:
        - kueue.x-k8s.io/admission
        labels:
          managed: 'true'
          pod-group-name: train
          queue-name: main
        "),
    }
    Ok(())
}

/// Reserved quota is not enough: the gate goes only once the Workload is admitted.
#[rstest]
#[case::single(Queued::Alone)]
#[case::group(Queued::AsGroup)]
#[test_attr(scenario(proves = ["RPL-01"]))]
async fn gate_stays_until_admission(cx: Scenario, #[case] queued: Queued) -> Result {
    let check = cx.manager.admission_check("approval").await?;
    let queue = cx.manager.queue().check(check.name()).create().await?;
    let pod = cx.manager.create(queued.pod(&cx, &queue)).await?.cast::<Pod>();

    pod.workload().eventually(is_true(QuotaReserved)).await?;
    cx.manager.await_job_controller(Kind::Pod).await?;
    pod.always(gated()).await?;

    pod.workload().set_check(&check, CheckState::Ready).await?;
    let shape = pod.eventually(ungated().and(held())).await?.shape();
    match queued {
        Queued::Alone => assert_snapshot!(shape, @r"
        annotations:
          role-hash: '[role]'
        finalizers:
        - kueue.x-k8s.io/managed
        labels:
          cluster-queue-name: main
          local-queue-name: main
          managed: 'true'
          podset: main
          queue-name: main
        "),
        Queued::AsGroup => assert_snapshot!(shape, @r"
        annotations:
          pod-group-total-count: '1'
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
        "),
    }
    Ok(())
}

/// A Pod's end finishes its Workload, which is not made again, and nothing waits for a replacement.
#[rstest]
#[case::succeeded(Reason::Succeeded)]
#[case::failed(Reason::Failed)]
#[test_attr(scenario(proves = ["RPL-02"]))]
async fn single_pod_finishes_its_workload(cx: Scenario, #[case] outcome: Reason) -> Result {
    let queue = cx.manager.queue().millicpu(1).create().await?;
    let pod = cx.manager.start(Kind::Pod.build("a").queue(&queue)).await?.cast::<Pod>();

    if outcome == Reason::Succeeded {
        pod.succeed().await?
    } else {
        pod.fail().await?
    }

    assert_snapshot!(pod.workload().first(exists()).await?.shape(), @r"
    finalizers:
    - kueue.x-k8s.io/resource-in-use
    labels:
      job-uid: '[uid]'
    owners:
    - Pod a (controller)
    podSets:
      main:
        count: 1
        requests:
        - cpu: 1m
    priority: 0
    queueName: main
    ");
    let finished = pod.workload().eventually(true_because(Finished, outcome)).await?;
    assert_snapshot!(finished.contract().replace(outcome.as_ref(), "[outcome]"), @r"
    admission:
      clusterQueue: main
      podSetAssignments:
      - count: 1
        flavors:
          cpu: main
        name: main
        resourceUsage:
          cpu: 1m
    conditions:
      Admitted: True/Admitted
      Finished: True/[outcome]
      QuotaReserved: True/QuotaReserved
    ");
    assert_snapshot!(pod.eventually(released()).await?.shape(), @r"
    annotations:
      role-hash: '[role]'
    labels:
      cluster-queue-name: main
      local-queue-name: main
      managed: 'true'
      podset: main
      queue-name: main
    ");
    pod.workload().delete().await?;
    pod.workload().gone().await?;
    cx.manager.start(Kind::Pod.build("next").queue(&queue)).await?;
    pod.owned::<Workload>().ever_created().await?.should(count(1))?;
    pod.workload().always(lacks(WaitingForReplacementPods)).await?;
    pod.never_deleted().await?;
    Ok(())
}

/// A Pod that has ended before it had a Workload is released, and gets none.
#[rstest]
#[test_attr(scenario(proves = ["RPL-02"]))]
async fn ended_pod_without_a_workload_is_released(cx: Scenario) -> Result {
    let creation = cx.manager.block(Write::create(Resource::Workload)).await?;
    let pod = cx.manager.create(Kind::Pod.build("a").queue("main")).await?.cast::<Pod>();

    pod.edit_status(|pod| pod.status.get_or_insert_default().phase = Some(Phase::Failed.to_string())).await?;

    pod.eventually(released()).await?;
    creation.release().await?;
    pod.set_label("touched", "yes").await?;
    cx.manager.await_job_controller(Kind::Pod).await?;
    pod.workload().never_exists().await?;
    Ok(())
}

/// A Pod that is deleted while it waits disappears, and so does its Workload.
#[rstest]
#[test_attr(scenario(proves = ["RPL-02"]))]
async fn waiting_pod_disappears_with_its_workload(cx: Scenario) -> Result {
    let pod = cx.manager.create(Kind::Pod.build("a").queue("missing")).await?;
    let workload = pod.workload().pin().await?;

    pod.delete().await?;

    pod.gone().await?;
    workload.gone().await?;
    workload.always(lacks(WaitingForReplacementPods)).await?;
    Ok(())
}

/// An evicted Pod is told why, deleted and released, and leaves no Workload behind.
#[rstest]
#[case::preempted(Eviction::Preemption)]
#[case::deactivated(Eviction::Deactivation)]
#[case::queue_stopped(Eviction::QueueStop)]
#[test_attr(scenario(proves = ["RPL-03"]))]
async fn evicted_pod_is_marked_and_deleted(cx: Scenario, #[case] eviction: Eviction) -> Result {
    let queue = Eviction::queue(&cx).await?;
    let pod = cx.manager.start(Kind::Pod.build("a").queue(&queue)).await?.cast::<Pod>();
    pod.run().await?;

    eviction.begin(&queue, &pod.workload()).await?;

    assert_snapshot!(eviction.redact(&pod.first(eviction.mark()).await?.shape()), @r"
    TerminationTarget: True/WorkloadEvictedDueTo[eviction]
    annotations:
      role-hash: '[role]'
    finalizers:
    - kueue.x-k8s.io/managed
    labels:
      cluster-queue-name: main
      local-queue-name: main
      managed: 'true'
      podset: main
      queue-name: main
    ");
    pod.gone().await?;
    pod.workload().gone().await?;
    Ok(())
}

/// A Pod whose Workload is deleted is told so, deleted and released.
#[rstest]
#[case::running(1)]
#[case::waiting(0)]
#[test_attr(scenario(proves = ["RPL-03"]))]
async fn pod_goes_with_its_deleted_workload(cx: Scenario, #[case] quota: i64) -> Result {
    let queue = cx.manager.queue().millicpu(quota).create().await?;
    let pod = cx.manager.create(Kind::Pod.build("a").queue(&queue)).await?.cast::<Pod>();
    if quota > 0 {
        pod.run().await?;
    }

    pod.workload().delete().await?;

    pod.first(marked_for("WorkloadDeleted")).await?;
    pod.gone().await?;
    pod.owned::<Workload>().eventually(count(0)).await?;
    Ok(())
}

/// Removing the gate by hand gets a Pod deleted, not admitted.
#[rstest]
#[test_attr(scenario(
    proves = ["RPL-03"],
    waives = [StartedOnlyWhenAdmitted: "the scenario itself removes the gate"],
))]
async fn pod_ungated_by_hand_is_deleted(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(0).create().await?;
    let pod = cx.manager.create(Kind::Pod.build("a").queue(&queue)).await?.cast::<Pod>();
    pod.workload().eventually(waiting()).await?;

    pod.edit(|pod| pod.spec.get_or_insert_default().scheduling_gates = None).await?;

    assert_snapshot!(pod.first(marked_for("NotAdmitted")).await?.shape(), @r"
    TerminationTarget: True/NotAdmitted
    annotations:
      role-hash: '[role]'
    finalizers:
    - kueue.x-k8s.io/managed
    labels:
      managed: 'true'
      queue-name: main
    ");
    pod.gone().await?;
    Ok(())
}
