//! The end of a walk: with every fault healed, all must come to rest.

use std::pin::pin;

use futures::future::{Either, select, try_join_all};
use harness::{Cluster, Expect, Kind, Phase, Result, Step, Stop, count, failed, has, succeeded};
use k8s_openapi::api::core::v1::Pod;
use objects::kueue::{ClusterQueue, Workload};

use super::walk::{Action, Worker};
use super::world::{World, end_job, end_pod, runnable_job, runnable_pod, unless_gone};

impl World {
    pub(super) async fn settle(&mut self) -> Result {
        for worker in Worker::BOTH {
            self.apply(Action::Heal(worker)).await?;
            self.apply(Action::Resume(worker)).await?;
        }
        for job in 0..self.jobs.len() {
            self.apply(Action::SetActive { job, active: true }).await?;
        }
        let workers = try_join_all(Worker::BOTH.map(|worker| self.let_all_succeed(self.worker(worker))));
        match select(pin!(self.every_job_ends()), pin!(workers)).await {
            Either::Left((outcome, _)) => outcome?,
            Either::Right((outcome, _)) => drop(outcome?),
        }
        self.no_quota_is_held().await?;
        for worker in Worker::BOTH {
            self.nothing_is_left(self.worker(worker)).await?;
        }
        for job in &self.jobs {
            unless_gone(job, job.delete()).await?;
        }
        self.nothing_is_left(&self.cx.manager).await
    }

    /// Each wait is for the next one to finish, so a long queue needs no longer time-out.
    async fn every_job_ends(&self) -> Result {
        let workloads = self.cx.manager.all::<Workload>();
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
        for job in &self.jobs {
            unless_gone(job, async { job.eventually(succeeded().or(failed())).await.map(drop) }).await?;
        }
        Ok(())
    }

    /// Never returns, unless the suite loses its hold on the worker.
    async fn let_all_succeed(&self, worker: &Cluster) -> Step {
        let pods = async || -> Step {
            loop {
                let pods = or_none(worker.all::<Pod>().at_least(1, runnable_pod()).await)?;
                try_join_all(pods.iter().map(|pod| end_pod(pod, Phase::Succeeded))).await?;
            }
        };
        let jobs = async |kind: Kind| -> Step {
            loop {
                let jobs = or_none(worker.jobs(kind).at_least(1, runnable_job()).await)?;
                try_join_all(jobs.iter().map(|job| end_job(job, Phase::Succeeded))).await?;
            }
        };
        let played = self.kinds.iter().filter(|kind| kind.is_played()).map(|kind| jobs(*kind));
        futures::try_join!(pods(), try_join_all(played)).map(drop)
    }

    async fn no_quota_is_held(&self) -> Result {
        let reserving = |queue: &ClusterQueue| queue.status.as_ref()?.reserving_workloads;
        for queue in self.federation.worker_queues.iter().chain([&self.federation.queue]) {
            queue.cluster_queue.eventually(has("reservingWorkloads", reserving, Some(0))).await?;
        }
        Ok(())
    }

    /// No orphan, and nothing that a finalizer holds.
    async fn nothing_is_left(&self, cluster: &Cluster) -> Result {
        cluster.all::<Workload>().eventually(count(0)).await?;
        for kind in self.kinds.iter().copied().chain([Kind::Pod]) {
            cluster.jobs(kind).eventually(count(0)).await?;
        }
        Ok(())
    }
}

/// A worker that has nothing to run for a while has done nothing wrong.
fn or_none<T>(found: Step<Vec<T>>) -> Step<Vec<T>> {
    match found {
        Err(Stop::Failed { .. }) => Ok(Vec::new()),
        other => other,
    }
}
