//! The cache of unpacked packages. A package appears in it whole or not at all, and is checked before each use.

use std::collections::BTreeMap;
use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, BufReader, Read};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::catalogue::{Format, Package};
use super::source::Source;
use super::{CACHE_VARIABLE, MIRROR_VARIABLE};
use crate::error::{Context, Error, Help, Result};

const RECEIPT: &str = "receipt.json";

/// What a program was like when it was unpacked.
#[derive(Serialize, Deserialize)]
struct Fingerprint {
    size: u64,
    modified: SystemTime,
    sha256: String,
}

impl Fingerprint {
    fn of(path: &Path) -> io::Result<Self> {
        let metadata = fs::metadata(path)?;
        Ok(Self { size: metadata.len(), modified: metadata.modified()?, sha256: sha256(path)? })
    }

    /// Hashes only a file that was touched: hashing all would add a second to every run.
    fn matches(&self, path: &Path) -> io::Result<bool> {
        let metadata = fs::metadata(path)?;
        Ok(metadata.len() == self.size
            && metadata.permissions().mode() & 0o100 != 0
            && (metadata.modified()? == self.modified || sha256(path)? == self.sha256))
    }
}

pub(super) struct Cache {
    root: PathBuf,
}

impl Cache {
    pub(super) fn at(folder: impl AsRef<Path>) -> Self {
        Self { root: folder.as_ref().join("packages") }
    }

    /// The folder of the package's programs, if they are all there and unchanged.
    pub(super) async fn intact(&self, package: &Package) -> Option<PathBuf> {
        let (folder, programs) = (self.root.join(&package.stem), package.programs.clone());
        let check = move || {
            let receipt = fs::read(folder.join(RECEIPT)).ok()?;
            let receipt: BTreeMap<String, Fingerprint> = serde_json::from_slice(&receipt).ok()?;
            let unchanged =
                |name| receipt.get(name).is_some_and(|was| was.matches(&folder.join(name)).unwrap_or(false));
            programs.iter().all(unchanged).then_some(folder)
        };
        tokio::task::spawn_blocking(check).await.ok().flatten()
    }

    /// Downloads and unpacks the package, unless another run does so first.
    pub(super) async fn fill(&self, package: &Package, source: &Source) -> Result<PathBuf> {
        let unwritable = |error: io::Error| {
            Error::new(format!("cannot write to the cache {}", self.root.display()))
                .caused_by(&error)
                .with_help(format!("set {CACHE_VARIABLE} to a folder that you can write to"))
        };
        let lock = self.lock(package).await.map_err(unwritable)?;
        if let Some(folder) = self.intact(package).await {
            return Ok(folder);
        }
        let staging =
            Staging::create(self.root.join(format!("{}.partial", package.stem)), lock).map_err(unwritable)?;
        source.download(package, &staging.archive()).await?;

        let (package, folder) = (package.clone(), self.root.join(&package.stem));
        let install = move || staging.install(&package, &folder).map(|()| folder);
        tokio::task::spawn_blocking(install).await.context(|| "cannot unpack a package")?
    }

    async fn lock(&self, package: &Package) -> io::Result<File> {
        fs::create_dir_all(&self.root)?;
        let file = File::create(self.root.join(format!("{}.lock", package.stem)))?;
        // Polls, because a blocking wait could not be interrupted.
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::WouldBlock) => tokio::time::sleep(Duration::from_millis(100)).await,
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
    }
}

/// A package on its way into the cache. What a killed run left of one is replaced.
struct Staging {
    folder: PathBuf,
    _lock: File,
}

impl Staging {
    fn create(folder: PathBuf, lock: File) -> io::Result<Self> {
        remove_if_present(&folder)?;
        fs::create_dir_all(folder.join("bin"))?;
        Ok(Self { folder, _lock: lock })
    }

    fn archive(&self) -> PathBuf {
        self.folder.join("archive")
    }

    fn install(&self, package: &Package, destination: &Path) -> Result<()> {
        let name = package.file_name();
        let found = sha256(&self.archive()).context(|| format!("cannot read the download of {name}"))?;
        if found != package.sha256 {
            return Err(Error::new(format!(
                "the download of {name} has the checksum {found}, not {}",
                package.sha256
            ))
            .with_help(format!(
                "try again; if it repeats, a proxy or {MIRROR_VARIABLE} serves a different file"
            )));
        }
        let programs = self.folder.join("bin");
        unpack(package, &self.archive(), &programs)
            .and_then(|()| remove_if_present(destination))
            .and_then(|()| fs::rename(programs, destination))
            .context(|| format!("cannot unpack {name} into {}", destination.display()))
            .help(|| format!("free some space there, or set {CACHE_VARIABLE} to another folder"))
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

fn unpack(package: &Package, archive: &Path, into: &Path) -> io::Result<()> {
    let file = BufReader::new(File::open(archive)?);
    match package.format {
        Format::TarBz2 => extract(bzip2::bufread::MultiBzDecoder::new(file), &package.programs, into)?,
        Format::Conda => {
            let mut zip = zip::ZipArchive::new(file)?;
            let inner = zip.by_name(&format!("pkg-{}.tar.zst", package.stem))?;
            extract(zstd::Decoder::new(inner)?, &package.programs, into)?;
        }
    }
    let fingerprints = package.programs.iter().map(|name| Ok((name, Fingerprint::of(&into.join(name))?)));
    let receipt = fingerprints.collect::<io::Result<BTreeMap<_, _>>>()?;
    fs::write(into.join(RECEIPT), serde_json::to_vec(&receipt)?)
}

fn extract(tar: impl Read, programs: &[String], into: &Path) -> io::Result<()> {
    let mut missing: Vec<_> = programs.iter().collect();
    for entry in tar::Archive::new(tar).entries()? {
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        if let Some(index) = missing.iter().position(|name| path == Path::new("bin").join(name)) {
            let target = into.join(missing.swap_remove(index));
            let mut file = OpenOptions::new().write(true).create_new(true).mode(0o755).open(target)?;
            io::copy(&mut entry, &mut file)?;
            // After a power cut the receipt must not vouch for data that never reached the disk.
            file.sync_all()?;
        }
        if missing.is_empty() {
            return Ok(());
        }
    }
    Err(io::Error::other(format!("it does not hold {missing:?}")))
}

fn sha256(path: &Path) -> io::Result<String> {
    let (mut file, mut hasher, mut buffer) = (File::open(path)?, Sha256::new(), vec![0; 1 << 20]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hex::encode(hasher.finalize())),
            length => hasher.update(&buffer[..length]),
        }
    }
}

fn remove_if_present(folder: &Path) -> io::Result<()> {
    if folder.exists() { fs::remove_dir_all(folder) } else { Ok(()) }
}
