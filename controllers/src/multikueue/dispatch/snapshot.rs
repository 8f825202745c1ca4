//! Gathers from the caches all that a plan depends on.

use std::sync::Arc;
use std::time::Duration;

use batch_api::kueue::Workload;
use k8s_openapi::jiff::Timestamp;

use super::plan::{Connectivity, Snapshot, Worker};
use crate::multikueue::adapter::LocalJobs;
use crate::multikueue::admission_check::Checks;
use crate::multikueue::cluster::{State, Workers};
use crate::multikueue::remote::Copies;
use crate::runtime::{Health, Key};

pub(super) struct Caches {
    pub jobs: LocalJobs,
    pub checks: Checks,
    pub workers: Arc<Workers>,
    pub worker_lost_timeout: Duration,
}

impl Caches {
    pub fn snapshot<'a>(&self, workload: &'a Workload, withdrawn: bool) -> Snapshot<'a> {
        let (key, status) = (Key::of(workload), workload.status());
        let (check, kind) = (self.checks.entry(workload), self.jobs.kind_of(workload));
        let configured = check.and_then(|check| self.checks.workers(&check.name).ok()).unwrap_or_default();
        let mut named = configured.clone();
        for name in status.cluster_name.iter().chain(&status.nominated_cluster_names) {
            if !named.contains(name) {
                named.push(name.clone());
            }
        }

        let answers_for =
            |other: &str| self.workers.exists(other) || status.cluster_name.as_deref() == Some(other);
        let grace = |since: tokio::time::Instant| self.worker_lost_timeout.saturating_sub(since.elapsed());
        let mut workers = Vec::new();
        for name in &named {
            let mut eligible = configured.contains(name);
            let connectivity = match self.workers.state(name) {
                State::Up(connection) => match kind.map(|kind| connection.health(kind)) {
                    // Its jobs of this kind cannot be seen, which is as if the worker could not.
                    Some(Health::Failing { since, .. }) => Connectivity::Lost { grace: grace(since) },
                    // The kind has left the chosen worker, so the job can neither run there nor be sent.
                    Some(Health::Absent) if status.cluster_name.as_ref() == Some(name) => {
                        Connectivity::Lost { grace: Duration::ZERO }
                    }
                    health => {
                        let copies = connection.copies(&key);
                        let is_own = is_sent_through(name, true, &copies, answers_for);
                        eligible &= is_own && health == Some(Health::Watching);
                        Connectivity::Connected(if is_own { copies } else { Copies::default() })
                    }
                },
                State::Connecting { .. } => Connectivity::Connecting,
                State::Down { since, .. } => Connectivity::Lost { grace: grace(since) },
            };
            workers.push(Worker { name: name.clone(), eligible, connectivity });
        }
        for (name, connection) in
            self.workers.connected().into_iter().filter(|(name, _)| !named.contains(name))
        {
            let copies = connection.copies(&key);
            if is_sent_through(&name, false, &copies, answers_for) {
                workers.push(Worker { name, eligible: false, connectivity: Connectivity::Connected(copies) });
            }
        }
        Snapshot {
            workload,
            withdrawn,
            check,
            kind: kind.cloned(),
            jobs: self.jobs.of(workload),
            workers,
            now: Timestamp::now(),
        }
    }
}

impl Snapshot<'_> {
    /// Whether a connected worker still shows a copy.
    pub(super) fn awaits_removal(&self) -> bool {
        let holds = |copies: &Copies| !copies.jobs.is_empty() || !copies.removable().is_empty();
        self.workers
            .iter()
            .any(|worker| matches!(&worker.connectivity, Connectivity::Connected(copies) if holds(copies)))
    }
}

/// Whether the copies that `worker` shows are its own to manage.
///
/// Several MultiKueueClusters can lead to one cluster, and each must not take the others' copies for stale ones.
/// Copies that no other worker answers for fall to those that are `named` by the Workload or its configuration.
fn is_sent_through(worker: &str, named: bool, copies: &Copies, answers_for: impl Fn(&str) -> bool) -> bool {
    match copies.workload.as_ref().and_then(|copy| copy.sent_through.as_deref()) {
        Some(sender) if sender == worker => true,
        Some(sender) if answers_for(sender) => false,
        _ => named,
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::multikueue::remote::{Identity, Phase, WorkloadCopy};

    #[rstest]
    #[case::its_own_although_dropped_from_the_configuration(Some("east"), false, true)]
    #[case::through_an_alias(Some("alias"), true, false)]
    #[case::through_a_deleted_alias(Some("deleted"), true, true)]
    #[case::unmarked(None, true, true)]
    #[case::unmarked_and_of_another_queue(None, false, false)]
    fn a_worker_manages_only_its_own_copies(
        #[case] sender: Option<&str>,
        #[case] named: bool,
        #[case] own: bool,
    ) {
        let workload = WorkloadCopy {
            id: Identity::default(),
            sent_through: sender.map(str::to_owned),
            origin_generation: None,
            adopted: false,
            phase: Phase::Admitted,
        };
        let copies = Copies { workload: Some(workload), jobs: Vec::new() };
        assert_eq!(is_sent_through("east", named, &copies, |other| other != "deleted"), own);
    }
}
