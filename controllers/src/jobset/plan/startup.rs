//! Whose turn it is to start, under `dependsOn` or the order `InOrder`.

use std::collections::HashMap;
use std::sync::Arc;

use batch_api::jobset::{Dependency, DependencyStatus, JobSet, ReplicatedJob};
use k8s_openapi::api::batch::v1::Job;

use crate::jobset::child::Child;

/// How far each replicated job has come in the present attempt.
pub(super) struct Startup<'a> {
    job_set: &'a JobSet,
    progress: HashMap<&'a str, Progress>,
}

#[derive(Clone, Copy, Default)]
struct Progress {
    /// The complete ones included.
    ready: i32,
    complete: i32,
}

impl<'a> Startup<'a> {
    pub fn new(job_set: &'a JobSet, children: &'a [Arc<Job>]) -> Self {
        let mut progress: HashMap<_, Progress> = HashMap::new();
        for job in children.iter().filter(|job| job.is_current(job_set)) {
            let counts = progress.entry(job.replicated_job()).or_default();
            // A Job that was just suspended still counts the Pods that it is about to lose.
            counts.ready += i32::from(job.is_complete() || (job.is_ready() && !job.is_suspended()));
            counts.complete += i32::from(job.is_complete());
        }
        Self { job_set, progress }
    }

    /// `InOrder` creates all Jobs of a suspended JobSet, and orders their resumption. `dependsOn` orders both.
    pub fn may_create(&self, replicated: &ReplicatedJob) -> bool {
        if self.job_set.is_suspended() {
            self.has_its_dependencies(replicated)
        } else {
            self.may_run(replicated)
        }
    }

    pub fn may_run(&self, replicated: &ReplicatedJob) -> bool {
        let mut earlier =
            self.job_set.spec.replicated_jobs.iter().take_while(|it| it.name != replicated.name);
        self.has_its_dependencies(replicated)
            && (!self.job_set.starts_in_order() || earlier.all(|it| self.is(it, DependencyStatus::Ready)))
    }

    pub fn is_complete(&self) -> bool {
        self.job_set.spec.replicated_jobs.iter().all(|it| self.is(it, DependencyStatus::Ready))
    }

    fn has_its_dependencies(&self, replicated: &ReplicatedJob) -> bool {
        replicated.depends_on.iter().all(|Dependency { name, status }| {
            self.job_set.replicated_job(name).is_some_and(|it| self.is(it, *status))
        })
    }

    fn is(&self, replicated: &ReplicatedJob, status: DependencyStatus) -> bool {
        let progress = self.progress.get(replicated.name.as_str()).copied().unwrap_or_default();
        let reached = match status {
            DependencyStatus::Ready => progress.ready,
            DependencyStatus::Complete => progress.complete,
        };
        reached >= replicated.replica_count()
    }
}
