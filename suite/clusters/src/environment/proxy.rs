//! The proxy between the controllers and their API servers, as a run steers it.

use super::Environment;
use crate::error::Result;
use crate::supervisor::Request;
use crate::{Injection, Traffic};

impl Environment {
    /// Whether the run asked for it. The other methods here need it.
    pub fn has_proxy(&self) -> bool {
        self.has_proxy
    }

    /// Records the writes to the objects of one scenario, and puts a fault in the way of some.
    pub async fn observe(&self, scope: &str, injection: Option<Injection>) -> Result<()> {
        self.supervisor()?.ask(Request::Observe { scope: scope.to_owned(), injection }).await
    }

    /// Ends that.
    pub async fn take_traffic(&self, scope: &str) -> Result<Traffic> {
        self.supervisor()?.ask(Request::TakeTraffic { scope: scope.to_owned() }).await
    }

    /// Pends until a write has committed after which a controller is to be killed.
    pub async fn crash_is_due(&self) -> Result<()> {
        self.supervisor()?.ask(Request::CrashIsDue).await
    }

    /// Kills each such controller, and returns when its successor's webhooks answer.
    pub async fn crash_and_restart(&self) -> Result<()> {
        self.supervisor()?.ask(Request::CrashAndRestart).await
    }
}
