//! A job of any kind, read and written through its kind file.
//!
//! What a kind file cannot say is an [`Integration`]. A kind that needs none has no code here.

mod app_wrapper;
mod job;
mod job_set;
mod kubeflow;
mod pod_sets;
mod ray;
mod status;
mod train_job;

use std::sync::{Arc, OnceLock};

use batch_api::kueue::ReclaimablePod;
use json_patch::jsonptr::Pointer;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::jiff::Timestamp;
use kube::core::{ApiResource, DynamicObject};
use serde_json::Value;

pub use self::pod_sets::{JobPodSet, PodSetError};
pub use self::status::{Outcome, outcome};
use super::directives::Directives;
use crate::config::JobKind;
use crate::runtime::{Context, Key, Packed, Refusal, Result};

/// Each method's default is what the kind file alone gives.
pub trait Integration: Sync {
    /// The kinds of the objects that may hold a job's templates.
    fn companion_resources(&self, kind: &JobKind) -> Vec<ApiResource> {
        pod_sets::companions(kind, "").into_iter().map(|(resource, _)| resource).collect()
    }

    /// The objects that hold this job's templates.
    fn companions(&self, job: &Job) -> Vec<(ApiResource, Key)> {
        let Key { namespace, name } = job.key();
        let named = pod_sets::companions(&job.kind, &name).into_iter();
        named.map(|(resource, name)| (resource, Key::new(&namespace, name))).collect()
    }

    fn pod_sets(&self, job: &Job) -> Result<Vec<JobPodSet>, PodSetError> {
        pod_sets::described(job)
    }

    /// Gives each pod set these directives, in place of those that it has.
    fn set_directives(&self, data: &mut Value, wanted: &[(&JobPodSet, &Directives)]) {
        pod_sets::set_directives(data, wanted);
    }

    /// Has a job that may be admitted in part run this many Pods.
    fn set_count(&self, _: &mut Job, _count: i32) {}

    fn mutability(&self) -> Mutability {
        Mutability::WithSuspend
    }

    /// The Pods of each pod set that will never run again.
    fn reclaimable_pods(&self, _: &Job) -> Vec<ReclaimablePod> {
        Vec::new()
    }

    /// Whether all of its Pods are ready or have succeeded.
    fn are_pods_ready(&self, job: &Job) -> bool {
        job.is_active()
    }

    /// How a job with this status ended, where its kind file does not see an end.
    fn other_outcome(&self, _status: &Value) -> Option<Outcome> {
        None
    }

    /// Whether the job has no Pods of its own, and so is never queued.
    fn skips(&self, _: &Job) -> bool {
        false
    }

    /// Adds to a new job what starting it will need.
    fn apply_defaults(&self, _data: &mut Value) {}

    /// Whether [`Integration::validate`] refuses anything, so that the webhook must see every change of the spec.
    fn validates_spec(&self) -> bool {
        false
    }

    /// What keeps a queued job from being accounted for.
    fn validate(&self, _: &Job) -> Vec<Refusal> {
        Vec::new()
    }

    /// Takes out of a copy for a worker what belongs to the manager, beyond `managedBy`.
    fn prepare_copy(&self, _data: &mut Value) {}

    /// The status that a dispatched job should show, given its own and its copy's.
    fn follow_status(&self, _own: &Value, copy: &Value, _has_ended: bool) -> Value {
        copy.clone()
    }

    /// The status that a dispatched job should show while it runs nowhere.
    fn idle_status(&self, kind: &JobKind, name: &str, own: &Value, now: Timestamp) -> Value {
        status::idle(kind, name, own, now)
    }

    /// Adds to the status of a suspended, dispatched job what lets its directives change.
    fn suspended_status(&self, status: Value, _now: Timestamp) -> Value {
        status
    }
}

/// When the API server, or the kind's operator, lets a job's directives change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mutability {
    /// Also in the writes that suspend and resume it.
    WithSuspend,
    /// While it is suspended and has no `status.startTime`.
    BeforeStart,
    /// While it is suspended and inactive, and stays suspended.
    WhileIdle,
}

struct DataOnly;

impl Integration for DataOnly {}

pub fn integration(kind: &JobKind) -> &'static dyn Integration {
    match (kind.resource.group.as_str(), kind.resource.kind.as_str()) {
        ("batch", "Job") => &job::BatchJob,
        ("jobset.x-k8s.io", "JobSet") => &job_set::JobSet,
        ("kubeflow.org", "MPIJob" | "PyTorchJob" | "TFJob") => &kubeflow::Kubeflow,
        ("ray.io", "RayCluster") => &ray::RayCluster,
        ("ray.io", "RayJob") => &ray::RayJob,
        ("workload.codeflare.dev", "AppWrapper") => &app_wrapper::AppWrapper,
        ("trainer.kubeflow.org", "TrainJob") => &train_job::TrainJob,
        _ => &DataOnly,
    }
}

/// It keeps the object whole, so every field that is not written survives.
#[derive(Clone)]
pub struct Job {
    pub kind: Arc<JobKind>,
    pub object: Arc<DynamicObject>,
    /// With the name of its kind, each that [`Job::with_companions`] found.
    companions: Vec<(String, Arc<DynamicObject>)>,
    pod_sets: OnceLock<Result<Vec<JobPodSet>, PodSetError>>,
}

impl Job {
    pub fn new(kind: &Arc<JobKind>, object: Arc<DynamicObject>) -> Self {
        Self { kind: Arc::clone(kind), object, companions: Vec::new(), pod_sets: OnceLock::new() }
    }

    pub fn unpack(kind: &Arc<JobKind>, object: &Packed) -> Self {
        Self::new(kind, Arc::new(object.unpack()))
    }

    pub fn packed(&self) -> Packed {
        Packed::of(&self.object)
    }

    /// Reads the objects that hold its templates, without which a job of some kinds has no pod sets.
    pub async fn with_companions(mut self, context: &Context) -> Result<Self> {
        for (resource, key) in self.integration().companions(&self) {
            let found = context.optional_cache::<Packed>(&resource).get_or_fetch(&key).await?;
            self.companions.extend(found.map(|companion| (resource.kind, Arc::new(companion.unpack()))));
        }
        self.pod_sets.take();
        Ok(self)
    }

    pub fn integration(&self) -> &'static dyn Integration {
        integration(&self.kind)
    }

    pub fn meta(&self) -> &ObjectMeta {
        &self.object.metadata
    }

    pub fn key(&self) -> Key {
        Key::from_meta(self.meta())
    }

    pub fn status(&self) -> &Value {
        &self.object.data["status"]
    }

    pub fn is_suspended(&self) -> bool {
        self.get(&self.kind.file.suspend) == true
    }

    pub fn set_suspended(&mut self, suspend: bool) {
        let kind = Arc::clone(&self.kind);
        assign(self.data_mut(), &kind.file.suspend, suspend.into());
    }

    pub fn managed_by(&self) -> Option<&str> {
        self.get(self.kind.file.managed_by.as_ref()?).as_str()
    }

    /// Does nothing to a kind that has no `managedBy`.
    pub fn set_managed_by(&mut self, controller: &str) {
        if let Some(field) = self.kind.file.managed_by.clone() {
            assign(self.data_mut(), &field, controller.into());
        }
    }

    /// In the order of its Workload. There are none if [`Job::pod_set_error`] has one.
    pub fn pod_sets(&self) -> &[JobPodSet] {
        self.read_pod_sets().as_deref().unwrap_or_default()
    }

    pub fn pod_set_error(&self) -> Option<&PodSetError> {
        self.read_pod_sets().as_ref().err()
    }

    /// Takes the directives of each pod set, in their order.
    pub fn set_directives(&mut self, directives: &[Directives]) {
        let (integration, pod_sets) = (self.integration(), self.pod_sets().to_vec());
        let wanted: Vec<_> = pod_sets.iter().zip(directives).collect();
        integration.set_directives(self.data_mut(), &wanted);
        for count in
            wanted.iter().filter_map(|(pod_set, it)| it.count.filter(|count| *count != pod_set.count))
        {
            integration.set_count(self, count);
        }
    }

    pub fn outcome(&self) -> Option<Outcome> {
        outcome(&self.kind, self.status())
    }

    /// Whether its status says that it may have Pods.
    pub fn is_active(&self) -> bool {
        status::is_active(&self.kind, self.status())
    }

    /// The PriorityClass of its Pods: the first that it names.
    pub fn priority_class(&self) -> Option<&str> {
        let own = self.kind.file.priority_class.as_ref().and_then(|field| self.get(field).as_str());
        let specs = self.pod_sets().iter().filter_map(|pod_set| pod_set.template.spec.as_ref());
        let of_pods = specs.filter_map(|spec| spec.priority_class_name.as_deref());
        own.into_iter().chain(of_pods).find(|name| !name.is_empty())
    }

    /// Whether `status.startTime` must be cleared before a template can change.
    pub fn is_frozen_by_start_time(&self) -> bool {
        self.integration().mutability() == Mutability::BeforeStart && !self.status()["startTime"].is_null()
    }

    pub fn clear_start_time(&mut self) {
        remove(self.data_mut(), "/status/startTime");
    }

    /// All but `apiVersion`, `kind` and `metadata`.
    pub fn data_mut(&mut self) -> &mut Value {
        self.pod_sets.take();
        &mut Arc::make_mut(&mut self.object).data
    }

    fn get(&self, field: &Pointer) -> &Value {
        get(&self.object.data, field.as_str())
    }

    fn companion(&self, kind: &str) -> Result<&Value, PodSetError> {
        let found = self.companions.iter().find(|(own, _)| own == kind);
        found.map(|(_, companion)| &companion.data).ok_or_else(|| {
            let mut wanted = self.integration().companions(self).into_iter();
            let name = wanted.find(|(resource, _)| resource.kind == kind).map(|(_, key)| key.name);
            PodSetError::MissingCompanion { kind: kind.to_owned(), name: name.unwrap_or_default() }
        })
    }

    fn read_pod_sets(&self) -> &Result<Vec<JobPodSet>, PodSetError> {
        self.pod_sets.get_or_init(|| {
            let pod_sets = self.integration().pod_sets(self)?;
            if pod_sets.is_empty() { Err(pod_sets::none_in(&self.kind)) } else { Ok(pod_sets) }
        })
    }
}

/// An absent field reads as null.
fn get<'a>(value: &'a Value, pointer: &str) -> &'a Value {
    value.pointer(pointer).unwrap_or(&Value::Null)
}

fn entries(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Creates what is missing on the way.
fn assign(data: &mut Value, field: &Pointer, value: Value) {
    if let Err(error) = field.assign(data, value) {
        tracing::warn!(%field, %error, "the job has no place for a field that its kind file names");
    }
}

pub fn remove(data: &mut Value, pointer: &str) {
    // Not `Pointer::delete`, which panics on the position just past the end of a list.
    let Some((parent, last)) = Pointer::parse(pointer).ok().and_then(Pointer::split_back) else { return };
    match (data.pointer_mut(parent.as_str()), last.decoded().parse::<usize>()) {
        (Some(Value::Object(fields)), _) => drop(fields.remove(&*last.decoded())),
        (Some(Value::Array(items)), Ok(position)) if position < items.len() => drop(items.remove(position)),
        _ => {}
    }
}

#[cfg(test)]
mod tests;
