//! Whether a queue can admit Workloads, and if not, why.

use std::{collections::HashMap, sync::Arc};

use batch_api::kueue::{
    AdmissionCheck, AdmissionCheckRule, ClusterQueue, ClusterQueueSpec, ConditionType, Conditioned,
    LocalQueue, Reason, StopPolicy, Topology,
};

use super::assignment::Flavors;

pub(super) type Checks = HashMap<String, Arc<AdmissionCheck>>;
pub(super) type Topologies = HashMap<String, Arc<Topology>>;

/// A queue's `Active` condition.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Activity {
    pub reason: Reason,
    pub message: String,
}

/// A ClusterQueue with what follows from the objects that it names.
#[derive(Clone, Debug)]
pub(super) struct CachedClusterQueue {
    pub queue: Arc<ClusterQueue>,
    pub activity: Activity,
}

impl Activity {
    pub fn is_active(&self) -> bool {
        self.reason == Reason::Ready
    }

    fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into() }
    }

    pub fn of_cluster_queue(
        queue: &ClusterQueue,
        flavors: &Flavors,
        checks: &Checks,
        topologies: &Topologies,
    ) -> Self {
        if queue.metadata.deletion_timestamp.is_some() {
            return Self::new(Reason::Terminating, "The ClusterQueue is being deleted");
        }
        let spec = &queue.spec;
        let rules = |keep: &dyn Fn(&AdmissionCheckRule, Option<&Arc<AdmissionCheck>>) -> bool| -> Vec<&str> {
            let kept = spec.checks().iter().filter(|rule| keep(rule, checks.get(&rule.name)));
            kept.map(|rule| rule.name.as_str()).collect()
        };
        let stopped = (spec.stop_policy != StopPolicy::None).then(|| spec.stop_policy.to_string());
        let missing_flavors =
            spec.flavors().map(|it| it.name.as_str()).filter(|it| !flavors.contains_key(*it));
        let named_topologies =
            spec.flavors().filter_map(|it| flavors.get(&it.name)?.spec.topology_name.as_deref());
        let missing_topologies = named_topologies.filter(|it| !topologies.contains_key(*it));
        let dispatchers = rules(&|_, check| check.is_some_and(|it| it.is_multikueue()));

        let faults = [
            (Reason::Stopped, "stopped by its stopPolicy", stopped.as_deref().into_iter().collect()),
            (Reason::FlavorNotFound, "missing ResourceFlavors", missing_flavors.collect()),
            (Reason::AdmissionCheckNotFound, "missing AdmissionChecks", rules(&|_, check| check.is_none())),
            (
                Reason::AdmissionCheckInactive,
                "inactive AdmissionChecks",
                rules(&|_, check| check.is_some_and(|it| !it.is_true(ConditionType::Active))),
            ),
            (
                Reason::MultipleMultiKueueAdmissionChecks,
                "more than one MultiKueue AdmissionCheck",
                if dispatchers.len() > 1 { dispatchers.clone() } else { Vec::new() },
            ),
            (
                Reason::MultiKueueAdmissionCheckAppliedPerFlavor,
                "a MultiKueue AdmissionCheck that covers only some flavors",
                rules(&|rule, _| {
                    dispatchers.contains(&rule.name.as_str()) && !covers_every_flavor(rule, spec)
                }),
            ),
            (Reason::TopologyNotFound, "missing Topologies", missing_topologies.collect()),
        ];
        let faults: Vec<_> = faults.into_iter().filter(|(_, _, names)| !names.is_empty()).collect();
        let Some(&(reason, ..)) = faults.first() else {
            return Self::new(Reason::Ready, "The ClusterQueue can admit Workloads");
        };
        let causes: Vec<_> =
            faults.iter().map(|(_, what, names)| format!("{what} ({})", names.join(", "))).collect();
        Self::new(reason, format!("The ClusterQueue admits nothing: {}", causes.join("; ")))
    }

    pub fn of_local_queue(queue: &LocalQueue, cluster_queue: Option<&CachedClusterQueue>) -> Self {
        let name = &queue.spec.cluster_queue;
        match cluster_queue {
            _ if queue.spec.stop_policy != StopPolicy::None => {
                Self::new(Reason::Stopped, "The LocalQueue is stopped")
            }
            None => {
                Self::new(Reason::ClusterQueueDoesNotExist, format!("ClusterQueue {name} does not exist"))
            }
            Some(cluster_queue) if !cluster_queue.activity.is_active() => {
                Self::new(Reason::ClusterQueueIsInactive, format!("ClusterQueue {name} is inactive"))
            }
            Some(_) => Self::new(Reason::Ready, "The LocalQueue can admit Workloads"),
        }
    }
}

pub(super) fn covers_every_flavor(rule: &AdmissionCheckRule, spec: &ClusterQueueSpec) -> bool {
    rule.on_flavors.is_empty() || spec.flavors().all(|flavor| rule.on_flavors.contains(&flavor.name))
}
