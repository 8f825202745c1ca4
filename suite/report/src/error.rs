use std::io;
use std::path::PathBuf;

use crate::report::FORMAT_VERSION;

/// Why a report could not be read or written.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(#[from] ErrorKind);

#[derive(Debug, thiserror::Error)]
pub(crate) enum ErrorKind {
    #[error("cannot use {} as the report folder", path.display())]
    Folder { path: PathBuf, source: io::Error },
    #[error("cannot write {}", path.display())]
    Write { path: PathBuf, source: io::Error },
    #[error("cannot read the report {}", path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error("{} is larger than the {limit_mib} MiB that a report may be", path.display())]
    TooLarge { path: PathBuf, limit_mib: u64 },
    #[error("{} is not a report of batch-conformance", path.display())]
    NotAReport { path: PathBuf, source: serde_json::Error },
    #[error("{} has format version {found}, and this program reads version {FORMAT_VERSION}", path.display())]
    Version { path: PathBuf, found: u64 },
    #[error("the report {} is damaged at `{field}`", path.display())]
    Damaged { path: PathBuf, field: String, source: serde_json::Error },
    #[error("{} is not the report of a shard", path.display())]
    NoShard { path: PathBuf },
    #[error("{} and {} are from different runs: they differ in `{field}`", paths[0].display(), paths[1].display())]
    OtherRun { paths: [PathBuf; 2], field: String },
    #[error("{} and {} are both shard {number}", paths[0].display(), paths[1].display())]
    DoubledShard { paths: [PathBuf; 2], number: u16 },
    #[error("these of the {count} shards are missing: {numbers}")]
    MissingShards { numbers: String, count: u16 },
}

impl Error {
    /// What the user can do about it.
    pub fn help(&self) -> Option<String> {
        let help = match &self.0 {
            ErrorKind::Folder { .. } => "give --report-dir a folder that you can create and write to",
            ErrorKind::Write { .. } => "check the free space and the permissions of the report folder",
            ErrorKind::Version { found, .. } if *found > FORMAT_VERSION => {
                "use a batch-conformance at least as new as the one that wrote the report"
            }
            ErrorKind::Read { .. }
            | ErrorKind::TooLarge { .. }
            | ErrorKind::NotAReport { .. }
            | ErrorKind::Version { .. } => {
                "name the report.json that `batch-conformance run --report-dir DIR` writes into DIR"
            }
            ErrorKind::Damaged { .. } => "use the file as the suite wrote it, or run the suite again",
            ErrorKind::OtherRun { .. } => {
                "run every shard with the same suite, and the same options but for --shard"
            }
            ErrorKind::NoShard { .. } | ErrorKind::DoubledShard { .. } | ErrorKind::MissingShards { .. } => {
                "name the report.json of each `run --shard K/N`, for K from 1 to N, once"
            }
        };
        Some(help.into())
    }
}
