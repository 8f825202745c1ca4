//! The keys that a controller has yet to reconcile.

use std::collections::{HashMap, HashSet};
use std::fmt::Debug;
use std::hash::Hash;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt};
use kube::runtime::scheduler::{ScheduleRequest, scheduler};
use parking_lot::Mutex;
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::{AnyObject, Cache, Error, Result};

/// When to reconcile a key again, short of an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    Done,
    After(Duration),
}

pub trait QueueKey: Clone + Debug + Eq + Hash + Send + Sync + 'static {}
impl<T: Clone + Debug + Eq + Hash + Send + Sync + 'static> QueueKey for T {}

type Reconcile<T> = Box<dyn Fn(T) -> BoxFuture<'static, Result<Next>> + Send + Sync>;

/// A key waits at most once, for the earliest time asked, and is never reconciled twice at the same time.
#[derive(Clone)]
pub struct Queue<T> {
    name: Arc<str>,
    requests: UnboundedSender<ScheduleRequest<T>>,
    /// Until [`Queue::run`] takes it.
    receiver: Arc<Mutex<Option<UnboundedReceiver<ScheduleRequest<T>>>>>,
    created: Instant,
}

impl<T: QueueKey> Queue<T> {
    /// `name` is the controller's, in logs and metrics.
    pub fn new(name: &str) -> Self {
        let (requests, receiver) = unbounded();
        Self {
            name: name.into(),
            requests,
            receiver: Arc::new(Mutex::new(Some(receiver))),
            created: Instant::now(),
        }
    }

    pub fn add(&self, key: T) {
        // A time long past is due at once, where the present would wait for the timer's next millisecond.
        self.add_at(key, self.created);
    }

    fn add_after(&self, key: T, delay: Duration) {
        if let Some(time) = Instant::now().checked_add(delay) {
            self.add_at(key, time);
        }
    }

    fn add_at(&self, message: T, run_at: Instant) {
        // Nobody listens any more once we have stopped leading.
        let _ = self.requests.unbounded_send(ScheduleRequest { message, run_at });
    }

    /// On each change in `cache`, adds the keys that the old and the new object map to.
    pub fn follow<K: AnyObject, Keys: IntoIterator<Item = T>>(
        &self,
        cache: &Cache<K>,
        keys: impl Fn(&K) -> Keys + Send + Sync + 'static,
    ) {
        let queue = self.clone();
        cache.subscribe(move |change| {
            // Mapped before any is added: else a worker could start on the first, and be sent round again.
            let mut keys: Vec<T> =
                change.old.into_iter().chain(change.new).flat_map(|side| keys(side)).collect();
            keys.dedup();
            for key in keys {
                queue.add(key);
            }
        });
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    /// Reconciles up to `workers` keys at a time, for ever, and tells `count` how each ended.
    pub(super) async fn run(self, workers: usize, reconcile: Reconcile<T>, count: Box<dyn Fn(&str) + Send>) {
        let Some(requests) = self.receiver.lock().take() else { return };
        let (mut due, reconcile) = (pin!(scheduler(requests)), Arc::new(reconcile));
        let (mut tasks, mut active, mut failures) = (JoinSet::new(), HashSet::new(), HashMap::new());
        loop {
            let next = async {
                if active.len() < workers {
                    due.as_mut().hold_unless(|key| !active.contains(key)).next().await
                } else {
                    due.as_mut().hold().next().await
                }
            };
            tokio::select! {
                Some(key) = next => {
                    active.insert(key.clone());
                    tasks.spawn(attempt(Arc::clone(&reconcile), key));
                }
                Some(Ok((key, outcome))) = tasks.join_next() => {
                    active.remove(&key);
                    count(self.requeue(key, outcome, &mut failures));
                }
            }
        }
    }

    /// Returns the `result` label of the outcome.
    fn requeue(&self, key: T, outcome: Result<Next>, failures: &mut HashMap<T, u32>) -> &'static str {
        match outcome {
            Ok(next) => {
                failures.remove(&key);
                if let Next::After(delay) = next {
                    self.add_after(key, delay);
                }
                "success"
            }
            Err(error) => {
                let count = failures.entry(key.clone()).or_default();
                *count = count.saturating_add(1);
                self.retry(key, *count, &error);
                if error.is_stale() { "requeue" } else { "error" }
            }
        }
    }

    fn retry(&self, key: T, failures: u32, error: &Error) {
        // A stale view clears up within a few tries. One that does not is worth a line.
        if failures.is_power_of_two() && (!error.is_stale() || failures >= 16) {
            tracing::warn!(controller = self.name(), ?key, failures, %error, "reconcile failed");
        } else {
            tracing::debug!(controller = self.name(), ?key, failures, %error, "reconcile failed");
        }
        self.add_after(key, backoff(failures));
    }
}

async fn attempt<T: Clone>(reconcile: Arc<Reconcile<T>>, key: T) -> (T, Result<Next>) {
    let own = key.clone();
    let outcome = AssertUnwindSafe(async move { reconcile(own).await }).catch_unwind().await;
    (key, outcome.unwrap_or_else(|_| Err(Error::other("the reconcile panicked"))))
}

/// Prompt through a short outage, and gentle with an object that stays broken.
fn backoff(failures: u32) -> Duration {
    match failures {
        ..=6 => Duration::from_millis(5 << failures),
        7..=40 => Duration::from_millis(500),
        _ => Duration::from_secs(10),
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::Notify;
    use tokio::sync::mpsc::unbounded_channel;
    use tokio_util::task::AbortOnDropHandle;

    use super::*;

    #[tokio::test]
    async fn a_key_that_is_added_while_it_is_reconciled_comes_once_more_afterwards() {
        let (queue, proceed) = (Queue::new("test"), Arc::new(Notify::new()));
        let ((began, mut reconciled), gate) = (unbounded_channel(), Arc::clone(&proceed));
        let reconcile = move |key| {
            began.send(key).unwrap();
            Arc::clone(&gate).notified_owned().map(|()| Ok(Next::Done)).boxed()
        };
        let _running =
            AbortOnDropHandle::new(tokio::spawn(queue.clone().run(4, Box::new(reconcile), Box::new(|_| {}))));

        queue.add("a");
        assert_eq!(reconciled.recv().await, Some("a"));
        for key in ["a", "a", "b"] {
            queue.add(key);
        }
        assert_eq!(reconciled.recv().await, Some("b"));
        proceed.notify_waiters();
        assert_eq!(reconciled.recv().await, Some("a"));
        proceed.notify_waiters();
        queue.add("c");
        assert_eq!(reconciled.recv().await, Some("c"));
    }

    #[tokio::test]
    #[tracing_test::traced_test]
    async fn a_panic_is_logged_and_retried() {
        let queue = Queue::new("test");
        queue.add("odd");
        let (began, mut reconciled) = unbounded_channel();
        let reconcile = move |key| {
            began.send(key).unwrap();
            panic!("{key}")
        };
        let first_two = async { [reconciled.recv().await, reconciled.recv().await] };
        tokio::select! {
            () = queue.run(1, Box::new(reconcile), Box::new(|_| {})) => unreachable!(),
            keys = first_two => assert_eq!(keys, [Some("odd"); 2]),
        }
        assert!(logs_contain("the reconcile panicked"));
    }
}
