//! The task that keeps one worker connected. Each worker has its own, so none can delay another.

use std::sync::Arc;
use std::time::Duration;

use batch_api::kueue::{Reason, Workload};
use kube::Client;
use kube::runtime::utils::Backoff;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::config::MultiKueue;
use crate::multikueue::adapter::Kind;
use crate::multikueue::collector;
use crate::multikueue::remote::{Connection, ConnectionError};
use crate::runtime::{Cache, Key, Queue, backoff};

/// Jitter can double it.
const LONGEST_RETRY: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(in crate::multikueue) enum State {
    Up(Arc<Connection>),
    /// The first attempt with this kubeconfig is under way.
    Connecting {
        since: Instant,
    },
    Down {
        since: Instant,
        failure: Failure,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub(in crate::multikueue) struct Failure {
    pub reason: Reason,
    pub message: String,
}

impl Failure {
    pub(super) fn bad_kubeconfig(message: String) -> Self {
        Self { reason: Reason::BadKubeConfig, message }
    }
}

/// What all links share.
pub(super) struct Shared {
    pub config: MultiKueue,
    pub kinds: Vec<Kind>,
    pub workloads: Cache<Workload>,
    pub dispatch: Queue<Key>,
    /// Told the name of a worker whose [`State`], or one of whose kinds, has changed.
    pub changed: Box<dyn Fn(&str) + Send + Sync>,
}

pub(super) struct Link {
    pub worker: String,
    pub state: Arc<Mutex<State>>,
    pub shared: Arc<Shared>,
}

impl State {
    /// When contact was lost, or would be if it were lost now.
    pub fn lost_since(&self) -> Instant {
        match self {
            Self::Up(_) => Instant::now(),
            Self::Connecting { since } | Self::Down { since, .. } => *since,
        }
    }
}

impl Link {
    pub async fn maintain(self, client: Client) {
        let mut delays = backoff(LONGEST_RETRY);
        loop {
            let began = Instant::now();
            let error = self.connect(client.clone()).await;
            self.went_down(Failure { reason: Reason::ClientConnectionFailed, message: error.to_string() });
            if began.elapsed() > LONGEST_RETRY * 2 {
                delays.reset();
            }
            tokio::time::sleep(delays.next().unwrap_or(LONGEST_RETRY)).await;
        }
    }

    /// Connects, and returns why that failed or ended.
    async fn connect(&self, client: Client) -> ConnectionError {
        let Shared { config, kinds, workloads, dispatch, changed } = &*self.shared;
        let (connection, _close) = match Connection::open(client, &config.origin, kinds).await {
            Ok((connection, close)) => (Arc::new(connection), close),
            Err(error) => return error,
        };
        *self.state.lock() = State::Up(Arc::clone(&connection));
        tracing::info!(worker = self.worker, "worker connected");
        connection.subscribe(dispatch);
        tokio::select! {
            never = connection.on_kind_change(|| changed(&self.worker)) => match never {},
            error = connection.failure() => error,
            never = collector::run(&self.worker, &connection, workloads, config.gc_interval) => match never {},
        }
    }

    pub fn went_down(&self, failure: Failure) {
        if record_failure(&self.worker, &mut self.state.lock(), failure) {
            (self.shared.changed)(&self.worker);
        }
    }
}

/// Tells whether the failure is news. The time of the loss stays that of the first failure.
fn record_failure(worker: &str, state: &mut State, failure: Failure) -> bool {
    if matches!(state, State::Down { failure: known, .. } if *known == failure) {
        return false;
    }
    tracing::warn!(worker, reason = %failure.reason, cause = failure.message, "worker unreachable");
    *state = State::Down { since: state.lost_since(), failure };
    true
}

#[cfg(test)]
mod tests {
    use tracing_test::traced_test;

    use super::*;

    #[test]
    #[traced_test]
    fn an_outage_keeps_its_start_and_logs_each_cause_once() {
        let since = Instant::now();
        let mut state = State::Connecting { since };
        let news = ["refused", "refused", "unauthorized"].map(|message| {
            record_failure(
                "east",
                &mut state,
                Failure { reason: Reason::ClientConnectionFailed, message: message.into() },
            )
        });

        assert_eq!((news, state.lost_since()), ([true, false, true], since));
        assert!(logs_contain(
            r#"worker unreachable worker="east" reason=ClientConnectionFailed cause="refused""#
        ));
    }
}
