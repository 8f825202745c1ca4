//! Watches Workloads, their jobs and their copies, and makes the writes that the plan asks for.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use batch_api::kueue::{CheckState, Workload};
use futures::StreamExt;
use k8s_openapi::jiff::Timestamp;
use parking_lot::Mutex;

use super::metrics::PerWorker;
use super::plan::{Action, Snapshot, plan};
use super::snapshot::Caches;
use crate::multikueue::adapter::{LocalJob, LocalJobs};
use crate::multikueue::admission_check::Checks;
use crate::multikueue::cluster::{self, State};
use crate::multikueue::remote::{Connection, ConnectionError, WorkloadCopy};
use crate::runtime::{Cache, Context, Error, Key, Next, Queue, Result};

/// How soon to look again at a Workload whose job's kind could not be listed yet.
const UNSYNCED_RETRY: Duration = Duration::from_secs(1);
/// Many, because each may spend seconds waiting on a frozen worker.
const WORKLOADS_AT_ONCE: usize = 64;
const ACTIONS_AT_ONCE: usize = 16;

struct Reconciler {
    workloads: Cache<Workload>,
    caches: Caches,
    origin: String,
    /// The last version of each Workload that has gone or lost its check, until its copies are removed.
    withdrawn: Mutex<HashMap<Key, Arc<Workload>>>,
    offered: PerWorker,
    admitted: PerWorker,
}

pub(in crate::multikueue) fn start(context: &Context, checks: Checks) {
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
    let jobs = LocalJobs::watch(context, &queue);
    let workers = cluster::start(context, &queue, {
        let checks = checks.clone();
        move |worker| {
            checks.using(worker).iter().for_each(|check| wake(by_check.get(check)));
            wake(by_winner.get(worker));
        }
    });

    let config = &context.config().multi_kueue;
    let reconciler = Arc::new(Reconciler {
        workloads,
        caches: Caches { jobs, checks, workers, worker_lost_timeout: config.worker_lost_timeout },
        origin: config.origin.clone(),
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
    let (observer, changed) = (Arc::clone(&reconciler), queue.clone());
    reconciler.workloads.subscribe(move |change| {
        let [old, new] =
            [change.old, change.new].map(|side| side.filter(|workload| observer.concerns(workload)));
        if let (Some(old), None) = (old, new) {
            observer.withdrawn.lock().insert(Key::of(&**old), Arc::clone(old));
        }
        if let Some(workload) = new.or(old) {
            changed.add(Key::of(&**workload));
        }
    });
    context.run(queue, WORKLOADS_AT_ONCE, move |key| Arc::clone(&reconciler).reconcile(key));
}

impl Reconciler {
    fn concerns(&self, workload: &Workload) -> bool {
        let status = workload.status();
        status.cluster_name.is_some()
            || !status.nominated_cluster_names.is_empty()
            || self.caches.checks.entry(workload).is_some()
    }

    async fn reconcile(self: Arc<Self>, key: Key) -> Result<Next> {
        let last = self.withdrawn.lock().get(&key).cloned();
        let live = self.workloads.get(&key).filter(|workload| self.concerns(workload));
        let Some(workload) = live.as_ref().or(last.as_ref()) else { return Ok(Next::Done) };
        if !self.caches.jobs.has_synced(workload) {
            return Ok(Next::After(UNSYNCED_RETRY));
        }
        let snapshot = self.caches.snapshot(workload, live.is_none());

        let actions: Vec<_> =
            plan(&snapshot).into_iter().map(|action| self.apply(action, &snapshot)).collect();
        let outcomes: Vec<_> =
            futures::stream::iter(actions).buffer_unordered(ACTIONS_AT_ONCE).collect().await;
        let outcomes = outcomes.into_iter().collect::<Result<Vec<_>>>()?;

        // What an unreachable worker still holds is the collector's.
        if let Some(last) = last.as_ref().filter(|_| live.is_some() || !snapshot.awaits_removal()) {
            let mut withdrawn = self.withdrawn.lock();
            if withdrawn.get(&key).is_some_and(|latest| Arc::ptr_eq(latest, last)) {
                withdrawn.remove(&key);
            }
        }
        Ok(outcomes.into_iter().find(|next| *next != Next::Done).unwrap_or(Next::Done))
    }

    async fn apply(&self, action: Action<'_>, snapshot: &Snapshot<'_>) -> Result<Next> {
        let workload = snapshot.workload;
        match &action {
            Action::Nominate(workers) => {
                let workers = workers.iter().map(|&worker| worker.to_owned()).collect();
                self.edit(workload, |edited| edited.status_mut().nominated_cluster_names = workers).await?;
            }
            Action::CreateWorkload(worker) => {
                let copy = WorkloadCopy::of(workload, &self.origin, worker);
                self.connection(worker)?.create_workload(&copy).await.map_err(|error| on(worker, error))?;
                self.offered.count(workload, worker);
            }
            Action::SetClusterName(worker) => {
                self.edit(workload, |edited| {
                    edited.status_mut().cluster_name = Some((*worker).to_owned());
                    edited.status_mut().nominated_cluster_names.clear();
                    if let Some(check) = snapshot.check.and_then(|check| edited.check_mut(&check.name)) {
                        check.message.clear();
                    }
                })
                .await?;
                self.admitted.count(workload, worker);
            }
            Action::CreateJob(worker, job) => self.create_job(worker, job, snapshot).await?,
            Action::SetCheckState(state, message) => self.set_check_state(snapshot, *state, message).await?,
            Action::SetStatus(job, status) => self.caches.jobs.set_status(job, status).await?,
            Action::Delete(worker, copies) => self.connection(worker)?.remove(copies).await?,
            Action::RequeueAfter(delay) => return Ok(Next::After(*delay)),
        }
        log(&Key::of(workload), &action);
        Ok(Next::Done)
    }

    async fn create_job(&self, worker: &str, job: &LocalJob, snapshot: &Snapshot<'_>) -> Result<()> {
        let workload = snapshot.workload.metadata.name.as_deref().unwrap_or_default();
        let Some(copy) = self.caches.jobs.copy_of(job, workload, &self.origin).await? else { return Ok(()) };
        let Err(error) = self.connection(worker)?.create_job(&job.kind, &copy).await else { return Ok(()) };
        let error = if error.status().is_some() { on(worker, error) } else { return Err(error) };
        // A refusal needs a person, who looks at the Workload. Only the first since the choice of the worker is
        // shown: a message that varied would cause a write, and so another attempt, without end.
        if snapshot.check.is_some_and(|check| check.state == CheckState::Pending && check.message.is_empty())
        {
            self.set_check_state(snapshot, CheckState::Pending, &error.to_string()).await?;
        }
        Err(error)
    }

    async fn set_check_state(&self, snapshot: &Snapshot<'_>, state: CheckState, message: &str) -> Result<()> {
        self.edit(snapshot.workload, |edited| {
            if let Some(check) = snapshot.check.and_then(|check| edited.check_mut(&check.name)) {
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
        match self.caches.workers.state(worker) {
            State::Up(connection) => Ok(connection),
            State::Connecting { .. } | State::Down { .. } => {
                Err(on(worker, Error::other(ConnectionError::Closed)))
            }
        }
    }
}

/// A missing namespace or a taken name on a worker is no stale view, so it is logged as a failure.
#[derive(Debug, thiserror::Error)]
#[error("worker {worker}: {error}")]
struct WorkerError {
    worker: String,
    error: Error,
}

fn on(worker: &str, error: Error) -> Error {
    Error::other(WorkerError { worker: worker.to_owned(), error })
}

fn log(Key { namespace, name }: &Key, action: &Action<'_>) {
    match action {
        Action::SetClusterName(worker) => tracing::info!(namespace, name, worker, "worker chosen"),
        Action::SetCheckState(CheckState::Retry, cause) => {
            tracing::warn!(namespace, name, cause, "workload sent back to its queue");
        }
        Action::SetCheckState(CheckState::Rejected, cause) => {
            tracing::warn!(namespace, name, cause, "workload rejected");
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use tracing_test::traced_test;

    use super::*;

    #[test]
    #[traced_test]
    fn choices_and_requeues_are_logged() {
        let key = Key::new("team", "train");
        log(&key, &Action::SetClusterName("east"));
        log(&key, &Action::SetCheckState(CheckState::Retry, "Worker east is unreachable".into()));

        assert!(logs_contain(r#"worker chosen namespace="team" name="train" worker="east""#));
        assert!(logs_contain(
            r#"back to its queue namespace="team" name="train" cause="Worker east is unreachable""#
        ));
    }
}
