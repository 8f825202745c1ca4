//! Deployments, StatefulSets, and the serving pod groups that they rest on.

mod deployments;
mod groups;
mod scaling;
mod server;
mod stateful_sets;
mod webhooks;

use crate::prelude::*;

const SUSPENDING_PARENT: &str = "kueue.x-k8s.io/pod-suspending-parent";

fn marked_for(reason: Reason) -> Expect<Pod> {
    true_because(names::TERMINATION_TARGET_CONDITION, format!("WorkloadEvictedDueTo{reason}"))
}

fn in_queue(queue: impl AsRef<str>) -> Expect<Workload> {
    has("queueName", |workload: &Workload| workload.spec.queue_name.clone(), queue.as_ref().to_owned())
}

/// A plain Pod that wants this much quota.
fn rival(queue: &Queue, millicpu: i64) -> Draft {
    Kind::Pod.build("rival").queue(queue).millicpu(millicpu)
}

/// Creates a rival of a higher priority.
async fn preempt(cx: &Scenario, queue: &Queue, millicpu: i64) -> Step<Handle<AnyJob>> {
    let class = cx.manager.priority_class("urgent", 100).await?;
    cx.manager.create(rival(queue, millicpu).label(names::PRIORITY_CLASS_LABEL, &class)).await
}
