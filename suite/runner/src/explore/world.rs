//! Carries out the steps of a walk. A step that has nothing to act on, such as a Pod that is gone, does nothing.

use std::pin::pin;

use futures::future::{Either, select};
use harness::{
    AnyJob, Cluster, ClusterName, Expect, Federation, Handle, Kind, Object, Phase, Result, Scenario, Step,
    active, has, not, suspended, terminating,
};
use k8s_openapi::api::core::v1::Pod;
use objects::kueue::{StopPolicy, names};

use super::walk::{Action, Worker};

/// Less than both workers hold, and more than one does: jobs wait on the manager and on the workers.
const MANAGER_MILLICPU: i64 = 6;
const WORKER_MILLICPU: i64 = 4;

pub(super) struct World {
    pub(super) cx: Scenario,
    pub(super) federation: Federation,
    /// By the number that the walk gave them.
    pub(super) jobs: Vec<Handle<AnyJob>>,
    /// The kinds that the walk submits. It must be able to end each job.
    pub(super) kinds: Vec<Kind>,
    urgent: String,
}

impl World {
    pub(super) async fn create(cx: &Scenario) -> Result<Self> {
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

    pub(super) async fn apply(&mut self, action: Action) -> Result {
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

    pub(super) fn worker(&self, worker: Worker) -> &Cluster {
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

pub(super) fn runnable_pod() -> Expect<Pod> {
    let is_gated =
        |pod: &Pod| pod.spec.iter().any(|spec| spec.scheduling_gates.iter().flatten().next().is_some());
    active().and(has("gated", is_gated, false))
}

pub(super) fn runnable_job() -> Expect<AnyJob> {
    let is_running = |job: &AnyJob| !job.is_suspended() && job.outcome().is_none();
    has("running", is_running, true).and(not(terminating()))
}

pub(super) async fn end_pod(pod: &Handle<Pod>, outcome: Phase) -> Step {
    unless_gone(pod, async {
        if outcome == Phase::Succeeded { pod.succeed().await } else { pod.fail().await }
    })
    .await
}

pub(super) async fn end_job(job: &Handle<AnyJob>, outcome: Phase) -> Step {
    let end = async { if outcome == Phase::Succeeded { job.succeed().await } else { job.fail().await } };
    unless_gone(job, unless_so(job, suspended(), end)).await
}

/// Controllers delete objects while the walk acts on them, which is no fault.
pub(super) async fn unless_gone<K: Object>(object: &Handle<K>, action: impl Future<Output = Step>) -> Step {
    let leaving = overtaken_by(async { object.first(terminating()).await.map(drop) }, object.gone());
    overtaken_by(leaving, action).await
}

async fn unless_so<K: Object>(
    object: &Handle<K>,
    expect: Expect<K>,
    action: impl Future<Output = Step>,
) -> Step {
    overtaken_by(async { object.eventually(expect).await.map(drop) }, action).await
}

/// The action's own failure counts only if the event does not come to explain it.
async fn overtaken_by(event: impl Future<Output = Step>, action: impl Future<Output = Step>) -> Step {
    match select(pin!(action), pin!(event)).await {
        Either::Left((Ok(()), _)) | Either::Right((Ok(()), _)) => Ok(()),
        Either::Left((Err(stop), event)) => event.await.map_err(|_| stop),
        Either::Right((Err(_), action)) => action.await,
    }
}
