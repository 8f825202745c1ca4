//! What a Pod can ask of Kueue that these controllers do not do. To ignore it would run the Pod wrongly.

use k8s_openapi::api::core::v1::PodSpec;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::topology::{REQUESTS, validate_topology};
use crate::runtime::Refusal;

/// Every annotation of topology-aware scheduling starts so. Those of slices and groups are not implemented.
const TOPOLOGY_PREFIX: &str = "kueue.x-k8s.io/podset-";

/// `place` is the path of the Pod's template, ending in a dot, or nothing for a Pod.
pub(crate) fn unsupported_requests(
    place: &str,
    meta: Option<&ObjectMeta>,
    pod: Option<&PodSpec>,
) -> Vec<Refusal> {
    let annotations = meta.into_iter().flat_map(|meta| meta.annotations.iter().flatten());
    let topology =
        annotations.filter(|(key, _)| key.starts_with(TOPOLOGY_PREFIX) && !REQUESTS.contains(&key.as_str()));
    let topology = topology.map(|(key, _)| format!("{place}metadata.annotations[{key}]"));
    let has_claims = pod.is_some_and(|pod| pod.resource_claims.iter().flatten().next().is_some());
    topology
        .chain(has_claims.then(|| format!("{place}spec.resourceClaims")))
        .map(Refusal::unimplemented)
        .chain(validate_topology(place, meta))
        .collect()
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::PodTemplateSpec;
    use rstest::rstest;
    use serde_json::{Value, json};

    use super::*;

    #[rstest]
    #[case::plain(json!({"metadata": {"annotations": {"kueue.x-k8s.io/podset-unconstrained-topology": "false"}}}), None)]
    #[case::slices(json!({"metadata": {"annotations": {"kueue.x-k8s.io/podset-slice-size": "2"}}}), Some("podset-slice-size"))]
    #[case::claim(json!({"spec": {"containers": [], "resourceClaims": [{"name": "gpu"}]}}), Some("spec.resourceClaims"))]
    fn what_would_be_ignored_is_refused(#[case] template: Value, #[case] field: Option<&str>) {
        let PodTemplateSpec { metadata, spec } = serde_json::from_value(template).unwrap();

        let refusals = unsupported_requests("", metadata.as_ref(), spec.as_ref());

        assert_eq!(refusals.len(), usize::from(field.is_some()));
        assert!(format!("{refusals:?}").contains(field.unwrap_or_default()));
    }
}
