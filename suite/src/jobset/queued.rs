//! A JobSet in a queue.

use std::collections::BTreeMap;

use objects::Conditioned;
use objects::kueue::ClusterQueue;

use super::support::{selects_only, train};
use crate::prelude::*;

/// A queued JobSet has one Workload, and starts, stops and finishes as one.
#[rstest]
#[test_attr(scenario(proves = ["JS-14"]))]
async fn queued_job_set_is_one_workload(cx: Scenario) -> Result {
    let queue = cx.manager.queue().flavor(Flavor::new("pool").node_label(POOL)).create().await?;
    let set = cx.manager.start(train(&[("leader", 1, 1), ("workers", 2, 2)]).queue(&queue)).await?;
    let workload = set.workload();
    let pod_sets: BTreeMap<_, _> =
        workload.get().await?.spec.pod_sets.into_iter().map(|it| (it.name, it.count)).collect();
    assert_snapshot!(yaml(&pod_sets), @r"
    leader: 1
    workers: 4
    ");
    assert_snapshot!(workload.first(exists()).await?.shape(), @r"
    finalizers:
    - kueue.x-k8s.io/resource-in-use
    labels:
      job-uid: '[uid]'
    owners:
    - JobSet train (controller)
    podSets:
      leader:
        count: 1
        requests:
        - cpu: 1m
      workers:
        count: 4
        requests:
        - cpu: 1m
    priority: 0
    queueName: main
    ");
    set.pods().eventually(count(5).and(each(selects_only(&[POOL])))).await?;
    assert_snapshot!(set.pods().one(has_label(names::POD_SET_LABEL, "leader")).await?.get().await?.shape(), @r"
    finalizers:
    - batch.kubernetes.io/job-tracking
    labels:
      cluster-queue-name: main
      local-queue-name: main
      podset: leader
    nodeSelector:
      batch-conformance/pool: a
    ");

    workload.set_active(false).await?;
    set.pods().eventually(count(0)).await?;
    workload.eventually(is_false(ConditionType::QuotaReserved)).await?;

    workload.set_active(true).await?;
    set.succeed().await?;
    workload.eventually(true_because(ConditionType::Finished, Reason::Succeeded)).await?;
    cx.manager.all::<Workload>().ever_created().await?.should(count(1))?;
    Ok(())
}

/// After a move to another flavor, the Jobs and their Pods have nothing left of the first.
#[rstest]
#[test_attr(scenario(proves = ["STR-01"]))]
async fn children_forget_an_earlier_flavor(cx: Scenario) -> Result {
    let (first, second) =
        (Flavor::new("first").node_label(POOL).toleration("first"), Flavor::new("second").node_label(ZONE));
    let queue = cx.manager.queue().flavor(first).flavor(second).create().await?;
    let set = cx.manager.start(train(&[("workers", 1, 1)]).queue(&queue)).await?;
    set.pods().one(selects_only(&[POOL])).await?;
    set.workload().set_active(false).await?;
    queue.set_millicpu(0, 0).await?;
    let is_current = |queue: &ClusterQueue| {
        queue
            .condition(ConditionType::Active)
            .is_some_and(|it| it.observed_generation == queue.metadata.generation)
    };
    queue.cluster_queue.eventually(satisfies("it has seen its new quota", is_current)).await?;
    set.pods().eventually(count(0)).await?;
    set.workload().eventually(is_false(ConditionType::QuotaReserved)).await?;

    set.workload().set_active(true).await?;

    let tolerates_first = |pod: &Pod| {
        pod.spec.iter().flat_map(|it| it.tolerations.iter().flatten()).any(|it| *it == toleration("first"))
    };
    let pod = set.pods().one(active()).await?;
    pod.is(selects_only(&[ZONE]).and(has("tolerates the first flavor", tolerates_first, false))).await?;
    set.owned::<Job>().one(exists()).await?.cast().is(selects(ZONE).and(not(selects(POOL)))).await?;
    Ok(())
}
