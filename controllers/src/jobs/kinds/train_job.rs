//! TrainJob: its pod sets are the replicated jobs of its runtime, and its directives are a patch to that runtime.

use batch_api::kueue::ReclaimablePod;
use json_patch::jsonptr::Pointer;
use k8s_openapi::DeepMerge;
use k8s_openapi::api::core::v1::{PodTemplateSpec, ResourceRequirements};
use k8s_openapi::jiff::Timestamp;
use kube::core::{ApiResource, GroupVersionKind};
use serde_json::{Value, json};

use super::pod_sets::{Place, number, parse, with_directives};
use super::{
    Integration, Job, JobPodSet, Mutability, PodSetError, assign, entries, get, job_set, remove, status,
};
use crate::config::JobKind;
use crate::jobs::directives::Directives;
use crate::runtime::Key;

const NAMESPACED_RUNTIME: &str = "TrainingRuntime";
const CLUSTER_RUNTIME: &str = "ClusterTrainingRuntime";
const PATCHES: &str = "/spec/runtimePatches";
/// The `manager` of the patch that holds the directives.
const OUR_PATCH: &str = "kueue.x-k8s.io/manager";
const JOBS_OF_PATCH: &str = "/trainingRuntimeSpec/template/spec/replicatedJobs";
const JOBS_OF_RUNTIME: &str = "/spec/template/spec/replicatedJobs";
const POD_OF_JOB: &str = "/template/spec/template";
const STEP_LABEL: &str = "trainer.kubeflow.org/trainjob-ancestor-step";
/// The replicated job, and its container, that `spec.trainer` is about.
const NODE: &str = "node";

pub(super) struct TrainJob;

impl Integration for TrainJob {
    fn companion_resources(&self, kind: &JobKind) -> Vec<ApiResource> {
        [NAMESPACED_RUNTIME, CLUSTER_RUNTIME].map(|runtime| resource(kind, runtime)).into()
    }

    fn companions(&self, job: &Job) -> Vec<(ApiResource, Key)> {
        let name = job.object.data["spec"]["runtimeRef"]["name"].as_str().unwrap_or_default();
        let kind = runtime_kind(job);
        let namespace = if kind == NAMESPACED_RUNTIME { job.key().namespace } else { String::new() };
        vec![(resource(&job.kind, kind), Key::new(namespace, name))]
    }

    fn pod_sets(&self, job: &Job) -> Result<Vec<JobPodSet>, PodSetError> {
        let (data, runtime) = (&job.object.data, job.companion(runtime_kind(job))?);
        let ours = format!("{}{JOBS_OF_PATCH}", our_patch(data));
        let each = replicated_jobs(job, runtime).into_iter().enumerate().map(|(position, replicated)| {
            let name = replicated["name"].as_str().unwrap_or_default();
            let mut template: PodTemplateSpec =
                parse(runtime, &format!("{JOBS_OF_RUNTIME}/{position}{POD_OF_JOB}"))?.unwrap_or_default();
            apply_patches(&mut template, name, data)?;
            if step(&replicated) == Some("trainer") || (name == NODE && launcher_is_node(runtime)) {
                apply_trainer(&mut template, data)?;
            }
            let place = Place::TemplatePatch(format!("{ours}/{position}{POD_OF_JOB}"));
            Ok(JobPodSet::new(name, job_set::pod_count(&replicated), template, place, data))
        });
        each.collect()
    }

    fn set_directives(&self, data: &mut Value, wanted: &[(&JobPodSet, &Directives)]) {
        let injected = wanted.iter().filter(|(_, directives)| directives.are_injected());
        let patches: Vec<_> = injected
            .map(|(pod_set, directives)| {
                let template = with_directives(json!({ "spec": {} }), directives);
                json!({ "name": pod_set.name, "template": { "spec": { "template": template } } })
            })
            .collect();
        self.apply_defaults(data);
        let at = format!("{}{JOBS_OF_PATCH}", our_patch(data));
        match Pointer::parse(&at) {
            Ok(field) if !patches.is_empty() => assign(data, field, patches.into()),
            _ => remove(data, &at),
        }
    }

    fn mutability(&self) -> Mutability {
        Mutability::WhileIdle
    }

    fn reclaimable_pods(&self, job: &Job) -> Vec<ReclaimablePod> {
        let Ok(runtime) = job.companion(runtime_kind(job)) else { return Vec::new() };
        if job_set::may_restart(get(runtime, "/spec/template/spec/failurePolicy")) {
            return Vec::new();
        }
        let all = replicated_jobs(job, runtime);
        job_set::reclaimable(&job.status()["jobsStatus"], |name| all.iter().find(|it| it["name"] == name))
    }

    fn are_pods_ready(&self, job: &Job) -> bool {
        let runtime = job.companion(runtime_kind(job));
        runtime.is_ok_and(|it| job_set::are_all_ready(&replicated_jobs(job, it), &job.status()["jobsStatus"]))
    }

    fn apply_defaults(&self, data: &mut Value) {
        let at = our_patch(data);
        if let (Value::Null, Ok(field)) = (get(data, &at), Pointer::parse(&at)) {
            let empty =
                json!({ "manager": OUR_PATCH, "trainingRuntimeSpec": { "template": { "spec": {} } } });
            assign(data, field, empty);
        }
    }

    /// The worker adds a patch of its own.
    fn prepare_copy(&self, data: &mut Value) {
        remove(data, &our_patch(data));
        if entries(get(data, PATCHES)).is_empty() {
            remove(data, PATCHES);
        }
    }

    fn idle_status(&self, kind: &JobKind, name: &str, own: &Value, now: Timestamp) -> Value {
        let mut idle = status::idle(kind, name, own, now);
        status::zero(&mut idle, "/jobsStatus/*/ready");
        idle
    }
}

fn resource(train_job: &JobKind, kind: &str) -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk(
        &train_job.resource.group,
        &train_job.resource.version,
        kind,
    ))
}

fn runtime_kind(job: &Job) -> &'static str {
    let is_namespaced = job.object.data["spec"]["runtimeRef"]["kind"] == NAMESPACED_RUNTIME;
    if is_namespaced { NAMESPACED_RUNTIME } else { CLUSTER_RUNTIME }
}

/// Where our patch is, or would be added.
fn our_patch(data: &Value) -> String {
    let patches = entries(get(data, PATCHES));
    let position = patches.iter().position(|patch| patch["manager"] == OUR_PATCH);
    format!("{PATCHES}/{}", position.unwrap_or(patches.len()))
}

fn step(replicated: &Value) -> Option<&str> {
    replicated["template"]["metadata"]["labels"][STEP_LABEL].as_str()
}

fn launcher_is_node(runtime: &Value) -> bool {
    get(runtime, "/spec/mlPolicy/mpi/runLauncherAsNode") == true
}

/// The name, labels and counts of each replicated job in the JobSet that the Trainer will make.
fn replicated_jobs(job: &Job, runtime: &Value) -> Vec<Value> {
    let policy = &runtime["spec"]["mlPolicy"];
    let (is_mpi, nodes) = (!policy["mpi"].is_null(), number(get(&job.object.data, "/spec/trainer/numNodes")));
    let each = entries(get(runtime, JOBS_OF_RUNTIME)).iter().map(|replicated| {
        let own = number(&replicated["template"]["spec"]["parallelism"]).unwrap_or(1);
        let is_trainer = step(replicated) == Some("trainer");
        let parallelism = match nodes {
            Some(nodes) if is_mpi && replicated["name"] == NODE => {
                if launcher_is_node(runtime) { nodes.saturating_sub(1).max(1) } else { nodes }
            }
            Some(nodes) if is_trainer && !is_mpi => nodes,
            _ if is_trainer && !policy.is_null() => number(&policy["numNodes"]).unwrap_or(1),
            _ => own,
        };
        let is_single = is_trainer || matches!(step(replicated), Some("dataset-initializer" | "model-initializer"));
        json!({
            "name": replicated["name"],
            "replicas": if is_single { Some(1) } else { number(&replicated["replicas"]) },
            "template": { "metadata": replicated["template"]["metadata"], "spec": { "parallelism": parallelism } },
        })
    });
    each.collect()
}

/// Applies every patch but ours, in their order.
fn apply_patches(template: &mut PodTemplateSpec, name: &str, data: &Value) -> Result<(), PodSetError> {
    let patches = entries(get(data, PATCHES)).iter().enumerate();
    for (position, patch) in patches.filter(|(_, patch)| patch["manager"] != OUR_PATCH) {
        if let Some(index) = entries(get(patch, JOBS_OF_PATCH)).iter().position(|it| it["name"] == name) {
            let at = format!("{PATCHES}/{position}{JOBS_OF_PATCH}/{index}{POD_OF_JOB}");
            template.merge_from(parse(data, &at)?.unwrap_or_default());
        }
    }
    Ok(())
}

fn apply_trainer(template: &mut PodTemplateSpec, data: &Value) -> Result<(), PodSetError> {
    let containers = template.spec.iter_mut().flat_map(|spec| &mut spec.containers);
    for node in containers.filter(|container| container.name == NODE) {
        node.image = parse(data, "/spec/trainer/image")?.or(node.image.take());
        let resources = parse::<ResourceRequirements>(data, "/spec/trainer/resourcesPerNode")?;
        node.resources =
            resources.filter(|it| it.requests.is_some() || it.limits.is_some()).or(node.resources.take());
    }
    Ok(())
}
