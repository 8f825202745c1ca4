//! The workers that a manager dispatches to.

use super::queues::ActiveStatus;
use crate::view::{object, views};

object!(
    "kueue.x-k8s.io",
    "v1beta2",
    "multikueueclusters",
    ClusterResourceScope,
    MultiKueueCluster,
    MultiKueueClusterSpec,
    ActiveStatus
);
object!(
    "kueue.x-k8s.io",
    "v1beta2",
    "multikueueconfigs",
    ClusterResourceScope,
    MultiKueueConfig,
    MultiKueueConfigSpec
);

views! {
    MultiKueueClusterSpec { cluster_source: Option<ClusterSource> }
    ClusterSource { kube_config: Option<KubeConfig> }
    KubeConfig { location: String, location_type: String }

    MultiKueueConfigSpec { clusters: Vec<String> }
}

impl MultiKueueClusterSpec {
    /// A worker whose kubeconfig is in the Secret of this name.
    pub fn with_secret(name: &str) -> Self {
        let secret =
            KubeConfig { location: name.into(), location_type: "Secret".into(), ..Default::default() };
        let source = ClusterSource { kube_config: Some(secret), ..ClusterSource::default() };
        Self { cluster_source: Some(source), ..Self::default() }
    }
}
