//! The three ways to an [`Environment`]: start clusters, attach to those of `up`, or use the user's own.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::AtomicBool;
use std::time::SystemTime;

use parking_lot::Mutex;

use super::lifecycle::{self, Started, start};
use super::{Connection, Environment, existing};
use crate::download::KubernetesVersion;
use crate::error::{Error, Result};
use crate::install::api_error;
use crate::run_dir::RunDir;
use crate::supervisor::{Record, Remote, Request, Tools};
use crate::{ClusterName, Description, Feature, Provider, Setup, client, implementation, job_kinds};

const DEFAULT_WORKLOAD_IMAGE: &str = "busybox:1.37";

impl Environment {
    /// Returns when the implementation's webhooks answer. Dropping the future removes what it has started.
    pub async fn open(setup: &Setup) -> Result<Self> {
        check_options(setup)?;
        let dir = setup.dir.as_ref().map(RunDir::at);
        let record = dir.as_ref().map(Record::read).transpose()?.flatten();
        match (dir, record) {
            (dir, record) if setup.provider == Some(Provider::Existing) => {
                Self::on_existing(setup, dir, record).await
            }
            (Some(dir), Some(record)) => Self::attach(setup, dir, &record).await,
            (Some(dir), None) if !setup.keep => {
                let help = if dir.kubeconfig(ClusterName::Manager).exists() {
                    "to test the clusters of its kubeconfigs, add --provider existing"
                } else {
                    "start them with `batch-conformance up --dir DIR`, or add --keep to start them now"
                };
                Err(Error::new(format!("no clusters are up in {}", dir.path().display())).with_help(help))
            }
            _ => Self::start(setup).await,
        }
    }

    async fn start(setup: &Setup) -> Result<Self> {
        let Started { spawned, dir, record, lock } = start(setup).await?;
        let mut environment = Self::supervised(setup, dir, &record).await?;
        if setup.keep {
            spawned.detach(&environment.supervisor()?).await?;
        } else {
            environment.spawned = Mutex::new(Some(spawned));
        }
        environment.is_throwaway = !setup.keep;
        environment.opened = SystemTime::UNIX_EPOCH;
        environment.lock = Mutex::new(Some(lock));
        Ok(environment)
    }

    async fn attach(setup: &Setup, dir: RunDir, record: &Record) -> Result<Self> {
        let lock = dir.lock()?;
        if !dir.is_supervised() {
            return Err(Error::new(format!("the clusters in {} no longer run", dir.path().display()))
                .with_help("start them again with `batch-conformance up`"));
        }
        let mut implementation = check_agreement(setup, &dir, record)?;
        Remote(dir.clone()).ask::<()>(Request::Reset).await?;
        let environment = Self::supervised(setup, dir, record).await?;
        // Clusters that were kept after an upgrade cannot have another.
        implementation.features.remove(&Feature::UPGRADE);
        Ok(Self { implementation, lock: Mutex::new(Some(lock)), ..environment })
    }

    async fn supervised(setup: &Setup, dir: RunDir, record: &Record) -> Result<Self> {
        let mut clusters = BTreeMap::new();
        for cluster in lifecycle::clusters(setup) {
            let config = client::load(dir.kubeconfig(cluster)).await?;
            let has_real_nodes = record.provider() == Provider::Kind;
            clusters.insert(
                cluster,
                Connection {
                    client: client::connect(config.clone())?,
                    config,
                    has_real_nodes,
                    route: None,
                    operated: BTreeSet::new(),
                    assigns_user_ids: false,
                },
            );
        }
        let version = clusters[&ClusterName::Manager].client.apiserver_version().await;
        let version = version.map_err(|error| api_error("cannot ask the manager for its version", &error))?;
        let kubernetes_version = version.git_version.trim_start_matches('v').to_owned();
        Ok(Self {
            provider: record.provider(),
            supervisor: Some(Remote(dir)),
            findings: Vec::new(),
            implementation: record.implementation.clone(),
            kubernetes_version,
            workload_image: workload_image(setup, Some(record)),
            clusters,
            opened: SystemTime::now(),
            supervisor_checks_health: record.checks_health,
            has_proxy: setup.has_proxy,
            is_throwaway: false,
            is_closed: AtomicBool::new(false),
            spawned: Mutex::default(),
            lock: Mutex::default(),
        })
    }

    async fn on_existing(setup: &Setup, dir: Option<RunDir>, record: Option<Record>) -> Result<Self> {
        let addresses = match (&setup.contexts, &dir) {
            (Some(contexts), _) => existing::in_contexts(contexts).await?,
            (None, Some(dir)) => existing::in_folder(dir).await?,
            (None, None) => {
                return Err(
                    Error::new("--provider existing needs --kubeconfig or --dir").with_help(existing::HELP)
                );
            }
        };
        let stated = match (setup.implementation.as_deref(), &record) {
            (Some(choice), _) => Some(implementation::describe(setup, Some(choice), Provider::Existing)?),
            (None, Some(record)) => {
                let kinds =
                    job_kinds::merge(&record.implementation.kinds, &job_kinds::read(&setup.kind_files)?);
                Some(Description { kinds, ..record.implementation.clone() })
            }
            (None, None) => None,
        };
        // A folder that is the user's own is never written to.
        let lock = dir.filter(|_| record.is_some()).map(|dir| dir.lock()).transpose()?;
        let found = existing::discover(setup, addresses, stated).await?;
        if let Some(wanted) = &setup.kubernetes_version {
            existing::check_version(wanted, &found.kubernetes_version)?;
        }
        Ok(Self {
            provider: Provider::Existing,
            supervisor: None,
            findings: found.findings,
            implementation: found.implementation,
            kubernetes_version: found.kubernetes_version,
            workload_image: workload_image(setup, record.as_ref()),
            clusters: found.clusters,
            supervisor_checks_health: false,
            has_proxy: false,
            opened: SystemTime::now(),
            is_throwaway: false,
            is_closed: AtomicBool::new(false),
            spawned: Mutex::default(),
            lock: Mutex::new(lock),
        })
    }
}

/// Refuses options that would otherwise have no effect.
fn check_options(setup: &Setup) -> Result<()> {
    let is_existing = setup.provider == Some(Provider::Existing);
    let problem = if setup.contexts.is_some() && !is_existing {
        "--kubeconfig needs --provider existing"
    } else if setup.contexts.is_some() && setup.dir.is_some() {
        "--kubeconfig and --dir both name the clusters; give one of them"
    } else if setup.worker_implementation.is_some() && is_existing {
        "existing workers run what they run; leave out --worker-implementation"
    } else if setup.upgrade_from.is_some() && setup.provider.is_some_and(|it| it != Provider::Local) {
        "--upgrade-from needs the local provider"
    } else if setup.upgrade_from.is_some() && setup.dir.is_some() {
        "--upgrade-from starts clusters of its own; leave out --dir"
    } else if setup.has_proxy && setup.provider.is_some_and(|it| it != Provider::Local) {
        "--faults needs the local provider"
    } else if setup.has_proxy && setup.upgrade_from.is_some() {
        "clusters can be upgraded only once, so an upgrade cannot be replayed; leave out --faults"
    } else {
        return Ok(());
    };
    Err(Error::new(problem))
}

fn workload_image(setup: &Setup, record: Option<&Record>) -> String {
    let provided = match record.map(|record| &record.tools) {
        Some(Tools::Kind(tools)) => tools.workload_image(),
        _ => DEFAULT_WORKLOAD_IMAGE,
    };
    setup.workload_image.as_deref().unwrap_or(provided).to_owned()
}

/// Refuses options that the running clusters contradict, since a report would then name the wrong subject.
/// Returns the description to go by: a file that is named again may have new claims and known failures.
fn check_agreement(setup: &Setup, dir: &RunDir, record: &Record) -> Result<Description> {
    let differs = |what: &str, running: &dyn ToString, wanted: &dyn ToString| {
        let (dir, running, wanted) = (dir.path().display(), running.to_string(), wanted.to_string());
        Err(Error::new(format!("the {what} of the clusters in {dir} is {running}, not {wanted}"))
            .with_help("leave that option out, or start afresh with `batch-conformance down` and `up`"))
    };
    if let Some(provider) = setup.provider.filter(|provider| *provider != record.provider()) {
        return differs("provider", &record.provider(), &provider);
    }
    let version = setup.kubernetes_version.as_deref().map(str::parse::<KubernetesVersion>).transpose()?;
    if let Some(version) = version.filter(|version| *version != record.kubernetes) {
        return differs("Kubernetes version", &record.kubernetes, &version);
    }
    if setup.has_proxy && !record.has_proxy {
        return Err(Error::new(format!(
            "the clusters in {} have no proxy, which --faults needs",
            dir.path().display()
        ))
        .with_help(
            "leave out --dir, or start them with `batch-conformance run --faults all --keep --dir DIR`",
        ));
    }
    let mut running = record.implementation.clone();
    let given = job_kinds::read(&setup.kind_files)?;
    if let Some((_, path)) =
        given.iter().zip(&setup.kind_files).find(|(kind, _)| !running.kinds.contains(kind))
    {
        let (dir, path) = (dir.path().display(), path.display());
        return Err(Error::new(format!("the clusters in {dir} were not started with {path} as it is now"))
            .with_help("start afresh with `batch-conformance down`, and `up` with this --kind-file"));
    }
    let describe = |choice| implementation::describe(setup, Some(choice), Provider::Existing);
    if let Some(named) = setup.worker_implementation.as_deref().map(describe).transpose()?
        && named.title() != running.on(ClusterName::Worker1).title()
    {
        return differs("workers' implementation", &running.on(ClusterName::Worker1).title(), &named.title());
    }
    let Some(mut named) = setup.implementation.as_deref().map(describe).transpose()? else {
        return Ok(running);
    };
    if named.title() != running.title() {
        return differs("implementation", &running.title(), &named.title());
    }
    if let Some(workers) = &running.workers {
        named = named.with_workers(workers);
    }
    running.kinds.retain(|kind| {
        let is_the_users = !kind_file::shipped().contains(kind);
        is_the_users || named.kinds.iter().any(|it| it.name == kind.name)
    });
    let Description { features, known_failures, known_races, .. } = named;
    Ok(Description { features, known_failures, known_races, ..running })
}
