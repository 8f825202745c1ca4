//! The end of a walk: with every fault healed, all must come to rest.

use std::pin::pin;

use futures::future::{Either, select, try_join_all};
use harness::{
    AnyJob, Cluster, Expect, Handle, Kind, Phase, Queue, Result, Step, Stop, count, failed, has, succeeded,
};
use k8s_openapi::api::core::v1::Pod;
use objects::kueue::{ClusterQueue, Workload};

use super::steering::{end_job, end_pod, runnable_job, runnable_pod, unless_gone};

/// `meanwhile` is what lets the jobs end.
pub(super) async fn every_job_ends<T>(
    cluster: &Cluster,
    jobs: &[Handle<AnyJob>],
    meanwhile: impl Future<Output = Step<T>>,
) -> Result {
    let ends = async {
        every_workload_finishes(cluster).await?;
        for job in jobs {
            unless_gone(job, async { job.eventually(succeeded().or(failed())).await.map(drop) }).await?;
        }
        Ok(())
    };
    match select(pin!(ends), pin!(meanwhile)).await {
        Either::Left((outcome, _)) => outcome,
        Either::Right((outcome, _)) => Ok(outcome.map(drop)?),
    }
}

/// Each wait is for the next one to finish, so a long queue needs no longer time-out.
async fn every_workload_finishes(cluster: &Cluster) -> Result {
    let workloads = cluster.all::<Workload>();
    let unfinished = |all: &Vec<Workload>| -> Vec<String> {
        all.iter().filter(|it| !it.is_finished()).filter_map(|it| it.metadata.name.clone()).collect()
    };
    let mut left = unfinished(&workloads.get().await?).len();
    while left > 0 {
        let fewer = Expect::new(
            format!("fewer than {left} are unfinished"),
            move |all| unfinished(all).len() < left,
            move |all| format!("unfinished: {}", unfinished(all).join(", ")),
        );
        left = unfinished(&workloads.eventually(fewer).await?).len();
    }
    Ok(())
}

/// Never returns, unless the suite loses its hold on the cluster.
pub(super) async fn let_all_succeed(cluster: &Cluster, kinds: &[Kind]) -> Step {
    let pods = async || -> Step {
        loop {
            let pods = or_none(cluster.all::<Pod>().at_least(1, runnable_pod()).await)?;
            try_join_all(pods.iter().map(|pod| end_pod(pod, Phase::Succeeded))).await?;
        }
    };
    let jobs = async |kind: Kind| -> Step {
        loop {
            let jobs = or_none(cluster.jobs(kind).at_least(1, runnable_job()).await)?;
            try_join_all(jobs.iter().map(|job| end_job(job, Phase::Succeeded))).await?;
        }
    };
    let played = kinds.iter().filter(|kind| kind.is_played()).map(|kind| jobs(*kind));
    futures::try_join!(pods(), try_join_all(played)).map(drop)
}

pub(super) async fn no_quota_is_held(queues: impl IntoIterator<Item = &Queue>) -> Result {
    let reserving = |queue: &ClusterQueue| queue.status.as_ref()?.reserving_workloads;
    for queue in queues {
        queue.cluster_queue.eventually(has("reservingWorkloads", reserving, Some(0))).await?;
    }
    Ok(())
}

pub(super) async fn remove(jobs: &[Handle<AnyJob>]) -> Step {
    for job in jobs {
        unless_gone(job, job.delete()).await?;
    }
    Ok(())
}

/// No orphan, and nothing that a finalizer holds.
pub(super) async fn nothing_is_left(cluster: &Cluster, kinds: &[Kind]) -> Result {
    cluster.all::<Workload>().eventually(count(0)).await?;
    for kind in kinds.iter().copied().chain([Kind::Pod]) {
        cluster.jobs(kind).eventually(count(0)).await?;
    }
    Ok(())
}

/// A cluster that has nothing to run for a while has done nothing wrong.
fn or_none<T>(found: Step<Vec<T>>) -> Step<Vec<T>> {
    match found {
        Err(Stop::Failed { .. }) => Ok(Vec::new()),
        other => other,
    }
}
