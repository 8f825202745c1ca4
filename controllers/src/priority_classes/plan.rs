//! Whether one Workload needs another priority.

use batch_api::kueue::{PriorityClassKind, Workload, WorkloadPriorityClass};

/// The name of its WorkloadPriorityClass. The value of a Pod's PriorityClass cannot change.
pub(super) fn class_of(workload: &Workload) -> Option<&str> {
    let class = workload.spec.priority_class_ref.as_ref()?;
    (class.kind == PriorityClassKind::WorkloadPriorityClass).then_some(&class.name)
}

pub(super) fn plan(workload: &Workload, class: &WorkloadPriorityClass) -> Option<Workload> {
    (!workload.is_finished() && workload.priority() != class.spec.value).then(|| {
        let mut edited = workload.clone();
        edited.spec.priority = Some(class.spec.value);
        edited
    })
}
