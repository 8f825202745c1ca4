//! The Workload that stands for a job, and whether it still does.

use std::collections::BTreeMap;

use batch_api::kueue::{PodSet, Workload, WorkloadSpec, names};
use batch_api::quantity::Amount;
use k8s_openapi::api::core::v1::{Container, PodSpec, PodTemplateSpec, ResourceRequirements};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use sha1::{Digest, Sha1};

use super::directives::Directives;
use super::gates::copy_gates;
use super::kinds::{Job, JobPodSet};
use super::metadata::{max_execution_seconds, queue_name};
use super::priority::Priority;
use super::topology::topology_request;

const MAX_NAME: usize = 253;
const HASH_DIGITS: usize = 5;

/// `kind-name-hash`. The hash covers the uid, so a recreated job never meets its predecessor's Workload.
pub(crate) fn workload_name(kind: &str, owner: &ObjectMeta) -> String {
    let [name, uid] = [&owner.name, &owner.uid].map(|text| text.as_deref().unwrap_or_default());
    let hash = hex::encode(Sha1::digest(format!("{kind}\n{name}\n{uid}")));
    let prefix = format!("{}-{name}", kind.to_lowercase());
    let prefix = &prefix[..prefix.floor_char_boundary(MAX_NAME - HASH_DIGITS - 1)];
    // A cut may leave a dot at the end, and no part of a name starts with a dash.
    format!("{}-{}", prefix.trim_end_matches('.'), &hash[..HASH_DIGITS])
}

/// A Workload in the owner's namespace and queue, with the finalizer and as yet no owner.
pub(crate) fn new_workload(
    name: &str,
    owner: &ObjectMeta,
    pod_sets: Vec<PodSet>,
    priority: Priority,
) -> Workload {
    let spec = WorkloadSpec {
        pod_sets,
        queue_name: queue_name(owner).unwrap_or_default().to_owned(),
        priority_class_ref: priority.class,
        priority: Some(priority.value),
        maximum_execution_time_seconds: max_execution_seconds(owner),
        ..WorkloadSpec::default()
    };
    let mut workload = Workload::new(name, spec);
    workload.metadata.namespace.clone_from(&owner.namespace);
    copy_gates(owner, &mut workload);
    workload.metadata.finalizers = Some(vec![names::RESOURCE_IN_USE_FINALIZER.to_owned()]);
    workload
}

/// Makes an object the Workload's controller owner, and labels the Workload with its uid.
pub(crate) fn set_controller(workload: &mut Workload, api_version: &str, kind: &str, owner: &ObjectMeta) {
    let uid = owner.uid.clone().unwrap_or_default();
    workload.metadata.labels.get_or_insert_default().insert(names::JOB_UID_LABEL.to_owned(), uid.clone());
    let owners = workload.metadata.owner_references.get_or_insert_default();
    owners.retain(|other| other.uid != uid);
    owners.push(OwnerReference {
        api_version: api_version.to_owned(),
        kind: kind.to_owned(),
        name: owner.name.clone().unwrap_or_default(),
        uid,
        controller: Some(true),
        block_owner_deletion: Some(true),
    });
}

/// A pod set whose template records what the user asked for, and nothing of an admission.
pub(crate) fn pod_set(name: &str, count: i32, template: &PodTemplateSpec) -> PodSet {
    let mut meta = ObjectMeta::default();
    let mut spec = template.spec.clone().unwrap_or_default();
    Directives::of(template).portable().write(&mut meta, &mut spec);
    for container in spec.containers.iter_mut().chain(spec.init_containers.iter_mut().flatten()) {
        drop_shadowed_variables(container);
    }
    let topology_request = topology_request(Some(&meta));
    PodSet {
        topology_request,
        ..PodSet::new(name, count, PodTemplateSpec { metadata: Some(meta), spec: Some(spec) })
    }
}

/// A Pod may set a variable twice, and the last wins. Kueue's own Workload CRD refuses that.
fn drop_shadowed_variables(container: &mut Container) {
    let Some(variables) = &mut container.env else { return };
    let last: BTreeMap<_, _> = variables.iter().enumerate().map(|(at, it)| (it.name.clone(), at)).collect();
    let mut positions = 0..;
    variables.retain(|variable| positions.next() == last.get(&variable.name).copied());
}

pub(super) fn pod_sets_of(job: &Job) -> Vec<PodSet> {
    job.pod_sets()
        .iter()
        .map(|it| PodSet { min_count: min_count(it), ..pod_set(&it.name, it.count, &it.template) })
        .collect()
}

/// A Job's parallelism may have been lowered below its minimum.
fn min_count(pod_set: &JobPodSet) -> Option<i32> {
    pod_set.min_count.filter(|least| *least < pod_set.count)
}

/// How far a job has moved from what its Workload records, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Drift {
    None,
    /// What an admission that has been made does not depend on, such as the labels of a template.
    Marks,
    /// Where the Pods may run, which decides the flavor.
    Placement,
    /// The pod sets, their counts or their containers, which plan the quota.
    Size,
}

pub(super) fn drift(job: &Job, workload: &Workload) -> Drift {
    let pod_sets = job.pod_sets();
    if pod_sets.len() != workload.spec.pod_sets.len() {
        return Drift::Size;
    }
    let each = pod_sets.iter().map(|pod_set| {
        workload.pod_set(&pod_set.name).map_or(Drift::Size, |set| {
            pod_set_drift(pod_set, set, workload.assignment(&set.name).and_then(|it| it.count))
        })
    });
    each.max().unwrap_or(Drift::None)
}

/// Compares chosen fields only: the two CRDs may default or prune the rest differently.
fn pod_set_drift(pod_set: &JobPodSet, recorded: &PodSet, admitted: Option<i32>) -> Drift {
    let empty = PodSpec::default();
    let [ours, theirs] = [&pod_set.template, &recorded.template].map(|it| it.spec.as_ref().unwrap_or(&empty));
    let is_reduced = pod_set.min_count.is_some()
        && pod_set.directives.are_injected()
        && admitted.is_none_or(|count| count == pod_set.count);
    if (pod_set.count != recorded.count && !is_reduced) || !same_size(ours, theirs) {
        return Drift::Size;
    }
    let has_same_minimum = min_count(pod_set) == recorded.min_count;
    let [our_request, their_request] =
        [&pod_set.template, &recorded.template].map(|it| topology_request(it.metadata.as_ref()));
    let (wanted, recorded) = (Directives::of(&pod_set.template), Directives::of(&recorded.template));
    if wanted.are_injected() {
        return Drift::None;
    }
    let [our_affinity, their_affinity] =
        [ours, theirs].map(|spec| spec.affinity.as_ref().and_then(|all| all.node_affinity.as_ref()));
    if wanted.node_selector != recorded.node_selector
        || wanted.tolerations != recorded.tolerations
        || our_affinity != their_affinity
        || our_request != their_request
    {
        Drift::Placement
    } else if has_same_minimum && wanted.portable() == recorded.portable() {
        Drift::None
    } else {
        Drift::Marks
    }
}

pub(crate) fn same_size(ours: &PodSpec, theirs: &PodSpec) -> bool {
    let same_containers = |ours: &[Container], theirs: &[Container]| {
        ours.len() == theirs.len()
            && ours.iter().zip(theirs).all(|(ours, theirs)| {
                same_resources(ours.resources.as_ref(), theirs.resources.as_ref())
                    && ours.restart_policy == theirs.restart_policy
            })
    };
    let [our_inits, their_inits] =
        [ours, theirs].map(|spec| spec.init_containers.as_deref().unwrap_or_default());
    same_containers(&ours.containers, &theirs.containers)
        && same_containers(our_inits, their_inits)
        && same_resources(ours.resources.as_ref(), theirs.resources.as_ref())
        && same_amounts(ours.overhead.as_ref(), theirs.overhead.as_ref())
}

fn same_resources(ours: Option<&ResourceRequirements>, theirs: Option<&ResourceRequirements>) -> bool {
    let none = ResourceRequirements::default();
    let [ours, theirs] = [ours, theirs].map(|resources| resources.unwrap_or(&none));
    same_amounts(ours.requests.as_ref(), theirs.requests.as_ref())
        && same_amounts(ours.limits.as_ref(), theirs.limits.as_ref())
        && ours.claims == theirs.claims
}

/// By value: an operator that writes a job back respells `0.5` as `500m`.
fn same_amounts(
    ours: Option<&BTreeMap<String, Quantity>>,
    theirs: Option<&BTreeMap<String, Quantity>>,
) -> bool {
    fn values(
        all: Option<&BTreeMap<String, Quantity>>,
    ) -> impl Iterator<Item = (&String, Result<Amount, &String>)> {
        all.into_iter().flatten().map(|(resource, Quantity(text))| (resource, text.parse().map_err(|_| text)))
    }
    values(ours).eq(values(theirs))
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::EnvVar;
    use rstest::rstest;

    use super::*;

    fn owner(name: &str, uid: &str) -> ObjectMeta {
        ObjectMeta { name: Some(name.to_owned()), uid: Some(uid.to_owned()), ..ObjectMeta::default() }
    }

    #[test]
    fn a_recreated_job_gets_another_workload_name() {
        let [first, second] = ["1", "2"].map(|uid| workload_name("MPIJob", &owner("pi", uid)));
        assert!(first.starts_with("mpijob-pi-"), "{first}");
        assert_ne!(first, second);
    }

    #[rstest]
    #[case::plain("a".repeat(253))]
    #[case::cut_at_a_dot(format!("{}.tail", "a".repeat(242)))]
    fn long_names_stay_legal(#[case] name: String) {
        let name = workload_name("Job", &owner(&name, "1"));
        assert!(crate::jobs::metadata::is_dns_subdomain(&name), "{name}");
    }

    #[test]
    fn the_last_of_two_equal_variables_is_kept() {
        let variable = |name: &str, value: &str| EnvVar {
            name: name.to_owned(),
            value: Some(value.to_owned()),
            value_from: None,
        };
        let env = vec![variable("A", "1"), variable("B", "2"), variable("A", "3")];
        let mut container = Container { env: Some(env), ..Container::default() };

        drop_shadowed_variables(&mut container);

        assert_eq!(container.env, Some(vec![variable("B", "2"), variable("A", "3")]));
    }
}
