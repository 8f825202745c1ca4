//! The cache of programs. An entry appears in it whole or not at all, and is checked before each use.

use std::collections::BTreeMap;
use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Read};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::CACHE_VARIABLE;
use crate::error::{Context, Error, Help, Result};

const RECEIPT: &str = "receipt.json";
/// No download, and no program out of one, may be larger.
pub(super) const SIZE_LIMIT: u64 = 2 << 30;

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

/// Programs that are fetched together.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Entry {
    /// The name of its folder, which must change whenever its content does.
    pub name: String,
    pub programs: Vec<String>,
}

pub(super) struct Cache {
    root: PathBuf,
}

impl Cache {
    pub(super) fn at(folder: impl AsRef<Path>) -> Self {
        Self { root: folder.as_ref().join("packages") }
    }

    /// The folder of the entry's programs, if they are all there and unchanged.
    pub(super) async fn intact(&self, entry: &Entry) -> Option<PathBuf> {
        let (folder, programs) = (self.root.join(&entry.name), entry.programs.clone());
        let check = move || {
            let receipt = fs::read(folder.join(RECEIPT)).ok()?;
            let receipt: BTreeMap<String, Fingerprint> = serde_json::from_slice(&receipt).ok()?;
            let unchanged =
                |name| receipt.get(name).is_some_and(|was| was.matches(&folder.join(name)).unwrap_or(false));
            programs.iter().all(unchanged).then_some(folder)
        };
        tokio::task::spawn_blocking(check).await.ok().flatten()
    }

    /// The folder of the entry's programs. Unless they are there, or another run brings them first, `obtain` does.
    pub(super) async fn fill(
        &self,
        entry: &Entry,
        obtain: impl AsyncFnOnce(Staging) -> Result<()>,
    ) -> Result<PathBuf> {
        if let Some(folder) = self.intact(entry).await {
            return Ok(folder);
        }
        let unwritable = |error: io::Error| {
            Error::new(format!("cannot write to the cache {}", self.root.display()))
                .caused_by(&error)
                .with_help(format!("set {CACHE_VARIABLE} to a folder that you can write to"))
        };
        let lock = self.lock(entry).await.map_err(unwritable)?;
        if let Some(folder) = self.intact(entry).await {
            return Ok(folder);
        }
        let partial = Partial::create(self.root.join(format!("{}.partial", entry.name)), lock);
        let partial = partial.map_err(unwritable)?;
        obtain(partial.staging.clone()).await?;

        let (programs, folder) = (entry.programs.clone(), self.root.join(&entry.name));
        let what = format!("cannot store {}", folder.display());
        blocking(what, move || partial.finish(&programs, &folder).map(|()| folder))
            .await
            .help(|| format!("free some space there, or set {CACHE_VARIABLE} to another folder"))
    }

    async fn lock(&self, entry: &Entry) -> io::Result<File> {
        fs::create_dir_all(&self.root)?;
        let file = File::create(self.root.join(format!("{}.lock", entry.name)))?;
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

/// Where an entry is put together.
#[derive(Clone)]
pub(super) struct Staging(PathBuf);

impl Staging {
    /// A place for what is downloaded.
    pub(super) fn archive(&self) -> PathBuf {
        self.0.join("archive")
    }

    pub(super) fn add_program(&self, name: &str, content: impl Read) -> io::Result<()> {
        let mut options = OpenOptions::new();
        let mut file =
            options.write(true).create(true).truncate(true).mode(0o755).open(self.bin().join(name))?;
        if io::copy(&mut content.take(SIZE_LIMIT + 1), &mut file)? > SIZE_LIMIT {
            return Err(io::Error::other(format!("{name} is larger than {} GiB", SIZE_LIMIT >> 30)));
        }
        // After a power cut the receipt must not vouch for data that never reached the disk.
        file.sync_all()
    }

    /// Takes the programs with these names from one folder of a tar archive.
    pub(super) fn add_from_tar(&self, tar: impl Read, folder: &str, programs: &[String]) -> io::Result<()> {
        let mut missing: Vec<_> = programs.iter().collect();
        for entry in tar::Archive::new(tar).entries()? {
            let entry = entry?;
            let path = entry.path()?.into_owned();
            if let Some(index) = missing.iter().position(|name| path == Path::new(folder).join(name)) {
                self.add_program(missing.swap_remove(index), entry)?;
            }
            if missing.is_empty() {
                return Ok(());
            }
        }
        Err(io::Error::other(format!("it does not hold {missing:?}")))
    }

    /// Fails unless the download of `name` has this SHA-256.
    pub(super) async fn verify(&self, name: &str, expected: &str) -> Result<()> {
        let archive = self.archive();
        let found = blocking(format!("cannot read the download of {name}"), move || sha256(&archive)).await?;
        if found == expected {
            return Ok(());
        }
        Err(Error::new(format!("the download of {name} has the checksum {found}, not {expected}"))
            .with_help("try again; if it repeats, a proxy or a mirror serves a different file"))
    }

    fn bin(&self) -> PathBuf {
        self.0.join("bin")
    }
}

/// An entry on its way into the cache. What a killed run left of one is replaced.
struct Partial {
    staging: Staging,
    _lock: File,
}

impl Partial {
    fn create(folder: PathBuf, lock: File) -> io::Result<Self> {
        remove_if_present(&folder)?;
        let staging = Staging(folder);
        fs::create_dir_all(staging.bin())?;
        Ok(Self { staging, _lock: lock })
    }

    fn finish(&self, programs: &[String], destination: &Path) -> io::Result<()> {
        let bin = self.staging.bin();
        let fingerprints = programs.iter().map(|name| Ok((name, Fingerprint::of(&bin.join(name))?)));
        let receipt = fingerprints.collect::<io::Result<BTreeMap<_, _>>>()?;
        fs::write(bin.join(RECEIPT), serde_json::to_vec(&receipt)?)?;
        remove_if_present(destination)?;
        fs::rename(bin, destination)
    }
}

impl Drop for Partial {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.staging.0);
    }
}

/// Does work on files away from the runtime's threads. `failure` says what went wrong, if it does.
pub(super) async fn blocking<T: Send + 'static>(
    failure: String,
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| Err(error.into())).context(|| failure)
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
