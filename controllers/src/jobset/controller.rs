//! Carries out what `status` and `steps` decide.

use std::sync::Arc;

use batch_api::jobset::{ConditionType, JobSet};
use futures::{StreamExt, stream};
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::Service;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use prometheus_client::metrics::counter::Counter;

use super::steps::{self, Step};
use super::{child, status};
use crate::runtime::{Cache, Context, Error, Key, Next, Propagation, Queue, Result};

const WORKERS: usize = 8;
const WRITES_AT_ONCE: usize = 8;

struct Controller {
    job_sets: Cache<JobSet>,
    jobs: Cache<Job>,
    services: Cache<Service>,
    completed: Counter,
    failed: Counter,
}

pub fn start(context: &Context) {
    if !context.serves::<JobSet>() {
        return;
    }
    let controller = Arc::new(Controller {
        job_sets: context.cache(),
        jobs: context.cache(),
        services: context.cache(),
        completed: Counter::default(),
        failed: Counter::default(),
    });
    context.metrics().register(
        "jobset_completed",
        "JobSets that have completed",
        controller.completed.clone(),
    );
    context.metrics().register("jobset_failed", "JobSets that have failed", controller.failed.clone());

    let queue = Queue::new("jobset");
    queue.follow(&controller.job_sets, |job_set| Some(Key::of(job_set)));
    queue.follow(&controller.jobs, Key::of_controller::<JobSet>);
    // By name and not by owner: a JobSet uses any Service of that name, and makes its own once that has gone.
    let by_service =
        controller.job_sets.index(|job_set| service_key(job_set).iter().map(Key::to_string).collect());
    queue.follow(&controller.services, move |service| {
        by_service.get(&Key::of(service).to_string()).into_iter().map(|job_set| Key::of(&*job_set))
    });
    context.run(&queue, WORKERS, move |key| Arc::clone(&controller).reconcile(key));
}

fn service_key(job_set: &JobSet) -> Option<Key> {
    Some(Key::new(job_set.namespace()?, child::subdomain(job_set)?))
}

impl Controller {
    async fn reconcile(self: Arc<Self>, key: Key) -> Result<Next> {
        let Some(job_set) = self.job_sets.get(&key) else { return Ok(Next::Done) };
        if job_set.is_managed_externally() || job_set.metadata.deletion_timestamp.is_some() {
            return Ok(Next::Done);
        }
        let children = || self.jobs.controlled_by(job_set.metadata.uid.as_deref().unwrap_or_default());

        // A verdict is stored before anything is done about it, so that it is never reached twice.
        let before = children();
        let judged = status::updated(&job_set, &before, Timestamp::now());
        if judged.restarts() != job_set.restarts() || judged.is_finished() != job_set.is_finished() {
            self.store(&job_set, &judged).await?;
            return Ok(Next::Done);
        }

        // Counted after the steps, so that one write of the status covers them.
        let acted = self.act(&job_set, steps::needed(&job_set, &before)).await;
        self.store(&job_set, &status::updated(&job_set, &children(), Timestamp::now())).await?;
        acted?;

        match steps::time_to_live(&job_set, Timestamp::now()) {
            Some(left) if left.is_zero() => self.job_sets.delete(&job_set, Propagation::Foreground).await?,
            Some(left) => return Ok(Next::After(left)),
            None => {}
        }
        Ok(Next::Done)
    }

    async fn act(&self, job_set: &JobSet, steps: Vec<Step>) -> Result<()> {
        let lacks_service = !job_set.is_finished()
            && service_key(job_set).is_some_and(|key| self.services.get(&key).is_none());
        let creates = lacks_service || steps.iter().any(|step| matches!(step, Step::Create(_)));
        if creates && job_set.status.is_some() && !self.is_alive(job_set).await? {
            return Ok(());
        }
        let mut outcomes = Vec::new();
        if lacks_service && let Some(service) = child::service(job_set) {
            outcomes.push(self.services.create(&service).await.map(drop));
        }
        let writes = stream::iter(steps).map(|step| self.take(step)).buffer_unordered(WRITES_AT_ONCE);
        outcomes.extend(writes.collect::<Vec<_>>().await);
        outcomes.into_iter().collect()
    }

    /// Watches have no common order: we may see a child go before we see that its JobSet is going.
    async fn is_alive(&self, job_set: &JobSet) -> Result<bool> {
        let stored = self.job_sets.fetch(&Key::of(job_set)).await?;
        Ok(stored.is_some_and(|stored| {
            stored.uid() == job_set.uid() && stored.metadata.deletion_timestamp.is_none()
        }))
    }

    async fn take(&self, step: Step) -> Result<()> {
        match step {
            Step::Create(job) => {
                let key = Key::of(&*job);
                if self.jobs.get(&key).is_some() {
                    return Err(Error::other(format!(
                        "cannot create Job {key}: a Job of another owner has that name"
                    )));
                }
                self.jobs.create(&job).await.map(drop)
            }
            // In the foreground, so that the name stays taken until the old Pods have gone.
            Step::Delete(job) => self.jobs.delete(&job, Propagation::Foreground).await,
            Step::ForgetStart(job) => {
                let mut unstarted = Box::new(Job::clone(&job));
                unstarted.status.get_or_insert_default().start_time = None;
                self.jobs.patch_status(&job, &unstarted).await.map(drop)
            }
            Step::Edit { read, edited } => self.jobs.patch(&read, &edited).await.map(drop),
        }
    }

    async fn store(&self, read: &JobSet, updated: &JobSet) -> Result<()> {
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
