//! A watch that misses no version of a kind, or says that it did.

use std::collections::HashSet;
use std::time::Duration;

use futures::{AsyncBufReadExt, TryStreamExt};
use serde::Deserialize;
use serde_json::Value;

use super::Version;
use crate::api::{Resource, Rest, metadata_text, revision};
use crate::error::Step;

/// Keeps a watch on a server that is down from spinning.
const RECONNECT_PAUSE: Duration = Duration::from_millis(200);
/// The API server ends a watch after this. One that stays silent for longer has been cut on the way.
const WATCH_SECONDS: u64 = 240;
const SILENCE_LIMIT: Duration = Duration::from_secs(WATCH_SECONDS + 10);

pub(crate) enum Event {
    Version(Box<Version>),
    /// Versions were lost, so the history up to now proves nothing.
    Gap(String),
}

#[derive(Deserialize)]
struct WatchEvent {
    #[serde(rename = "type")]
    change: Change,
    object: Value,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "UPPERCASE")]
enum Change {
    Added,
    Modified,
    Deleted,
    Bookmark,
    Error,
}

enum WatchEnd {
    /// The API server has ended it, and the next can go on from the last version seen.
    Closed,
    /// The API server no longer has the versions after the last one seen. It may say from which revision on it has.
    Expired { oldest: Option<u64> },
}

/// Which objects of a kind are recorded.
#[derive(Clone, Default)]
pub(crate) struct Extent {
    pub namespace: Option<String>,
    /// A label selector, encoded for a URL.
    pub labels: String,
}

/// kube's `watcher` would relist silently when it falls behind; a verdict must know.
pub(crate) struct Recorder {
    rest: Rest,
    resource: Resource,
    extent: Extent,
    /// The last revision seen.
    revision: u64,
    /// Where CRDs are replaced during the run: the uids of the objects that were there when last seen.
    known: Option<HashSet<String>>,
}

impl Recorder {
    /// Starts from the present. There is none for a kind that the cluster does not serve.
    pub(crate) async fn new(rest: &Rest, resource: Resource, extent: Extent) -> Step<Option<Self>> {
        match rest.list(resource, extent.namespace.as_deref(), "limit=1").await {
            Ok(now) => {
                Ok(Some(Self { rest: rest.clone(), resource, extent, revision: now.revision, known: None }))
            }
            Err(stop) if stop.has_code(404) => Ok(None),
            Err(stop) => Err(stop),
        }
    }

    pub(crate) fn resource(&self) -> Resource {
        self.resource
    }

    /// A changed CRD gets a new watch cache, which calls each earlier revision too old even if nothing has happened.
    pub(crate) fn expect_new_crds(&mut self) {
        self.known = Some(HashSet::new());
    }

    /// Reports every version, until it is dropped.
    pub(crate) async fn run(mut self, report: impl Fn(Event)) {
        loop {
            let began = tokio::time::Instant::now();
            if let Some(WatchEnd::Expired { oldest }) = self.watch(&report).await {
                match oldest {
                    Some(oldest) if self.is_as_last_seen_at(oldest).await => self.revision = oldest,
                    _ => self.start_over(&report).await,
                }
            }
            tokio::time::sleep_until(began + RECONNECT_PAUSE).await;
        }
    }

    /// The present would not do: controllers go on writing while the watch moves to the new cache.
    async fn is_as_last_seen_at(&self, oldest: u64) -> bool {
        let Some(known) = &self.known else { return false };
        let query = format!("resourceVersionMatch=Exact&resourceVersion={oldest}");
        self.rest.list(self.resource, self.extent.namespace.as_deref(), &query).await.is_ok_and(|then| {
            then.items.iter().all(|item| revision(item) <= self.revision)
                && known.iter().all(|uid| then.items.iter().any(|item| metadata_text(item, "uid") == uid))
        })
    }

    async fn start_over(&mut self, report: &impl Fn(Event)) {
        let Ok(now) = self.rest.list(self.resource, self.extent.namespace.as_deref(), "limit=1").await else {
            return;
        };
        report(Event::Gap(format!(
            "the watch of each {} on {} fell behind",
            self.resource, self.rest.cluster
        )));
        self.revision = now.revision;
    }

    async fn watch(&mut self, report: &impl Fn(Event)) -> Option<WatchEnd> {
        let path = format!(
            "{}?watch=true&allowWatchBookmarks=true&timeoutSeconds={WATCH_SECONDS}&labelSelector={}&resourceVersion={}",
            self.resource.path(self.extent.namespace.as_deref()),
            self.extent.labels,
            self.revision
        );
        let request = http::Request::get(path).body(Vec::new()).ok()?;
        let client = self.rest.client.clone();
        let stream = tokio::time::timeout(SILENCE_LIMIT, client.request_stream(request)).await.ok()?.ok()?;
        let mut lines = std::pin::pin!(stream.lines());
        while let Some(line) = tokio::time::timeout(SILENCE_LIMIT, lines.try_next()).await.ok()?.ok()? {
            let WatchEvent { change, object } = serde_json::from_str(&line).ok()?;
            if change == Change::Error {
                let oldest = object["message"].as_str().and_then(oldest_revision);
                return Some(if object["code"] == 410 {
                    WatchEnd::Expired { oldest }
                } else {
                    WatchEnd::Closed
                });
            }
            self.revision = revision(&object);
            if change != Change::Bookmark {
                let version =
                    Version::new(self.rest.cluster, self.resource, object, change == Change::Deleted);
                match &mut self.known {
                    Some(known) if version.deleted => drop(known.remove(version.uid())),
                    Some(known) => drop(known.insert(version.uid().to_owned())),
                    None => {}
                }
                report(Event::Version(Box::new(version)));
            }
        }
        Some(WatchEnd::Closed)
    }
}

/// The watch cache names it only in its message.
fn oldest_revision(message: &str) -> Option<u64> {
    let (_, oldest) = message.strip_prefix("too old resource version: ")?.split_once('(')?;
    oldest.strip_suffix(')')?.parse().ok()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    #[rstest]
    #[case::of_the_watch_cache("too old resource version: 412 (530)", Some(530))]
    #[case::of_etcd("The resourceVersion for the provided watch is too old.", None)]
    fn the_oldest_revision_is_read_from_the_refusal(#[case] message: &str, #[case] oldest: Option<u64>) {
        assert_eq!(super::oldest_revision(message), oldest);
    }
}
