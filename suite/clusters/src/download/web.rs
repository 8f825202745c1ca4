//! Files over HTTP, with progress. The usual variables name a proxy.

use std::io::Write;
use std::path::Path;
use std::pin::pin;
use std::sync::LazyLock;
use std::time::Duration;

use futures::{Stream, TryStreamExt};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use reqwest::Url;

use super::cache::SIZE_LIMIT;
use super::{CACHE_VARIABLE, DOWNLOAD_MIRROR_VARIABLE, setting};
use crate::error::{Context, Error, Result};

/// How long a server may stay silent.
pub(super) const TIMEOUT: Duration = Duration::from_mins(1);
pub(super) const USER_AGENT: &str = concat!("batch-conformance/", env!("CARGO_PKG_VERSION"));

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Where to ask for `url`. A mirror has `https://HOST/PATH` at `MIRROR/HOST/PATH`.
pub(super) fn mirrored(url: &str) -> Result<Url> {
    let original = Url::parse(url).context(|| "a download's address is not a URL")?;
    let Some(mirror) = setting(DOWNLOAD_MIRROR_VARIABLE) else { return Ok(original) };
    let (mirror, host) = (mirror.trim_end_matches('/'), original.host_str().unwrap_or_default());
    Url::parse(&format!("{mirror}/{host}{}", original.path()))
        .context(|| format!("{DOWNLOAD_MIRROR_VARIABLE} is not a URL"))
}

pub(super) fn help() -> String {
    format!(
        "check the version, the network and any proxy; offline, set {DOWNLOAD_MIRROR_VARIABLE} to a mirror"
    )
}

pub(super) async fn save(url: Url, name: &str, to: &Path) -> Result<()> {
    get(url, name, SIZE_LIMIT, &mut create(to)?).await
}

pub(super) async fn read(url: Url, name: &str, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    get(url, name, limit, &mut bytes).await.map(|()| bytes)
}

pub(super) fn create(path: &Path) -> Result<std::fs::File> {
    std::fs::File::create(path).context(|| format!("cannot write {}", path.display()))
}

async fn get(url: Url, name: &str, limit: u64, to: &mut impl Write) -> Result<()> {
    // Credentials may be anywhere in a URL, so errors name only the host.
    let failure = format!("cannot download {name} from {}", url.host_str().unwrap_or_default());
    let failed = |error: reqwest::Error| Error::new(&failure).caused_by(&error.without_url());

    crate::client::install_crypto_provider();
    let client =
        reqwest::Client::builder().user_agent(USER_AGENT).connect_timeout(TIMEOUT).read_timeout(TIMEOUT);
    let response = client.build().map_err(failed)?.get(url).send().await;
    let response = response.and_then(reqwest::Response::error_for_status).map_err(failed)?;
    let length = response.content_length();
    receive(response.bytes_stream().map_err(failed), name, length, limit, to).await
}

/// Writes a download's chunks, and shows its progress.
pub(super) async fn receive(
    chunks: impl Stream<Item = Result<impl AsRef<[u8]>>>,
    name: &str,
    length: Option<u64>,
    limit: u64,
    to: &mut impl Write,
) -> Result<()> {
    let (bar, mut chunks) = (progress_bar(name, length), pin!(chunks));
    while let Some(chunk) = chunks.try_next().await? {
        bar.inc(chunk.as_ref().len() as u64);
        if bar.position().max(length.unwrap_or_default()) > limit {
            return Err(Error::new(format!("{name} is larger than the limit of {} MiB", limit >> 20)));
        }
        to.write_all(chunk.as_ref()).map_err(|error| {
            Error::new(format!("cannot store {name}"))
                .caused_by(&error)
                .with_help(format!("free some space in the cache, or set {CACHE_VARIABLE} to another folder"))
        })?;
    }
    Ok(())
}

fn progress_bar(name: &str, length: Option<u64>) -> ProgressBar {
    let bar = BARS.add(length.map_or_else(ProgressBar::no_length, ProgressBar::new));
    if bar.is_hidden() {
        eprintln!("Downloading {name}");
    }
    let style = ProgressStyle::with_template("Downloading {msg:36} {wide_bar} {bytes}/{total_bytes}");
    bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar())).with_message(name.to_owned())
}
