//! Holds back the events of watches. Their order is kept, as by any real API server, so a lag touches every scenario.

use std::collections::HashMap;
use std::time::Duration;

use futures::{Stream, StreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::mpsc::unbounded_channel;
use tokio::time::{Instant, sleep_until};
use tokio_util::task::AbortOnDropHandle;

use crate::ClusterName;

/// Time for many reconciles, and well below any time-out of the implementation.
const LAG: Duration = Duration::from_millis(700);

#[derive(Default)]
pub(super) struct Lags(Mutex<HashMap<ClusterName, HashMap<String, Instant>>>);

impl Lags {
    pub(super) fn begin(&self, cluster: ClusterName, plural: &str) {
        self.0.lock().entry(cluster).or_default().insert(plural.to_owned(), Instant::now() + LAG);
    }

    pub(super) fn end(&self, cluster: ClusterName, plural: &str) -> Option<Instant> {
        self.0.lock().get(&cluster)?.get(plural).copied().filter(|end| *end > Instant::now())
    }
}

/// Each item waits for the end of the lag during which it arrived, so lags that overlap do not add up.
pub(super) fn delayed<T: Send + 'static>(
    items: impl Stream<Item = T> + Send + 'static,
    end_of_lag: impl Fn() -> Option<Instant> + Send + 'static,
) -> impl Stream<Item = T> {
    let (sender, receiver) = unbounded_channel();
    let reader = tokio::spawn(items.for_each(move |item| {
        drop(sender.send((end_of_lag(), item)));
        std::future::ready(())
    }));
    stream::unfold((receiver, AbortOnDropHandle::new(reader)), |(mut receiver, reader)| async {
        let (due, item) = receiver.recv().await?;
        if let Some(due) = due {
            sleep_until(due).await;
        }
        Some((item, (receiver, reader)))
    })
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[tokio::test]
    async fn only_the_lagging_kind_waits_and_its_order_is_kept() {
        let lags = Arc::new(Lags::default());
        let watch = |plural: &'static str| {
            let lags = Arc::clone(&lags);
            let events = stream::iter([1, 2].map(|number| (plural, number)));
            delayed(events, move || lags.end(ClusterName::Manager, plural))
        };
        lags.begin(ClusterName::Manager, "jobs");
        lags.begin(ClusterName::Worker1, "pods");

        let seen: Vec<_> = stream::select(watch("jobs"), watch("pods")).collect().await;

        assert_eq!(seen, [("pods", 1), ("pods", 2), ("jobs", 1), ("jobs", 2)]);
        assert_eq!(lags.end(ClusterName::Manager, "jobs"), None);
    }
}
