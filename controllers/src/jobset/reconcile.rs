//! Watches JobSets and their children, and makes the writes that the plan asks for.

use std::sync::Arc;

use batch_api::jobset::{ConditionType, JobSet, marks};
use batch_api::kueue::names::MULTIKUEUE_CONTROLLER;
use futures::{StreamExt, stream};
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::Service;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use kube::core::ApiResource;
use prometheus_client::metrics::counter::Counter;

use super::child;
use super::plan::{Action, Snapshot, plan, time_to_live};
use crate::runtime::{Cache, Context, Key, Next, Propagation, Queue, Result, Scope};

const WORKERS: usize = 8;
const WRITES_AT_ONCE: usize = 8;

struct Reconciler {
    job_sets: Cache<JobSet>,
    jobs: Cache<Job>,
    services: Cache<Service>,
    completed: Counter,
    failed: Counter,
}

pub fn start(context: &Context) {
    let reconciler = Arc::new(Reconciler {
        job_sets: context.optional_cache(&ApiResource::erase::<JobSet>(&())),
        jobs: context.cache_of(|| Scope::with_label(marks::JOBSET_NAME)),
        services: context.cache(),
        completed: Counter::default(),
        failed: Counter::default(),
    });
    context.metrics().register(
        "jobset_completed",
        "JobSets that have completed",
        reconciler.completed.clone(),
    );
    context.metrics().register("jobset_failed", "JobSets that have failed", reconciler.failed.clone());

    let queue = Queue::new("jobset");
    queue.follow(&reconciler.job_sets, |job_set| Some(Key::of(job_set)));
    queue.follow(&reconciler.jobs, Key::of_controller::<JobSet>);
    // By name and not by owner: a JobSet uses any Service of that name, and makes its own once that has gone.
    let by_service =
        reconciler.job_sets.index(|job_set| service_key(job_set).iter().map(Key::to_string).collect());
    queue.follow(&reconciler.services, move |service| {
        by_service.get(&Key::of(service).to_string()).into_iter().map(|job_set| Key::of(&*job_set))
    });
    context.run(queue, WORKERS, move |key| Arc::clone(&reconciler).reconcile(key));
}

fn service_key(job_set: &JobSet) -> Option<Key> {
    Some(Key::new(job_set.namespace()?, child::subdomain(job_set)?))
}

impl Reconciler {
    async fn reconcile(self: Arc<Self>, key: Key) -> Result<Next> {
        let Some(job_set) = self.job_sets.get(&key) else { return Ok(Next::Done) };
        if job_set.metadata.deletion_timestamp.is_some() {
            return Ok(Next::Done);
        }
        if job_set.is_managed_externally() {
            return self.expire_if_dispatched(&job_set).await;
        }
        let mut planned = plan(&self.snapshot(&job_set));
        let mut applied = Ok(());
        if !planned.actions.is_empty() {
            applied = self.apply_all(&job_set, planned.actions).await;
            // Counted again, so that one write of the status covers the actions.
            planned = plan(&self.snapshot(&job_set));
        }
        self.update_status(&job_set, &planned.updated).await?;
        applied.map(|()| planned.requeue_after.map_or(Next::Done, Next::After))
    }

    /// MultiKueue takes the time to live off the worker's copy, so it applies here.
    async fn expire_if_dispatched(&self, job_set: &JobSet) -> Result<Next> {
        let is_dispatched = job_set.spec.managed_by.as_deref() == Some(MULTIKUEUE_CONTROLLER);
        match time_to_live(job_set, Timestamp::now()).filter(|_| is_dispatched) {
            Some(left) if left.is_zero() => {
                self.apply(job_set, Action::DeleteJobSet).await.map(|()| Next::Done)
            }
            left => Ok(left.map_or(Next::Done, Next::After)),
        }
    }

    fn snapshot<'a>(&self, job_set: &'a JobSet) -> Snapshot<'a> {
        Snapshot {
            job_set,
            children: self.jobs.controlled_by(job_set.metadata.uid.as_deref().unwrap_or_default()),
            has_service: service_key(job_set).is_some_and(|key| self.services.get(&key).is_some()),
            now: Timestamp::now(),
        }
    }

    async fn apply_all(&self, job_set: &JobSet, actions: Vec<Action>) -> Result<()> {
        let creates = actions.iter().any(|it| matches!(it, Action::CreateJob(_) | Action::CreateService(_)));
        if creates && job_set.status.is_some() && !self.is_alive(job_set).await? {
            return Ok(());
        }
        let writes = stream::iter(actions).map(|action| self.apply(job_set, action));
        writes.buffer_unordered(WRITES_AT_ONCE).collect::<Vec<_>>().await.into_iter().collect()
    }

    /// Watches have no common order: we may see a child go before we see that its JobSet is going.
    async fn is_alive(&self, job_set: &JobSet) -> Result<bool> {
        let stored = self.job_sets.fetch(&Key::of(job_set)).await?;
        Ok(stored.is_some_and(|stored| {
            stored.uid() == job_set.uid() && stored.metadata.deletion_timestamp.is_none()
        }))
    }

    async fn apply(&self, job_set: &JobSet, action: Action) -> Result<()> {
        match action {
            Action::CreateService(service) => self.services.create(&service).await.map(drop),
            Action::CreateJob(job) => self.jobs.create(&job).await.map(drop),
            // In the foreground, so that the name stays taken until the old Pods have gone.
            Action::DeleteJob(job) => self.jobs.delete(&job, Propagation::Foreground).await,
            Action::ClearStartTime(job) => {
                let mut unstarted = Box::new(Job::clone(&job));
                unstarted.status.get_or_insert_default().start_time = None;
                self.jobs.patch_status(&job, &unstarted).await.map(drop)
            }
            Action::PatchJob { read, edited } => self.jobs.patch(&read, &edited).await.map(drop),
            Action::DeleteJobSet => self.job_sets.delete(job_set, Propagation::Foreground).await,
        }
    }

    async fn update_status(&self, read: &JobSet, updated: &JobSet) -> Result<()> {
        if read.status == updated.status {
            return Ok(());
        }
        self.job_sets.patch_status(read, updated).await?;
        let Key { namespace, name } = Key::of(read);
        if let Some(outcome) = updated.outcome().filter(|_| !read.is_finished()) {
            tracing::info!(
                namespace,
                name,
                outcome = outcome.type_,
                reason = outcome.reason,
                "JobSet finished"
            );
            if updated.is(ConditionType::Completed) { &self.completed } else { &self.failed }.inc();
        } else if updated.restarts() != read.restarts() {
            tracing::info!(namespace, name, restarts = updated.restarts(), "JobSet restarts");
        }
        Ok(())
    }
}
