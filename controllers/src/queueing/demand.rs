//! What a waiting Workload needs.

use batch_api::{
    kueue::{TopologyRequest, Workload},
    quantity::Amounts,
};
use k8s_openapi::api::core::v1::{LimitRangeItem, PodSpec};
use serde::Serialize;

use super::{constraints::Constraints, limit_ranges, requests::pod_requests};

/// Everything about a Workload that decides whether and where it fits.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Demand {
    pub namespace: String,
    pub pod_sets: Vec<PodSetDemand>,
    /// Why it can never be admitted, whatever the quota.
    pub violation: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct PodSetDemand {
    pub name: String,
    /// The pods that are still to run.
    pub count: i32,
    /// With partial admission, the fewest that will do.
    pub min_count: Option<i32>,
    /// The requests of one.
    pub each: Amounts,
    pub constraints: Constraints,
    pub nearness: Option<Nearness>,
}

/// How near to each other the pods of a pod set must be. The text is the label of a topology's level.
#[derive(Clone, Debug, Serialize)]
pub(super) enum Nearness {
    Required(String),
    Preferred(String),
    Unconstrained,
}

impl Nearness {
    fn of(request: &TopologyRequest) -> Option<Self> {
        let named =
            request.required.clone().map(Self::Required).or(request.preferred.clone().map(Self::Preferred));
        named.or((request.unconstrained == Some(true)).then_some(Self::Unconstrained))
    }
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
            // Kueue, too, takes such a job and keeps it waiting, unless its configuration has quota for the devices.
            if pod.resource_claims.iter().flatten().next().is_some() {
                violation.get_or_insert(format!(
                    "Pod set {} has resourceClaims, for which there is no quota",
                    pod_set.name
                ));
            }
            PodSetDemand {
                name: pod_set.name.clone(),
                count,
                min_count: pod_set.min_count.filter(|least| *least < count),
                each: pod_requests(pod, &defaults),
                constraints: Constraints::of(pod),
                nearness: pod_set.topology_request.as_ref().and_then(Nearness::of),
            }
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
