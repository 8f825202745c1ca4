//! A Topology, and the domains that a pod set is given in it.

use std::collections::BTreeMap;

use crate::view::{object, views};

object!("kueue.x-k8s.io", "v1beta2", "topologies", ClusterResourceScope, Topology, TopologySpec);

views! {
    TopologySpec { levels: Vec<TopologyLevel> }
    TopologyLevel { node_label: String }

    TopologyAssignment { levels: Vec<String>, slices: Vec<AssignmentSlice> }
    AssignmentSlice { domain_count: Option<usize>, values_per_level: Vec<LevelValues>, pod_counts: Option<PodCounts> }
    LevelValues { universal: Option<String>, individual: Option<IndividualValues> }
    IndividualValues { prefix: String, suffix: String, roots: Vec<String> }
    PodCounts { universal: Option<i32>, individual: Vec<i32> }
}

impl TopologyAssignment {
    /// The number of Pods for each domain, which is given as its `nodeSelector`. The API has many forms for the same.
    pub fn domains(&self) -> BTreeMap<BTreeMap<String, String>, i32> {
        let mut domains = BTreeMap::new();
        for slice in &self.slices {
            for at in 0..slice.domain_count.unwrap_or(0) {
                let values = slice.values_per_level.iter().map(|it| match (&it.universal, &it.individual) {
                    (None, Some(IndividualValues { prefix, suffix, roots, .. })) => {
                        format!("{prefix}{}{suffix}", roots.get(at).map_or("", String::as_str))
                    }
                    (universal, _) => universal.clone().unwrap_or_default(),
                });
                let pods =
                    slice.pod_counts.as_ref().and_then(|it| it.universal.or(it.individual.get(at).copied()));
                *domains.entry(self.levels.iter().cloned().zip(values).collect()).or_default() +=
                    pods.unwrap_or(0);
            }
        }
        domains
    }
}
