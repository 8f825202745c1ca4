//! The exits of a controller's container that nobody asked for, as its pod reports them.

use std::pin::pin;
use std::sync::Arc;

use futures::StreamExt;
use kube::runtime::{WatchStreamExt, watcher};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::pod::{self, Logs};
use crate::Crash;

#[derive(Default)]
pub(super) struct CrashWatch {
    state: Arc<watch::Sender<State>>,
    task: Mutex<Option<AbortOnDropHandle<()>>>,
}

#[derive(Default)]
struct State {
    /// From when the controller is ready until it is asked to stop.
    is_watching: bool,
    /// Each with its container's id.
    crashes: Vec<(String, Crash)>,
}

impl State {
    fn has_seen(&self, container: &str) -> bool {
        self.crashes.iter().any(|(id, _)| id == container)
    }
}

impl CrashWatch {
    pub(super) fn start(&self, logs: Logs, selector: String) {
        self.state.send_modify(|state| state.is_watching = true);
        let task = tokio::spawn(record(logs, selector, Arc::clone(&self.state)));
        *self.task.lock() = Some(AbortOnDropHandle::new(task));
    }

    pub(super) fn stop(&self) {
        self.task.lock().take();
        self.state.send_modify(|state| state.is_watching = false);
    }

    pub(super) fn is_watching(&self) -> bool {
        self.state.borrow().is_watching
    }

    /// Returns when the exit of this container is on record, or is no longer a crash.
    pub(super) async fn await_record(&self, container: &str) {
        // Cannot fail while `self` holds the sender.
        let _ =
            self.state.subscribe().wait_for(|state| !state.is_watching || state.has_seen(container)).await;
    }

    pub(super) fn crashes(&self) -> Vec<Crash> {
        self.state.borrow().crashes.iter().map(|(_, crash)| crash.clone()).collect()
    }
}

async fn record(logs: Logs, selector: String, state: Arc<watch::Sender<State>>) {
    let pods = watcher(logs.pods.clone(), watcher::Config::default().labels(&selector));
    let mut pods = pin!(pods.default_backoff().applied_objects());
    while let Some(event) = pods.next().await {
        // The watcher reconnects by itself, and the pod remembers its last exit.
        let Ok(pod) = event else { continue };
        if let Some(container) = pod::ended_container(&pod).filter(|id| !state.borrow().has_seen(id)) {
            let crash = logs.crash(&pod).await;
            state.send_modify(|state| state.crashes.push((container.to_owned(), crash)));
        }
    }
}
