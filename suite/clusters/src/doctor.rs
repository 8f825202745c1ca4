//! Checks whether this machine can run a set-up, without starting or downloading anything.

use std::path::Path;

use crate::download::{KubernetesVersion, Tool, architecture, cache_dir, locate};
use crate::error::{Context, Error, Help, Result};
use crate::run_dir::RunDir;
use crate::supervisor::Record;
use crate::{Check, Environment, Provider, Setup, implementation, kind};

/// Three etcds reserve 128 MiB each for their logs, and the downloads unpack to about 300 MiB.
const SPACE_NEEDED_MIB: u64 = 512;

/// One finding for each thing that a run with this set-up depends on.
pub async fn doctor(setup: &Setup) -> Vec<Check> {
    let is_up = |dir| !matches!(Record::read(&RunDir::at(dir)), Ok(None));
    if setup.provider == Some(Provider::Existing) || setup.dir.as_ref().is_some_and(is_up) {
        return vec![Check::of("clusters", running_clusters(setup).await)];
    }
    let provider = setup.provider.unwrap_or(Provider::Local);
    let version = setup.kubernetes_version.as_deref().map(str::parse::<KubernetesVersion>).transpose();
    let version = version.map(Option::unwrap_or_default);
    let others = setup.worker_implementation.iter().chain(&setup.upgrade_from).map(|it| Some(it.as_path()));
    let choices = std::iter::once(setup.implementation.as_deref()).chain(others);
    let names = choices.map(|choice| Ok(implementation::describe(setup, choice, provider)?.title()));
    let described = names.collect::<Result<Vec<_>>>().map(|names| names.join("; "));
    let mut checks = vec![
        Check::of("implementation", described),
        Check::of("Kubernetes", version.clone().map(|version| version.to_string())),
        Check::of("platform", architecture().map(|name| format!("Linux on {name}"))),
        Check::of(
            "run folder",
            room_in(&setup.dir.clone().unwrap_or_else(std::env::temp_dir), "--dir or TMPDIR"),
        ),
    ];
    let Ok(version) = version else { return checks };
    if provider == Provider::Kind {
        checks.extend(kind::doctor(version).await);
        return checks;
    }

    for tool in [Tool::Etcd, Tool::ApiServer, Tool::ControllerManager] {
        checks.push(Check::of(tool.to_string(), binary(tool, version).await));
    }
    checks
}

async fn running_clusters(setup: &Setup) -> Result<String> {
    let environment = Environment::open(setup).await?;
    let found = environment.implementation();
    let features: Vec<_> = found.features.iter().map(ToString::to_string).collect();
    let workers = format!("with {} workers", environment.reachable_workers().len());
    let version = environment.kubernetes_version();
    Ok(format!("Kubernetes {version} {workers}; {} with {}", found.title(), features.join(", ")))
}

async fn binary(tool: Tool, version: KubernetesVersion) -> Result<String> {
    let Some(path) = locate(tool, version).await? else {
        return Ok(format!("will be downloaded to {}", room_in(&cache_dir()?, "CONFORMANCE_CACHE_DIR")?));
    };
    let output = tokio::process::Command::new(&path).arg("--version").env_clear().output().await;
    let output = output
        .context(|| format!("cannot run {}", path.display()))
        .help(|| "it needs the loader of the C library, and a file system that is not mounted noexec")?;
    if !output.status.success() {
        return Err(Error::new(format!("{} --version failed ({})", path.display(), output.status)));
    }
    Ok(format!(
        "{} ({})",
        String::from_utf8_lossy(&output.stdout).lines().next().unwrap_or_default(),
        path.display()
    ))
}

/// Judges a folder that does not exist yet by its nearest parent.
fn room_in(folder: &Path, setting: &str) -> Result<String> {
    let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned());
    let existing = folder.ancestors().find(|path| path.exists()).unwrap_or(&folder);
    let free = tempfile::tempfile_in(existing).and_then(|file| Ok(rustix::fs::fstatvfs(file)?));
    let free = free.context(|| format!("cannot write to {}", existing.display())).and_then(|stat| {
        match stat.f_bavail.saturating_mul(stat.f_frsize) >> 20 {
            free @ SPACE_NEEDED_MIB.. => Ok(free),
            free => Err(Error::new(format!(
                "{} has {free} MiB free of {SPACE_NEEDED_MIB} needed",
                existing.display()
            ))),
        }
    });
    let free = free.help(|| format!("choose another folder with {setting}"))?;
    Ok(format!("{} ({free} MiB free)", folder.display()))
}
