//! Tells for which kinds a real operator runs, in whose place the suite must not write.

use std::collections::BTreeSet;

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::rbac::v1::{ClusterRole, ClusterRoleBinding, PolicyRule};
use kind_file::KindFile;
use kube::api::ListParams;
use kube::{Api, Client, ResourceExt};

use crate::error::Result;
use crate::implementation::ServiceAccount;
use crate::install::api_error;

/// An operator is a Deployment whose role lets it write the kind's status, but not that of Workloads: with both it
/// is a queueing controller. A right on all resources of all groups says nothing.
pub(super) async fn operated_kinds(
    client: &Client,
    kinds: &[KindFile],
    queueing: Option<&ServiceAccount>,
) -> Result<BTreeSet<String>> {
    let all = ListParams::default();
    let (roles, bindings) =
        (Api::<ClusterRole>::all(client.clone()), Api::<ClusterRoleBinding>::all(client.clone()));
    let unreadable = |error| api_error("cannot look for the operators of the kinds of job", &error);
    let (roles, bindings) = tokio::try_join!(roles.list(&all), bindings.list(&all)).map_err(unreadable)?;

    let mut operated = BTreeSet::new();
    for kind in kinds.iter().filter(|kind| !kind.has_controller()) {
        let resource = kind.resource();
        let allows = |role: &ClusterRole, group: &str, plural: &str| {
            role.rules.iter().flatten().any(|rule| writes_status(rule, group, plural))
        };
        let is_an_operators = |role: &&ClusterRole| {
            allows(role, &resource.group, &resource.plural) && !allows(role, "kueue.x-k8s.io", "workloads")
        };
        let names: Vec<_> = roles.iter().filter(is_an_operators).map(ResourceExt::name_any).collect();
        let bound = bindings.iter().filter(|binding| names.contains(&binding.role_ref.name));
        for subject in bound.flat_map(|binding| binding.subjects.iter().flatten()) {
            let Some(namespace) = subject.namespace.clone() else { continue };
            let account = ServiceAccount { namespace, name: subject.name.clone() };
            if Some(&account) != queueing && runs_as(client, &account).await.map_err(unreadable)? {
                operated.insert(kind.name.clone());
            }
        }
    }
    Ok(operated)
}

fn writes_status(rule: &PolicyRule, group: &str, plural: &str) -> bool {
    let status = format!("{plural}/status");
    rule.api_groups.iter().flatten().any(|it| it == group)
        && rule.resources.iter().flatten().any(|it| [&status, "*", "*/status"].contains(&it.as_str()))
        && rule.verbs.iter().any(|it| ["update", "patch", "*"].contains(&it.as_str()))
}

async fn runs_as(client: &Client, account: &ServiceAccount) -> kube::Result<bool> {
    let deployments = Api::<Deployment>::namespaced(client.clone(), &account.namespace);
    Ok(deployments.list(&ListParams::default()).await?.into_iter().any(|deployment| {
        let name = deployment.spec.template.spec.and_then(|pod| pod.service_account_name);
        deployment.spec.replicas != Some(0) && name.as_deref().unwrap_or("default") == account.name
    }))
}
