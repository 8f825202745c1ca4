//! The `existing` provider: finds out what the user's clusters can be asked, and changes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use k8s_openapi::api::core::v1::Node;
use kind_file::KindFile;
use kube::Client;
use kube::api::{Api, ListParams};

use super::Connection;
use crate::error::{Error, Help, Result};
use crate::install::{HEALTH_TIMEOUT, api_error, served, until, webhooks_answer};
use crate::run_dir::RunDir;
use crate::{ClusterName, Crash, Description, Feature, Profile, client, job_kinds};

pub(super) const FOLDER_HELP: &str = "--dir names a folder with manager.kubeconfig; for MultiKueue also with \
    worker1.kubeconfig, worker2.kubeconfig, worker1.internal.kubeconfig and worker2.internal.kubeconfig";
const TIMEOUT: Duration = Duration::from_secs(30);
const KUEUE: &str = "kueue.x-k8s.io/v1beta2";
const JOB_SET: &str = "jobset.x-k8s.io/v1alpha2";

pub(super) struct Discovered {
    pub implementation: Description,
    pub kubernetes_version: String,
    pub clusters: BTreeMap<ClusterName, Connection>,
}

struct ClusterInfo {
    connection: Connection,
    version: String,
    installed: BTreeSet<Feature>,
}

pub(super) async fn discover(dir: &RunDir, claimed: Description) -> Result<Discovered> {
    let path = dir.kubeconfig(ClusterName::Manager);
    if !path.exists() {
        return Err(Error::new(format!("{} does not exist", path.display())).with_help(FOLDER_HELP));
    }
    let manager = examine(dir, ClusterName::Manager).await?;
    let mut features = &claimed.features & &manager.installed;
    features.retain(|feature| feature.requires().all(|required| manager.installed.contains(&required)));
    if features.is_empty() {
        return Err(Error::new(format!("the manager serves none of the APIs that {} claims", claimed.name))
            .with_help(format!(
                "install the implementation first: the suite looks for {KUEUE} and {JOB_SET}"
            )));
    }
    let mut clusters = BTreeMap::from([(ClusterName::Manager, manager.connection)]);
    for worker in ClusterName::WORKERS.into_iter().filter(|worker| dir.kubeconfig(*worker).exists()) {
        let info = examine(dir, worker).await?;
        // A worker that lacks one of the manager's job kinds cannot take what is dispatched.
        let apis = [Feature::QUEUEING, Feature::MPI_JOB, Feature::JOB_SET];
        if apis.iter().any(|kind| features.contains(kind) && !info.installed.contains(kind)) {
            eprintln!("Leaving out {worker}: it lacks some of the manager's Kueue, MPIJob and JobSet APIs");
            continue;
        }
        clusters.insert(worker, info.connection);
    }
    let mut kinds = Vec::new();
    for kind in claimed.kinds.iter().filter(|kind| features.contains(&job_kinds::required_feature(kind))) {
        match first_without(kind, &clusters).await? {
            None => kinds.push(kind.clone()),
            // Most clusters lack most of the shipped kinds.
            Some(ClusterName::Manager) if kind_file::shipped().contains(kind) => {}
            Some(cluster) => {
                eprintln!("Leaving out the kind {}: {cluster} does not serve all that it needs", kind.name)
            }
        }
    }
    let implementation = Description { features, kinds, profiles: [Profile::DEFAULT].into(), ..claimed };
    Ok(Discovered { implementation, kubernetes_version: manager.version, clusters })
}

async fn first_without(
    kind: &KindFile,
    clusters: &BTreeMap<ClusterName, Connection>,
) -> Result<Option<ClusterName>> {
    for (cluster, connection) in clusters {
        for resource in [kind.resource()].into_iter().chain(kind.companion_resources()) {
            if !serves(&connection.client, &resource.api_version, &resource.plural).await? {
                return Ok(Some(*cluster));
            }
        }
    }
    Ok(None)
}

async fn serves(client: &Client, api_version: &str, plural: &str) -> Result<bool> {
    Ok(served(client, api_version).await?.iter().any(|resource| resource.name == plural))
}

async fn examine(dir: &RunDir, cluster: ClusterName) -> Result<ClusterInfo> {
    let path = dir.kubeconfig(cluster);
    let config = client::load(&path).await?;
    let server = config.cluster_url.clone();
    let client = client::connect(config.clone())?;
    let unreachable = format!("cannot reach the {cluster} cluster at {server}");
    let ask = async {
        let version = client.apiserver_version().await.map_err(|error| api_error(&unreachable, &error))?;
        let nodes = Api::<Node>::all(client.clone()).list(&ListParams::default().limit(50)).await;
        let nodes =
            nodes.map_err(|error| api_error(format!("cannot list the nodes of {cluster}"), &error))?;
        let mut installed = BTreeSet::new();
        for feature in Feature::all() {
            let api = &feature.declaration().api;
            if serves(&client, &api.version, &api.plural).await? {
                installed.insert(feature);
            }
        }
        webhooks_answer(&client)
            .await
            .help(|| format!("check that the controllers on {cluster} are running"))?;
        Ok((version.git_version, nodes.iter().any(has_kubelet), installed))
    };
    let outcome = tokio::time::timeout(TIMEOUT, ask).await;
    let (version, has_real_nodes, installed) = outcome
        .unwrap_or_else(|elapsed| Err(Error::new(&unreachable).caused_by(&elapsed)))
        .help(|| format!("check that `kubectl --kubeconfig '{}' get nodes` works", path.display()))?;
    let version = version.trim_start_matches('v').to_owned();
    Ok(ClusterInfo { connection: Connection { config, client, has_real_nodes }, version, installed })
}

/// Webhooks are all that can be seen of controllers that the suite did not start.
pub(super) async fn check_health(clusters: &BTreeMap<ClusterName, Connection>) -> Vec<Crash> {
    let mut unresponsive = Vec::new();
    for (cluster, connection) in clusters {
        let client = connection.client.clone();
        let ask = move || {
            let client = client.clone();
            async move { webhooks_answer(&client).await }
        };
        let error = until("an answer", HEALTH_TIMEOUT, ask).await.err();
        unresponsive.extend(error.map(|error| Crash::unresponsive(*cluster, &error)));
    }
    unresponsive
}

fn has_kubelet(node: &Node) -> bool {
    let info = node.status.as_ref().and_then(|status| status.node_info.as_ref());
    info.is_some_and(|info| !info.container_runtime_version.is_empty())
}

pub(super) fn check_version(wanted: &str, found: &str) -> Result<()> {
    let rest = found.strip_prefix(wanted.trim().trim_start_matches('v'));
    if rest.is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_digit())) {
        return Ok(());
    }
    Err(Error::new(format!("the manager runs Kubernetes {found}, not {wanted}"))
        .with_help("leave out --kubernetes-version"))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    #[rstest]
    #[case::minor("1.34", true)]
    #[case::patch("v1.34.3", true)]
    #[case::prefix_of_the_minor("1.3", false)]
    #[case::other("1.33", false)]
    fn a_wanted_version_must_name_the_managers(#[case] wanted: &str, #[case] agrees: bool) {
        assert_eq!(super::check_version(wanted, "1.34.3-gke.100").is_ok(), agrees);
    }
}
