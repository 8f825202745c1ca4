//! What to do next for one Workload.
//!
//! `status.clusterName` is the truth: it is written before the job is sent, so a job on any other worker is
//! stale, and no worker is chosen while a stale job is in sight. Nothing else is remembered, which makes every
//! plan safe to interrupt. The actions of one plan do not depend on each other.

use std::time::Duration;

use batch_api::kueue::{AdmissionCheckState, CheckState, Workload};
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use crate::multikueue::adapter::{Kind, LocalJob};
use crate::multikueue::remote::{Copies, Identity, JobCopy, Phase, WorkloadCopy};
use crate::runtime::controller_of;

/// All that a plan depends on.
pub(super) struct Snapshot<'a> {
    pub workload: &'a Workload,
    /// The Workload has been deleted or has lost its check, and `workload` is the version before that.
    pub withdrawn: bool,
    pub check: Option<&'a AdmissionCheckState>,
    /// `None` if no job of an enabled kind owns the Workload.
    pub kind: Option<Kind>,
    pub jobs: Vec<LocalJob>,
    /// The configured workers in their order, then any other that is named in the status or holds a copy.
    pub workers: Vec<Worker>,
    pub now: Timestamp,
}

#[derive(Debug)]
pub(super) struct Worker {
    pub name: String,
    /// Whether it may be offered the Workload.
    pub eligible: bool,
    pub connectivity: Connectivity,
}

#[derive(Debug)]
pub(super) enum Connectivity {
    Connected(Copies),
    /// The first attempt to connect is under way. It ends within seconds, one way or the other.
    Connecting,
    /// `grace` is what is left of `workerLostTimeout`.
    Lost {
        grace: Duration,
    },
}

#[derive(Debug, PartialEq)]
pub(super) enum Action<'a> {
    Nominate(Vec<&'a str>),
    CreateWorkload(&'a str),
    SetClusterName(&'a str),
    CreateJob(&'a str, &'a LocalJob),
    SetCheckState(CheckState, String),
    SetStatus(&'a LocalJob, Value),
    Delete(&'a str, Vec<Identity>),
    RequeueAfter(Duration),
}

impl Worker {
    fn copies(&self) -> Option<&Copies> {
        match &self.connectivity {
            Connectivity::Connected(copies) => Some(copies),
            Connectivity::Connecting | Connectivity::Lost { .. } => None,
        }
    }

    /// While its job counts as running although it cannot be seen: the action, if any, that ends the wait.
    fn awaited(&self) -> Option<Vec<Action<'static>>> {
        match self.connectivity {
            Connectivity::Connecting => Some(Vec::new()),
            Connectivity::Lost { grace } if !grace.is_zero() => Some(vec![Action::RequeueAfter(grace)]),
            Connectivity::Lost { .. } | Connectivity::Connected(_) => None,
        }
    }

    fn clear(&self) -> Option<Action<'_>> {
        removal(&self.name, self.copies()?.removable())
    }
}

pub(super) fn plan<'a>(snapshot: &'a Snapshot) -> Vec<Action<'a>> {
    let workload = snapshot.workload;
    let over = snapshot.withdrawn || workload.metadata.deletion_timestamp.is_some() || workload.is_finished();
    if over || !workload.has_quota() || workload.is_evicted() {
        return snapshot.clean_up();
    }
    match (snapshot.check.map(|check| check.state), snapshot.winner()) {
        // An eviction follows.
        (Some(CheckState::Retry | CheckState::Rejected), _) => Vec::new(),
        (_, Some(winner)) => snapshot.run_on(winner),
        (None, None) => snapshot.clean_up(),
        (Some(_), None) => match snapshot.rejection() {
            Some(rejection) => vec![Action::SetCheckState(CheckState::Rejected, rejection)],
            None => snapshot.seek_worker(),
        },
    }
}

impl Snapshot<'_> {
    fn winner(&self) -> Option<&Worker> {
        let name = self.workload.status().cluster_name.as_ref()?;
        self.workers.iter().find(|worker| worker.name == *name)
    }

    fn rejection(&self) -> Option<String> {
        if self.kind.is_none() {
            return Some("The Workload belongs to no job of a kind that can be dispatched".into());
        }
        self.jobs.iter().filter(|job| !job.has_ended).find_map(|job| {
            Some(format!("{} {} cannot be dispatched: {}", job.kind, job.key.name, job.runs_here.as_ref()?))
        })
    }

    fn seek_worker(&self) -> Vec<Action<'_>> {
        let is_ready =
            |other: &AdmissionCheckState| other.state == CheckState::Ready || Some(other) == self.check;
        let may_offer = self.workload.status().admission_checks.iter().all(is_ready)
            && self.unfinished().next().is_some();
        let (mut actions, mut nominees, mut admitting) = (self.idle_if_stopped(), Vec::new(), None);
        for worker in &self.workers {
            let Some(copies) = worker.copies() else { continue };
            let wanted = may_offer && worker.eligible;
            nominees.extend(wanted.then_some(worker.name.as_str()));
            match (&copies.workload, copies.jobs.is_empty()) {
                (None, true) if wanted => actions.push(Action::CreateWorkload(&worker.name)),
                (Some(copy), true) if wanted && self.is_open_offer(copy) => {
                    admitting = admitting.or((copy.phase == Phase::Admitted).then_some(&worker.name));
                }
                _ => actions.extend(worker.clear()),
            }
        }
        let unheard =
            self.workers.iter().any(|worker| matches!(worker.connectivity, Connectivity::Connecting));
        if let Some(winner) = admitting.filter(|_| !unheard && !self.any_job_in_sight()) {
            actions.retain(|action| !matches!(action, Action::CreateWorkload(_)));
            actions.push(Action::SetClusterName(winner));
        } else if nominees != self.workload.status().nominated_cluster_names {
            actions.push(Action::Nominate(nominees));
        }
        actions
    }

    /// Whether the copy is of the Workload as it is now, and has never had a job.
    fn is_open_offer(&self, copy: &WorkloadCopy) -> bool {
        let current =
            copy.origin_generation.is_none_or(|sent| Some(sent) == self.workload.metadata.generation);
        let unfinished = matches!(copy.phase, Phase::Waiting | Phase::Admitted | Phase::Evicted);
        self.is_ours(copy) && current && unfinished && !copy.adopted
    }

    fn is_ours(&self, copy: &WorkloadCopy) -> bool {
        !copy.id.terminating
            && copy.id.may_be_copy_of(self.workload.metadata.uid.as_deref().unwrap_or_default())
    }

    fn run_on<'a>(&'a self, winner: &'a Worker) -> Vec<Action<'a>> {
        let losers = || self.workers.iter().filter(|worker| worker.name != winner.name);
        let mut actions: Vec<_> = losers().filter_map(Worker::clear).collect();
        let Some(copies) = winner.copies() else {
            actions.extend(
                winner
                    .awaited()
                    .unwrap_or_else(|| self.retry(winner, "is unreachable").into_iter().collect()),
            );
            return actions;
        };
        if let Some(cause) = self.retry_cause(copies) {
            let outcomes = self.outcomes(copies);
            actions.extend(outcomes.is_empty().then(|| self.retry(winner, &cause)).flatten());
            actions.extend(outcomes);
            return actions;
        }

        let unwanted = copies.jobs.iter().filter(|copy| !self.jobs.iter().any(|job| is_pair(job, copy)));
        actions.extend(removal(
            &winner.name,
            unwanted.map(|copy| copy.id.clone()).filter(Identity::is_removable).collect(),
        ));
        let stale_elsewhere = losers().filter_map(Worker::copies).any(|copies| !copies.jobs.is_empty());
        let mut all_sent = !self.jobs.is_empty();
        for job in self.unfinished() {
            if let Some(copy) = copies.jobs.iter().find(|copy| is_pair(job, copy)) {
                // A `startTime` would stop the API server from accepting the write that unsuspends it.
                let status = if job.suspended {
                    job.status_until_resumed(self.now)
                } else {
                    job.status_following(&copy.status)
                };
                actions.extend(set_status(job, status));
                continue;
            }
            all_sent = false;
            let name_is_free = copies.jobs.iter().all(|copy| copy.id.key != job.key);
            actions
                .extend((name_is_free && !stale_elsewhere).then_some(Action::CreateJob(&winner.name, job)));
        }
        if all_sent && self.check.is_some_and(|check| check.state == CheckState::Pending) {
            actions.push(Action::SetCheckState(
                CheckState::Ready,
                format!("The workload was admitted on {:?}", winner.name),
            ));
        }
        actions
    }

    /// Why the job cannot go on where it was sent.
    fn retry_cause(&self, copies: &Copies) -> Option<String> {
        // A group outlives its Pods, so a missing one is sent again.
        let is_group = controller_of(&self.workload.metadata).is_none();
        let was_sent = self.check.is_none_or(|check| check.state == CheckState::Ready);
        let is_missing = |job| !copies.jobs.iter().any(|copy| is_pair(job, copy));
        match copies.workload.as_ref().filter(|copy| self.is_ours(copy)).map(|copy| &copy.phase) {
            None => Some("no longer has the Workload".into()),
            Some(Phase::Waiting | Phase::Evicted) => Some("has evicted the Workload".into()),
            Some(Phase::Abandoned(reason)) => Some(format!("has ended the Workload as {reason}")),
            Some(Phase::Admitted | Phase::Ended) => {
                (!is_group && was_sent && self.unfinished().any(is_missing))
                    .then(|| "no longer has the job".into())
            }
        }
    }

    /// Nothing for a job that has ended: its Workload is about to finish.
    fn retry(&self, winner: &Worker, cause: &str) -> Option<Action<'_>> {
        self.unfinished().next()?;
        Some(Action::SetCheckState(CheckState::Retry, format!("Worker {} {cause}", winner.name)))
    }

    fn clean_up(&self) -> Vec<Action<'_>> {
        if self.workload.is_finished() {
            return self.workers.iter().filter_map(Worker::clear).collect();
        }
        let outcomes =
            self.winner().and_then(Worker::copies).map(|copies| self.outcomes(copies)).unwrap_or_default();
        if !outcomes.is_empty() {
            return outcomes;
        }
        let mut actions: Vec<_> = self.workers.iter().filter_map(Worker::clear).collect();
        let awaited = self.winner().and_then(Worker::awaited).filter(|_| !self.withdrawn);
        actions.extend(awaited.unwrap_or_else(|| self.idle_if_stopped()));
        actions
    }

    /// The final statuses to save before the copies go, lest work that is done runs again.
    fn outcomes(&self, copies: &Copies) -> Vec<Action<'_>> {
        let outcome = |job| {
            let copy = copies.jobs.iter().find(|copy| is_pair(job, copy) && copy.has_ended)?;
            set_status(job, job.status_following(&copy.status))
        };
        self.unfinished().filter_map(outcome).collect()
    }

    fn idle_if_stopped(&self) -> Vec<Action<'_>> {
        let stopped = self.unfinished().filter(|_| !self.any_job_in_sight());
        stopped.filter_map(|job| set_status(job, job.idle_status(self.now))).collect()
    }

    fn any_job_in_sight(&self) -> bool {
        self.workers.iter().filter_map(Worker::copies).any(|copies| !copies.jobs.is_empty())
    }

    /// The jobs that should run on a worker.
    fn unfinished(&self) -> impl Iterator<Item = &LocalJob> {
        self.jobs.iter().filter(|job| job.runs_here.is_none() && !job.terminating && !job.has_ended)
    }
}

/// Whether `copy` stands for `job`. The failure of a Pod that is being deleted is not the job's own.
fn is_pair(job: &LocalJob, copy: &JobCopy) -> bool {
    let same = copy.id.kind.as_ref() == Some(&job.kind)
        && copy.id.key == job.key
        && copy.id.may_be_copy_of(&job.uid);
    same && !copy.id.terminating && (!job.terminating || job.has_ended)
}

fn set_status(job: &LocalJob, status: Value) -> Option<Action<'_>> {
    (status != job.status).then_some(Action::SetStatus(job, status))
}

fn removal(worker: &str, copies: Vec<Identity>) -> Option<Action<'_>> {
    (!copies.is_empty()).then_some(Action::Delete(worker, copies))
}

#[cfg(test)]
mod tests;
