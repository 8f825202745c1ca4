//! A watch that misses no version of a kind, or says that it did.

use std::time::Duration;

use futures::{AsyncBufReadExt, TryStreamExt};
use serde::Deserialize;
use serde_json::Value;

use super::Version;
use crate::api::{Resource, Rest, revision};

/// Keeps a watch on a server that is down from spinning.
const RECONNECT_PAUSE: Duration = Duration::from_millis(200);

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
    /// The next watch can go on from the last version seen.
    Closed,
    Expired,
}

/// Reports every version of `resource` after the revision `from`, until it is dropped.
///
/// kube's `watcher` would relist silently when it falls behind; a verdict must know.
pub(crate) async fn record(rest: Rest, resource: Resource, mut from: u64, report: impl Fn(Event)) {
    loop {
        if let Some(WatchEnd::Expired) = watch(&rest, resource, &mut from, &report).await
            && let Ok(listing) = rest.list(resource, None, "limit=1").await
        {
            from = listing.revision;
            report(Event::Gap(format!("the watch of each {resource} on {} fell behind", rest.cluster)));
        }
        tokio::time::sleep(RECONNECT_PAUSE).await;
    }
}

async fn watch(rest: &Rest, resource: Resource, from: &mut u64, report: &impl Fn(Event)) -> Option<WatchEnd> {
    let path = format!("{}?watch=true&allowWatchBookmarks=true&resourceVersion={from}", resource.path(None));
    let request = http::Request::get(path).body(Vec::new()).ok()?;
    let mut lines = std::pin::pin!(rest.client.request_stream(request).await.ok()?.lines());
    while let Some(line) = lines.try_next().await.ok()? {
        let WatchEvent { change, object } = serde_json::from_str(&line).ok()?;
        if change == Change::Error {
            return Some(if object["code"] == 410 { WatchEnd::Expired } else { WatchEnd::Closed });
        }
        *from = revision(&object);
        if change != Change::Bookmark {
            let version = Version::new(rest.cluster, resource, object, change == Change::Deleted);
            report(Event::Version(Box::new(version)));
        }
    }
    Some(WatchEnd::Closed)
}
