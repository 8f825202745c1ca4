//! Pods, pod groups and their replacements.

mod ending;
mod eviction;
mod forming;
mod limits;
mod replacing;
mod single_pods;
mod surroundings;

use objects::kueue::{ConditionType::WaitingForReplacementPods, StopPolicy};

use crate::prelude::*;

fn held() -> Expect<Pod> {
    has_finalizer(names::MANAGED_FINALIZER)
}

fn released() -> Expect<Pod> {
    not(held())
}

fn marked_for(reason: impl AsRef<str>) -> Expect<Pod> {
    true_because(names::TERMINATION_TARGET_CONDITION, reason)
}

fn deleted_or_marked() -> Expect<Pod> {
    terminating().or(is_true(names::TERMINATION_TARGET_CONDITION))
}

fn awaits_replacements(reason: Reason) -> Expect<Workload> {
    true_because(WaitingForReplacementPods, reason)
}

fn is_complete_again() -> Expect<Workload> {
    false_because(WaitingForReplacementPods, Reason::PodsReady)
}

fn role_of(pod: &Pod) -> String {
    let annotations = pod.metadata.annotations.as_ref();
    annotations.and_then(|all| all.get(names::ROLE_HASH_ANNOTATION)).cloned().unwrap_or_default()
}

/// Puts a Pod in a second role.
fn bigger(pod: Draft) -> Draft {
    pod.millicpu(2)
}

fn unretriable(pod: Draft) -> Draft {
    pod.annotation(names::RETRIABLE_IN_GROUP_ANNOTATION, "false")
}

/// The ways in which a Workload is evicted.
#[derive(Clone, Copy)]
enum Eviction {
    Preemption,
    Deactivation,
    QueueStop,
}

impl Eviction {
    /// The quota of [`Self::queue`], all of which the preemptor asks for.
    const MILLICPU: i64 = 4;

    async fn queue(cx: &Scenario) -> Step<Queue> {
        cx.manager.queue().millicpu(Self::MILLICPU).preempting().create().await
    }

    fn reason(self) -> Reason {
        match self {
            Self::Preemption => Reason::Preempted,
            Self::Deactivation => Reason::Deactivated,
            Self::QueueStop => Reason::ClusterQueueStopped,
        }
    }

    fn mark(self) -> Expect<Pod> {
        marked_for(format!("WorkloadEvictedDueTo{}", self.reason()))
    }

    /// A snapshot that reads the same for every way of eviction.
    fn redact(self, snapshot: &str) -> String {
        snapshot.replace(self.reason().as_ref(), "[eviction]")
    }

    async fn begin(self, queue: &Queue, workload: &Handle<Workload>) -> Step {
        match self {
            Self::Preemption => {
                let class = workload.cluster().priority_class("urgent", 100).await?;
                let pod = Kind::Pod.build("preemptor").queue(queue).millicpu(Self::MILLICPU);
                workload.cluster().create(pod.label(names::PRIORITY_CLASS_LABEL, &class)).await.map(drop)
            }
            Self::Deactivation => workload.set_active(false).await,
            Self::QueueStop => queue.set_stop_policy(StopPolicy::HoldAndDrain).await,
        }
    }

    /// Takes the cause away, which leaves the whole quota free.
    async fn end(self, queue: &Queue, workload: &Handle<Workload>) -> Step {
        match self {
            Self::Preemption => workload.cluster().find::<Pod>("preemptor").succeed().await,
            Self::Deactivation => workload.set_active(true).await,
            Self::QueueStop => queue.set_stop_policy(StopPolicy::None).await,
        }
    }
}

fn group_contract(workload: &Workload) -> String {
    with_numbered_roles(workload).contract()
}

fn group_shape(workload: &Workload) -> String {
    with_numbered_roles(workload).shape()
}
