//! The four kinds that can be queued, behind one type, so that a scenario is written once for all.

use batch_api::jobset::{self, JobSet};
use batch_api::kueue::names::ADMISSION_GATE;
use batch_api::mpi::{self, MpiConditionType, MpiJob};
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{Pod, PodTemplateSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::Phase;
use crate::api::Resource;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Kind {
    Job,
    JobSet,
    MpiJob,
    Pod,
}

impl Kind {
    /// The `managedBy` value that stands for the kind's own controller.
    pub fn built_in_controller(self) -> Option<&'static str> {
        match self {
            Self::Job => Some("kubernetes.io/job-controller"),
            Self::JobSet => Some(jobset::CONTROLLER_NAME),
            Self::MpiJob => Some(mpi::CONTROLLER_NAME),
            Self::Pod => None,
        }
    }

    pub fn resource(self) -> Resource {
        match self {
            Self::Job => Resource::Job,
            Self::JobSet => Resource::JobSet,
            Self::MpiJob => Resource::MpiJob,
            Self::Pod => Resource::Pod,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum AnyJob {
    Job(Box<Job>),
    JobSet(Box<JobSet>),
    MpiJob(Box<MpiJob>),
    Pod(Box<Pod>),
}

impl<'de> Deserialize<'de> for AnyJob {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_json(&Value::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}

impl AnyJob {
    fn from_json(json: &Value) -> serde_json::Result<Self> {
        match json["kind"].as_str().and_then(|kind| kind.parse().ok()) {
            Some(Resource::Job) => Box::deserialize(json).map(Self::Job),
            Some(Resource::JobSet) => Box::deserialize(json).map(Self::JobSet),
            Some(Resource::MpiJob) => Box::deserialize(json).map(Self::MpiJob),
            Some(Resource::Pod) => Box::deserialize(json).map(Self::Pod),
            _ => Err(serde_json::Error::custom(format!("{} is no kind of job", json["kind"]))),
        }
    }

    pub fn meta(&self) -> &ObjectMeta {
        match self {
            Self::Job(job) => &job.metadata,
            Self::JobSet(set) => &set.metadata,
            Self::MpiJob(job) => &job.metadata,
            Self::Pod(pod) => &pod.metadata,
        }
    }

    pub fn meta_mut(&mut self) -> &mut ObjectMeta {
        match self {
            Self::Job(job) => &mut job.metadata,
            Self::JobSet(set) => &mut set.metadata,
            Self::MpiJob(job) => &mut job.metadata,
            Self::Pod(pod) => &mut pod.metadata,
        }
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.meta().labels.as_ref()?.get(key).map(String::as_str)
    }

    /// Sets or removes a label.
    pub fn set_label(&mut self, key: &str, value: Option<&str>) {
        let labels = self.meta_mut().labels.get_or_insert_default();
        match value {
            Some(value) => labels.insert(key.to_owned(), value.to_owned()),
            None => labels.remove(key),
        };
    }

    /// The field as it is stored. A Pod has none.
    pub fn suspend(&self) -> Option<bool> {
        match self {
            Self::Job(job) => job.spec.as_ref()?.suspend,
            Self::JobSet(set) => set.spec.suspend,
            Self::MpiJob(job) => job.spec.run_policy.suspend,
            Self::Pod(_) => None,
        }
    }

    pub fn set_suspend(&mut self, suspend: Option<bool>) {
        match self {
            Self::Job(job) => job.spec.get_or_insert_default().suspend = suspend,
            Self::JobSet(set) => set.spec.suspend = suspend,
            Self::MpiJob(job) => job.spec.run_policy.suspend = suspend,
            Self::Pod(_) => {}
        }
    }

    /// Suspended or, if it is a Pod, behind the admission gate.
    pub fn is_suspended(&self) -> bool {
        match self {
            Self::Pod(pod) => gates(pod).contains(&ADMISSION_GATE),
            job => job.suspend() == Some(true),
        }
    }

    pub fn managed_by(&self) -> Option<&str> {
        match self {
            Self::Job(job) => job.spec.as_ref()?.managed_by.as_deref(),
            Self::JobSet(set) => set.spec.managed_by.as_deref(),
            Self::MpiJob(job) => job.spec.run_policy.managed_by.as_deref(),
            Self::Pod(_) => None,
        }
    }

    pub fn set_managed_by(&mut self, controller: Option<&str>) {
        let controller = controller.map(str::to_owned);
        match self {
            Self::Job(job) => job.spec.get_or_insert_default().managed_by = controller,
            Self::JobSet(set) => set.spec.managed_by = controller,
            Self::MpiJob(job) => job.spec.run_policy.managed_by = controller,
            Self::Pod(_) => {}
        }
    }

    /// `Succeeded` or `Failed`, once its own status says so.
    pub fn outcome(&self) -> Option<Phase> {
        let (succeeded, failed) = match self {
            Self::Job(job) => {
                let conditions = job.status.as_ref()?.conditions.as_deref()?;
                let is = |type_| conditions.iter().any(|it| it.type_ == type_ && it.status == "True");
                (is("Complete"), is("Failed"))
            }
            Self::JobSet(set) => {
                (set.is(jobset::ConditionType::Completed), set.is(jobset::ConditionType::Failed))
            }
            Self::MpiJob(job) => {
                let is = |type_| job.true_condition(type_).is_some();
                (is(MpiConditionType::Succeeded), is(MpiConditionType::Failed))
            }
            Self::Pod(pod) => (phase(pod) == Phase::Succeeded, phase(pod) == Phase::Failed),
        };
        succeeded.then_some(Phase::Succeeded).or(failed.then_some(Phase::Failed))
    }

    /// Its pod templates, in the order of its pod sets. A Pod is its own template.
    pub fn templates(&self) -> Vec<PodTemplateSpec> {
        let mut templates = Vec::new();
        self.clone().edit_templates(|template| templates.push(template.clone()));
        templates
    }

    pub fn edit_templates(&mut self, mut change: impl FnMut(&mut PodTemplateSpec)) {
        match self {
            Self::Job(job) => change(&mut job.spec.get_or_insert_default().template),
            Self::JobSet(set) => {
                set.spec.replicated_jobs.iter_mut().for_each(|it| change(it.pod_template_mut()))
            }
            Self::MpiJob(job) => {
                let replicas = &mut job.spec.mpi_replica_specs;
                replicas
                    .launcher
                    .iter_mut()
                    .chain(&mut replicas.worker)
                    .for_each(|it| change(&mut it.template));
            }
            Self::Pod(pod) => {
                let metadata = Some(std::mem::take(&mut pod.metadata));
                let mut template = PodTemplateSpec { metadata, spec: pod.spec.take() };
                change(&mut template);
                (pod.metadata, pod.spec) = (template.metadata.unwrap_or_default(), template.spec);
            }
        }
    }
}

pub(crate) fn gates(pod: &Pod) -> Vec<&str> {
    let gates = pod.spec.iter().flat_map(|spec| spec.scheduling_gates.iter().flatten());
    gates.map(|gate| gate.name.as_str()).collect()
}

pub(crate) fn phase(pod: &Pod) -> Phase {
    pod.status.as_ref().and_then(|status| status.phase.as_deref()?.parse().ok()).unwrap_or_default()
}
