//! The list and watch that feed a cache. Untyped, so that it is compiled once and survives any object.

use std::borrow::Cow;
use std::pin::pin;
use std::time::Duration;

use backon::ExponentialBuilder;
use futures::StreamExt;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::core::{ApiResource, DynamicResourceScope, Expression, Selector};
use kube::runtime::utils::Backoff;
use kube::runtime::watcher::{self, Event, ExponentialBackoff};
use kube::{Client, Resource};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use tokio::sync::watch::Sender;
use tokio::time::Instant;

use super::Key;
use super::error::with_causes;

/// The longest waits before a new list, each of which jitter can double. A 404 costs the API server little, and
/// needs no permission on CRDs, which a worker's role lacks: so asking again is how a new CRD is noticed.
const LONGEST_RETRY: Duration = Duration::from_secs(5);
const LONGEST_RETRY_IF_ABSENT: Duration = Duration::from_secs(2);

/// Which objects of a kind a cache holds. By default, all.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub namespace: Option<String>,
    pub name: Option<String>,
    pub labels: Selector,
}

impl Scope {
    pub fn labelled(key: &str, value: &str) -> Self {
        Self { labels: Selector::from_iter([(key.to_owned(), value.to_owned())]), ..Self::default() }
    }

    pub fn with_label(key: &str) -> Self {
        Self { labels: Expression::Exists(key.to_owned()).into(), ..Self::default() }
    }

    pub fn namespace(namespace: &str) -> Self {
        Self { namespace: Some(namespace.to_owned()), ..Self::default() }
    }

    pub fn only(key: &Key) -> Self {
        let namespace = Some(key.namespace.clone()).filter(|namespace| !namespace.is_empty());
        Self { namespace, name: Some(key.name.clone()), ..Self::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Health {
    /// The first list is under way.
    Starting,
    /// The cache is complete and follows the API server.
    Watching,
    /// The API server does not have the kind, so the cache is complete and empty.
    Absent,
    /// A list or watch failed, and no list has succeeded since.
    Failing {
        cause: String,
        since: Instant,
        /// Whether the contents were complete before, and are now merely old.
        was_synced: bool,
    },
}

impl Health {
    /// Whether the cache has ever been complete.
    pub fn has_synced(&self) -> bool {
        matches!(self, Self::Watching | Self::Absent | Self::Failing { was_synced: true, .. })
    }

    fn after_failure(&self, cause: String) -> Self {
        let since = if let Self::Failing { since, .. } = self { *since } else { Instant::now() };
        Self::Failing { cause, since, was_synced: self.has_synced() }
    }
}

/// Delays that double from 50 ms to `longest`, each lengthened at random by up to as much again.
pub fn backoff(longest: Duration) -> ExponentialBackoff {
    let doubling =
        ExponentialBuilder::new().with_min_delay(Duration::from_millis(50)).with_max_delay(longest);
    doubling.with_jitter().without_max_times().into()
}

/// An object as it was sent, with only the metadata that says which version of what it is.
#[derive(Clone, Debug)]
pub(super) struct Raw {
    pub meta: ObjectMeta,
    pub json: Box<RawValue>,
}

/// Hands every event to `sink`, for ever. After an error it lists again, which proves that it has recovered.
pub(super) async fn follow(
    client: Client,
    resource: ApiResource,
    scope: Scope,
    health: Sender<Health>,
    sink: Box<dyn Fn(Event<Raw>) + Send + Sync>,
) {
    let api = match &scope.namespace {
        Some(namespace) => kube::Api::<Raw>::namespaced_with(client, namespace, &resource),
        None => kube::Api::all_with(client, &resource),
    };
    let mut config = watcher::Config::default();
    if !scope.labels.selects_all() {
        config = config.labels_from(&scope.labels);
    }
    config.field_selector = scope.name.map(|name| format!("metadata.name={name}"));
    let report = |new: Health| health.send_if_modified(|old| std::mem::replace(old, new.clone()) != new);
    let (mut if_failing, mut if_absent) = (backoff(LONGEST_RETRY), backoff(LONGEST_RETRY_IF_ABSENT));
    loop {
        let began = Instant::now();
        let mut events = pin!(watcher::watcher(api.clone(), config.clone()));
        let error = loop {
            match events.next().await {
                Some(Ok(Event::InitDone)) => {
                    sink(Event::InitDone);
                    report(Health::Watching);
                }
                Some(Ok(event)) => sink(event),
                // The version to resume from has been compacted away, and the watcher lists again by itself.
                Some(Err(watcher::Error::WatchError(status))) if status.code == 410 => {}
                Some(Err(error)) => break error,
                None => return,
            }
        };
        if began.elapsed() > LONGEST_RETRY * 2 {
            if_failing.reset();
        }
        let delay = if is_not_found(&error) {
            sink(Event::Init);
            sink(Event::InitDone);
            if report(Health::Absent) {
                tracing::info!(kind = resource.kind, "not installed, so waiting for its CRD");
            }
            if_absent.next()
        } else {
            let cause = with_causes(&error);
            let failing = health.borrow().after_failure(cause.clone());
            if report(failing) {
                tracing::warn!(kind = resource.kind, cause, "watch failed");
            }
            if_failing.next()
        };
        tokio::time::sleep(delay.unwrap_or(LONGEST_RETRY)).await;
    }
}

fn is_not_found(error: &watcher::Error) -> bool {
    use watcher::Error::{InitialListFailed, WatchError, WatchFailed, WatchStartFailed};
    match error {
        InitialListFailed(kube::Error::Api(status))
        | WatchStartFailed(kube::Error::Api(status))
        | WatchFailed(kube::Error::Api(status))
        | WatchError(status) => status.code == 404,
        _ => false,
    }
}

impl<'de> Deserialize<'de> for Raw {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Head {
            metadata: Identity,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Identity {
            namespace: Option<String>,
            name: Option<String>,
            resource_version: Option<String>,
        }
        let json = Box::<RawValue>::deserialize(deserializer)?;
        let Head { metadata: Identity { namespace, name, resource_version } } =
            serde_json::from_str(json.get()).map_err(serde::de::Error::custom)?;
        Ok(Self { meta: ObjectMeta { name, namespace, resource_version, ..ObjectMeta::default() }, json })
    }
}

impl Resource for Raw {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        resource.kind.as_str().into()
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        resource.group.as_str().into()
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        resource.version.as_str().into()
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        resource.plural.as_str().into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.meta
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.meta
    }
}
