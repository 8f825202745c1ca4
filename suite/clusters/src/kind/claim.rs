//! Tells the containers of a live run from those that a killed run left.
//!
//! A run holds the lock on a file of its name from before its first Docker object until after its last. Runs of
//! other users have no file here, so they are never taken for dead.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::creators::Creators;
use crate::download::cache_dir;
use crate::error::{Context, Result};

pub(super) struct Claims {
    folder: PathBuf,
}

/// The lock on one run's file. The file outlives it.
pub(super) struct Claim {
    pub id: String,
    _lock: File,
}

impl Claims {
    pub(super) fn of_this_user() -> Result<Self> {
        Ok(Self { folder: cache_dir()?.join("kind").join("runs") })
    }

    pub(super) fn add(&self, id: &str) -> Result<Claim> {
        let create = || {
            std::fs::create_dir_all(&self.folder)?;
            // The file is locked before it has its name, or another run could find it free.
            let file = tempfile::Builder::new().prefix(".").tempfile_in(&self.folder)?;
            file.as_file().lock()?;
            io::Result::Ok(file.persist(self.folder.join(id))?)
        };
        let lock = create().context(|| format!("cannot record the run in {}", self.folder.display()))?;
        Ok(Claim { id: id.to_owned(), _lock: lock })
    }

    /// Takes over the runs that nobody holds.
    pub(super) fn abandoned(&self) -> Vec<Claim> {
        let entries = std::fs::read_dir(&self.folder).into_iter().flatten().flatten();
        entries.filter_map(|entry| take_over(&entry.path())).collect()
    }

    pub(super) fn creators(&self, id: &str) -> Creators {
        Creators(self.folder.join(format!("{id}.creators")))
    }

    pub(super) fn forget(&self, id: &str) -> Result<()> {
        for file in [self.creators(id).0, self.folder.join(id)] {
            match std::fs::remove_file(&file) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                outcome => outcome.context(|| format!("cannot remove {}", file.display()))?,
            }
        }
        Ok(())
    }
}

fn take_over(path: &Path) -> Option<Claim> {
    let id = path.file_name()?.to_str().filter(|id| id.bytes().all(|byte| byte.is_ascii_alphanumeric()))?;
    let lock = File::open(path).ok()?;
    lock.try_lock().ok()?;
    Some(Claim { id: id.to_owned(), _lock: lock })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_runs_that_nobody_holds_are_abandoned() -> Result<(), Box<dyn std::error::Error>> {
        let folder = tempfile::tempdir()?;
        let claims = Claims { folder: folder.path().to_owned() };
        let _live = claims.add("live")?;
        for name in ["killed", "killed.creators", "removed", ".half-made"] {
            File::create(folder.path().join(name))?;
        }
        claims.forget("removed")?;

        let abandoned: Vec<String> = claims.abandoned().into_iter().map(|claim| claim.id).collect();

        assert_eq!(abandoned, ["killed"]);
        Ok(())
    }
}
