//! What a run fetches: programs, which go into the user's cache once, and manifests.

mod cache;
mod catalogue;
mod conda;
mod layer;
mod registry;
mod releases;
mod web;

use std::path::PathBuf;

use etcetera::BaseStrategy;

use self::cache::{Cache, Entry};
use self::catalogue::Package;
pub(crate) use self::catalogue::{KubernetesVersion, Tool};
use self::conda::Source;
pub(crate) use self::registry::pull_program;
use self::releases::Download;
use crate::error::{Context, Error, Help, Result};

const CACHE_VARIABLE: &str = "CONFORMANCE_CACHE_DIR";
const MIRROR_VARIABLE: &str = "CONFORMANCE_MIRROR";
const DOWNLOAD_MIRROR_VARIABLE: &str = "CONFORMANCE_DOWNLOAD_MIRROR";
const REGISTRY_MIRROR_VARIABLE: &str = "CONFORMANCE_REGISTRY_MIRROR";
const BINARIES_VARIABLE: &str = "CONFORMANCE_BINARIES_DIR";

/// Where a tool comes from.
enum Origin {
    CondaForge(Package),
    Release(Download),
}

impl Origin {
    fn of(tool: Tool, kubernetes: KubernetesVersion) -> Result<Self> {
        let architecture =
            architecture().help(|| format!("set {BINARIES_VARIABLE} to a folder with `{tool}`"))?;
        Ok(match Package::holding(tool, kubernetes) {
            Some(package) => Self::CondaForge(package),
            None => Self::Release(Download::of(tool, kubernetes, architecture)),
        })
    }

    fn entry(&self) -> &Entry {
        match self {
            Self::CondaForge(package) => &package.entry,
            Self::Release(download) => &download.entry,
        }
    }
}

/// This machine's architecture as Go names it, if the suite can start clusters here.
pub(crate) fn architecture() -> Result<&'static str> {
    match (std::env::consts::OS, std::env::consts::ARCH) {
        ("linux", "x86_64") => Ok("amd64"),
        ("linux", "aarch64") => Ok("arm64"),
        (system, processor) => Err(Error::new(format!(
            "the suite starts clusters only on Linux on x86-64 or arm64, and this is {system} on {processor}"
        ))
        .with_help("judge clusters that run elsewhere with --provider existing")),
    }
}

/// The path of a tool, downloaded first unless the cache holds it intact.
pub(crate) async fn fetch(tool: Tool, kubernetes: KubernetesVersion) -> Result<PathBuf> {
    if let Some(path) = locate(tool, kubernetes).await? {
        return Ok(path);
    }
    let cache = Cache::at(cache_dir()?);
    let folder = match Origin::of(tool, kubernetes)? {
        Origin::CondaForge(package) => Source::new(setting(MIRROR_VARIABLE))?.fetch(&package, &cache).await?,
        Origin::Release(download) => download.fetch(&cache).await?,
    };
    Ok(folder.join(tool.to_string()))
}

/// The path of a tool, if it needs no download.
pub(crate) async fn locate(tool: Tool, kubernetes: KubernetesVersion) -> Result<Option<PathBuf>> {
    if let Some(folder) = folder_from(BINARIES_VARIABLE) {
        let path = folder.join(tool.to_string());
        return which::which(&path).map(Some).map_err(|_| {
            Error::new(format!("there is no executable {}", path.display()))
                .with_help(format!("put it there, or unset {BINARIES_VARIABLE} to have it downloaded"))
        });
    }
    let folder = Cache::at(cache_dir()?).intact(Origin::of(tool, kubernetes)?.entry()).await;
    Ok(folder.map(|folder| folder.join(tool.to_string())))
}

/// The content at a URL. It is not cached, since a URL may come to stand for something else.
pub(crate) async fn read_url(url: &str, name: &str, limit: usize) -> Result<Vec<u8>> {
    web::read(web::mirrored(url)?, name, limit as u64).await.help(web::help)
}

/// The suite's folder in the user's cache. It may not exist yet.
pub(crate) fn cache_dir() -> Result<PathBuf> {
    if let Some(folder) = folder_from(CACHE_VARIABLE) {
        return Ok(folder);
    }
    let folders = etcetera::choose_base_strategy()
        .context(|| "cannot find your cache folder")
        .help(|| format!("set {CACHE_VARIABLE} to a folder for downloads"))?;
    Ok(folders.cache_dir().join("batch-conformance"))
}

fn setting(variable: &str) -> Option<String> {
    std::env::var(variable).ok().filter(|value| !value.is_empty())
}

fn folder_from(variable: &str) -> Option<PathBuf> {
    std::path::absolute(std::env::var_os(variable)?).ok()
}

#[cfg(test)]
mod tests;
