//! The keys that a controller has yet to reconcile.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fmt::Debug;
use std::hash::Hash;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::{Cache, Error, Object, Result};

/// When to reconcile a key again, short of an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    Done,
    After(Duration),
}

pub trait QueueKey: Clone + Debug + Eq + Hash + Send + Sync + 'static {}
impl<T: Clone + Debug + Eq + Hash + Send + Sync + 'static> QueueKey for T {}

pub(super) type Reconcile<T> = dyn Fn(T) -> BoxFuture<'static, Result<Next>> + Send + Sync;

/// First in, first out. A key waits at most once, and is never reconciled twice at the same time.
#[derive(Clone)]
pub struct Queue<T> {
    name: &'static str,
    state: Arc<Mutex<State<T>>>,
    wake: Arc<Notify>,
}

struct State<T> {
    ready: VecDeque<T>,
    /// The keys in `ready`, and those that were added while they were being reconciled.
    wanted: HashSet<T>,
    active: HashSet<T>,
    timers: HashMap<T, Instant>,
    failures: HashMap<T, u32>,
}

impl<T: QueueKey> Queue<T> {
    /// `name` is the controller's, in logs and metrics.
    pub fn new(name: &'static str) -> Self {
        let state = State {
            ready: VecDeque::new(),
            wanted: HashSet::new(),
            active: HashSet::new(),
            timers: HashMap::new(),
            failures: HashMap::new(),
        };
        Self { name, state: Arc::new(Mutex::new(state)), wake: Arc::default() }
    }

    pub fn add(&self, key: T) {
        let mut state = self.state.lock();
        if state.wanted.insert(key.clone()) && !state.active.contains(&key) {
            state.ready.push_back(key);
            self.wake.notify_one();
        }
    }

    /// Adds the key after `delay`. Of several such times for one key, only the earliest counts.
    pub fn add_after(&self, key: T, delay: Duration) {
        let Some(due) = Instant::now().checked_add(delay) else { return };
        let mut state = self.state.lock();
        if state.timers.get(&key).is_some_and(|earlier| *earlier <= due) {
            return;
        }
        state.timers.insert(key.clone(), due);
        let queue = self.clone();
        tokio::spawn(async move {
            tokio::time::sleep_until(due).await;
            let mut state = queue.state.lock();
            if state.timers.get(&key) == Some(&due) {
                state.timers.remove(&key);
                drop(state);
                queue.add(key);
            }
        });
    }

    /// On each change in `cache`, adds the keys that the old and the new object map to.
    pub fn follow<K: Object, Keys: IntoIterator<Item = T>>(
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

    pub(super) fn name(&self) -> &'static str {
        self.name
    }

    /// Reconciles one key after another, for ever, and tells `count` how each ended.
    pub(super) async fn work(&self, reconcile: &Reconcile<T>, count: &(dyn Fn(&'static str) + Sync)) {
        loop {
            let key = self.take().await;
            let outcome = AssertUnwindSafe(async { reconcile(key.clone()).await }).catch_unwind().await;
            match outcome.unwrap_or_else(|_| Err(Error::other("the reconcile panicked"))) {
                Ok(next) => {
                    count("success");
                    self.state.lock().failures.remove(&key);
                    if let Next::After(delay) = next {
                        self.add_after(key.clone(), delay);
                    }
                }
                Err(error) => {
                    count(if error.is_stale() { "requeue" } else { "error" });
                    self.retry(&key, &error);
                }
            }
            self.release(key);
        }
    }

    async fn take(&self) -> T {
        loop {
            if let Some(key) = self.try_take() {
                return key;
            }
            self.wake.notified().await;
        }
    }

    fn try_take(&self) -> Option<T> {
        let mut state = self.state.lock();
        let key = state.ready.pop_front()?;
        state.wanted.remove(&key);
        state.active.insert(key.clone());
        if !state.ready.is_empty() {
            self.wake.notify_one();
        }
        Some(key)
    }

    fn release(&self, key: T) {
        let mut state = self.state.lock();
        state.active.remove(&key);
        if state.wanted.contains(&key) {
            state.ready.push_back(key);
        }
    }

    fn retry(&self, key: &T, error: &Error) {
        let failures =
            *self.state.lock().failures.entry(key.clone()).and_modify(|count| *count += 1).or_insert(1);
        // A stale view clears up within a few tries. One that does not is worth a line.
        if failures.is_power_of_two() && (!error.is_stale() || failures >= 16) {
            tracing::warn!(controller = self.name, ?key, failures, %error, "reconcile failed");
        } else {
            tracing::debug!(controller = self.name, ?key, failures, %error, "reconcile failed");
        }
        self.add_after(key.clone(), backoff(failures));
    }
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
    use tokio::sync::mpsc::unbounded_channel;

    use super::*;

    #[test]
    fn a_key_waits_once_and_is_never_handed_out_twice() {
        let queue = Queue::new("test");
        for key in ["a", "b", "a"] {
            queue.add(key);
        }
        assert_eq!(queue.try_take(), Some("a"));
        queue.add("a");
        assert_eq!([queue.try_take(), queue.try_take()], [Some("b"), None]);
        queue.release("a");
        queue.release("b");
        assert_eq!([queue.try_take(), queue.try_take()], [Some("a"), None]);
    }

    #[tokio::test]
    #[tracing_test::traced_test]
    async fn a_panic_is_logged_and_retried_and_stops_no_other_key() {
        let queue = Queue::new("test");
        queue.add("odd");
        queue.add("plain");
        let (began, mut reconciled) = unbounded_channel();
        let reconcile = move |key| {
            began.send(key).unwrap();
            assert_ne!(key, "odd");
            async { Ok(Next::Done) }.boxed()
        };
        let first_three =
            async { [reconciled.recv().await, reconciled.recv().await, reconciled.recv().await] };
        tokio::select! {
            () = queue.work(&reconcile, &|_| {}) => unreachable!(),
            keys = first_three => assert_eq!(keys, ["odd", "plain", "odd"].map(Some)),
        }
        assert!(logs_contain("the reconcile panicked"));
    }
}
