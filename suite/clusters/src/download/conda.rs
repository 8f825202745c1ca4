//! Pinned packages from conda-forge, or from a mirror of it on a server or a disk.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use rattler_conda_types::{Channel, ChannelConfig, Subdir};
use reqwest::Url;

use super::cache::{Cache, Staging, blocking};
use super::catalogue::{Format, Package};
use super::{BINARIES_VARIABLE, MIRROR_VARIABLE, web};
use crate::error::{Context, Help, Result};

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

    /// The folder of the package's programs in the cache.
    pub(super) async fn fetch(&self, package: &Package, cache: &Cache) -> Result<PathBuf> {
        let obtain = async |staging: Staging| {
            let (name, package) = (package.file_name(), package.clone());
            self.download(&name, &staging.archive()).await?;
            staging.verify(&name, &package.sha256).await?;
            blocking(format!("cannot unpack {name}"), move || unpack(&package, &staging)).await
        };
        cache.fill(&package.entry, obtain).await
    }

    async fn download(&self, name: &str, to: &Path) -> Result<()> {
        let url = self.0.join(name).context(|| format!("cannot form the address of {name}"))?;
        let outcome = match url.to_file_path() {
            Ok(path) if url.scheme() == "file" => tokio::fs::copy(&path, to)
                .await
                .map(drop)
                .context(|| format!("cannot copy {}", path.display())),
            _ => web::save(url, name, to).await,
        };
        outcome.help(|| {
            format!(
                "check the network, and any proxy; offline, set {MIRROR_VARIABLE} to a mirror of conda-forge, \
                 or {BINARIES_VARIABLE} to a folder of the binaries"
            )
        })
    }
}

fn unpack(package: &Package, staging: &Staging) -> io::Result<()> {
    let (file, programs) = (BufReader::new(File::open(staging.archive())?), &package.entry.programs);
    match package.format {
        Format::TarBz2 => staging.add_from_tar(bzip2::bufread::MultiBzDecoder::new(file), "bin", programs),
        Format::Conda => {
            let mut zip = zip::ZipArchive::new(file)?;
            let inner = zip.by_name(&format!("pkg-{}.tar.zst", package.entry.name))?;
            staging.add_from_tar(zstd::Decoder::new(inner)?, "bin", programs)
        }
    }
}
