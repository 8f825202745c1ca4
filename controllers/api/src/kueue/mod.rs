//! `kueue.x-k8s.io/v1beta2`.

mod admission_check;
mod cluster_queue;
mod cohort;
mod conditions;
mod flavor;
mod local_queue;
mod multikueue;
pub mod names;
mod priority_class;
mod reasons;
mod schema;
mod topology;
mod workload;
mod workload_status;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResourceExt;

pub use self::{
    admission_check::*, cluster_queue::*, cohort::*, conditions::*, flavor::*, local_queue::*, multikueue::*,
    priority_class::*, reasons::*, topology::*, workload::*, workload_status::*,
};

/// The definitions of every kind in this group.
pub fn crds() -> Vec<CustomResourceDefinition> {
    vec![
        AdmissionCheck::crd(),
        schema::without_required_spec(ClusterQueue::crd()),
        schema::without_required_spec(Cohort::crd()),
        LocalQueue::crd(),
        MultiKueueCluster::crd(),
        MultiKueueConfig::crd(),
        schema::without_required_spec(ResourceFlavor::crd()),
        Topology::crd(),
        Workload::crd(),
        WorkloadPriorityClass::crd(),
    ]
}

macro_rules! conditioned {
    ($($kind:ty),*) => {$(
        impl Conditioned for $kind {
            fn conditions(&self) -> &[Condition] {
                self.status.as_ref().map_or(&[], |status| &status.conditions)
            }

            fn conditions_mut(&mut self) -> &mut Vec<Condition> {
                &mut self.status.get_or_insert_default().conditions
            }
        }
    )*};
}

conditioned!(AdmissionCheck, ClusterQueue, LocalQueue, MultiKueueCluster, Workload);

#[cfg(test)]
mod tests;
