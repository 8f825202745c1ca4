//! The finalizers and statuses of queues, flavors and checks.

use std::sync::Arc;

use batch_api::kueue::{
    ClusterQueueSpec, ConditionType, Conditioned, FairSharingStatus, FlavorUsage, QueueStatus, ResourceQuota,
    ResourceUsage, names,
};
use batch_api::quantity::Amount;
use k8s_openapi::jiff::Timestamp;
use kube::{Resource, ResourceExt};

use super::{
    Planner,
    writes::{Body, Edit, Kind, Part, Target},
};
use crate::queueing::{
    activity::Activity,
    cache::{ClusterQueueState, Totals},
    usage::Usage,
};

/// How much a queue's status differs from the truth.
#[derive(PartialEq)]
enum Drift {
    None,
    Counts,
    Condition,
}

impl Planner {
    pub(super) fn publish(&mut self, target: Target, now: Timestamp) {
        let counts_due = self.todo.counts_due.remove(&target);
        if self.writes.is_busy(&target) {
            return;
        }
        let Target(kind, key) = &target;
        let in_use = self.users.contains(&target);
        let urgent = |body| (body, Drift::Condition);
        let wanted = match kind {
            Kind::ClusterQueue => self.cluster_queue_edit(&key.name, now),
            Kind::LocalQueue => self.local_queue_edit(&target, now),
            Kind::ResourceFlavor => self
                .flavors
                .get(&key.name)
                .and_then(|it| finalize(it, in_use))
                .map(Body::ResourceFlavor)
                .map(urgent),
            Kind::AdmissionCheck => self
                .checks
                .get(&key.name)
                .and_then(|it| finalize(it, in_use))
                .map(Body::AdmissionCheck)
                .map(urgent),
            Kind::Topology => {
                let is_named = self.flavors_of.contains(&key.name);
                self.topologies
                    .get(&key.name)
                    .and_then(|it| finalize(it, is_named))
                    .map(Body::Topology)
                    .map(urgent)
            }
            Kind::Workload => None,
        };
        match wanted {
            None | Some((_, Drift::None)) => {}
            Some((_, Drift::Counts)) if !counts_due => {
                self.todo.counts_changed.insert(target);
            }
            Some((body, _)) => self.writes.send(target, body),
        }
    }

    fn cluster_queue_edit(&self, name: &str, now: Timestamp) -> Option<(Body, Drift)> {
        let cluster_queue = self.cluster_queues.get(name)?;
        let read = &cluster_queue.queue;
        let nothing = ClusterQueueState::default();
        let state @ ClusterQueueState { totals, .. } =
            self.cache.cluster_queues.get(name).unwrap_or(&nothing);
        self.metrics.set_gauges(name, cluster_queue, state);
        if let Some(edit) = finalize(read, totals.reserving > 0) {
            return Some((Body::ClusterQueue(edit), Drift::Condition));
        }

        let mut edited = Arc::unwrap_or_clone(Arc::clone(read));
        let turned = set_active(&mut edited, &cluster_queue.activity, now);
        if turned {
            let Activity { reason, message } = &cluster_queue.activity;
            tracing::info!(name, %reason, detail = message, "ClusterQueue changed state");
        }
        let counted =
            QueueStatus { fair_sharing: self.share_of(name), ..counts(Some(&read.spec), totals, true) };
        let drift = replace_counts(edited.status.get_or_insert_default(), counted, turned);
        Some((Body::ClusterQueue(Edit::new(Part::Status, read, edited)), drift))
    }

    fn share_of(&self, name: &str) -> Option<FairSharingStatus> {
        self.fair_sharing.as_ref()?;
        let (tree, members) = self.tree(&self.root_of(name)?);
        let (mut ledger, node) = (tree.empty_ledger(), members.iter().find(|(member, _)| member == name)?.1);
        if let Some(state) = self.cache.cluster_queues.get(name) {
            tree.charge(&mut ledger, node, &state.totals.reservation, 1);
        }
        Some(FairSharingStatus { weighted_share: tree.share(&ledger, node).rounded() })
    }

    fn local_queue_edit(&self, Target(_, key): &Target, now: Timestamp) -> Option<(Body, Drift)> {
        let read = self.local_queues.get(key)?;
        let cluster_queue = self.cluster_queues.get(&read.spec.cluster_queue);
        let nothing = Totals::default();
        let totals = self.cache.local.get(key).unwrap_or(&nothing);

        let mut edited = Arc::unwrap_or_clone(Arc::clone(read));
        let turned = set_active(&mut edited, &Activity::of_local_queue(read, cluster_queue), now);
        let spec = cluster_queue.map(|cluster_queue| &cluster_queue.queue.spec);
        let drift =
            replace_counts(edited.status.get_or_insert_default(), counts(spec, totals, false), turned);
        Some((Body::LocalQueue(Edit::new(Part::Status, read, edited)), drift))
    }
}

/// Holds an object from its creation until it is both deleted and unused.
fn finalize<K: Resource + Clone>(read: &Arc<K>, in_use: bool) -> Option<Edit<K>> {
    let held = read.finalizers().iter().any(|it| it == names::RESOURCE_IN_USE_FINALIZER);
    let deleted = read.meta().deletion_timestamp.is_some();
    let mut edited = K::clone(read);
    match (held, deleted) {
        (false, false) => edited.finalizers_mut().push(names::RESOURCE_IN_USE_FINALIZER.to_owned()),
        (true, true) if !in_use => {
            edited.finalizers_mut().retain(|it| it != names::RESOURCE_IN_USE_FINALIZER);
        }
        _ => return None,
    }
    Some(Edit::new(Part::Object, read, edited))
}

/// Also brings `observedGeneration` up to date, which tells a client that a change of spec is in force.
fn set_active(queue: &mut impl Conditioned, activity: &Activity, now: Timestamp) -> bool {
    let changed = queue.set_condition(
        ConditionType::Active,
        activity.is_active(),
        activity.reason,
        &activity.message,
        now,
    );
    let generation = queue.meta().generation;
    let active = queue.conditions_mut().iter_mut().find(|it| it.type_ == ConditionType::Active.as_ref());
    active.is_some_and(|it| std::mem::replace(&mut it.observed_generation, generation) != generation)
        || changed
}

/// Only a ClusterQueue tells what it borrows.
fn counts(spec: Option<&ClusterQueueSpec>, totals: &Totals, with_borrowed: bool) -> QueueStatus {
    QueueStatus {
        flavors_reservation: by_flavor(spec, &totals.reservation, with_borrowed),
        flavors_usage: by_flavor(spec, &totals.usage, with_borrowed),
        pending_workloads: totals.pending,
        reserving_workloads: totals.reserving,
        admitted_workloads: totals.admitted,
        ..QueueStatus::default()
    }
}

fn replace_counts(status: &mut QueueStatus, counted: QueueStatus, turned: bool) -> Drift {
    let counted = QueueStatus { conditions: status.conditions.clone(), ..counted };
    let same = *status == counted;
    *status = counted;
    match (turned, same) {
        (true, _) => Drift::Condition,
        (false, false) => Drift::Counts,
        (false, true) => Drift::None,
    }
}

fn by_flavor(spec: Option<&ClusterQueueSpec>, usage: &Usage, with_borrowed: bool) -> Vec<FlavorUsage> {
    let can_borrow = spec.is_some_and(|spec| spec.cohort().is_some());
    let flavors = spec.into_iter().flat_map(ClusterQueueSpec::flavors).map(|flavor| {
        let of_resource = |quota: &ResourceQuota| {
            let total = usage.get(&flavor.name, &quota.name);
            let borrowed =
                if can_borrow { (total - quota.nominal_quota).max(Amount::ZERO) } else { Amount::ZERO };
            ResourceUsage { name: quota.name.clone(), total, borrowed: with_borrowed.then_some(borrowed) }
        };
        let mut resources: Vec<_> = flavor.resources.iter().map(of_resource).collect();
        resources.sort_by(|a, b| a.name.cmp(&b.name));
        FlavorUsage { name: flavor.name.clone(), resources }
    });
    let mut flavors: Vec<_> = flavors.collect();
    flavors.sort_by(|a, b| a.name.cmp(&b.name));
    flavors
}
