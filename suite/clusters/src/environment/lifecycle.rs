//! Starting clusters, ending them, and sweeping up after runs that were killed.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use crate::backend::{ClusterSpec, Plan};
use crate::error::{Error, Result};
use crate::per_cluster::PerCluster;
use crate::run_dir::{Lock, RunDir, TEMPORARY_PREFIX};
use crate::supervisor::{AllTools, Record, Remote, Spawned, remove_leftovers};
use crate::{ClusterName, Provider, Setup, implementation, kind, local};

/// A temporary folder this young and still without a record may belong to a run that is just starting.
const STARTING: Duration = Duration::from_mins(1);

pub(super) struct Started {
    pub spawned: Spawned,
    pub dir: RunDir,
    pub record: Record,
    pub lock: Lock,
}

/// Checks all input and fetches all tools before it creates or starts anything.
pub(super) async fn start(setup: &Setup) -> Result<Started> {
    let provider = setup.provider.unwrap_or(Provider::Local);
    if provider == Provider::Existing {
        return Err(Error::new("the existing provider starts no clusters")
            .with_help("use `run --provider existing --kubeconfig FILE`"));
    }
    let id: String = std::iter::repeat_with(|| fastrand::digit(36)).take(8).collect();
    let dir = setup.dir.as_ref().map_or_else(|| RunDir::temporary(&id), RunDir::at);
    if dir.is_supervised() {
        return Err(Error::new(format!("clusters are already up in {}", dir.path().display()))
            .with_help("use them with `run --dir`, or remove them with `down --dir`"));
    }
    let specs = specs(setup, provider).await?;
    let plan = Plan {
        id,
        dir: dir.clone(),
        specs,
        workload_image: setup.workload_image.clone(),
        has_proxy: setup.has_proxy,
        clusters: clusters(setup),
    };
    let tools = match provider {
        Provider::Kind => AllTools::Kind(kind::prepare(&plan).await?),
        _ => AllTools::Local(plan.specs.try_map(|_, spec| local::prepare(spec.kubernetes)).await?),
    };

    // Another run's leftovers are no reason for this one to fail; `clean` reports what is wrong with them.
    sweep_temporary_folders().await;
    if dir.state().exists() {
        remove_abandoned(&dir).await?;
    }
    let lock = dir.create()?;
    let (spawned, record) = Spawned::start(plan, tools).await?;
    Ok(Started { spawned, dir, record, lock })
}

pub(super) fn clusters(setup: &Setup) -> Vec<ClusterName> {
    let is_local = setup.provider.is_none_or(|it| it == Provider::Local);
    let is_uniform = setup.worker_implementation.is_none() && setup.upgrade_from.is_none();
    if setup.spares_workers && is_local && is_uniform && !setup.keep && setup.dir.is_none() {
        vec![ClusterName::Manager]
    } else {
        ClusterName::ALL.into()
    }
}

async fn specs(setup: &Setup, provider: Provider) -> Result<PerCluster<ClusterSpec>> {
    let kubernetes = setup.kubernetes_version.as_deref().map(str::parse).transpose()?.unwrap_or_default();
    let others = [&setup.worker_implementation, &setup.upgrade_from].map(Option::as_deref);
    // A mistake in the last of them must not wait for the downloads of the first.
    for choice in others.into_iter().flatten() {
        implementation::describe(setup, Some(choice), provider)?;
    }
    let load = async |choice| implementation::load(setup, choice, provider).await;
    let load_if_given = async |choice: Option<_>| match choice {
        Some(_) => load(choice).await.map(Some),
        None => Ok(None),
    };
    let of_manager = load(setup.implementation.as_deref()).await?;
    let (of_workers, upgrade_from) = (load_if_given(others[0]).await?, load_if_given(others[1]).await?);
    Ok(PerCluster::from_fn(|cluster| ClusterSpec {
        kubernetes,
        implementation: of_workers
            .as_ref()
            .filter(|_| cluster != ClusterName::Manager)
            .unwrap_or(&of_manager)
            .clone(),
        upgrade_from: upgrade_from.clone(),
    }))
}

/// Starts clusters in `setup.dir`, and leaves them running.
pub async fn up(setup: &Setup) -> Result<()> {
    if setup.dir.is_none() {
        return Err(Error::new("`up` needs --dir").with_help("name a folder for the kubeconfigs"));
    }
    let started = start(setup).await?;
    started.spawned.detach(&Remote(started.dir)).await
}

/// Ends the clusters in a folder and removes their files. Where there are none, it touches nothing.
pub async fn down(dir: &Path) -> Result<()> {
    let dir = RunDir::at(dir);
    if !dir.state().exists() {
        eprintln!("No clusters are up in {}", dir.path().display());
        return Ok(());
    }
    Record::read(&dir)?;
    let _lock = dir.lock()?;
    Remote(dir).shut_down().await
}

/// Removes the temporary folders and the containers of killed runs, and names what it removed.
pub async fn clean_machine() -> Result<Vec<String>> {
    let folders = sweep_temporary_folders().await;
    let containers = kind::clean().await?;
    folders.into_iter().chain(containers.into_iter().map(Ok)).collect()
}

async fn sweep_temporary_folders() -> Vec<Result<String>> {
    let mut outcomes = Vec::new();
    for entry in std::fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten() {
        if !entry.file_name().to_string_lossy().starts_with(TEMPORARY_PREFIX) {
            continue;
        }
        let (dir, Ok(metadata)) = (RunDir::at(entry.path()), entry.metadata()) else { continue };
        let is_ours = metadata.is_dir() && metadata.uid() == rustix::process::geteuid().as_raw();
        let is_old = metadata.modified().is_ok_and(|at| at.elapsed().is_ok_and(|age| age > STARTING));
        let has_started = is_old || matches!(Record::read(&dir), Ok(Some(_)));
        if is_ours
            && has_started
            && !dir.is_supervised()
            && let Ok(_lock) = dir.lock()
        {
            outcomes.push(remove_leftovers(&dir).await.map(|()| dir.path().display().to_string()));
        }
    }
    outcomes
}

async fn remove_abandoned(dir: &RunDir) -> Result<()> {
    let _lock = dir.lock()?;
    // Another `up` may have won the folder while this one fetched its tools.
    if dir.is_supervised() { Ok(()) } else { remove_leftovers(dir).await }
}
