//! AppWrapper: each component says where its templates are, and gets its directives in `podSetInfos`.

use k8s_openapi::api::core::v1::{Container, PodTemplateSpec};
use serde::Deserialize;
use serde_json::Value;

use super::pod_sets::{Place, concurrent_pods, field_path, number, parse};
use super::{Integration, Job, JobPodSet, PodSetError, entries, get, job_set};

pub(super) struct AppWrapper;

/// An entry of a component's `podSets`.
#[derive(Deserialize)]
struct Declared {
    /// From the component to a pod template, such as `template.spec.workers[0].template`.
    path: String,
    replicas: Option<i32>,
}

impl Integration for AppWrapper {
    fn are_pods_ready(&self, job: &Job) -> bool {
        super::status::true_condition(job.status(), "PodsReady").is_some()
    }

    fn pod_sets(&self, job: &Job) -> Result<Vec<JobPodSet>, PodSetError> {
        let (data, mut pod_sets) = (&job.object.data, Vec::new());
        let components = entries(get(data, "/spec/components"));
        let is_resolved = entries(&job.status()["componentStatus"]).len() == components.len();
        for (position, component) in components.iter().enumerate() {
            let at = format!("/spec/components/{position}");
            // The operator pairs `podSetInfos` with the list in the status, once it has written one.
            let holder = if is_resolved { &format!("/status/componentStatus/{position}") } else { &at };
            let mut declared: Vec<Declared> = parse(data, &format!("{holder}/podSets"))?.unwrap_or_default();
            if declared.is_empty() && !is_resolved {
                declared = inferred(&component["template"]);
            }
            for (index, Declared { path, replicas }) in declared.into_iter().enumerate() {
                let pointer = format!("{at}/{}", path.replace(['.', '['], "/").replace(']', ""));
                let mut template = parse(data, &pointer)?.ok_or_else(|| PodSetError::Malformed {
                    field: field_path(&format!("{at}/podSets/{index}/path")),
                    problem: format!("{path:?} leads to no pod template"),
                })?;
                reduce_containers(&mut template);
                let name = format!("{}-{}", job.key().name, pod_sets.len());
                let place = Place::PodSetInfo(format!("{at}/podSetInfos/{index}"));
                pod_sets.push(JobPodSet::new(&name, replicas.unwrap_or(1), template, place, data));
            }
        }
        Ok(pod_sets)
    }
}

/// Kueue compares the containers of a prebuilt Workload with this form, so its workers refuse any other.
/// It leaves out `restartPolicy` too, which we keep: without it a sidecar is not charged.
fn reduce_containers(template: &mut PodTemplateSpec) {
    let Some(spec) = &mut template.spec else { return };
    for container in spec.containers.iter_mut().chain(spec.init_containers.iter_mut().flatten()) {
        let all = std::mem::take(container);
        let name = all.image.as_deref().and_then(|image| image.rsplit('/').next()).unwrap_or_default();
        let is_latest =
            !name.contains(':') || name.split('@').next().is_some_and(|it| it.ends_with(":latest"));
        let or = |value: Option<String>, default: &str| value.or_else(|| Some(default.to_owned()));
        *container = Container {
            name: all.name,
            image: all.image,
            command: all.command,
            args: all.args,
            resources: all.resources,
            restart_policy: all.restart_policy,
            security_context: all.security_context,
            image_pull_policy: or(all.image_pull_policy, if is_latest { "Always" } else { "IfNotPresent" }),
            termination_message_path: or(all.termination_message_path, "/dev/termination-log"),
            termination_message_policy: or(all.termination_message_policy, "File"),
            ..Container::default()
        };
    }
}

/// The pod sets that the operator finds by itself in a resource that declares none.
fn inferred(resource: &Value) -> Vec<Declared> {
    let spec = &resource["spec"];
    let declare = |path: &str, replicas| Declared { path: format!("template.spec.{path}"), replicas };
    let ray = |prefix: &str, cluster: &Value| {
        let workers = entries(&cluster["workerGroupSpecs"]).iter().enumerate().map(|(position, group)| {
            declare(&format!("{prefix}workerGroupSpecs[{position}].template"), number(&group["replicas"]))
        });
        [declare(&format!("{prefix}headGroupSpec.template"), None)].into_iter().chain(workers).collect()
    };
    let [api_version, kind] = ["apiVersion", "kind"].map(|key| resource[key].as_str().unwrap_or_default());
    match (api_version, kind) {
        ("v1", "Pod") => vec![Declared { path: "template".to_owned(), replicas: None }],
        ("apps/v1", "Deployment" | "StatefulSet") => vec![declare("template", number(&spec["replicas"]))],
        ("batch/v1", "Job") => vec![declare("template", Some(concurrent_pods(spec)))],
        ("jobset.x-k8s.io/v1alpha2", "JobSet") => (entries(&spec["replicatedJobs"]).iter().enumerate())
            .map(|(position, replicated)| {
                let path = format!("replicatedJobs[{position}].template.spec.template");
                declare(&path, Some(job_set::pod_count(replicated)))
            })
            .collect(),
        ("kubeflow.org/v1", "PyTorchJob") => (["Master", "Worker"].into_iter())
            .filter_map(|role| {
                let replicas = number(&spec["pytorchReplicaSpecs"].get(role)?["replicas"]);
                Some(declare(&format!("pytorchReplicaSpecs.{role}.template"), replicas))
            })
            .collect(),
        ("ray.io/v1", "RayCluster") => ray("", spec),
        ("ray.io/v1", "RayJob") => ray("rayClusterSpec.", &spec["rayClusterSpec"]),
        _ => Vec::new(),
    }
}
