//! What a waiting Workload needs.

use batch_api::{kueue::Workload, quantity::Amounts};
use k8s_openapi::api::core::v1::PodSpec;
use serde::Serialize;

use super::{
    constraints::Constraints,
    requests::{PodDefaults, pod_requests},
};

/// Everything about a Workload that decides whether and where it fits.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Demand {
    pub namespace: String,
    pub pod_sets: Vec<PodSetDemand>,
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
    pub fn of(workload: &Workload, defaults: impl Fn(&PodSpec) -> PodDefaults) -> Self {
        let no_spec = PodSpec::default();
        let pod_sets = workload.spec.pod_sets.iter().map(|pod_set| {
            let pod = pod_set.template.spec.as_ref().unwrap_or(&no_spec);
            let count = pod_set.count.saturating_sub(workload.reclaimable(&pod_set.name)).max(0);
            let mut requests = pod_requests(pod, &defaults(pod));
            for amount in requests.values_mut() {
                *amount = *amount * count;
            }
            PodSetDemand { name: pod_set.name.clone(), count, requests, constraints: Constraints::of(pod) }
        });
        Self {
            namespace: workload.metadata.namespace.clone().unwrap_or_default(),
            pod_sets: pod_sets.collect(),
        }
    }

    /// Equal for equal demands.
    pub fn fingerprint(&self) -> String {
        serde_json::to_string(self).expect("a demand has only string keys")
    }
}
