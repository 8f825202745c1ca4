//! How to connect to one MultiKueueCluster, and what to report about it.

use batch_api::kueue::names::KUBECONFIG_KEY;
use batch_api::kueue::{LocationType, MultiKueueCluster, Reason};
use k8s_openapi::api::core::v1::Secret;

use super::link::{Failure, State};

/// All that a plan depends on.
pub(super) struct Snapshot<'a> {
    pub cluster: Option<&'a MultiKueueCluster>,
    /// Where its Secret is looked for.
    pub namespace: &'a str,
    pub secret: Option<&'a Secret>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Action {
    /// With this kubeconfig, or else report why there is none.
    Connect(Result<Vec<u8>, Failure>),
    Disconnect,
}

pub(super) fn plan(snapshot: &Snapshot) -> Action {
    match snapshot.cluster.filter(|cluster| cluster.metadata.deletion_timestamp.is_none()) {
        Some(cluster) => Action::Connect(kubeconfig(cluster, snapshot).map_err(Failure::bad_kubeconfig)),
        None => Action::Disconnect,
    }
}

fn kubeconfig(
    cluster: &MultiKueueCluster,
    Snapshot { namespace, secret, .. }: &Snapshot,
) -> Result<Vec<u8>, String> {
    let name = secret_name(cluster)
        .ok_or("Only a kubeConfig with locationType Secret is supported in spec.clusterSource")?;
    let secret = secret.ok_or_else(|| format!("Secret {namespace}/{name} does not exist"))?;
    let data = secret.data.as_ref().and_then(|data| data.get(KUBECONFIG_KEY));
    data.map(|data| data.0.clone())
        .ok_or_else(|| format!("Secret {namespace}/{name} has no key {KUBECONFIG_KEY}"))
}

/// The status, reason and message of `Active`. While the first attempt is under way, the old one stands.
pub(super) fn active_condition(state: State) -> Option<(bool, Reason, String)> {
    match state {
        State::Up(_) => Some((true, Reason::Active, "Connected".to_owned())),
        State::Down { failure, .. } => Some((false, failure.reason, failure.message)),
        State::Connecting { .. } => None,
    }
}

pub(super) fn secret_name(cluster: &MultiKueueCluster) -> Option<&str> {
    let source = cluster.spec.cluster_source.kube_config.as_ref()?;
    (source.location_type == LocationType::Secret).then_some(&source.location)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::{Value, json};

    use super::*;

    #[rstest]
    #[case::usable(json!({"data": {"kubeconfig": "e30="}}), Ok("{}"))]
    #[case::no_secret(Value::Null, Err("Secret kueue/east does not exist"))]
    #[case::other_key(json!({"data": {"config": "e30="}}), Err("Secret kueue/east has no key kubeconfig"))]
    fn the_kubeconfig_comes_from_the_secret(#[case] secret: Value, #[case] expected: Result<&str, &str>) {
        let source = json!({"kubeConfig": {"locationType": "Secret", "location": "east"}});
        let cluster =
            serde_json::from_value(json!({"metadata": {}, "spec": {"clusterSource": source}})).unwrap();
        let secret: Option<Secret> = serde_json::from_value(secret).unwrap();

        let action = plan(&Snapshot { cluster: Some(&cluster), namespace: "kueue", secret: secret.as_ref() });

        assert_eq!(
            action,
            Action::Connect(expected.map(Vec::from).map_err(|it| Failure::bad_kubeconfig(it.into())))
        );
    }
}
