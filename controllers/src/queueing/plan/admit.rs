//! Carries out the scheduler's actions.

use batch_api::kueue::{Admission, Reason};
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::LabelSelector, jiff::Timestamp};
use kube::{
    ResourceExt,
    core::{Selector, SelectorExt},
};

use super::{Planner, workloads::target};
use crate::{
    queueing::{
        assignment::Quota,
        lifecycle::{self, Change},
        scheduler::{Action, Snapshot},
    },
    runtime::Key,
};

impl Planner {
    pub(super) fn admit(&mut self, name: &str, limit: usize, now: Timestamp) {
        let Some(state) = self.cache.cluster_queues.get_mut(name) else { return };
        for class in state.classes.values_mut() {
            class.inadmissible = false;
        }
        for action in self.schedule(name, limit) {
            match action {
                Action::Reserve { workload, assignments } => {
                    let admission =
                        Admission { cluster_queue: name.to_owned(), pod_set_assignments: assignments };
                    self.change_status(&workload, Change::Reserve(admission), now);
                }
                Action::Preempt { victim, preemptor } => {
                    let message = format!("Preempted to make room for Workload {preemptor}");
                    self.change_status(&victim, Change::Preempt(message), now);
                }
                Action::Block { workload, explanation } => self.report_pending(&workload, &explanation, now),
                Action::MarkInadmissible { class, explanation } => {
                    self.mark_inadmissible(name, &class, explanation)
                }
            }
        }
    }

    fn schedule(&self, name: &str, limit: usize) -> Vec<Action> {
        let cluster_queue =
            self.cluster_queues.get(name).filter(|cluster_queue| cluster_queue.activity.is_active());
        let Some((cluster_queue, state)) = cluster_queue.zip(self.cache.cluster_queues.get(name)) else {
            return Vec::new();
        };
        let spec = &cluster_queue.queue.spec;
        Snapshot {
            quota: Quota { spec, flavors: &self.flavors },
            state,
            selects_namespace: &|namespace| self.selects(spec.namespace_selector.as_ref(), namespace),
            is_busy: &|key| self.writes.is_busy(&target(key)),
            limit,
        }
        .plan()
    }

    fn selects(&self, selector: Option<&LabelSelector>, namespace: &str) -> bool {
        let Some(Ok(selector)) = selector.cloned().map(Selector::try_from) else { return false };
        selector.selects_all()
            || self.namespaces.get(namespace).is_some_and(|it| selector.matches(it.labels()))
    }

    fn mark_inadmissible(&mut self, name: &str, class: &str, explanation: String) {
        let Some(class) =
            self.cache.cluster_queues.get_mut(name).and_then(|state| state.classes.get_mut(class))
        else {
            return;
        };
        class.inadmissible = true;
        if class.explanation != explanation {
            class.explanation = explanation;
            class.unreported.clone_from(&class.members);
        }
        if !class.unreported.is_empty() {
            self.todo.explain.push(name.to_owned());
        }
    }

    /// Tells up to `limit` inadmissible Workloads why they wait. This comes last: it starts no job.
    pub(super) fn explain(&mut self, name: &str, limit: usize, now: Timestamp) {
        let Some(state) = self.cache.cluster_queues.get_mut(name) else { return };
        let mut batch = Vec::new();
        for class in state.classes.values_mut().filter(|class| class.inadmissible) {
            while batch.len() < limit
                && let Some(member) = class.unreported.pop_first()
            {
                batch.push((member.key, class.explanation.clone()));
            }
        }
        if batch.len() == limit {
            self.todo.explain.push(name.to_owned());
        }
        for (key, explanation) in batch {
            self.report_pending(&key, &explanation, now);
        }
    }

    fn report_pending(&mut self, key: &Key, explanation: &str, now: Timestamp) {
        let workload = self.idle_workload(key);
        if let Some(change) = workload.and_then(|it| lifecycle::wait(&it, Reason::Pending, explanation)) {
            self.change_status(key, change, now);
        }
    }
}
