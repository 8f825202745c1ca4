//! Stands between the controllers and their API servers, to see each write and to put faults in its way.

mod call;
mod lag;
mod ledger;
mod listener;

use std::collections::BTreeSet;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;

use self::lag::Lags;
use self::ledger::Ledger;
pub(crate) use self::listener::{Listener, Upstream};
use crate::{ClusterName, Injection, Traffic};

/// A crash waits until no further scenario has come to one for this long, so that it serves many.
const GATHERING: Duration = Duration::from_millis(100);

/// What the listeners of all clusters share.
#[derive(Default)]
pub(crate) struct Proxy {
    ledger: Mutex<Ledger>,
    lags: Lags,
    crash_wanted: Notify,
}

impl Proxy {
    /// From now on, records the writes to the objects of the scenario whose names start with `scope`.
    pub(crate) fn observe(&self, scope: String, injection: Option<Injection>) {
        self.ledger.lock().open(scope, injection);
    }

    /// Stops doing so.
    pub(crate) fn take_traffic(&self, scope: &str) -> Traffic {
        self.ledger.lock().close(scope)
    }

    pub(crate) fn forget_all(&self) {
        *self.ledger.lock() = Ledger::default();
    }

    /// Pends until a write has committed after which a controller is to be killed.
    pub(crate) async fn crash_is_due(&self) {
        while self.due_to_crash().is_empty() {
            self.crash_wanted.notified().await;
        }
        while tokio::time::timeout(GATHERING, self.crash_wanted.notified()).await.is_ok() {}
    }

    pub(crate) fn due_to_crash(&self) -> BTreeSet<ClusterName> {
        self.ledger.lock().due_to_crash()
    }

    /// The queueing controller of this cluster has ended, so the next one may write again.
    pub(crate) fn has_ended(&self, cluster: ClusterName) {
        self.ledger.lock().has_ended(cluster);
    }
}
