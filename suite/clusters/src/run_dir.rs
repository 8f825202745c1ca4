//! The folder of a set of clusters: kubeconfigs for the user, and a state folder for the suite.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::ClusterName;
use crate::error::{Context, Error, Help, Result};

/// How the folders of runs without `--dir` are named, in the system's temporary folder.
pub(crate) const TEMPORARY_PREFIX: &str = "batch-conformance-run-";
const STATE: &str = "batch-conformance-state";
/// In the state folder, if the folder itself was made by the suite and so goes with the clusters.
const MADE_BY_US: &str = "owns-parent";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RunDir(PathBuf);

/// Proof that no other run uses the folder. It ends with its process.
#[derive(Debug)]
pub(crate) struct Lock {
    _file: File,
}

impl RunDir {
    pub(crate) fn at(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self(std::path::absolute(&path).unwrap_or(path))
    }

    pub(crate) fn temporary(id: &str) -> Self {
        Self::at(std::env::temp_dir().join(format!("{TEMPORARY_PREFIX}{id}")))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn kubeconfig(&self, cluster: ClusterName) -> PathBuf {
        self.0.join(format!("{cluster}.kubeconfig"))
    }

    /// The kubeconfig by which the manager's controller reaches a worker.
    pub(crate) fn internal_kubeconfig(&self, worker: ClusterName) -> PathBuf {
        self.0.join(format!("{worker}.internal.kubeconfig"))
    }

    pub(crate) fn kubeconfigs(&self) -> impl Iterator<Item = PathBuf> {
        let internal = ClusterName::WORKERS.map(|worker| self.internal_kubeconfig(worker));
        ClusterName::ALL.map(|cluster| self.kubeconfig(cluster)).into_iter().chain(internal)
    }

    /// The folder for everything but the kubeconfigs. Only its owner can enter it.
    pub(crate) fn state(&self) -> PathBuf {
        self.0.join(STATE)
    }

    /// Makes the folder ready for new clusters. It may hold the user's own files, but none with our names.
    pub(crate) fn create(&self) -> Result<Lock> {
        if let Some(foreign) = self.kubeconfigs().find(|path| path.symlink_metadata().is_ok()) {
            return Err(Error::new(format!("{} exists, and the suite did not write it", foreign.display()))
                .with_help("choose another --dir, or test those clusters with `run --provider existing`"));
        }
        let is_new = !self.0.exists();
        let private =
            |recursive, path: &Path| DirBuilder::new().recursive(recursive).mode(0o700).create(path);
        private(true, &self.0)
            .and_then(|()| private(false, &self.state()))
            .context(|| format!("cannot create the clusters' folder in {}", self.0.display()))
            .help(|| "choose a --dir (or TMPDIR) that you can write to and that nothing else is using")?;
        let lock = self.lock();
        if is_new && let Err(error) = Self::write(self.state().join(MADE_BY_US), "") {
            let _ = fs::remove_dir_all(&self.0);
            return Err(error);
        }
        lock
    }

    /// Writes a file that only its owner can read.
    pub(crate) fn write(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<()> {
        let path = path.as_ref();
        let file = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(path);
        file.and_then(|mut file| file.write_all(contents.as_ref()))
            .context(|| format!("cannot write {}", path.display()))
            .help(|| "check the free space and the permissions there, or choose another --dir (or TMPDIR)")
    }

    /// Like [`Self::write`], but a reader never sees the file half written.
    pub(crate) fn replace(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
        let draft = path.with_added_extension("new");
        Self::write(&draft, contents)?;
        fs::rename(draft, path).context(|| format!("cannot write {}", path.display()))
    }

    /// Takes the folder for one run.
    pub(crate) fn lock(&self) -> Result<Lock> {
        let file = self.open_lock_file("run.lock")?;
        match file.try_lock() {
            Ok(()) => Ok(Lock { _file: file }),
            Err(TryLockError::WouldBlock) => {
                Err(Error::new(format!("another run is using the clusters in {}", self.0.display()))
                    .with_help("wait for it to end, or give each run its own --dir"))
            }
            Err(TryLockError::Error(error)) => {
                Err(error).context(|| format!("cannot lock {}", self.0.display()))
            }
        }
    }

    /// Marks the calling process as the folder's supervisor.
    pub(crate) fn supervise(&self) -> Result<Lock> {
        let file = self.open_lock_file("supervisor.lock")?;
        // Waits, because `is_supervised` holds the lock for an instant.
        file.lock().context(|| format!("cannot lock {}", self.0.display()))?;
        Ok(Lock { _file: file })
    }

    /// Whether a supervisor lives for this folder. One that we may not look into counts as supervised.
    pub(crate) fn is_supervised(&self) -> bool {
        match File::open(self.state().join("supervisor.lock")) {
            Ok(file) => file.try_lock_shared().is_err(),
            Err(error) => error.kind() == io::ErrorKind::PermissionDenied,
        }
    }

    /// Tells whether the present supervisor still runs, even once it has removed the folder.
    pub(crate) fn watch_supervisor(&self) -> impl Fn() -> bool + use<> {
        let (dir, lock) = (self.clone(), File::open(self.state().join("supervisor.lock")).ok());
        move || lock.as_ref().map_or_else(|| dir.is_supervised(), |lock| lock.try_lock_shared().is_err())
    }

    fn open_lock_file(&self, name: &str) -> Result<File> {
        let path = self.state().join(name);
        let file = OpenOptions::new().write(true).create(true).truncate(false).open(&path);
        file.context(|| format!("cannot open {}", path.display()))
    }

    /// Removes what the suite put there, and nothing else.
    pub(crate) fn remove(&self) -> Result<()> {
        let made_by_us = self.state().join(MADE_BY_US).exists();
        let unless_gone = |path: &Path, outcome: io::Result<()>| match outcome {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            outcome => outcome.context(|| format!("cannot remove {}", path.display())),
        };
        for path in self.kubeconfigs() {
            unless_gone(&path, fs::remove_file(&path))?;
        }
        unless_gone(&self.state(), fs::remove_dir_all(self.state()))?;
        if made_by_us {
            // Fails, as it should, if the user has since put files there.
            let _ = fs::remove_dir(&self.0);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_that_the_suite_made_goes_entirely() {
        let parent = tempfile::tempdir().unwrap();
        let dir = RunDir::at(parent.path().join("my clusters"));
        dir.create().unwrap();
        RunDir::write(dir.kubeconfig(ClusterName::Manager), "ours").unwrap();

        dir.remove().unwrap();

        assert!(!dir.path().exists());
    }

    #[test]
    fn the_users_own_files_stay() {
        let folder = tempfile::tempdir().unwrap();
        let dir = RunDir::at(folder.path());
        fs::write(folder.path().join("notes.txt"), "mine").unwrap();
        dir.create().unwrap();

        dir.remove().unwrap();

        let left: Vec<_> =
            fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().file_name()).collect();
        assert_eq!(left, ["notes.txt"]);
    }

    #[test]
    fn a_foreign_kubeconfig_is_never_overwritten() {
        let folder = tempfile::tempdir().unwrap();
        let dir = RunDir::at(folder.path());
        fs::write(dir.kubeconfig(ClusterName::Worker2), "production").unwrap();

        let error = dir.create().unwrap_err();

        assert!(error.to_string().contains("worker2.kubeconfig exists"), "{error}");
        assert!(!dir.state().exists());
    }

    #[test]
    fn only_one_run_holds_a_folder() {
        let folder = tempfile::tempdir().unwrap();
        let dir = RunDir::at(folder.path());
        let _first = dir.create().unwrap();

        assert!(dir.lock().unwrap_err().to_string().contains("another run is using"));
    }
}
