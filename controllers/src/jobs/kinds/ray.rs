//! RayCluster and RayJob: the Pods and containers that KubeRay adds, and what would escape the quota.

use batch_api::kueue::{MAX_POD_SETS, Reason};
use batch_api::quantity::Amount;
use k8s_openapi::api::core::v1::{Container, PodSpec, PodTemplateSpec, ResourceRequirements};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::ResourceExt;
use serde_json::Value;

use super::pod_sets::{Place, described, field_path, number, parse};
use super::{Integration, Job, JobPodSet, Outcome, PodSetError, entries, get};
use crate::runtime::Refusal;

const HEAD: &str = "head";
const SUBMITTER_TEMPLATE: &str = "/spec/submitterPodTemplate";
const CLUSTER_OF_JOB: &str = "/spec/rayClusterSpec";

pub(super) struct RayCluster;

impl Integration for RayCluster {
    fn pod_sets(&self, job: &Job) -> Result<Vec<JobPodSet>, PodSetError> {
        cluster_pod_sets(job, "/spec")
    }

    fn validates_spec(&self) -> bool {
        true
    }

    fn validate(&self, job: &Job) -> Vec<Refusal> {
        validate_cluster(job, "/spec")
    }
}

pub(super) struct RayJob;

impl Integration for RayJob {
    fn are_pods_ready(&self, job: &Job) -> bool {
        job.status()["rayClusterStatus"]["state"] == "ready"
    }

    fn pod_sets(&self, job: &Job) -> Result<Vec<JobPodSet>, PodSetError> {
        let (data, mut pod_sets) = (&job.object.data, cluster_pod_sets(job, CLUSTER_OF_JOB)?);
        let Some(head) = head_of(&mut pod_sets) else { return Ok(pod_sets) };
        match data["spec"]["submissionMode"].as_str() {
            Some("SidecarMode") => head.containers.push(submitter(None)),
            Some("K8sJobMode") => {
                let image = head.containers.first().and_then(|ray| ray.image.clone());
                let template = parse(data, SUBMITTER_TEMPLATE)?.unwrap_or_else(|| {
                    let (containers, restart_policy) = (vec![submitter(image)], Some("Never".to_owned()));
                    let spec = PodSpec { containers, restart_policy, ..PodSpec::default() };
                    PodTemplateSpec { metadata: None, spec: Some(spec) }
                });
                let place = Place::Template(SUBMITTER_TEMPLATE.to_owned());
                pod_sets.push(JobPodSet::new("submitter", 1, template, place, data));
            }
            _ => {}
        }
        Ok(pod_sets)
    }

    /// KubeRay never runs such a job, and its quota would otherwise stay reserved.
    fn other_outcome(&self, status: &Value) -> Option<Outcome> {
        let message = status["message"].as_str().unwrap_or_default().to_owned();
        (status["jobDeploymentStatus"] == "ValidationFailed")
            .then_some(Outcome { reason: Reason::Failed, message })
    }

    fn skips(&self, job: &Job) -> bool {
        job.object.data["spec"]["clusterSelector"].as_object().is_some_and(|labels| !labels.is_empty())
    }

    fn validates_spec(&self) -> bool {
        true
    }

    fn validate(&self, job: &Job) -> Vec<Refusal> {
        let has_cluster = !get(&job.object.data, CLUSTER_OF_JOB).is_null();
        match (self.skips(job), has_cluster) {
            (true, false) => Vec::new(),
            (true, true) => {
                vec![Refusal::invalid(
                    "spec.clusterSelector",
                    "a queued RayJob cannot use an existing cluster",
                )]
            }
            (false, false) => {
                vec![Refusal::required("spec.rayClusterSpec", "unless there is a clusterSelector")]
            }
            (false, true) => {
                let mut refusals = validate_cluster(job, CLUSTER_OF_JOB);
                if job.object.data["spec"]["shutdownAfterJobFinishes"] != true {
                    let why = "must be true, or the cluster would outlive its quota";
                    refusals.push(Refusal::invalid("spec.shutdownAfterJobFinishes", why));
                }
                refusals
            }
        }
    }
}

fn cluster_pod_sets(job: &Job, cluster: &str) -> Result<Vec<JobPodSet>, PodSetError> {
    let mut pod_sets = described(job)?;
    for pod_set in &mut pod_sets {
        // KubeRay reads no hosts as one.
        let group = pod_set.surroundings(job);
        if number(&group["numOfHosts"]).is_some_and(|hosts| hosts < 1) {
            pod_set.count = number(&group["replicas"]).unwrap_or(1);
        }
    }
    let is_fault_tolerant = !get(&job.object.data, cluster)["gcsFaultToleranceOptions"].is_null()
        || job
            .object
            .annotations()
            .get("ray.io/ft-enabled")
            .is_some_and(|it| it.eq_ignore_ascii_case("true"));
    if is_fault_tolerant
        && let Some(ray) = head_of(&mut pod_sets).and_then(|head| head.containers.first_mut())
    {
        // The Job that cleans up Redis runs in the head's place, with these requests.
        let requests = ray.resources.get_or_insert_default().requests.get_or_insert_default();
        for (resource, least) in amounts("200m", "256Mi") {
            let amount = |quantity: &Quantity| quantity.0.parse::<Amount>().ok();
            if requests.get(&resource).and_then(amount) < amount(&least) {
                requests.insert(resource, least);
            }
        }
    }
    Ok(pod_sets)
}

fn head_of(pod_sets: &mut [JobPodSet]) -> Option<&mut PodSpec> {
    pod_sets.iter_mut().find(|pod_set| pod_set.name == HEAD)?.template.spec.as_mut()
}

/// The container that KubeRay adds to submit the job.
fn submitter(image: Option<String>) -> Container {
    let (requests, limits) = (Some(amounts("500m", "200Mi").into()), Some(amounts("1", "1Gi").into()));
    let resources = Some(ResourceRequirements { requests, limits, claims: None });
    Container { name: "ray-job-submitter".to_owned(), image, resources, ..Container::default() }
}

fn amounts(cpu: &str, memory: &str) -> [(String, Quantity); 2] {
    [("cpu", cpu), ("memory", memory)]
        .map(|(resource, amount)| (resource.to_owned(), Quantity(amount.to_owned())))
}

fn validate_cluster(job: &Job, cluster: &str) -> Vec<Refusal> {
    let (spec, path) = (get(&job.object.data, cluster), field_path(cluster));
    let (groups, mut refusals) = (entries(&spec["workerGroupSpecs"]), Vec::new());
    if spec["enableInTreeAutoscaling"] == true {
        let why = "a queued cluster cannot grow beyond its quota";
        refusals.push(Refusal::invalid(format!("{path}.enableInTreeAutoscaling"), why));
    }
    if groups.len() >= MAX_POD_SETS {
        let problem = format!("Too many: {}: a Workload holds {MAX_POD_SETS} pod sets", groups.len() + 1);
        refusals.push(Refusal::new(format!("{path}.workerGroupSpecs"), problem));
    }
    for (position, _) in groups.iter().enumerate().filter(|(_, group)| group["groupName"] == HEAD) {
        let field = format!("{path}.workerGroupSpecs[{position}].groupName");
        refusals.push(Refusal::forbidden(field, format!("{HEAD:?} is the name of the head's pod set")));
    }
    refusals
}
