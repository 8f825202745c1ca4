//! Which cohort holds which.

use std::collections::HashMap;
use std::sync::Arc;

use batch_api::kueue::{ClusterQueueSpec, Cohort};

use super::collections::Index;
use super::tree::{NodeSpec, Tree};

/// What one scheduling cycle is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Root {
    Cohort(String),
    /// One that is in no cohort.
    ClusterQueue(String),
}

/// A cohort that is only named is one without a parent or quota.
#[derive(Default)]
pub(super) struct Hierarchy {
    cohorts: HashMap<String, Arc<Cohort>>,
    children: Index<String, String>,
    /// The ClusterQueues that name each cohort.
    pub members: Index<String, String>,
}

impl Hierarchy {
    pub fn set(&mut self, name: &str, cohort: Option<Arc<Cohort>>) {
        let child = name.to_owned();
        if let Some(parent) = self.cohorts.remove(name).and_then(|old| old.spec.parent_name.clone()) {
            self.children.remove(&parent, &child);
        }
        let Some(cohort) = cohort else { return };
        if let Some(parent) = cohort.spec.parent_name.clone() {
            self.children.insert(parent, child.clone());
        }
        self.cohorts.insert(child, cohort);
    }

    /// There is none if the parents go round in a circle, and then nothing below is admitted.
    pub fn root_above(&self, cohort: &str) -> Option<Root> {
        let parents =
            std::iter::successors(Some(cohort), |name| self.cohorts.get(*name)?.spec.parent_name.as_deref());
        let (steps, top) = parents.take(self.cohorts.len() + 2).enumerate().last()?;
        (steps <= self.cohorts.len()).then(|| Root::Cohort(top.to_owned()))
    }

    pub fn root_of(&self, name: &str, spec: &ClusterQueueSpec) -> Option<Root> {
        match spec.cohort() {
            Some(cohort) => self.root_above(cohort),
            None => Some(Root::ClusterQueue(name.to_owned())),
        }
    }

    /// The tree below `root`, with the name and node of each ClusterQueue in it. It is empty if that is no root.
    pub fn tree<'a>(
        &'a self,
        root: &Root,
        spec_of: impl Fn(&str) -> Option<&'a ClusterQueueSpec>,
    ) -> (Tree<'a>, Vec<(String, usize)>) {
        let (mut nodes, mut queues, mut cohorts) = (Vec::new(), Vec::new(), Vec::new());
        match root {
            Root::ClusterQueue(name) if spec_of(name).is_some_and(|spec| spec.cohort().is_none()) => {
                queues.push((name.clone(), None))
            }
            Root::Cohort(name) if self.root_above(name).as_ref() == Some(root) => {
                cohorts.push((name.clone(), None))
            }
            _ => {}
        }
        while let Some((name, parent)) = cohorts.pop() {
            let (spec, here) = (self.cohorts.get(&name).map(|cohort| &cohort.spec), Some(nodes.len()));
            nodes.push(NodeSpec {
                parent,
                resource_groups: spec.map_or(&[], |spec| &spec.resource_groups),
                fair_sharing: spec.and_then(|spec| spec.fair_sharing.as_ref()),
            });
            cohorts.extend(self.children.get(&name).into_iter().map(|child| (child, here)));
            queues.extend(self.members.get(&name).into_iter().map(|member| (member, here)));
        }
        let mut placed = Vec::new();
        for (name, parent) in queues {
            let Some(spec) = spec_of(&name) else { continue };
            placed.push((name, nodes.len()));
            nodes.push(NodeSpec {
                parent,
                resource_groups: &spec.resource_groups,
                fair_sharing: spec.fair_sharing.as_ref(),
            });
        }
        (Tree::new(&nodes), placed)
    }
}
