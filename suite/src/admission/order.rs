//! Which of several waiting Workloads goes first.

use k8s_openapi::api::scheduling::v1::PriorityClass;
use objects::kueue::{PriorityClassRef, QueueingStrategy, StopPolicy};

use super::{inadmissible, pending_workloads, reserved, stop_cluster_queue};
use crate::prelude::*;

/// Fills the queue but for one Pod. Returns a head that needs two, and a later Job that needs one.
async fn block_the_head(cx: &Scenario, queue: QueueBuilder) -> Result<(Queue, [Handle<AnyJob>; 2])> {
    let queue = queue.millicpu(2).create().await?;
    cx.manager.start(Kind::Job.build("running").queue(&queue)).await?;
    let head = cx.manager.create(Kind::Job.build("head").pods(2).queue(&queue)).await?;
    head.workload().eventually(waiting()).await?;
    cx.next_second().await;
    let later = cx.manager.create(Kind::Job.build("later").queue(&queue)).await?;
    Ok((queue, [head, later]))
}

/// By default a Job that fits passes a head that does not.
#[rstest]
#[test_attr(scenario(proves = ["ADM-08"]))]
async fn best_effort_fifo_passes_a_blocked_head(cx: Scenario) -> Result {
    let (_, [head, later]) = block_the_head(&cx, cx.manager.queue()).await?;
    later.workload().eventually(admitted()).await?;
    head.workload().never(reserved()).await?;
    Ok(())
}

/// Under `StrictFIFO` a Job that fits waits until the head is gone.
#[rstest]
#[test_attr(scenario(proves = ["ADM-08"]))]
async fn strict_fifo_waits_behind_a_blocked_head(cx: Scenario) -> Result {
    let strict = cx.manager.queue().edit(|spec| spec.queueing_strategy = Some(QueueingStrategy::StrictFifo));
    let (queue, [head, later]) = block_the_head(&cx, strict).await?;
    queue.cluster_queue.eventually(pending_workloads(2)).await?;
    later.workload().never(reserved()).await?;

    head.delete().await?;

    later.workload().eventually(admitted()).await?;
    Ok(())
}

fn priority(value: i32, source: Option<PriorityClassRef>) -> Expect<Workload> {
    has("priority", |workload: &Workload| workload.spec.priority, Some(value)).and(has(
        "priorityClassRef",
        |workload: &Workload| workload.spec.priority_class_ref.clone(),
        source,
    ))
}

/// A WorkloadPriorityClass goes before the Pods' PriorityClass, and without either the priority is 0.
#[rstest]
#[test_attr(scenario(proves = ["ADM-09"]))]
async fn priority_comes_from_the_first_class_named(cx: Scenario) -> Result {
    let for_workloads = cx.manager.priority_class("workloads", 5).await?;
    let for_pods = cx.manager.unique("pods");
    let mut class = PriorityClass { value: 7.into(), ..PriorityClass::default() };
    class.metadata.name = Some(for_pods.clone());
    cx.manager.create(class).await?;
    let plain = |name| Kind::Job.build(name).queue("nowhere");
    let classed = |name| plain(name).pod_spec(|pod| pod.priority_class_name = Some(for_pods.clone()));

    let both = cx.manager.create(classed("both").label(names::PRIORITY_CLASS_LABEL, &for_workloads)).await?;
    let pods_only = cx.manager.create(classed("pods-only")).await?;
    let neither = cx.manager.create(plain("neither")).await?;

    let source = PriorityClassRef::workload_priority_class(for_workloads);
    let workload = both.workload().first(exists()).await?;
    workload.should(priority(5, Some(source)))?;
    assert_snapshot!(yaml(&workload.spec.priority_class_ref), @r"
    group: kueue.x-k8s.io
    kind: WorkloadPriorityClass
    name: workloads
    ");
    let source = PriorityClassRef::pod_priority_class(for_pods);
    pods_only.workload().first(exists()).await?.should(priority(7, Some(source)))?;
    neither.workload().first(exists()).await?.should(priority(0, None))?;
    Ok(())
}

/// A job's priority class can be set while it waits, and changed. It cannot be removed, or set on a running job.
#[rstest]
#[test_attr(scenario(proves = ["ADM-25"], kinds = Kind::is_job_or_pod))]
async fn priority_follows_the_label(cx: Scenario, kind: Kind) -> Result {
    const LABEL: &str = names::PRIORITY_CLASS_LABEL;
    let queue = cx.manager.queue().create().await?;
    let running = cx.manager.start(kind.build("running").queue(&queue)).await?;
    let waiting = cx.manager.create(kind.build("waiting").queue("nowhere")).await?;
    let workload = waiting.workload().pin().await?;

    for (name, value) in [("high", 5), ("low", 1)] {
        let class = cx.manager.priority_class(name, value).await?;
        running.dry_edit(|job| job.set_label(LABEL, Some(&class))).await.refused_for(LABEL)?;
        waiting.set_label(LABEL, &class).await?;
        workload.eventually(priority(value, Some(PriorityClassRef::workload_priority_class(class)))).await?;
    }
    waiting.dry_edit(|job| job.set_label(LABEL, None)).await.refused_for(LABEL)?;
    Ok(())
}

/// With room for two of three, the highest priority is admitted, and then the older of the others.
#[rstest]
#[test_attr(scenario(proves = ["ADM-09"]))]
async fn higher_priority_goes_first_then_the_older(cx: Scenario) -> Result {
    let high = cx.manager.priority_class("high", 5).await?;
    let queue = cx.manager.queue().millicpu(2).create().await?;
    stop_cluster_queue(&queue, StopPolicy::Hold).await?;
    let submit = async |job: Draft| -> Result<_> {
        let workload = cx.manager.create(job.queue(&queue)).await?.workload();
        workload.eventually(inadmissible()).await?;
        Ok(workload)
    };
    let older = submit(Kind::Job.build("older")).await?;
    cx.next_second().await;
    let newer = submit(Kind::Job.build("newer")).await?;
    let urgent = submit(Kind::Job.build("urgent").label(names::PRIORITY_CLASS_LABEL, &high)).await?;
    queue.cluster_queue.eventually(pending_workloads(3)).await?;

    stop_cluster_queue(&queue, StopPolicy::None).await?;

    urgent.eventually(admitted()).await?;
    older.eventually(admitted()).await?;
    newer.eventually(waiting()).await?;
    Ok(())
}
