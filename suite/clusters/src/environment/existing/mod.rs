//! The `existing` provider: finds out what the user's clusters can be asked, and changes nothing.

mod configuration;
mod installation;
mod operators;
mod survey;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use kind_file::KindFile;
use kube::Config;

use self::installation::Installation;
use self::survey::Survey;
use super::{Connection, Route};
use crate::error::{Error, Result};
use crate::install::{HEALTH_TIMEOUT, until, webhooks_answer};
use crate::run_dir::RunDir;
use crate::{ClusterName, Contexts, Crash, Description, Feature, Profile, Setup, client, job_kinds};

pub(super) const HELP: &str = "name the clusters with --kubeconfig FILE, --context and --worker-context; or with \
    --dir, a folder that holds manager.kubeconfig";

/// How one of the user's clusters is reached.
pub(super) struct Address {
    config: Config,
    /// The options with which `kubectl` reaches it.
    kubectl: String,
    route: Option<Route>,
}

pub(super) struct Discovered {
    pub implementation: Description,
    pub kubernetes_version: String,
    pub clusters: BTreeMap<ClusterName, Connection>,
    /// What the user should know before anything is created.
    pub findings: Vec<String>,
}

pub(super) async fn in_folder(dir: &RunDir) -> Result<BTreeMap<ClusterName, Address>> {
    let manager = dir.kubeconfig(ClusterName::Manager);
    if !manager.exists() {
        return Err(Error::new(format!("{} does not exist", manager.display())).with_help(HELP));
    }
    let mut addresses = BTreeMap::new();
    for cluster in ClusterName::ALL.into_iter().filter(|cluster| dir.kubeconfig(*cluster).exists()) {
        let (path, internal) = (dir.kubeconfig(cluster), dir.internal_kubeconfig(cluster));
        let route = Some(internal).filter(|file: &PathBuf| file.exists()).map(Route::Kubeconfig);
        let kubectl = format!("--kubeconfig '{}'", path.display());
        addresses.insert(cluster, Address { config: client::load(&path).await?, kubectl, route });
    }
    Ok(addresses)
}

pub(super) async fn in_contexts(contexts: &Contexts) -> Result<BTreeMap<ClusterName, Address>> {
    let Contexts { kubeconfig, manager, workers } = contexts;
    if workers.len() > ClusterName::WORKERS.len() {
        return Err(
            Error::new("a run has at most two workers").with_help("give --worker-context once or twice")
        );
    }
    let names = std::iter::once(manager.as_deref()).chain(workers.iter().map(|name| Some(name.as_str())));
    let mut addresses = BTreeMap::<_, Address>::new();
    for (cluster, context) in ClusterName::ALL.into_iter().zip(names) {
        let config = client::load_context(kubeconfig, context).await?;
        if let Some((twin, _)) = addresses.iter().find(|(_, it)| it.config.cluster_url == config.cluster_url)
        {
            return Err(Error::new(format!(
                "{twin} and {cluster} are the same cluster, {}",
                config.cluster_url
            ))
            .with_help("give each --worker-context a cluster of its own"));
        }
        let context = context.map(|name| format!(" --context '{name}'")).unwrap_or_default();
        let kubectl = format!("--kubeconfig '{}'{context}", kubeconfig.display());
        let route =
            (cluster != ClusterName::Manager).then(|| Route::OwnAccount(tokio::sync::OnceCell::new()));
        addresses.insert(cluster, Address { config, kubectl, route });
    }
    Ok(addresses)
}

/// `stated` is what a file, or the record of `up`, says. It is held against what the clusters say of themselves.
pub(super) async fn discover(
    setup: &Setup,
    addresses: BTreeMap<ClusterName, Address>,
    stated: Option<Description>,
) -> Result<Discovered> {
    let mut surveys = BTreeMap::new();
    for (cluster, address) in addresses {
        surveys.insert(cluster, Survey::of(cluster, address).await?);
    }
    let manager = &surveys[&ClusterName::Manager];
    let mut findings = Vec::new();
    let mut implementation = manager.describe(setup, stated, &mut findings)?;
    let kubernetes_version = manager.version.clone();

    implementation.features.retain(|feature| manager.offers(*feature));
    drop_unsupported(&mut implementation.features);
    if implementation.features.is_empty() {
        return Err(Error::new("the manager serves none of the APIs that the suite can judge").with_help(
            "install the implementation first: the suite looks for kueue.x-k8s.io/v1beta2 and jobset.x-k8s.io/v1alpha2",
        ));
    }

    // A worker that lacks one of the manager's job kinds cannot take what is dispatched.
    let shared = [Feature::QUEUEING, Feature::MPI_JOB, Feature::JOB_SET];
    surveys.retain(|cluster, survey| {
        let lacking = shared.iter().find(|it| implementation.features.contains(it) && !survey.offers(**it));
        findings.extend(
            lacking.map(|it| format!("{cluster} is left out: it lacks {it}, which the manager has.")),
        );
        lacking.is_none()
    });
    implementation.features.retain(|feature| surveys.values().all(|survey| survey.offers(*feature)));
    drop_unsupported(&mut implementation.features);

    for (cluster, installation) in
        surveys.iter().filter_map(|(name, it)| Some((name, it.installation.as_ref()?)))
    {
        installation.configuration.check(*cluster, &setup.namespace_labels, &mut findings)?;
        implementation.settings.manages_unqueued_jobs |=
            installation.configuration.manage_jobs_without_queue_name;
    }
    let worker = ClusterName::WORKERS.iter().find_map(|worker| surveys.get(worker)?.installation.as_ref());
    let manager = surveys[&ClusterName::Manager].installation.as_ref();
    if let Some(worker) = worker.filter(|it| Some(it.identity()) != manager.map(Installation::identity)) {
        implementation = implementation.with_workers(&worker.describe(setup)?);
    }
    implementation.kinds = common_kinds(&implementation, &surveys, &mut findings).await?;
    implementation.profiles = [Profile::DEFAULT].into();

    let mut clusters = BTreeMap::new();
    for (cluster, survey) in surveys {
        clusters
            .insert(cluster, survey.into_connection(cluster, &implementation.kinds, &mut findings).await?);
    }
    Ok(Discovered { implementation, kubernetes_version, clusters, findings })
}

fn drop_unsupported(features: &mut BTreeSet<Feature>) {
    // A feature is declared after those that it requires, or in an earlier area.
    for feature in Feature::all().chain(Feature::all()) {
        if !feature.requires().all(|required| features.contains(&required)) {
            features.remove(&feature);
        }
    }
}

async fn common_kinds(
    claimed: &Description,
    surveys: &BTreeMap<ClusterName, Survey>,
    findings: &mut Vec<String>,
) -> Result<Vec<KindFile>> {
    let mut kinds = Vec::new();
    'kinds: for kind in
        claimed.kinds.iter().filter(|it| claimed.features.contains(&job_kinds::required_feature(it)))
    {
        for (cluster, survey) in surveys {
            if survey.queues(kind).await? {
                continue;
            }
            // Most clusters lack most of the shipped kinds.
            if *cluster != ClusterName::Manager || !kind_file::shipped().contains(kind) {
                findings.push(format!(
                    "The kind {} is left out: {cluster} does not serve or queue it.",
                    kind.name
                ));
            }
            continue 'kinds;
        }
        kinds.push(kind.clone());
    }
    Ok(kinds)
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
