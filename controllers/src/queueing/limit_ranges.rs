//! What a namespace's LimitRanges add to a Pod, and which Pods they forbid.

use batch_api::quantity::Amounts;
use k8s_openapi::api::core::v1::{Container, LimitRangeItem, PodSpec};

use super::requests::{PodDefaults, amounts, container_limits, container_requests, pod_requests};

const CONTAINER: &str = "Container";
const POD: &str = "Pod";

/// The first item that has a default for a resource decides it.
pub(super) fn defaults(items: &[&LimitRangeItem], overhead: Amounts) -> PodDefaults {
    let mut defaults = PodDefaults { overhead, ..PodDefaults::default() };
    for item in items.iter().rev().filter(|item| item.type_ == CONTAINER) {
        defaults.container_requests.extend(amounts(item.default_request.as_ref()));
        defaults.container_limits.extend(amounts(item.default.as_ref()));
    }
    defaults
}

/// Why the API server would refuse every Pod of this template. Quota for such Pods would never be used.
pub(super) fn violation(pod: &PodSpec, items: &[&LimitRangeItem], defaults: &PodDefaults) -> Option<String> {
    let of_type = |type_| items.iter().filter(move |item| item.type_ == type_);
    let of_container = |container: &Container| {
        let (requests, limits) =
            (container_requests(container, defaults), container_limits(container, defaults));
        let problem = above(&requests, &limits, "its limit").or_else(|| {
            of_type(CONTAINER).find_map(|item| outside(&requests, item).or_else(|| outside(&limits, item)))
        });
        Some(format!("container {} has {}", container.name, problem?))
    };
    let of_pod = || {
        let whole = pod.resources.clone().unwrap_or_default();
        let problem = above(&amounts(whole.requests.as_ref()), &amounts(whole.limits.as_ref()), "its limit")
            .or_else(|| of_type(POD).find_map(|item| outside(&pod_requests(pod, defaults), item)));
        Some(format!("the Pod has {}", problem?))
    };
    pod.init_containers.iter().flatten().chain(&pod.containers).find_map(of_container).or_else(of_pod)
}

fn outside(values: &Amounts, item: &LimitRangeItem) -> Option<String> {
    above(values, &amounts(item.max.as_ref()), "a LimitRange's maximum").or_else(|| {
        amounts(item.min.as_ref()).iter().find_map(|(resource, least)| {
            let value = values.get(resource).filter(|value| *value < least)?;
            Some(format!("{value} {resource}, below a LimitRange's minimum of {least}"))
        })
    })
}

fn above(values: &Amounts, bounds: &Amounts, bound: &str) -> Option<String> {
    bounds.iter().find_map(|(resource, most)| {
        let value = values.get(resource).filter(|value| *value > most)?;
        Some(format!("{value} {resource}, above {bound} of {most}"))
    })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::{Value, from_value, json};

    use super::*;

    #[rstest]
    #[case::within(json!({"type": "Container", "min": {"cpu": "2"}, "max": {"cpu": "2"}}), None)]
    #[case::above(json!({"type": "Container", "max": {"cpu": "1"}}), Some("container a has 2 cpu, above a LimitRange's maximum of 1"))]
    #[case::below(json!({"type": "Container", "min": {"cpu": "3"}}), Some("container a has 2 cpu, below a LimitRange's minimum of 3"))]
    #[case::default_limit(json!({"type": "Container", "default": {"cpu": "1"}}), Some("container a has 2 cpu, above its limit of 1"))]
    #[case::whole_pod(json!({"type": "Pod", "max": {"cpu": "3"}}), Some("the Pod has 4 cpu, above a LimitRange's maximum of 3"))]
    #[case::other_type(json!({"type": "PersistentVolumeClaim", "max": {"cpu": "1"}}), None)]
    fn a_violation_is_named(#[case] item: Value, #[case] expected: Option<&str>) {
        let containers =
            ["a", "b"].map(|name| json!({"name": name, "resources": {"requests": {"cpu": "2"}}}));
        let (pod, item) = (from_value(json!({"containers": containers})).unwrap(), from_value(item).unwrap());

        assert_eq!(violation(&pod, &[&item], &defaults(&[&item], Amounts::new())).as_deref(), expected);
    }
}
