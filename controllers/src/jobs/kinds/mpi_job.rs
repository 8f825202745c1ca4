use batch_api::mpi::{MpiConditionType, MpiJob};
use k8s_openapi::api::core::v1::PodTemplateSpec;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::{JobKind, Outcome, PodSetView, QueuedJob};

impl QueuedJob for MpiJob {
    fn job_kind(&self) -> JobKind {
        JobKind::MpiJob
    }

    fn object_meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn suspended(&self) -> bool {
        self.spec.run_policy.suspend == Some(true)
    }

    fn set_suspended(&mut self, suspend: bool) {
        self.spec.run_policy.suspend = Some(suspend);
    }

    fn managed_by(&self) -> Option<&str> {
        self.spec.run_policy.managed_by.as_deref()
    }

    fn set_managed_by(&mut self, controller: &str) {
        self.spec.run_policy.managed_by = Some(controller.to_owned());
    }

    fn pod_sets(&self) -> Vec<PodSetView<'_>> {
        let specs = &self.spec.mpi_replica_specs;
        let pod_sets = [("launcher", &specs.launcher), ("worker", &specs.worker)];
        let present = pod_sets.into_iter().filter_map(|(name, spec)| {
            let spec = spec.as_ref()?;
            Some(PodSetView { name, count: spec.replicas.unwrap_or(1), template: &spec.template })
        });
        present.collect()
    }

    fn templates_mut(&mut self) -> Vec<&mut PodTemplateSpec> {
        let specs = &mut self.spec.mpi_replica_specs;
        specs.launcher.iter_mut().chain(&mut specs.worker).map(|spec| &mut spec.template).collect()
    }

    fn outcome(&self) -> Option<Outcome> {
        let ended = |type_, succeeded| Some(Outcome::new(succeeded, &self.true_condition(type_)?.message));
        ended(MpiConditionType::Succeeded, true).or_else(|| ended(MpiConditionType::Failed, false))
    }

    fn has_active_pods(&self) -> bool {
        self.status.iter().flat_map(|status| status.replica_statuses.values()).any(|pods| pods.active > 0)
    }

    fn priority_class(&self) -> Option<&str> {
        self.spec.run_policy.scheduling_policy.as_ref()?.priority_class.as_deref()
    }
}
