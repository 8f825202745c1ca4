//! A kind of object, and where the API serves it.

use std::fmt::{self, Display};

/// A kind of object. The constants are named after their kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Resource {
    pub api_version: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
    pub is_namespaced: bool,
}

macro_rules! built_in {
    ($($name:ident = $scope:ident($api_version:expr, $kind:literal, $plural:literal);)*) => {
        #[expect(non_upper_case_globals, reason = "a kind is spelled as in the API")]
        impl Resource {
            $(pub const $name: Self = Self::$scope($api_version, $kind, $plural);)*

            pub(crate) const BUILT_IN: &[Self] = &[$(Self::$name),*];
        }
    };
}

pub(crate) const KUEUE: &str = "kueue.x-k8s.io/v1beta2";
const ADMISSION: &str = "admissionregistration.k8s.io/v1";
const RBAC: &str = "rbac.authorization.k8s.io/v1";

built_in! {
    Pod = namespaced("v1", "Pod", "pods");
    Service = namespaced("v1", "Service", "services");
    ConfigMap = namespaced("v1", "ConfigMap", "configmaps");
    Secret = namespaced("v1", "Secret", "secrets");
    ServiceAccount = namespaced("v1", "ServiceAccount", "serviceaccounts");
    Job = namespaced("batch/v1", "Job", "jobs");
    CronJob = namespaced("batch/v1", "CronJob", "cronjobs");
    JobSet = namespaced("jobset.x-k8s.io/v1alpha2", "JobSet", "jobsets");
    MpiJob = namespaced("kubeflow.org/v2beta1", "MPIJob", "mpijobs");
    Workload = namespaced(KUEUE, "Workload", "workloads");
    LocalQueue = namespaced(KUEUE, "LocalQueue", "localqueues");
    ClusterQueue = cluster_scoped(KUEUE, "ClusterQueue", "clusterqueues");
    ResourceFlavor = cluster_scoped(KUEUE, "ResourceFlavor", "resourceflavors");
    Cohort = cluster_scoped(KUEUE, "Cohort", "cohorts");
    Topology = cluster_scoped(KUEUE, "Topology", "topologies");
    AdmissionCheck = cluster_scoped(KUEUE, "AdmissionCheck", "admissionchecks");
    MultiKueueCluster = cluster_scoped(KUEUE, "MultiKueueCluster", "multikueueclusters");
    MultiKueueConfig = cluster_scoped(KUEUE, "MultiKueueConfig", "multikueueconfigs");
    WorkloadPriorityClass = cluster_scoped(KUEUE, "WorkloadPriorityClass", "workloadpriorityclasses");
    PriorityClass = cluster_scoped("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses");
    RuntimeClass = cluster_scoped("node.k8s.io/v1", "RuntimeClass", "runtimeclasses");
    ValidatingAdmissionPolicy = cluster_scoped(ADMISSION, "ValidatingAdmissionPolicy", "validatingadmissionpolicies");
    ValidatingAdmissionPolicyBinding =
        cluster_scoped(ADMISSION, "ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings");
    Namespace = cluster_scoped("v1", "Namespace", "namespaces");
    Node = cluster_scoped("v1", "Node", "nodes");
    ClusterRole = cluster_scoped(RBAC, "ClusterRole", "clusterroles");
    ClusterRoleBinding = cluster_scoped(RBAC, "ClusterRoleBinding", "clusterrolebindings");
}

impl Resource {
    pub(crate) const fn namespaced(
        api_version: &'static str,
        kind: &'static str,
        plural: &'static str,
    ) -> Self {
        Self { api_version, kind, plural, is_namespaced: true }
    }

    const fn cluster_scoped(api_version: &'static str, kind: &'static str, plural: &'static str) -> Self {
        Self { api_version, kind, plural, is_namespaced: false }
    }

    pub fn group(self) -> &'static str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    /// The path of the collection, in one namespace or across all.
    pub(crate) fn path(self, namespace: Option<&str>) -> String {
        let Self { api_version, plural, is_namespaced, .. } = self;
        let root = if self.group().is_empty() { "api" } else { "apis" };
        match namespace.filter(|_| is_namespaced) {
            Some(namespace) => format!("/{root}/{api_version}/namespaces/{namespace}/{plural}"),
            None => format!("/{root}/{api_version}/{plural}"),
        }
    }
}

impl Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(Resource::Pod, "/api/v1/namespaces/a/pods")]
    #[case(Resource::MpiJob, "/apis/kubeflow.org/v2beta1/namespaces/a/mpijobs")]
    #[case(Resource::PriorityClass, "/apis/scheduling.k8s.io/v1/priorityclasses")]
    fn paths_follow_the_api(#[case] resource: Resource, #[case] path: &str) {
        assert_eq!(resource.path(Some("a")), path);
    }
}
