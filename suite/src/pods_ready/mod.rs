//! Waiting for Pods to be ready (RDY).

mod blocking;
mod condition;
mod recovery;
mod timeouts;

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use objects::Conditioned;
use objects::kueue::ConditionType::{Evicted, PodsReady};

use crate::prelude::*;

const SECOND: Duration = Duration::from_secs(1);

fn time_of(workload: &Workload, type_: ConditionType) -> Timestamp {
    workload.condition(type_).map_or(Timestamp::UNIX_EPOCH, |it| it.last_transition_time.0)
}

fn timed_out() -> Expect<Workload> {
    true_because(Evicted, Reason::PodsReadyTimeout)
}

fn awaits_start() -> Expect<Workload> {
    false_because(PodsReady, Reason::WaitForStart)
}

fn awaits_recovery() -> Expect<Workload> {
    false_because(PodsReady, Reason::WaitForRecovery)
}

/// Two Pods, as a group or as a Job that replaces a failed one.
enum Pair {
    Job(Handle<AnyJob>),
    Group(PodGroup),
}

impl Pair {
    async fn start(cx: &Scenario, kind: Kind) -> Step<Self> {
        let queue = cx.manager.queue().create().await?;
        if kind == Kind::Pod {
            return Ok(Self::Group(cx.manager.pod_group("train", 2, &queue).start().await?));
        }
        let job = kind.build("train").queue(&queue).pods(2).job_spec(|spec| spec.backoff_limit = Some(1));
        Ok(Self::Job(cx.manager.start(job).await?))
    }

    fn workload(&self) -> Handle<Workload> {
        match self {
            Self::Job(job) => job.workload(),
            Self::Group(group) => group.workload(),
        }
    }

    async fn pods(&self) -> Step<Vec<Handle<Pod>>> {
        let pods = match self {
            Self::Job(job) => job.pods(),
            Self::Group(group) => group.pods(),
        };
        pods.at_least(2, active()).await
    }

    async fn run(&self) -> Step<Vec<Handle<Pod>>> {
        let pods = self.pods().await?;
        futures::future::try_join_all(pods.iter().map(Handle::<Pod>::run)).await?;
        Ok(pods)
    }

    async fn replace_lost_pod(&self) -> Step {
        match self {
            Self::Job(job) => job.pods().one(in_phase(Phase::Pending)).await?.run().await,
            Self::Group(group) => group.add(2).await?.run().await,
        }
    }
}
