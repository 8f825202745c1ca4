//! Pinned binaries, fetched once into the user's cache.

mod cache;
mod catalogue;
mod source;

use std::path::PathBuf;

use etcetera::BaseStrategy;

use self::cache::Cache;
use self::catalogue::Package;
pub(crate) use self::catalogue::{KubernetesVersion, Tool};
use self::source::Source;
use crate::error::{Context, Error, Help, Result};

const CACHE_VARIABLE: &str = "CONFORMANCE_CACHE_DIR";
const MIRROR_VARIABLE: &str = "CONFORMANCE_MIRROR";
const BINARIES_VARIABLE: &str = "CONFORMANCE_BINARIES_DIR";

/// The path of a tool, downloaded first unless the cache holds it intact.
pub(crate) async fn fetch(tool: Tool, kubernetes: KubernetesVersion) -> Result<PathBuf> {
    if let Some(path) = locate(tool, kubernetes).await? {
        return Ok(path);
    }
    let source = Source::new(std::env::var(MIRROR_VARIABLE).ok().filter(|mirror| !mirror.is_empty()))?;
    let folder = Cache::at(cache_dir()?).fill(&Package::holding(tool, kubernetes), &source).await?;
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
    if !cfg!(all(target_os = "linux", target_arch = "x86_64")) {
        return Err(Error::new(format!("the suite can download `{tool}` only for Linux on x86-64"))
            .with_help(format!("set {BINARIES_VARIABLE} to a folder that holds it")));
    }
    let folder = Cache::at(cache_dir()?).intact(&Package::holding(tool, kubernetes)).await;
    Ok(folder.map(|folder| folder.join(tool.to_string())))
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

fn folder_from(variable: &str) -> Option<PathBuf> {
    std::path::absolute(std::env::var_os(variable)?).ok()
}

#[cfg(test)]
mod tests;
