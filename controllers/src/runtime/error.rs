//! Why a request, and so a reconcile, failed.

use std::error::Error as StdError;
use std::fmt::Write as _;

use kube::core::Status;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The API server answered, and said no.
    #[error("cannot {action}: {}", status.message)]
    Refused { action: String, status: Box<Status> },
    /// No usable answer came, so a write may or may not have happened.
    #[error("cannot {action}: {cause}")]
    Unanswered { action: String, cause: String },
    #[error("{0}")]
    Other(String),
}

impl Error {
    pub fn other(cause: impl std::fmt::Display) -> Self {
        Self::Other(cause.to_string())
    }

    pub(super) fn from_kube(action: String, error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Self::Refused { action, status },
            error => Self::Unanswered { action, cause: with_causes(&error) },
        }
    }

    pub fn status(&self) -> Option<&Status> {
        match self {
            Self::Refused { status, .. } => Some(status),
            Self::Unanswered { .. } | Self::Other(_) => None,
        }
    }

    pub fn is_not_found(&self) -> bool {
        self.status().is_some_and(|status| status.code == 404)
    }

    pub fn is_already_exists(&self) -> bool {
        self.status().is_some_and(Status::is_already_exists)
    }

    /// Whether the object has changed, or has been replaced by one of the same name, since it was read.
    pub fn is_conflict(&self) -> bool {
        self.status().is_some_and(|status| {
            status.is_conflict() || (status.is_invalid() && status.message.contains("metadata.uid"))
        })
    }

    /// Whether this only shows that we acted on an old view, which the watches are about to correct.
    pub fn is_stale(&self) -> bool {
        let namespace_is_going = self
            .status()
            .is_some_and(|status| status.is_forbidden() && status.message.contains("being terminated"));
        self.is_conflict() || self.is_not_found() || self.is_already_exists() || namespace_is_going
    }
}

/// The error's message, followed by those of its sources that it does not already quote.
pub fn with_causes(error: &dyn StdError) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |&cause| cause.source()) {
        if !text.contains(&cause.to_string()) {
            let _ = write!(text, ": {cause}");
        }
    }
    text
}
