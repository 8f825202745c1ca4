//! Carries out the scheduler's decisions.

use batch_api::kueue::{Admission, Reason};
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::LabelSelector, jiff::Timestamp};
use kube::{
    ResourceExt,
    core::{Selector, SelectorExt},
};

use super::{Engine, workloads::target};
use crate::{
    queueing::{
        assignment::Quota,
        lifecycle::{self, Change},
        scheduler::{Decision, Pass},
    },
    runtime::Key,
};

impl Engine {
    pub(super) fn admit(&mut self, name: &str, limit: usize, now: Timestamp) {
        let Some(book) = self.ledger.books.get_mut(name) else { return };
        for line in book.lines.values_mut() {
            line.parked = false;
        }
        for decision in self.decide(name, limit) {
            match decision {
                Decision::Reserve { workload, assignments } => {
                    let admission =
                        Admission { cluster_queue: name.to_owned(), pod_set_assignments: assignments };
                    self.change_status(&workload, Change::Reserve(admission), now);
                }
                Decision::Preempt { victim, preemptor } => {
                    let message = format!("Preempted to make room for Workload {preemptor}");
                    self.change_status(&victim, Change::Preempt(message), now);
                }
                Decision::Block { workload, explanation } => self.tell(&workload, &explanation, now),
                Decision::Park { line, explanation } => self.park(name, &line, explanation),
            }
        }
    }

    fn decide(&self, name: &str, limit: usize) -> Vec<Decision> {
        let cluster = self.clusters.get(name).filter(|cluster| cluster.activity.is_active());
        let Some((cluster, book)) = cluster.zip(self.ledger.books.get(name)) else { return Vec::new() };
        let spec = &cluster.queue.spec;
        Pass {
            quota: Quota { spec, flavors: &self.flavors },
            book,
            selects_namespace: &|namespace| self.selects(spec.namespace_selector.as_ref(), namespace),
            is_busy: &|key| self.writes.is_busy(&target(key)),
            limit,
        }
        .run()
    }

    fn selects(&self, selector: Option<&LabelSelector>, namespace: &str) -> bool {
        let Some(Ok(selector)) = selector.cloned().map(Selector::try_from) else { return false };
        selector.selects_all()
            || self.namespaces.get(namespace).is_some_and(|it| selector.matches(it.labels()))
    }

    fn park(&mut self, name: &str, line: &str, explanation: String) {
        let Some(line) = self.ledger.books.get_mut(name).and_then(|book| book.lines.get_mut(line)) else {
            return;
        };
        line.parked = true;
        if line.explanation != explanation {
            line.explanation = explanation;
            line.untold.clone_from(&line.members);
        }
        if !line.untold.is_empty() {
            self.todo.explain.push(name.to_owned());
        }
    }

    /// Tells up to `limit` parked Workloads why they wait. This comes last: it starts no job.
    pub(super) fn explain(&mut self, name: &str, limit: usize, now: Timestamp) {
        let Some(book) = self.ledger.books.get_mut(name) else { return };
        let mut batch = Vec::new();
        for line in book.lines.values_mut().filter(|line| line.parked) {
            while batch.len() < limit
                && let Some(member) = line.untold.pop_first()
            {
                batch.push((member.key, line.explanation.clone()));
            }
        }
        if batch.len() == limit {
            self.todo.explain.push(name.to_owned());
        }
        for (key, explanation) in batch {
            self.tell(&key, &explanation, now);
        }
    }

    fn tell(&mut self, key: &Key, explanation: &str, now: Timestamp) {
        let workload = self.idle_workload(key);
        if let Some(change) = workload.and_then(|it| lifecycle::wait(&it, Reason::Pending, explanation)) {
            self.change_status(key, change, now);
        }
    }
}
