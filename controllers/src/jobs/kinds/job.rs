use batch_api::kueue::{ReclaimablePod, names::MAIN_POD_SET};
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::PodTemplateSpec;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::{JobKind, Outcome, PodSetView, QueuedJob, concurrent_pods};

impl QueuedJob for Job {
    fn job_kind(&self) -> JobKind {
        JobKind::Job
    }

    fn object_meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn suspended(&self) -> bool {
        self.spec.as_ref().is_some_and(|spec| spec.suspend == Some(true))
    }

    fn set_suspended(&mut self, suspend: bool) {
        self.spec.get_or_insert_default().suspend = Some(suspend);
    }

    fn managed_by(&self) -> Option<&str> {
        self.spec.as_ref()?.managed_by.as_deref()
    }

    fn set_managed_by(&mut self, controller: &str) {
        self.spec.get_or_insert_default().managed_by = Some(controller.to_owned());
    }

    fn pod_sets(&self) -> Vec<PodSetView<'_>> {
        let pod_set = self.spec.iter().map(|spec| PodSetView {
            name: MAIN_POD_SET,
            count: concurrent_pods(spec),
            template: &spec.template,
        });
        pod_set.collect()
    }

    fn templates_mut(&mut self) -> Vec<&mut PodTemplateSpec> {
        self.spec.iter_mut().map(|spec| &mut spec.template).collect()
    }

    fn outcome(&self) -> Option<Outcome> {
        let conditions = self.status.as_ref()?.conditions.as_ref()?;
        let terminal = conditions.iter().find(|condition| {
            condition.status == "True" && matches!(condition.type_.as_str(), "Complete" | "Failed")
        })?;
        Some(Outcome::new(terminal.type_ == "Complete", terminal.message.as_deref().unwrap_or_default()))
    }

    fn has_active_pods(&self) -> bool {
        self.status.as_ref().and_then(|status| status.active).unwrap_or(0) > 0
    }

    fn reclaimable_pods(&self) -> Vec<ReclaimablePod> {
        let (Some(spec), Some(status)) = (&self.spec, &self.status) else { return Vec::new() };
        let given_up = status.failed_indexes.as_deref().map_or(0, count_indexes);
        let done = status.succeeded.unwrap_or(0).saturating_add(given_up);
        let reserved = concurrent_pods(spec);
        let remaining = spec.completions.unwrap_or(reserved).saturating_sub(done).max(0);
        // The last Pod's quota is freed by the Job's end, which saves a write for every one-Pod Job.
        if reserved <= 1 || remaining >= reserved {
            return Vec::new();
        }
        vec![ReclaimablePod { name: MAIN_POD_SET.to_owned(), count: reserved - remaining }]
    }

    fn is_frozen_by_start_time(&self) -> bool {
        self.status.as_ref().is_some_and(|status| status.start_time.is_some())
    }

    fn clear_start_time(&mut self) {
        self.status.get_or_insert_default().start_time = None;
    }

    fn restores_while_suspending(&self) -> bool {
        false
    }
}

/// How many indexes a list such as `1,3-5` holds.
fn count_indexes(ranges: &str) -> i32 {
    let lengths = ranges.split(',').filter_map(|range| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        Some(last.parse::<i32>().ok()?.saturating_sub(first.parse().ok()?).saturating_add(1).max(0))
    });
    lengths.fold(0, i32::saturating_add)
}
