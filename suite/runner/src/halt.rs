//! The early end of a run.

use std::sync::Arc;

use harness::Stop;
use tokio_util::sync::CancellationToken;

/// Ends a run early, for a reason that makes all unfinished scenarios inconclusive.
#[derive(Clone, Default)]
pub(crate) struct Halt {
    token: CancellationToken,
    reason: Arc<std::sync::OnceLock<String>>,
}

impl Halt {
    pub(crate) fn because(&self, reason: String) {
        self.reason.get_or_init(|| reason);
        self.token.cancel();
    }

    pub(crate) fn reason(&self) -> Option<&str> {
        self.reason.get().map(String::as_str)
    }

    pub(crate) async fn called(&self) -> Stop {
        self.token.cancelled().await;
        // The details are printed once, at the end of the run.
        Stop::Inconclusive(
            self.reason().and_then(|reason| reason.lines().next()).unwrap_or_default().to_owned(),
        )
    }
}
