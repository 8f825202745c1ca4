//! Why a request, and so a reconcile, failed.

use std::error::Error as StdError;
use std::fmt::Write as _;
use std::time::Duration;

use kube::core::Status;
use kube::core::response::StatusCause;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The API server answered, and said no.
    #[error("cannot {action}: {}", status.message)]
    Refused { action: String, status: Box<Status> },
    /// No usable answer came, so a write may or may not have happened.
    #[error("cannot {action}: {}", with_causes(source))]
    Unanswered { action: String, source: Box<kube::Error> },
    /// As with no answer, a write may or may not have happened.
    #[error("cannot {action}: no reply in {after:?}")]
    TimedOut { action: String, after: Duration },
    #[error("an object does not fit its type: {0}")]
    Json(#[from] serde_json::Error),
    #[error("{kind} {name} does not exist; create it, or name another")]
    Missing { kind: &'static str, name: String },
    /// A controller's own error, which the runtime only logs and retries.
    #[error(transparent)]
    Other(Box<dyn StdError + Send + Sync>),
}

impl Error {
    pub fn other(cause: impl Into<Box<dyn StdError + Send + Sync>>) -> Self {
        Self::Other(cause.into())
    }

    pub(super) fn from_kube(action: String, error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Self::Refused { action, status },
            error => Self::Unanswered { action, source: Box::new(error) },
        }
    }

    pub fn status(&self) -> Option<&Status> {
        match self {
            Self::Refused { status, .. } => Some(status),
            _ => None,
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
        self.status().is_some_and(Status::is_conflict) || self.causes().any(|it| it.field == "metadata.uid")
    }

    /// Whether this only shows that we acted on an old view, which the watches are about to correct.
    pub fn is_stale(&self) -> bool {
        let namespace_is_going = self.causes().any(|cause| cause.reason == "NamespaceTerminating");
        self.is_conflict() || self.is_not_found() || self.is_already_exists() || namespace_is_going
    }

    fn causes(&self) -> impl Iterator<Item = &StatusCause> {
        self.status()
            .and_then(|status| status.details.as_ref())
            .into_iter()
            .flat_map(|details| &details.causes)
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
