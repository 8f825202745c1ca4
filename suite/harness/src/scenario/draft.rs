//! Builders of jobs. They start valid, so that a scenario states only what matters to it.

use std::collections::BTreeMap;

use batch_api::jobset::{JobSet, JobSetSpec, ReplicatedJob};
use batch_api::kueue::names::QUEUE_NAME_LABEL;
use batch_api::mpi::{MpiJob, MpiJobSpec, ReplicaSpec, ReplicaSpecs};
use batch_api::quantity::Amount;
use k8s_openapi::api::batch::v1::{Job, JobSpec};
use k8s_openapi::api::core::v1::{
    Capabilities, Container, Pod, PodSchedulingGate, PodSecurityContext, PodSpec, PodTemplateSpec,
    ResourceRequirements, SeccompProfile, SecurityContext, Toleration,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;

use super::steering::{SCHEDULER, real};
use super::{AnyJob, Creatable, Kind, NodeLabel};

/// A scheduling gate that no controller removes.
pub const OWN_GATE: &str = "batch-conformance.x-k8s.io/gate";

/// Stands for the run's workload image until the job is sent.
const WORKLOAD_IMAGE: &str = "workload";

/// A job that is yet to be created.
#[derive(Clone, Debug)]
pub struct Draft(AnyJob);

impl Kind {
    /// An unqueued job whose Pods each request one millicore and are never retried.
    ///
    /// A Job has one Pod; a JobSet one replicated job, `workers`, of one; an MPIJob a launcher and a worker.
    pub fn build(self, name: &str) -> Draft {
        let replicas = || Some(ReplicaSpec { replicas: Some(1), template: pod_template() });
        let mut job = match self {
            Self::Job => AnyJob::Job(Box::new(Job { spec: Some(job_spec(1)), ..Job::default() })),
            Self::JobSet => {
                let spec = JobSetSpec {
                    replicated_jobs: vec![replicated_job("workers", 1, 1)],
                    ..JobSetSpec::default()
                };
                AnyJob::JobSet(Box::new(JobSet::new(name, spec)))
            }
            Self::MpiJob => {
                let mpi_replica_specs = ReplicaSpecs { launcher: replicas(), worker: replicas() };
                AnyJob::MpiJob(Box::new(MpiJob::new(
                    name,
                    MpiJobSpec { mpi_replica_specs, ..MpiJobSpec::default() },
                )))
            }
            Self::Pod => AnyJob::Pod(Box::new(Pod { spec: pod_template().spec, ..Pod::default() })),
        };
        job.meta_mut().name = Some(name.to_owned());
        Draft(job)
    }
}

impl Draft {
    pub fn edit(mut self, change: impl FnOnce(&mut AnyJob)) -> Self {
        change(&mut self.0);
        self
    }

    /// Changes the spec of a Job, or of every replicated job of a JobSet.
    pub fn job_spec(self, change: impl Fn(&mut JobSpec)) -> Self {
        self.edit(|job| match job {
            AnyJob::Job(job) => change(job.spec.get_or_insert_default()),
            AnyJob::JobSet(set) => {
                set.spec.replicated_jobs.iter_mut().for_each(|it| change(it.job_spec_mut()))
            }
            AnyJob::MpiJob(_) | AnyJob::Pod(_) => panic!("only a Job or a JobSet holds the spec of a Job"),
        })
    }

    pub fn job_set_spec(self, change: impl FnOnce(&mut JobSetSpec)) -> Self {
        self.edit(|job| match job {
            AnyJob::JobSet(set) => change(&mut set.spec),
            _ => panic!("only a JobSet has the spec of a JobSet"),
        })
    }

    /// Gives a JobSet these replicated jobs, each as name, replicas and Pods per replica.
    pub fn replicated_jobs(self, jobs: &[(&str, i32, i32)]) -> Self {
        let jobs = jobs.iter().map(|&(name, replicas, pods)| replicated_job(name, replicas, pods));
        self.job_set_spec(|spec| spec.replicated_jobs = jobs.collect())
    }

    pub fn templates(self, change: impl Fn(&mut PodTemplateSpec)) -> Self {
        self.edit(|job| job.edit_templates(change))
    }

    pub fn pod_spec(self, change: impl Fn(&mut PodSpec)) -> Self {
        self.templates(|template| change(template.spec.get_or_insert_default()))
    }

    /// Takes a [`Queue`](super::Queue) or a name.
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

    /// The parallelism and completions of each Job, or the number of an MPIJob's workers.
    pub fn pods(mut self, count: i32) -> Self {
        if let AnyJob::MpiJob(job) = &mut self.0 {
            job.spec.mpi_replica_specs.worker.get_or_insert_default().replicas = Some(count);
            return self;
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

    fn into_object(self, workload_image: &str) -> AnyJob {
        let finished = self.pod_spec(|spec| {
            let containers = spec.containers.iter_mut().chain(spec.init_containers.iter_mut().flatten());
            for container in containers.filter(|container| container.image.as_deref() == Some(WORKLOAD_IMAGE))
            {
                container.image = Some(workload_image.to_owned());
            }
        });
        finished.0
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
        command: Some(real::container_command()),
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
