//! The kinds of object that scenarios may touch.

use strum::{AsRefStr, Display, EnumIter, EnumString, IntoEnumIterator};

use crate::{Step, Stop};

/// A kind of object. Its variant is its `kind`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, AsRefStr, Display, EnumIter, EnumString,
)]
pub enum Resource {
    Pod,
    Job,
    JobSet,
    #[strum(serialize = "MPIJob")]
    MpiJob,
    Workload,
    Service,
    LocalQueue,
    ClusterQueue,
    ResourceFlavor,
    AdmissionCheck,
    MultiKueueCluster,
    MultiKueueConfig,
    WorkloadPriorityClass,
    PriorityClass,
    CronJob,
    ConfigMap,
    Secret,
    ServiceAccount,
    ValidatingAdmissionPolicyBinding,
    ValidatingAdmissionPolicy,
    Namespace,
    Node,
}

const KUEUE: &str = "kueue.x-k8s.io/v1beta2";

impl Resource {
    /// The kinds that can be queued.
    pub(crate) const JOBS: [Self; 4] = [Self::Job, Self::JobSet, Self::MpiJob, Self::Pod];

    pub(crate) fn of<K: kube::Resource<DynamicType = ()>>() -> Self {
        Self::named(&K::kind(&())).expect("scenarios use only the kinds that `Resource` lists")
    }

    pub(crate) fn named(kind: &str) -> Step<Self> {
        kind.parse().map_err(|_| Stop::misuse(format!("the harness does not know the kind `{kind}`")))
    }

    pub(crate) fn recorded() -> impl Iterator<Item = Self> {
        Self::iter().filter(|resource| resource.is_recorded())
    }

    /// Whether the history holds this kind. Secrets stay out, so that no report can show one.
    pub(crate) fn is_recorded(self) -> bool {
        self <= Self::MultiKueueCluster
    }

    pub(crate) fn is_kueue(self) -> bool {
        self.api_version() == KUEUE
    }

    pub(crate) fn is_namespaced(self) -> bool {
        use Resource as R;
        matches!(self, R::Pod | R::Job | R::JobSet | R::MpiJob | R::Workload | R::Service | R::LocalQueue)
            || matches!(self, R::CronJob | R::ConfigMap | R::Secret | R::ServiceAccount)
    }

    pub(crate) fn api_version(self) -> &'static str {
        use Resource as R;
        match self {
            R::Pod | R::Service | R::ConfigMap | R::Secret | R::ServiceAccount | R::Namespace | R::Node => {
                "v1"
            }
            R::Job | R::CronJob => "batch/v1",
            R::JobSet => "jobset.x-k8s.io/v1alpha2",
            R::MpiJob => "kubeflow.org/v2beta1",
            R::PriorityClass => "scheduling.k8s.io/v1",
            R::ValidatingAdmissionPolicy | R::ValidatingAdmissionPolicyBinding => {
                "admissionregistration.k8s.io/v1"
            }
            R::Workload
            | R::LocalQueue
            | R::ClusterQueue
            | R::ResourceFlavor
            | R::AdmissionCheck
            | R::MultiKueueCluster
            | R::MultiKueueConfig
            | R::WorkloadPriorityClass => KUEUE,
        }
    }

    pub(crate) fn group(self) -> &'static str {
        self.api_version().split_once('/').map_or("", |(group, _)| group)
    }

    pub(crate) fn plural(self) -> String {
        let kind = self.as_ref().to_lowercase();
        match kind.strip_suffix('y') {
            Some(stem) => format!("{stem}ies"),
            None if kind.ends_with('s') => format!("{kind}es"),
            None => format!("{kind}s"),
        }
    }

    /// The path of the collection, in one namespace or across all.
    pub(crate) fn path(self, namespace: Option<&str>) -> String {
        let root = if self.group().is_empty() { "api" } else { "apis" };
        let (version, plural) = (self.api_version(), self.plural());
        match namespace.filter(|_| self.is_namespaced()) {
            Some(namespace) => format!("/{root}/{version}/namespaces/{namespace}/{plural}"),
            None => format!("/{root}/{version}/{plural}"),
        }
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
    #[case(
        Resource::ValidatingAdmissionPolicy,
        "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies"
    )]
    fn paths_follow_the_api(#[case] resource: Resource, #[case] path: &str) {
        assert_eq!(resource.path(Some("a")), path);
    }

    #[test]
    fn secrets_are_never_recorded() {
        assert!(!Resource::Secret.is_recorded());
    }
}
