use batch_api::jobset::{ConditionType, JobSet};
use batch_api::kueue::ReclaimablePod;
use k8s_openapi::api::core::v1::PodTemplateSpec;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::{JobKind, Outcome, PodSetView, QueuedJob, concurrent_pods};

impl QueuedJob for JobSet {
    fn job_kind(&self) -> JobKind {
        JobKind::JobSet
    }

    fn object_meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn suspended(&self) -> bool {
        self.is_suspended()
    }

    fn set_suspended(&mut self, suspend: bool) {
        self.spec.suspend = Some(suspend);
    }

    fn managed_by(&self) -> Option<&str> {
        self.spec.managed_by.as_deref()
    }

    fn set_managed_by(&mut self, controller: &str) {
        self.spec.managed_by = Some(controller.to_owned());
    }

    fn pod_sets(&self) -> Vec<PodSetView<'_>> {
        let pod_sets = self.spec.replicated_jobs.iter().filter_map(|replicated| {
            let spec = replicated.job_spec()?;
            Some(PodSetView {
                name: &replicated.name,
                count: replicated.replica_count().saturating_mul(concurrent_pods(spec)),
                template: &spec.template,
            })
        });
        pod_sets.collect()
    }

    fn templates_mut(&mut self) -> Vec<&mut PodTemplateSpec> {
        let specs = self.spec.replicated_jobs.iter_mut().filter_map(|jobs| jobs.template.spec.as_mut());
        specs.map(|spec| &mut spec.template).collect()
    }

    fn outcome(&self) -> Option<Outcome> {
        self.outcome().map(|terminal| Outcome::new(self.is(ConditionType::Completed), &terminal.message))
    }

    fn has_active_pods(&self) -> bool {
        self.status.iter().flat_map(|status| &status.replicated_jobs_status).any(|jobs| jobs.active > 0)
    }

    fn reclaimable_pods(&self) -> Vec<ReclaimablePod> {
        let spare = self.spec.replicated_jobs.iter().filter_map(|replicated| {
            let succeeded = self.counts(&replicated.name)?.succeeded;
            let count = succeeded.saturating_mul(concurrent_pods(replicated.job_spec()?));
            (count > 0).then(|| ReclaimablePod { name: replicated.name.clone(), count })
        });
        spare.collect()
    }
}
