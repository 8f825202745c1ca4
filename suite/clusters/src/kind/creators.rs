//! Tells whether a program may still be creating a run's containers or its network.
//!
//! Docker goes on creating a container after its client has ended, and lists it only when it is done. So a program
//! that creates is never interrupted, and a removal is complete only if it began after the last one had ended.

use std::fs::{File, TryLockError};
use std::io::ErrorKind;
use std::path::PathBuf;

use crate::error::{Context, Result};

/// The file that one run's creating programs hold a shared lock on.
pub(super) struct Creators(pub PathBuf);

impl Creators {
    /// The lock for one more program to hold.
    pub(super) fn join(&self) -> Result<File> {
        let file = File::options().read(true).append(true).create(true).open(&self.0);
        (file.and_then(|file| file.lock_shared().map(|()| file)))
            .context(|| format!("cannot lock {}", self.0.display()))
    }

    pub(super) fn have_ended(&self) -> Result<bool> {
        match File::open(&self.0).map_err(TryLockError::Error).and_then(|file| file.try_lock()) {
            Ok(()) => Ok(true),
            Err(TryLockError::WouldBlock) => Ok(false),
            Err(TryLockError::Error(error)) if error.kind() == ErrorKind::NotFound => Ok(true),
            Err(TryLockError::Error(error)) => {
                Err(error).context(|| format!("cannot lock {}", self.0.display()))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;
    use std::time::Duration;

    use futures::FutureExt;

    use super::super::command::Command;
    use super::*;
    use crate::error::Error;
    use crate::install::until;

    #[tokio::test]
    async fn a_program_that_nobody_waits_for_counts_until_it_ends() -> Result<(), Box<dyn std::error::Error>>
    {
        let folder = tempfile::tempdir()?;
        let (creators, work) = (Creators(folder.path().join("lock")), folder.path().join("work"));
        assert!(creators.have_ended()?);
        File::create(&work)?;
        let script = r#"while [ -e "$0" ]; do sleep 0.01; done; touch "$0.done""#;
        let program = Command::new(Path::new("/bin/sh"), &["-c"]).arg(script).arg(&work);

        assert!(program.uninterrupted(creators.join()?).run().now_or_never().is_none());

        assert!(!creators.have_ended()?);
        std::fs::remove_file(&work)?;
        let ended = async || if creators.have_ended()? { Ok(()) } else { Err(Error::new("it runs")) };
        until("the program to end", Duration::from_mins(1), ended).await?;
        assert!(work.with_extension("done").exists());
        Ok(())
    }
}
