//! Builders of jobs. They start valid, so that a scenario states only what matters to it.

use std::collections::BTreeMap;

use k8s_openapi::api::batch::v1::{Job, JobSpec};
use k8s_openapi::api::core::v1::{
    Capabilities, Container, PodSchedulingGate, PodSecurityContext, PodSpec, PodTemplateSpec,
    ResourceRequirements, SeccompProfile, SecurityContext, Toleration,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use kind_file::JOB_NAME;
use objects::jobset::{JobSet, JobSetSpec, ReplicatedJob};
use objects::kueue::names::QUEUE_NAME_LABEL;
use objects::quantity::Amount;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::{Creatable, substitute};
use crate::kinds::{AnyJob, Kind};
use crate::nodes::NodeLabel;

/// No scheduler answers to this name, so the suite decides when a Pod is bound.
const SCHEDULER: &str = "batch-conformance";

/// Process 1 ignores a signal until it has a handler, so the script says when it has them.
const SCRIPT: &str = "trap 'exit 0' USR1; trap 'exit 1' USR2; trap '[ -e /dev/shm/linger ] || exit 1' TERM; \
                      : >/dev/shm/ready; while :; do sleep 3600 & wait; done";

/// A scheduling gate that no controller removes.
pub const OWN_GATE: &str = "batch-conformance.x-k8s.io/gate";

/// Stands for the run's workload image until the job is sent.
const WORKLOAD_IMAGE: &str = "workload";

/// A job that is yet to be created.
#[derive(Clone, Debug)]
pub struct Draft {
    job: AnyJob,
    companions: Vec<Value>,
}

impl Kind {
    /// An unqueued job whose Pods each request one millicore and are never retried.
    ///
    /// It is the sample of its kind file, with one Pod in each pod set. A JobSet's one replicated job is `workers`.
    pub fn build(self, name: &str) -> Draft {
        let (mut body, mut companions) = match self.file() {
            Some(file) => (file.sample.clone(), file.companions.clone()),
            None => (json!({}), Vec::new()),
        };
        companions.iter_mut().chain([&mut body]).for_each(|object| substitute(object, JOB_NAME, name));
        let ObjectMeta { labels, annotations, .. } =
            ObjectMeta::deserialize(&body["metadata"]).unwrap_or_default();
        let metadata =
            ObjectMeta { name: Some(name.to_owned()), labels, annotations, ..ObjectMeta::default() };
        let sample =
            Draft { job: AnyJob::new(self, metadata, body), companions }.suspend(None).managed_by(None);
        match self {
            Self::Job => sample.job_spec(|spec| *spec = job_spec(1)),
            Self::JobSet => sample.replicated_jobs(&[("workers", 1, 1)]),
            _ => sample.pod_spec(use_own_container),
        }
    }
}

/// An operator may look for its container by name, and may insist on a restart policy.
fn use_own_container(sample: &mut PodSpec) {
    let mut own = pod_template().spec.unwrap_or_default();
    if let Some(container) = sample.containers.first() {
        own.containers[0].name.clone_from(&container.name);
    }
    own.restart_policy = sample.restart_policy.take().or(own.restart_policy);
    *sample = own;
}

impl Draft {
    pub fn job(&self) -> &AnyJob {
        &self.job
    }

    /// How many Pods it runs at once, which is how many millicores it needs unless they ask for more.
    pub fn pod_count(&self) -> i64 {
        self.job.pod_sets().iter().map(|pod_set| pod_set.count).sum()
    }

    pub fn edit(mut self, change: impl FnOnce(&mut AnyJob)) -> Self {
        change(&mut self.job);
        self
    }

    /// Changes the spec of a Job, or of every replicated job of a JobSet.
    pub fn job_spec(self, change: impl Fn(&mut JobSpec)) -> Self {
        if self.job.kind() == Kind::JobSet {
            return self.job_set_spec(|spec| {
                spec.replicated_jobs.iter_mut().for_each(|it| change(it.job_spec_mut()))
            });
        }
        self.edit(|job| job.edit_as(|job: &mut Job| change(job.spec.get_or_insert_default())))
    }

    pub fn job_set_spec(self, change: impl FnOnce(&mut JobSetSpec)) -> Self {
        assert_eq!(self.job.kind(), Kind::JobSet, "only a JobSet has the spec of a JobSet");
        self.edit(|job| job.edit_as(|set: &mut JobSet| change(&mut set.spec)))
    }

    /// Gives a JobSet these replicated jobs, each as name, replicas and Pods per replica.
    pub fn replicated_jobs(self, jobs: &[(&str, i32, i32)]) -> Self {
        let jobs = jobs.iter().map(|&(name, replicas, pods)| replicated_job(name, replicas, pods));
        self.job_set_spec(|spec| spec.replicated_jobs = jobs.collect())
    }

    /// Changes each template, in the order of the pod sets, wherever it is.
    pub fn templates(mut self, change: impl FnMut(&mut PodTemplateSpec)) -> Self {
        self.job.edit_templates_with(&mut self.companions, change);
        self
    }

    pub fn pod_spec(self, change: impl Fn(&mut PodSpec)) -> Self {
        self.templates(|template| change(template.spec.get_or_insert_default()))
    }

    /// Takes a `Queue` or a name.
    pub fn queue(self, queue: impl AsRef<str>) -> Self {
        self.label(QUEUE_NAME_LABEL, queue.as_ref())
    }

    pub fn label(self, key: &str, value: &str) -> Self {
        self.edit(|job| job.set_label(key, Some(value)))
    }

    pub fn annotation(self, key: &str, value: &str) -> Self {
        self.edit(|job| {
            job.meta_mut().annotations.get_or_insert_default().extend([(key.into(), value.into())])
        })
    }

    /// Lets the API server complete the name.
    pub fn generate_name(self) -> Self {
        self.edit(|job| job.meta_mut().generate_name = job.meta_mut().name.take().map(|name| name + "-"))
    }

    pub fn owner(self, owner: OwnerReference) -> Self {
        self.edit(|job| job.meta_mut().owner_references.get_or_insert_default().push(owner))
    }

    pub fn suspend(self, suspend: impl Into<Option<bool>>) -> Self {
        self.edit(|job| job.set_suspend(suspend.into()))
    }

    pub fn managed_by<'a>(self, controller: impl Into<Option<&'a str>>) -> Self {
        self.edit(|job| job.set_managed_by(controller.into()))
    }

    /// The parallelism and completions of each Job or, in another kind, the size of the last pod set that has one.
    pub fn pods(self, count: i32) -> Self {
        if self.job.kind().is_played() {
            return self.edit(|job| job.set_count(Some(count)));
        }
        self.job_spec(|spec| (spec.parallelism, spec.completions) = (Some(count), Some(count)))
    }

    /// What each Pod requests. Keep it tiny: a real kubelet must find room for it.
    pub fn millicpu(self, millis: i64) -> Self {
        self.request("cpu", Amount::millis(millis))
    }

    pub fn request(self, resource: &str, amount: Amount) -> Self {
        self.pod_spec(|spec| {
            for container in &mut spec.containers {
                let requests = container.resources.get_or_insert_default().requests.get_or_insert_default();
                requests.insert(resource.to_owned(), amount.into());
            }
        })
    }

    pub fn node_selector(self, (key, value): NodeLabel) -> Self {
        self.pod_spec(|spec| spec.node_selector.get_or_insert_default().extend([(key.into(), value.into())]))
    }

    pub fn toleration(self, key: &str) -> Self {
        self.pod_spec(|spec| spec.tolerations.get_or_insert_default().push(toleration(key)))
    }

    pub fn gate(self, name: &str) -> Self {
        self.pod_spec(|spec| {
            spec.scheduling_gates.get_or_insert_default().push(PodSchedulingGate { name: name.into() })
        })
    }
}

impl Creatable for Draft {
    type Object = AnyJob;

    fn into_objects(self, workload_image: &str) -> (AnyJob, Vec<Value>) {
        let finished = self.pod_spec(|spec| {
            let containers = spec.containers.iter_mut().chain(spec.init_containers.iter_mut().flatten());
            for container in containers.filter(|container| container.image.as_deref() == Some(WORKLOAD_IMAGE))
            {
                container.image = Some(workload_image.to_owned());
            }
        });
        (finished.job, finished.companions)
    }
}

/// Tolerates the `NoSchedule` taint with this key.
pub fn toleration(key: &str) -> Toleration {
    let (operator, effect) = (Some("Exists".to_owned()), Some("NoSchedule".to_owned()));
    Toleration { key: Some(key.to_owned()), operator, effect, ..Toleration::default() }
}

/// A Pod that waits to be steered, and that the `restricted` Pod Security level allows.
pub fn pod_template() -> PodTemplateSpec {
    let requests = Some(BTreeMap::from([("cpu".to_owned(), Amount::millis(1).into())]));
    let container = Container {
        name: "main".to_owned(),
        image: Some(WORKLOAD_IMAGE.to_owned()),
        image_pull_policy: Some("IfNotPresent".to_owned()),
        command: Some(["sh", "-c", SCRIPT].map(str::to_owned).into()),
        resources: Some(ResourceRequirements { requests, ..ResourceRequirements::default() }),
        security_context: Some(SecurityContext {
            allow_privilege_escalation: Some(false),
            capabilities: Some(Capabilities { drop: Some(vec!["ALL".to_owned()]), add: None }),
            ..SecurityContext::default()
        }),
        ..Container::default()
    };
    let spec = PodSpec {
        containers: vec![container],
        restart_policy: Some("Never".to_owned()),
        scheduler_name: Some(SCHEDULER.to_owned()),
        automount_service_account_token: Some(false),
        enable_service_links: Some(false),
        security_context: Some(PodSecurityContext {
            run_as_non_root: Some(true),
            run_as_user: Some(65532),
            seccomp_profile: Some(SeccompProfile {
                type_: "RuntimeDefault".to_owned(),
                localhost_profile: None,
            }),
            ..PodSecurityContext::default()
        }),
        ..PodSpec::default()
    };
    PodTemplateSpec { metadata: None, spec: Some(spec) }
}

fn job_spec(pods: i32) -> JobSpec {
    let (parallelism, completions) = (Some(pods), Some(pods));
    JobSpec {
        parallelism,
        completions,
        backoff_limit: Some(0),
        template: pod_template(),
        ..JobSpec::default()
    }
}

fn replicated_job(name: &str, replicas: i32, pods: i32) -> ReplicatedJob {
    let mut job =
        ReplicatedJob { name: name.to_owned(), replicas: Some(replicas), ..ReplicatedJob::default() };
    *job.job_spec_mut() = job_spec(pods);
    job
}
