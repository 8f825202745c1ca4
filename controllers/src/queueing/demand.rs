//! What a waiting Workload needs.

use batch_api::{kueue::Workload, quantity::Amounts};
use k8s_openapi::api::core::v1::{LimitRangeItem, PodSpec};
use serde::Serialize;

use super::{constraints::Constraints, limit_ranges, requests::pod_requests};

/// Everything about a Workload that decides whether and where it fits.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Demand {
    pub namespace: String,
    pub pod_sets: Vec<PodSetDemand>,
    /// Why one of its Pods could never be created.
    pub violation: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct PodSetDemand {
    pub name: String,
    /// The pods that are still to run.
    pub count: i32,
    /// For all of them together.
    pub requests: Amounts,
    pub constraints: Constraints,
}

impl Demand {
    pub fn of(
        workload: &Workload,
        limits: &[&LimitRangeItem],
        overhead: impl Fn(&PodSpec) -> Amounts,
    ) -> Self {
        let (no_spec, mut violation) = (PodSpec::default(), None);
        let pod_sets = workload.spec.pod_sets.iter().map(|pod_set| {
            let pod = pod_set.template.spec.as_ref().unwrap_or(&no_spec);
            let count = pod_set.count.saturating_sub(workload.reclaimable(&pod_set.name)).max(0);
            let defaults = limit_ranges::defaults(limits, overhead(pod));
            if let Some(cause) = limit_ranges::violation(pod, limits, &defaults) {
                violation
                    .get_or_insert(format!("No Pod of pod set {} can be created: {cause}", pod_set.name));
            }
            let mut requests = pod_requests(pod, &defaults);
            for amount in requests.values_mut() {
                *amount = *amount * count;
            }
            PodSetDemand { name: pod_set.name.clone(), count, requests, constraints: Constraints::of(pod) }
        });
        Self {
            namespace: workload.metadata.namespace.clone().unwrap_or_default(),
            pod_sets: pod_sets.collect(),
            violation,
        }
    }

    /// Equal for equal demands.
    pub fn fingerprint(&self) -> String {
        serde_json::to_string(self).expect("a demand has only string keys")
    }
}
