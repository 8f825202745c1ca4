//! Carries out the scheduler's actions.

use batch_api::kueue::Reason;
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::LabelSelector, jiff::Timestamp};
use kube::{
    ResourceExt,
    core::{Selector, SelectorExt},
};

use super::{Planner, workloads::target};
use crate::{
    queueing::{
        cache::ClusterQueueState,
        hierarchy::Root,
        lifecycle::{self, Change},
        occupancy::Member,
        scheduler::{Action, Snapshot},
        tree::Tree,
    },
    runtime::Key,
};

impl Planner {
    pub(super) fn admit(&mut self, root: &Root, limit: usize, now: Timestamp) {
        let mut is_awaited = false;
        for (name, _) in self.tree(root).1 {
            let Some(state) = self.cache.cluster_queues.get_mut(&name).filter(|it| !it.classes.is_empty())
            else {
                continue;
            };
            for class in state.classes.values_mut() {
                class.inadmissible = false;
            }
            if !self.prepare_nodes(&name) {
                return;
            }
            is_awaited = true;
        }
        if !is_awaited {
            return;
        }
        let blocks = self.wait_for_pods_ready.as_ref().is_some_and(|it| it.block_admission);
        let limit = if blocks { usize::from(self.cache.unready == 0) } else { limit };
        for action in self.schedule(root, limit) {
            match action {
                Action::Reserve { workload, admission } => {
                    self.change_status(&workload, Change::Reserve(admission), now)
                }
                Action::Preempt { victim, preemptor, reason } => {
                    let message = format!("Preempted to make room for Workload {preemptor}");
                    self.change_status(&victim, Change::Preempt(reason, message), now);
                }
                Action::Block { workload, explanation } => self.report_pending(&workload, &explanation, now),
                Action::MarkInadmissible { cluster_queue, class, explanation } => {
                    self.mark_inadmissible(&cluster_queue, &class, explanation)
                }
                Action::SetPreempting { workload, is_preempting } => {
                    if let Some(tracked) = self.workloads.get_mut(&workload) {
                        tracked.is_preempting = is_preempting;
                    }
                }
                Action::Postpone { workload } if blocks => {
                    self.report_pending(
                        &workload,
                        "Waiting for the Pods of other Workloads to be ready",
                        now,
                    );
                    self.todo.blocked.push(root.clone());
                }
                // The reservations that were made start another cycle.
                Action::Postpone { .. } => {}
            }
        }
    }

    pub(super) fn tree(&self, root: &Root) -> (Tree<'_>, Vec<(String, usize)>) {
        self.hierarchy.tree(root, |name| Some(&self.cluster_queues.get(name)?.queue.spec))
    }

    fn schedule(&self, root: &Root, limit: usize) -> Vec<Action> {
        let ((tree, queues), nothing) = (self.tree(root), ClusterQueueState::default());
        let members = queues.iter().filter_map(|(name, node)| {
            let cluster_queue = self.cluster_queues.get(name)?;
            let spec = &cluster_queue.queue.spec;
            Some(Member {
                name,
                node: *node,
                spec,
                state: self.cache.cluster_queues.get(name).unwrap_or(&nothing),
                is_active: cluster_queue.activity.is_active(),
                is_dispatching: spec
                    .checks()
                    .iter()
                    .any(|it| self.checks.get(&it.name).is_some_and(|it| it.is_multikueue())),
            })
        });
        let members: Vec<_> = members.collect();
        let snapshot = Snapshot {
            tree: &tree,
            members: &members,
            flavors: &self.flavors,
            nodes: &self.nodes,
            domains: &self.cache.domains,
            strategies: self.fair_sharing.as_ref().map_or(&[], |it| &it.preemption_strategies),
            selects_namespace: &|member, namespace| {
                self.selects(member.spec.namespace_selector.as_ref(), namespace)
            },
            is_busy: &|key| self.writes.is_busy(&target(key)),
            is_preempting: &|key| self.workloads.get(key).is_some_and(|it| it.is_preempting),
            limit,
        };
        snapshot.plan()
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
