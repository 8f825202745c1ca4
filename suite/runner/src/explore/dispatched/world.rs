//! Carries out the steps. A step that has nothing to act on, such as a Pod that is gone, does nothing.

use futures::future::try_join_all;
use harness::{AnyJob, Cluster, ClusterName, Federation, Handle, Kind, Phase, Result, Scenario, Step};
use k8s_openapi::api::core::v1::Pod;
use objects::kueue::{StopPolicy, names};

use super::walk::{Action, Worker};
use crate::explore::settle::{every_job_ends, let_all_succeed, no_quota_is_held, nothing_is_left, remove};
use crate::explore::steering::{end_job, end_pod, runnable_job, runnable_pod, unless_gone};

/// Less than both workers hold, and more than one does: jobs wait on the manager and on the workers.
const MANAGER_MILLICPU: i64 = 6;
const WORKER_MILLICPU: i64 = 4;

pub(crate) struct World {
    cx: Scenario,
    federation: Federation,
    /// By the number that the walk gave them.
    jobs: Vec<Handle<AnyJob>>,
    /// The kinds that the walk submits. It must be able to end each job.
    pub(crate) kinds: Vec<Kind>,
    urgent: String,
}

impl World {
    pub(crate) async fn create(cx: &Scenario) -> Result<Self> {
        let federation = cx
            .federation()
            .manager(cx.manager.queue().millicpu(MANAGER_MILLICPU).preempting())
            .worker(cx.worker1.queue().millicpu(WORKER_MILLICPU))
            .worker(cx.worker2.queue().millicpu(WORKER_MILLICPU))
            .create()
            .await?;
        let urgent = cx.manager.priority_class("urgent", 100).await?;
        cx.worker1.priority_class("urgent", 100).await?;
        cx.worker2.priority_class("urgent", 100).await?;
        let kinds = cx.dispatched_kinds().into_iter().filter(|kind| kind.ends()).collect();
        Ok(Self { cx: cx.clone(), federation, jobs: Vec::new(), kinds, urgent })
    }

    pub(crate) async fn apply(&mut self, action: Action) -> Result {
        let link = |worker: Worker| &self.federation.connections[worker as usize];
        match action {
            Action::Submit { job, kind, urgent } => {
                let mut draft = kind.build(&format!("job{job}")).queue(&self.federation);
                if matches!(kind, Kind::Job | Kind::JobSet) {
                    draft = draft.pods(2);
                }
                if urgent {
                    draft = draft.label(names::PRIORITY_CLASS_LABEL, &self.urgent);
                }
                self.jobs.push(self.cx.manager.create(draft).await?);
            }
            Action::Delete { job } => unless_gone(&self.jobs[job], self.jobs[job].delete()).await?,
            Action::SetActive { job, active } => {
                unless_gone(&self.jobs[job], self.jobs[job].workload().set_active(active)).await?;
            }
            Action::EndPod { worker, outcome } => self.end_oldest(self.worker(worker), outcome).await?,
            Action::Drain(worker) => self.set_stop_policy(worker, StopPolicy::HoldAndDrain).await?,
            Action::Resume(worker) => self.set_stop_policy(worker, StopPolicy::None).await?,
            Action::Cut(worker) => link(worker).cut().await?,
            Action::Freeze(worker) => link(worker).freeze().await?,
            Action::Heal(worker) => link(worker).heal().await?,
            Action::KillController => {
                self.cx.controller().kill().await?;
                self.cx.controller().start().await?;
            }
        }
        Ok(())
    }

    pub(crate) async fn settle(&mut self) -> Result {
        for worker in Worker::BOTH {
            self.apply(Action::Heal(worker)).await?;
            self.apply(Action::Resume(worker)).await?;
        }
        for job in 0..self.jobs.len() {
            self.apply(Action::SetActive { job, active: true }).await?;
        }
        let workers = try_join_all(Worker::BOTH.map(|it| let_all_succeed(self.worker(it), &self.kinds)));
        every_job_ends(&self.cx.manager, &self.jobs, workers).await?;
        no_quota_is_held(self.federation.worker_queues.iter().chain([&self.federation.queue])).await?;
        for worker in Worker::BOTH {
            nothing_is_left(self.worker(worker), &self.kinds).await?;
        }
        remove(&self.jobs).await?;
        nothing_is_left(&self.cx.manager, &self.kinds).await
    }

    fn worker(&self, worker: Worker) -> &Cluster {
        self.cx.cluster(ClusterName::WORKERS[worker as usize])
    }

    async fn set_stop_policy(&self, worker: Worker, policy: StopPolicy) -> Step {
        let queue = &self.federation.worker_queues[worker as usize].cluster_queue;
        queue.edit(|queue| queue.spec.stop_policy = Some(policy)).await.map(drop)
    }

    /// Ends the oldest Pod that can run or, if there is none, a job whose operator the suite plays.
    async fn end_oldest(&self, worker: &Cluster, outcome: Phase) -> Step {
        if let Some(pod) = worker.all::<Pod>().at_least(0, runnable_pod()).await?.first() {
            return end_pod(pod, outcome).await;
        }
        for &kind in self.kinds.iter().filter(|kind| kind.is_played()) {
            if let Some(job) = worker.jobs(kind).at_least(0, runnable_job()).await?.first() {
                return end_job(job, outcome).await;
            }
        }
        Ok(())
    }
}
