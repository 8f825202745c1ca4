//! Where packages come from: conda-forge, or a mirror of it on a server or a disk.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use rattler_conda_types::{Channel, ChannelConfig, Subdir};
use reqwest::Url;

use super::catalogue::Package;
use super::{BINARIES_VARIABLE, CACHE_VARIABLE, MIRROR_VARIABLE};
use crate::error::{Context, Error, Help, Result};

/// How long a server may stay silent.
const TIMEOUT: Duration = Duration::from_mins(1);

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// The `linux-64` folder of a channel.
pub(super) struct Source(Url);

impl Source {
    /// A mirror is the URL or the path of a channel's root.
    pub(super) fn new(mirror: Option<String>) -> Result<Self> {
        let channel = match mirror {
            None => Channel::from_name("conda-forge", &ChannelConfig::default_with_root_dir(PathBuf::new())),
            Some(url) if url.contains("://") => {
                Channel::from_url(Url::parse(&url).context(|| format!("{MIRROR_VARIABLE} is not a URL"))?)
            }
            // A bare word would otherwise name a public channel.
            Some(path) => {
                let unusable = || format!("{MIRROR_VARIABLE} is neither a URL nor a folder");
                Channel::try_from_directory(&std::fs::canonicalize(path).context(unusable)?)
                    .context(unusable)?
            }
        };
        Ok(Self(channel.platform_url(Subdir::Linux64)))
    }

    pub(super) async fn download(&self, package: &Package, to: &Path) -> Result<()> {
        let name = package.file_name();
        let url = self.0.join(&name).context(|| format!("cannot form the address of {name}"))?;
        let outcome = match url.to_file_path() {
            Ok(path) if url.scheme() == "file" => tokio::fs::copy(&path, to)
                .await
                .map(drop)
                .context(|| format!("cannot copy {}", path.display())),
            _ => self.get(url, package, to).await,
        };
        outcome.help(|| {
            format!(
                "check the network, and any proxy; offline, set {MIRROR_VARIABLE} to a mirror of conda-forge, \
                 or {BINARIES_VARIABLE} to a folder of the binaries"
            )
        })
    }

    async fn get(&self, url: Url, package: &Package, to: &Path) -> Result<()> {
        // A mirror's credentials may be anywhere in its URL, so errors name only the host.
        let failed = |error: reqwest::Error| {
            let host = self.0.host_str().unwrap_or_default();
            Error::new(format!("cannot download {} from {host}", package.file_name()))
                .caused_by(&error.without_url())
        };
        let unwritable = |error: std::io::Error| {
            Error::new(format!("cannot write {}", to.display()))
                .caused_by(&error)
                .with_help(format!("free some space there, or set {CACHE_VARIABLE} to another folder"))
        };
        crate::client::install_crypto_provider();
        let client = reqwest::Client::builder()
            .user_agent(concat!("batch-conformance/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(TIMEOUT)
            .read_timeout(TIMEOUT);
        let response = client.build().map_err(failed)?.get(url).send().await;
        let mut response = response.and_then(reqwest::Response::error_for_status).map_err(failed)?;

        let bar = progress_bar(&package.stem, response.content_length());
        let mut file = std::fs::File::create(to).map_err(unwritable)?;
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            file.write_all(&chunk).map_err(unwritable)?;
            bar.inc(chunk.len() as u64);
        }
        Ok(())
    }
}

fn progress_bar(name: &str, length: Option<u64>) -> ProgressBar {
    let bar = BARS.add(length.map_or_else(ProgressBar::no_length, ProgressBar::new));
    if bar.is_hidden() {
        eprintln!("Downloading {name}");
    }
    let style = ProgressStyle::with_template("Downloading {msg:36} {wide_bar} {bytes}/{total_bytes}");
    bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar())).with_message(name.to_owned())
}
