//! The Jobs and the Service of a JobSet: how they are made, and how a Job is read.

use std::collections::BTreeMap;

use batch_api::jobset::{Coordinator, JobSet, ReplicatedJob, marks};
use k8s_openapi::api::batch::v1::{Job, JobCondition};
use k8s_openapi::api::core::v1::{Service, ServiceSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use kube::{Resource, ResourceExt};
use sha1::{Digest, Sha1};

use super::directives::Directives;

pub fn name(job_set: &JobSet, replicated: &ReplicatedJob, index: i32) -> String {
    format!("{}-{}-{index}", job_set.name_any(), replicated.name)
}

pub fn job(job_set: &JobSet, replicated: &ReplicatedJob, index: i32) -> Job {
    let template = replicated.template.metadata.clone().unwrap_or_default();
    let mut metadata = ObjectMeta {
        labels: template.labels,
        annotations: template.annotations,
        ..owned_by(job_set, name(job_set, replicated, index))
    };
    let mut spec = replicated.job_spec().cloned().unwrap_or_default();
    let directives = Directives::passed_down(&spec.template);
    spec.suspend = Some(job_set.is_suspended());
    if let Some(subdomain) = subdomain(job_set) {
        spec.template.spec.get_or_insert_default().subdomain = Some(subdomain);
    }
    let marks = marks_of(job_set, replicated, index);
    for meta in [&mut metadata, spec.template.metadata.get_or_insert_default()] {
        meta.labels.get_or_insert_default().extend(marks.clone());
        meta.annotations.get_or_insert_default().extend(marks.clone());
    }
    let mut job = Job { metadata, spec: Some(spec), status: None };
    directives.hand_to(&mut job);
    job
}

/// The name of the Service that gives the Pods their hostnames, if they are to have any.
pub fn subdomain(job_set: &JobSet) -> Option<String> {
    let is_enabled = job_set.spec.network.as_ref().and_then(|network| network.enable_dns_hostnames);
    is_enabled.unwrap_or(true).then(|| subdomain_name(job_set))
}

fn subdomain_name(job_set: &JobSet) -> String {
    let chosen = job_set.spec.network.as_ref().and_then(|network| network.subdomain.clone());
    chosen.filter(|subdomain| !subdomain.is_empty()).unwrap_or_else(|| job_set.name_any())
}

/// The hostname and subdomain of the coordinator's Pod.
pub fn coordinator_address(job_set: &JobSet) -> Option<String> {
    let Coordinator { replicated_job, job_index, pod_index } = job_set.spec.coordinator.as_ref()?;
    let [job, pod] = [job_index, pod_index].map(|index| index.unwrap_or(0));
    Some(format!("{}-{replicated_job}-{job}-{pod}.{}", job_set.name_any(), subdomain_name(job_set)))
}

pub fn service(job_set: &JobSet) -> Option<Service> {
    let publish = job_set.spec.network.as_ref().and_then(|network| network.publish_not_ready_addresses);
    let spec = ServiceSpec {
        cluster_ip: Some("None".into()),
        selector: Some([(marks::JOBSET_NAME.into(), job_set.name_any())].into()),
        publish_not_ready_addresses: Some(publish.unwrap_or(true)),
        ..ServiceSpec::default()
    };
    Some(Service { metadata: owned_by(job_set, subdomain(job_set)?), spec: Some(spec), status: None })
}

fn owned_by(job_set: &JobSet, name: String) -> ObjectMeta {
    let owner = job_set.controller_owner_ref(&());
    ObjectMeta {
        name: Some(name),
        namespace: job_set.namespace(),
        owner_references: owner
            .map(|owner| vec![OwnerReference { block_owner_deletion: Some(true), ..owner }]),
        ..ObjectMeta::default()
    }
}

fn marks_of(job_set: &JobSet, replicated: &ReplicatedJob, index: i32) -> BTreeMap<String, String> {
    let all = job_set.spec.replicated_jobs.iter();
    let earlier = all.clone().take_while(|other| other.name != replicated.name);
    let in_group = |other: &&ReplicatedJob| other.group() == replicated.group();
    let key = format!("{}/{}", job_set.namespace().unwrap_or_default(), name(job_set, replicated, index));
    [
        (marks::JOBSET_NAME, job_set.name_any()),
        (marks::JOBSET_UID, job_set.uid().unwrap_or_default()),
        (marks::REPLICATED_JOB_NAME, replicated.name.clone()),
        (marks::REPLICATED_JOB_REPLICAS, replicated.replica_count().to_string()),
        (marks::JOB_INDEX, index.to_string()),
        (marks::JOB_GLOBAL_INDEX, (replicas(earlier.clone()) + i64::from(index)).to_string()),
        (marks::GLOBAL_REPLICAS, replicas(all.clone()).to_string()),
        (marks::RESTART_ATTEMPT, job_set.restarts().to_string()),
        (marks::JOB_KEY, hex::encode(Sha1::digest(key))),
        (marks::GROUP_NAME, replicated.group().to_owned()),
        (marks::GROUP_REPLICAS, replicas(all.filter(in_group)).to_string()),
        (marks::JOB_GROUP_INDEX, (replicas(earlier.filter(in_group)) + i64::from(index)).to_string()),
    ]
    .into_iter()
    .chain(coordinator_address(job_set).map(|address| (marks::COORDINATOR, address)))
    .map(|(key, value)| (key.to_owned(), value))
    .collect()
}

pub fn replicas<'a>(replicated: impl Iterator<Item = &'a ReplicatedJob>) -> i64 {
    replicated.map(|replicated| i64::from(replicated.replica_count())).sum()
}

/// A child Job as its JobSet sees it.
pub trait Child {
    fn replicated_job(&self) -> &str;
    /// Whether it belongs to the JobSet's present attempt, and not to one before a restart.
    fn is_current(&self, job_set: &JobSet) -> bool;
    fn is_suspended(&self) -> bool;
    fn has_active_pods(&self) -> bool;
    fn is_ready(&self) -> bool;
    fn true_condition(&self, type_: &str) -> Option<&JobCondition>;

    fn is_complete(&self) -> bool {
        self.true_condition("Complete").is_some()
    }

    fn failure(&self) -> Option<&JobCondition> {
        self.true_condition("Failed")
    }

    fn is_finished(&self) -> bool {
        self.is_complete() || self.failure().is_some()
    }
}

impl Child for Job {
    fn replicated_job(&self) -> &str {
        self.labels().get(marks::REPLICATED_JOB_NAME).map_or("", String::as_str)
    }

    fn is_current(&self, job_set: &JobSet) -> bool {
        let attempt =
            self.labels().get(marks::RESTART_ATTEMPT).and_then(|attempt| attempt.parse::<i32>().ok());
        attempt.is_some_and(|attempt| attempt >= job_set.restarts())
    }

    fn is_suspended(&self) -> bool {
        self.spec.as_ref().is_some_and(|spec| spec.suspend == Some(true))
    }

    fn has_active_pods(&self) -> bool {
        self.status.as_ref().is_some_and(|status| status.active.unwrap_or(0) > 0)
    }

    fn is_ready(&self) -> bool {
        let Some(spec) = &self.spec else { return false };
        let needed = spec.parallelism.unwrap_or(1).min(spec.completions.unwrap_or(i32::MAX));
        let counts = self.status.iter().flat_map(|status| [status.ready, status.succeeded]).flatten();
        counts.map(i64::from).sum::<i64>() >= needed.into()
    }

    fn true_condition(&self, type_: &str) -> Option<&JobCondition> {
        let conditions = self.status.as_ref()?.conditions.as_ref()?;
        conditions.iter().find(|condition| condition.type_ == type_ && condition.status == "True")
    }
}
