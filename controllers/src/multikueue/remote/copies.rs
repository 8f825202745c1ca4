//! What a worker holds for one of the manager's Workloads.

use batch_api::kueue::names::{
    JOB_UID_LABEL, MULTIKUEUE_ORIGIN_LABEL, MULTIKUEUE_ORIGIN_UID_ANNOTATION, RESOURCE_IN_USE_FINALIZER,
};
use batch_api::kueue::{ConditionType, Reason, Workload};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, ObjectMeta};
use kube::ResourceExt;
use kube::core::{DynamicObject, TypeMeta};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::multikueue::adapter::Kind;
use crate::runtime::Key;

/// The MultiKueueCluster through which a Workload was sent. Several can lead to one cluster.
const WORKER_ANNOTATION: &str = "batch-controllers/worker";
/// The generation of the Workload that was copied.
const GENERATION_ANNOTATION: &str = "batch-controllers/origin-generation";
#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::multikueue) struct Copies {
    pub workload: Option<WorkloadCopy>,
    /// The job, or the Pods of a group.
    pub jobs: Vec<JobCopy>,
}

/// One object of our origin on a worker.
#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::multikueue) struct Identity {
    /// `None` for a Workload.
    pub kind: Option<Kind>,
    pub key: Key,
    pub uid: String,
    /// The uid of the manager's object, where the copy records it.
    pub origin_uid: Option<String>,
    pub terminating: bool,
    /// Whether it is a Workload that Kueue's finalizer holds. Any other finalizer is left alone.
    pub has_finalizer: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(in crate::multikueue) struct WorkloadCopy {
    pub id: Identity,
    pub sent_through: Option<String>,
    pub origin_generation: Option<i64>,
    /// Whether a job has taken it as its Workload.
    pub adopted: bool,
    pub phase: Phase,
}

#[derive(Clone, Debug, PartialEq)]
pub(in crate::multikueue) enum Phase {
    Waiting,
    Admitted,
    Evicted,
    /// Its job succeeded or failed.
    Ended,
    /// It finished for this reason, which is no outcome of its job.
    Abandoned(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::multikueue) struct JobCopy {
    pub id: Identity,
    pub status: Value,
    pub has_ended: bool,
}

/// All that is read of a Workload's status on a worker.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Conditions {
    #[serde(default)]
    conditions: Vec<Condition>,
}

impl Copies {
    /// Those that still need a request to make them go. Jobs come first, so that an interrupted removal never
    /// leaves a job running without its Workload.
    pub fn removable(&self) -> Vec<Identity> {
        let all =
            self.jobs.iter().map(|job| &job.id).chain(self.workload.iter().map(|workload| &workload.id));
        all.filter(|id| id.is_removable()).cloned().collect()
    }
}

impl Identity {
    pub(super) fn new(kind: Option<Kind>, meta: &ObjectMeta) -> Self {
        Self {
            kind,
            key: Key::from_meta(meta),
            uid: meta.uid.clone().unwrap_or_default(),
            origin_uid: annotation(meta, MULTIKUEUE_ORIGIN_UID_ANNOTATION).cloned(),
            terminating: meta.deletion_timestamp.is_some(),
            has_finalizer: meta.finalizers.iter().flatten().any(|name| name == RESOURCE_IN_USE_FINALIZER),
        }
    }

    pub fn is_removable(&self) -> bool {
        !self.terminating || self.has_finalizer
    }

    /// Whether this is no copy of an earlier object of the same name.
    pub fn may_be_copy_of(&self, uid: &str) -> bool {
        self.origin_uid.as_ref().is_none_or(|origin| origin == uid)
    }
}

impl WorkloadCopy {
    /// The copy to create on a worker.
    pub fn of(workload: &Workload, origin: &str, worker: &str) -> DynamicObject {
        let (mut labels, mut annotations) = (workload.labels().clone(), workload.annotations().clone());
        labels.remove(JOB_UID_LABEL);
        labels.insert(MULTIKUEUE_ORIGIN_LABEL.into(), origin.into());
        annotations.extend([
            (MULTIKUEUE_ORIGIN_UID_ANNOTATION.into(), workload.uid().unwrap_or_default()),
            (GENERATION_ANNOTATION.into(), workload.metadata.generation.unwrap_or_default().to_string()),
            (WORKER_ANNOTATION.into(), worker.into()),
        ]);
        let metadata = ObjectMeta {
            name: workload.metadata.name.clone(),
            namespace: workload.namespace(),
            labels: Some(labels),
            annotations: Some(annotations),
            ..ObjectMeta::default()
        };
        DynamicObject {
            types: Some(TypeMeta::resource::<Workload>()),
            metadata,
            data: json!({ "spec": workload.spec }),
        }
    }

    pub(super) fn new(meta: &ObjectMeta, status: Option<&Conditions>) -> Self {
        Self {
            id: Identity::new(None, meta),
            sent_through: annotation(meta, WORKER_ANNOTATION).cloned(),
            origin_generation: annotation(meta, GENERATION_ANNOTATION).and_then(|text| text.parse().ok()),
            adopted: meta.owner_references.as_ref().is_some_and(|owners| !owners.is_empty()),
            phase: status.map_or(Phase::Waiting, Conditions::phase),
        }
    }
}

impl Conditions {
    fn phase(&self) -> Phase {
        let holds = |type_: ConditionType| {
            self.conditions.iter().find(|it| it.type_ == type_.as_ref() && it.status == "True")
        };
        match holds(ConditionType::Finished) {
            _ if holds(ConditionType::Evicted).is_some() => Phase::Evicted,
            Some(end) if matches!(end.reason.parse(), Ok(Reason::Succeeded | Reason::Failed)) => Phase::Ended,
            Some(end) => Phase::Abandoned(end.reason.clone()),
            None if holds(ConditionType::Admitted).is_some() => Phase::Admitted,
            None => Phase::Waiting,
        }
    }
}

pub(super) fn annotation<'a>(meta: &'a ObjectMeta, key: &str) -> Option<&'a String> {
    meta.annotations.as_ref()?.get(key)
}

#[cfg(test)]
mod tests {
    use batch_api::kueue::ConditionType::{Admitted, Evicted, Finished, QuotaReserved};
    use batch_api::kueue::Conditioned;
    use k8s_openapi::jiff::Timestamp;
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::quota_is_not_enough(&[(QuotaReserved, Reason::QuotaReserved)], Phase::Waiting)]
    #[case::admitted(&[(Admitted, Reason::Admitted)], Phase::Admitted)]
    #[case::still_stopping(&[(Admitted, Reason::Admitted), (Evicted, Reason::Preempted)], Phase::Evicted)]
    #[case::pod_killed_by_eviction(&[(Evicted, Reason::Preempted), (Finished, Reason::Failed)], Phase::Evicted)]
    #[case::failed(&[(Admitted, Reason::Admitted), (Finished, Reason::Failed)], Phase::Ended)]
    #[case::job_deleted(&[(Finished, Reason::OwnerNotFound)], Phase::Abandoned("OwnerNotFound".into()))]
    fn the_phase_follows_the_true_conditions(
        #[case] hold: &[(ConditionType, Reason)],
        #[case] expected: Phase,
    ) {
        let mut workload = Workload::default();
        for (type_, reason) in hold {
            workload.set_condition(*type_, true, reason, "", Timestamp::UNIX_EPOCH);
        }
        assert_eq!(Conditions { conditions: workload.conditions().to_vec() }.phase(), expected);
    }
}
