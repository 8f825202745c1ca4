//! What one pod asks of a node, as the Kubernetes scheduler counts it.

use std::collections::BTreeMap;

use batch_api::quantity::{Amount, Amounts};
use k8s_openapi::{
    api::core::v1::{Container, PodSpec, ResourceRequirements},
    apimachinery::pkg::api::resource::Quantity,
};

/// What the API server will add to a pod that is created from a template.
#[derive(Debug, Default)]
pub(super) struct PodDefaults {
    /// From the namespace's LimitRanges.
    pub container_requests: Amounts,
    pub container_limits: Amounts,
    /// From the pod's RuntimeClass.
    pub overhead: Amounts,
}

/// The most that a pod needs at any time of its life. A limit stands in for a missing request.
pub(super) fn pod_requests(pod: &PodSpec, defaults: &PodDefaults) -> Amounts {
    let mut peak = peak_of_containers(pod, defaults);
    if let Some(whole_pod) = &pod.resources {
        // With any limit, Kubernetes gives the Pod requests of its own, before a LimitRange adds anything.
        let limits = amounts(whole_pod.limits.as_ref());
        if !limits.is_empty() {
            peak.extend(limits);
            peak.extend(peak_of_containers(pod, &PodDefaults::default()));
        }
        peak.extend(amounts(whole_pod.requests.as_ref()));
    }
    let overhead = amounts(pod.overhead.as_ref());
    add(&mut peak, if overhead.is_empty() { &defaults.overhead } else { &overhead });

    for (_, amount) in peak.iter_mut().filter(|(resource, _)| *resource != "cpu") {
        *amount = amount.ceil();
    }
    peak
}

fn peak_of_containers(pod: &PodSpec, defaults: &PodDefaults) -> Amounts {
    let of = |container| container_requests(container, defaults);

    // An init container runs alone, but for the sidecars that were started before it.
    let mut running = Amounts::new();
    let mut peak = Amounts::new();
    for container in pod.init_containers.iter().flatten() {
        let mut during = of(container);
        add(&mut during, &running);
        raise(&mut peak, &during);
        if container.restart_policy.as_deref() == Some("Always") {
            running = during;
        }
    }
    for container in &pod.containers {
        add(&mut running, &of(container));
    }
    raise(&mut peak, &running);
    peak
}

/// For a Pod that has its defaults already.
pub(crate) fn requests_of_stored_pod(pod: &PodSpec) -> Amounts {
    pod_requests(pod, &PodDefaults::default())
}

pub(super) fn container_requests(container: &Container, defaults: &PodDefaults) -> Amounts {
    let mut requests = defaults.container_requests.clone();
    requests.extend(container.resources.iter().flat_map(own_requests));
    requests
}

pub(super) fn container_limits(container: &Container, defaults: &PodDefaults) -> Amounts {
    let mut limits = defaults.container_limits.clone();
    limits.extend(container.resources.iter().flat_map(|it| amounts(it.limits.as_ref())));
    limits
}

/// Reads a resource list. What is negative or malformed counts as zero: no pod can be created with it.
pub(super) fn amounts(list: Option<&BTreeMap<String, Quantity>>) -> Amounts {
    let read = |quantity| Amount::try_from(quantity).unwrap_or_default().max(Amount::ZERO);
    list.into_iter().flatten().map(|(resource, quantity)| (resource.clone(), read(quantity))).collect()
}

fn own_requests(resources: &ResourceRequirements) -> Amounts {
    let mut requests = amounts(resources.limits.as_ref());
    requests.extend(amounts(resources.requests.as_ref()));
    requests
}

fn add(total: &mut Amounts, more: &Amounts) {
    for (resource, amount) in more {
        *total.entry(resource.clone()).or_default() += *amount;
    }
}

fn raise(peak: &mut Amounts, other: &Amounts) {
    for (resource, amount) in other {
        let highest = peak.entry(resource.clone()).or_default();
        *highest = (*highest).max(*amount);
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::{Value, from_value, json};

    use super::*;

    fn cpu(amount: &str) -> Value {
        json!({ "name": "c", "resources": { "requests": { "cpu": amount } } })
    }

    fn sidecar(amount: &str) -> Value {
        let mut container = cpu(amount);
        container["restartPolicy"] = json!("Always");
        container
    }

    fn limited() -> Value {
        json!({ "name": "c", "resources": { "requests": { "cpu": "1" }, "limits": { "cpu": "2", "memory": "1Gi" } } })
    }

    #[rstest]
    #[case::containers_add_up(json!({ "containers": [cpu("1"), cpu("500m")] }), json!({ "cpu": "1500m" }))]
    #[case::larger_init_container_wins(
        json!({ "initContainers": [cpu("3"), cpu("2")], "containers": [cpu("1")] }),
        json!({ "cpu": "3" })
    )]
    #[case::sidecar_runs_beside_the_containers(
        json!({ "initContainers": [sidecar("1")], "containers": [cpu("1")] }),
        json!({ "cpu": "2" })
    )]
    #[case::sidecar_runs_beside_later_init_containers_only(
        json!({ "initContainers": [cpu("4"), sidecar("2"), cpu("3")], "containers": [cpu("1")] }),
        json!({ "cpu": "5" })
    )]
    #[case::limit_stands_in_for_a_missing_request(
        json!({ "containers": [limited()] }),
        json!({ "cpu": "1", "memory": "1Gi" })
    )]
    #[case::overhead_is_added(
        json!({ "containers": [cpu("1")], "overhead": { "cpu": "250m" } }),
        json!({ "cpu": "1250m" })
    )]
    #[case::pod_level_request_wins(
        json!({ "containers": [cpu("1")], "resources": { "requests": { "cpu": "4" } } }),
        json!({ "cpu": "4" })
    )]
    #[case::negative_request_frees_nothing(json!({ "containers": [cpu("1"), cpu("-1")] }), json!({ "cpu": "1" }))]
    fn a_pod_requests_its_peak(#[case] pod: Value, #[case] expected: Value) {
        let requests = pod_requests(&from_value(pod).unwrap(), &PodDefaults::default());
        assert_eq!(requests, from_value::<Amounts>(expected).unwrap());
    }

    #[test]
    fn defaults_fill_only_the_gaps() {
        let defaults = PodDefaults {
            container_requests: from_value(json!({ "cpu": "5", "memory": "1Mi" })).unwrap(),
            overhead: from_value(json!({ "cpu": "100m" })).unwrap(),
            ..PodDefaults::default()
        };
        let pod = from_value(json!({ "containers": [cpu("1"), { "name": "bare" }] })).unwrap();
        let expected: Amounts = from_value(json!({ "cpu": "6100m", "memory": "2Mi" })).unwrap();
        assert_eq!(pod_requests(&pod, &defaults), expected);
    }
}
