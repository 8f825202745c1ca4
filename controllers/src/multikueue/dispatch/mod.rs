//! Runs the Workloads that have a MultiKueue check on workers: looks, asks [`plan`] what to do, and does it.

mod metrics;
mod plan;
mod survey;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use batch_api::kueue::{CheckState, Workload};
use futures::StreamExt;
use k8s_openapi::jiff::Timestamp;
use parking_lot::Mutex;

use self::metrics::PerWorker;
use self::plan::{Situation, Step};
use super::check::Checks;
use super::job::{Original, Originals};
use super::worker::{Connection, State, Workers, WorkloadCopy};
use crate::runtime::{Cache, Context, Error, Key, Next, Queue, Result};

/// Many, because each may spend seconds waiting on a frozen worker.
const WORKLOADS_AT_ONCE: usize = 64;
const STEPS_AT_ONCE: usize = 16;

struct Dispatcher {
    workloads: Cache<Workload>,
    originals: Originals,
    checks: Checks,
    workers: Arc<Workers>,
    origin: String,
    worker_lost_timeout: Duration,
    /// The last version of each Workload that has gone or lost its check, until its copies are removed.
    withdrawn: Mutex<HashMap<Key, Arc<Workload>>>,
    offered: PerWorker,
    admitted: PerWorker,
}

pub(super) fn start(context: &Context, checks: Checks) {
    let (queue, workloads) = (Queue::new("multikueue_workload"), context.cache::<Workload>());
    let by_check =
        workloads.index(|it| it.status().admission_checks.iter().map(|check| check.name.clone()).collect());
    let by_winner = workloads.index(|workload| workload.status().cluster_name.iter().cloned().collect());
    let wake = {
        let queue = queue.clone();
        move |workloads: Vec<Arc<Workload>>| {
            for workload in workloads {
                queue.add(Key::of(&*workload));
            }
        }
    };
    checks.on_definition({
        let (wake, by_check) = (wake.clone(), by_check.clone());
        move |check| wake(by_check.get(&check))
    });
    let originals = Originals::watch(context, &queue);
    let workers = Workers::start(context, originals.kinds(), &queue, {
        let checks = checks.clone();
        move |worker| {
            checks.using(worker).iter().for_each(|check| wake(by_check.get(check)));
            wake(by_winner.get(worker));
        }
    });

    let config = &context.config().multi_kueue;
    let dispatcher = Arc::new(Dispatcher {
        workloads,
        originals,
        checks,
        workers,
        origin: config.origin.clone(),
        worker_lost_timeout: config.worker_lost_timeout,
        withdrawn: Mutex::default(),
        offered: PerWorker::register(
            context,
            "multikueue_workloads_dispatched",
            "Workloads created on a worker",
        ),
        admitted: PerWorker::register(
            context,
            "multikueue_workloads_admitted",
            "Workloads that a worker has won",
        ),
    });
    let (observer, changed) = (Arc::clone(&dispatcher), queue.clone());
    dispatcher.workloads.subscribe(move |change| {
        let [old, new] =
            [change.old, change.new].map(|side| side.filter(|workload| observer.concerns(workload)));
        if let (Some(old), None) = (old, new) {
            observer.withdrawn.lock().insert(Key::of(&**old), Arc::clone(old));
        }
        if let Some(workload) = new.or(old) {
            changed.add(Key::of(&**workload));
        }
    });
    context.run(queue, WORKLOADS_AT_ONCE, move |key| Arc::clone(&dispatcher).reconcile(key));
}

impl Dispatcher {
    fn concerns(&self, workload: &Workload) -> bool {
        let status = workload.status();
        status.cluster_name.is_some()
            || !status.nominated_cluster_names.is_empty()
            || self.checks.entry(workload).is_some()
    }

    async fn reconcile(self: Arc<Self>, key: Key) -> Result<Next> {
        let last = self.withdrawn.lock().get(&key).cloned();
        let live = self.workloads.get(&key).filter(|workload| self.concerns(workload));
        let Some(workload) = live.as_ref().or(last.as_ref()) else { return Ok(Next::Done) };
        let situation = self.survey(workload, live.is_none());

        let steps: Vec<_> = situation.plan().into_iter().map(|step| self.take(step, &situation)).collect();
        let outcomes: Vec<_> = futures::stream::iter(steps).buffer_unordered(STEPS_AT_ONCE).collect().await;
        let outcomes = outcomes.into_iter().collect::<Result<Vec<_>>>()?;

        // What an unreachable worker still holds is the collector's.
        if let Some(last) = last.as_ref().filter(|_| live.is_some() || !situation.awaits_removal()) {
            let mut withdrawn = self.withdrawn.lock();
            if withdrawn.get(&key).is_some_and(|latest| Arc::ptr_eq(latest, last)) {
                withdrawn.remove(&key);
            }
        }
        Ok(outcomes.into_iter().find(|next| *next != Next::Done).unwrap_or(Next::Done))
    }

    async fn take(&self, step: Step<'_>, situation: &Situation<'_>) -> Result<Next> {
        let workload = situation.workload;
        match &step {
            Step::Nominate(workers) => {
                let workers = workers.iter().map(|&worker| worker.to_owned()).collect();
                self.edit(workload, |edited| edited.status_mut().nominated_cluster_names = workers).await?;
            }
            Step::Offer(worker) => {
                let draft = WorkloadCopy::draft(workload, &self.origin, worker)?;
                self.connection(worker)?.create_workload(draft).await.map_err(|error| on(worker, &error))?;
                self.offered.count(workload, worker);
            }
            Step::Choose(worker) => {
                self.edit(workload, |edited| {
                    edited.status_mut().cluster_name = Some((*worker).to_owned());
                    edited.status_mut().nominated_cluster_names.clear();
                })
                .await?;
                self.admitted.count(workload, worker);
            }
            Step::Send(worker, job) => self.send(worker, job, situation).await?,
            Step::Answer(state, message) => self.answer(situation, *state, message).await?,
            Step::SetStatus(job, status) => self.originals.set_status(job, status).await?,
            Step::Remove(worker, copies) => self.connection(worker)?.remove(copies).await?,
            Step::LookAgainIn(delay) => return Ok(Next::After(*delay)),
        }
        log(&Key::of(workload), &step);
        Ok(Next::Done)
    }

    async fn send(&self, worker: &str, job: &Original, situation: &Situation<'_>) -> Result<()> {
        let workload = situation.workload.metadata.name.as_deref().unwrap_or_default();
        let Some(draft) = self.originals.draft(job, workload, &self.origin).await? else { return Ok(()) };
        let Err(error) = self.connection(worker)?.create_job(job.kind, draft).await else { return Ok(()) };
        let error = if error.status().is_some() { on(worker, &error) } else { return Err(error) };
        // A refusal needs a person, who looks at the Workload. Only the first is shown: a message that varied
        // would cause a write, and so another attempt, without end.
        let unreported = |message: &str| !message.starts_with(&format!("worker {worker}:"));
        if situation
            .check
            .is_some_and(|check| check.state == CheckState::Pending && unreported(&check.message))
        {
            self.answer(situation, CheckState::Pending, &error.to_string()).await?;
        }
        Err(error)
    }

    async fn answer(&self, situation: &Situation<'_>, state: CheckState, message: &str) -> Result<()> {
        self.edit(situation.workload, |edited| {
            if let Some(check) = situation.check.and_then(|check| edited.check_mut(&check.name)) {
                check.set(state, message, Timestamp::now());
            }
        })
        .await
    }

    async fn edit(&self, workload: &Workload, change: impl FnOnce(&mut Workload)) -> Result<()> {
        let mut edited = workload.clone();
        change(&mut edited);
        self.workloads.patch_status(workload, &edited).await.map(drop)
    }

    fn connection(&self, worker: &str) -> Result<Arc<Connection>> {
        match self.workers.state(worker) {
            State::Up(connection) => Ok(connection),
            State::Connecting { .. } | State::Down { .. } => {
                Err(Error::other(format!("worker {worker} is unreachable")))
            }
        }
    }
}

/// Names the worker. A missing namespace or a taken name there is no stale view, so it is logged as a failure.
fn on(worker: &str, error: &Error) -> Error {
    Error::other(format!("worker {worker}: {error}"))
}

fn log(Key { namespace, name }: &Key, step: &Step<'_>) {
    match step {
        Step::Choose(worker) => tracing::info!(namespace, name, worker, "worker chosen"),
        Step::Answer(CheckState::Retry, cause) => {
            tracing::warn!(namespace, name, cause, "workload sent back to its queue");
        }
        Step::Answer(CheckState::Rejected, cause) => {
            tracing::warn!(namespace, name, cause, "workload rejected");
        }
        _ => {}
    }
}
