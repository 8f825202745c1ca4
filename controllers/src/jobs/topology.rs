//! The annotations by which a Pod or template asks for a topology.

use batch_api::kueue::TopologyRequest;
use batch_api::kueue::names::{
    PREFERRED_TOPOLOGY_ANNOTATION, REQUIRED_TOPOLOGY_ANNOTATION, UNCONSTRAINED_TOPOLOGY_ANNOTATION,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use crate::runtime::Refusal;

pub(super) const REQUESTS: [&str; 3] =
    [REQUIRED_TOPOLOGY_ANNOTATION, PREFERRED_TOPOLOGY_ANNOTATION, UNCONSTRAINED_TOPOLOGY_ANNOTATION];

pub(crate) fn topology_request(meta: Option<&ObjectMeta>) -> Option<TopologyRequest> {
    let annotations = meta?.annotations.as_ref()?;
    let [required, preferred, unconstrained] = REQUESTS.map(|key| annotations.get(key).cloned());
    let unconstrained = unconstrained.and_then(|text| text.parse().ok());
    Some(TopologyRequest { required, preferred, unconstrained, ..TopologyRequest::default() })
        .filter(|request| *request != TopologyRequest::default())
}

/// `place` is the path of the template, ending in a dot, or nothing for a Pod.
pub(super) fn validate_topology(place: &str, meta: Option<&ObjectMeta>) -> Option<Refusal> {
    let (annotations, field) = (meta?.annotations.as_ref()?, format!("{place}metadata.annotations"));
    let given: Vec<_> = REQUESTS.into_iter().filter_map(|key| Some((key, annotations.get(key)?))).collect();
    let is_label = |text: &str| {
        !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c))
    };
    let (key, why) = match given[..] {
        [] => return None,
        [(key @ UNCONSTRAINED_TOPOLOGY_ANNOTATION, text)] => {
            (key, text.parse::<bool>().err().map(|_| "must be true or false")?)
        }
        [(key, text)] => (key, (!is_label(text)).then_some("must be the key of a node label")?),
        _ => {
            return Some(Refusal::invalid(
                field,
                format_args!("may hold only one of {}", REQUESTS.join(", ")),
            ));
        }
    };
    Some(Refusal::invalid(format_args!("{field}[{key}]"), why))
}
