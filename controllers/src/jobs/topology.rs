//! The annotations by which a Pod or template asks for a topology.

use batch_api::kueue::TopologyRequest;
use batch_api::kueue::names::{
    PREFERRED_TOPOLOGY_ANNOTATION, REQUIRED_TOPOLOGY_ANNOTATION, UNCONSTRAINED_TOPOLOGY_ANNOTATION,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use crate::runtime::Refusal;

/// Every annotation of topology-aware scheduling starts so.
const PREFIX: &str = "kueue.x-k8s.io/podset-";
const REQUESTS: [&str; 3] =
    [REQUIRED_TOPOLOGY_ANNOTATION, PREFERRED_TOPOLOGY_ANNOTATION, UNCONSTRAINED_TOPOLOGY_ANNOTATION];

pub(crate) fn topology_request(meta: Option<&ObjectMeta>) -> Option<TopologyRequest> {
    let annotations = meta?.annotations.as_ref()?;
    let [required, preferred, unconstrained] = REQUESTS.map(|key| annotations.get(key).cloned());
    let unconstrained = unconstrained.and_then(|text| text.parse().ok());
    Some(TopologyRequest { required, preferred, unconstrained, ..TopologyRequest::default() })
        .filter(|request| *request != TopologyRequest::default())
}

/// `place` is the path of the template, ending in a dot, or nothing for a Pod.
pub(crate) fn validate_topology(place: &str, meta: Option<&ObjectMeta>) -> Vec<Refusal> {
    let keys = meta.into_iter().flat_map(|meta| meta.annotations.iter().flatten()).map(|(key, _)| key);
    // Those of slices and groups. To ignore them would run the Pods wrongly.
    let others = keys.filter(|key| key.starts_with(PREFIX) && !REQUESTS.contains(&key.as_str()));
    let others = others.map(|key| Refusal::unimplemented(format_args!("{place}metadata.annotations[{key}]")));
    others.chain(validate_request(place, meta)).collect()
}

fn validate_request(place: &str, meta: Option<&ObjectMeta>) -> Option<Refusal> {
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

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::plain(UNCONSTRAINED_TOPOLOGY_ANNOTATION, "false", false)]
    #[case::no_flag(UNCONSTRAINED_TOPOLOGY_ANNOTATION, "yes", true)]
    #[case::level(REQUIRED_TOPOLOGY_ANNOTATION, "example.com/rack", false)]
    #[case::no_level(REQUIRED_TOPOLOGY_ANNOTATION, "", true)]
    #[case::slices("kueue.x-k8s.io/podset-slice-size", "2", true)]
    fn what_would_be_ignored_is_refused_by_name(
        #[case] key: &str,
        #[case] value: &str,
        #[case] is_refused: bool,
    ) {
        let meta =
            ObjectMeta { annotations: Some([(key.into(), value.into())].into()), ..ObjectMeta::default() };

        assert_eq!(format!("{:?}", validate_topology("", Some(&meta))).contains(key), is_refused);
    }
}
