//! Follows a job from the manager to the worker that runs it.

use clusters::Feature;
use objects::kueue::{ConditionType, Reason, Workload};

use super::expect::runs_on;
use super::federation::Federation;
use crate::api::Resource;
use crate::draft::Draft;
use crate::error::Step;
use crate::expect::{admitted, is_true, owned_by, shows_running, started, true_because};
use crate::kinds::{AnyJob, Kind};
use crate::scenario::{Handle, Scenario};

/// A job and its Workload on the manager, with the very copies of them that one dispatch made.
pub struct Dispatched {
    pub job: Handle<AnyJob>,
    pub workload: Handle<Workload>,
    pub remote_job: Handle<AnyJob>,
    pub remote_workload: Handle<Workload>,
}

impl Scenario {
    /// The kinds that the implementation claims to dispatch.
    pub fn dispatched_kinds(&self) -> Vec<Kind> {
        let is_claimed = |kind: &Kind| kind.is_job() || self.needs(Feature::MULTIKUEUE_PODS).is_ok();
        self.queued_kinds().into_iter().filter(|kind| kind.can_be_dispatched() && is_claimed(kind)).collect()
    }

    /// Takes the steps side by side, for those that each wait a while.
    pub async fn together<T>(
        &self,
        steps: impl IntoIterator<Item = impl Future<Output = Step<T>>>,
    ) -> Step<Vec<T>> {
        futures::future::try_join_all(steps).await
    }
}

impl Federation {
    /// Creates the job in the manager's queue.
    pub async fn submit(&self, job: Draft) -> Step<Handle<AnyJob>> {
        self.queue.local_queue.cluster().create(job.queue(self)).await
    }

    /// Submits the job, and waits until it has started on the first worker. Its Pods stay unbound.
    pub async fn dispatch(&self, job: Draft) -> Step<Dispatched> {
        let job = self.submit(job).await?;
        job.cluster().set_up("MK-08", self.started_on(0, &job)).await
    }

    /// Like [`Self::dispatch`], and then has its Pods run until the manager's job shows that.
    pub async fn run(&self, job: Draft) -> Step<Dispatched> {
        let dispatched = self.dispatch(job).await?;
        dispatched.job.cluster().set_up("MK-11", dispatched.run()).await?;
        Ok(dispatched)
    }

    /// Waits until the worker at this position has won the job, and has started its copy.
    pub async fn started_on(&self, worker: usize, job: &Handle<AnyJob>) -> Step<Dispatched> {
        let cluster = self.worker_queues[worker].local_queue.cluster();
        let is_pod = job.query.resource == Resource::Pod;
        if is_pod {
            cluster.needs(Feature::MULTIKUEUE_PODS)?;
        }
        let workload = job.workload().pin().await?;
        workload.eventually(admitted().and(runs_on(&self.connections[worker]))).await?;
        if !is_pod {
            job.eventually(started()).await?;
        }
        let (remote_job, remote_workload) = (job.on(cluster).await?, workload.on(cluster).await?);
        remote_job.eventually(started()).await?;
        remote_workload.eventually(owned_by(job.name())).await?;
        let (remote_job, remote_workload) = (remote_job.pin().await?, remote_workload.pin().await?);
        Ok(Dispatched { job: job.clone(), workload, remote_job, remote_workload })
    }

    /// The barrier for "is not sent" and "is not requeued": a later job runs on this worker, and the manager shows that.
    ///
    /// A manager may delay its worker's events, and a dispatch can overtake them. A job's progress comes behind them.
    pub async fn await_dispatcher(&self, worker: usize) -> Step {
        let sentinel = self.submit(Kind::Job.build("sentinel").generate_name()).await?;
        let dispatched = sentinel.cluster().set_up("MK-08", self.started_on(worker, &sentinel)).await?;
        sentinel.cluster().set_up("MK-11", dispatched.run()).await
    }
}

impl Dispatched {
    /// Has the copy's Pods run, and waits until the manager's job shows that.
    pub async fn run(&self) -> Step {
        self.remote_job.run().await?;
        self.job.eventually(shows_running()).await.map(drop)
    }

    /// The barrier before an eviction on the manager: its job controller has no write left for the Workload.
    ///
    /// Upstream loses the quota if such a write arrives while the worker records the eviction: see STR-45.
    pub async fn await_rest(&self) -> Step {
        self.job.cluster().await_job_controller(self.job.reply().kind()).await
    }

    /// Lets the copy succeed, and waits until the manager's Workload has finished.
    pub async fn complete(&self) -> Step {
        self.remote_job.succeed().await?;
        self.workload.eventually(true_because(ConditionType::Finished, Reason::Succeeded)).await.map(drop)
    }

    /// Waits until both copies have disappeared.
    pub async fn copies_go(&self) -> Step {
        self.remote_job.gone().await?;
        self.remote_workload.gone().await
    }

    /// The Workload was never evicted, and the copies are the first ones. Put a barrier before this.
    pub async fn is_undisturbed(&self) -> Step {
        self.workload.never(is_true(ConditionType::Evicted)).await?;
        self.remote_job.never_deleted().await?;
        self.remote_workload.never_deleted().await
    }
}
