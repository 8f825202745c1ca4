//! The list and watch that feed a cache. Untyped, so that it is compiled once and survives any object.

use std::borrow::Cow;
use std::pin::pin;
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::core::{ApiResource, DynamicResourceScope, Selector};
use kube::runtime::watcher::{self, Event};
use kube::{Client, Resource};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use tokio::sync::watch::Sender;

use super::Key;
use super::error::with_causes;

const FIRST_RETRY: Duration = Duration::from_millis(50);
const LONGEST_RETRY: Duration = Duration::from_secs(1);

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
    /// The list or watch failed for this reason, and no list has succeeded since. The contents are old.
    Failing(String),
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
    let mut retry = FIRST_RETRY;
    loop {
        let began = tokio::time::Instant::now();
        let mut events = pin!(watcher::watcher(api.clone(), config.clone()));
        while let Some(event) = events.next().await {
            match event {
                Ok(Event::InitDone) => {
                    sink(Event::InitDone);
                    health.send_replace(Health::Watching);
                }
                Ok(event) => sink(event),
                // The version to resume from has been compacted away, which is routine.
                Err(watcher::Error::WatchError(status)) if status.code == 410 => break,
                Err(error) => {
                    let cause = with_causes(&error);
                    if health.send_replace(Health::Failing(cause.clone())) != Health::Failing(cause.clone()) {
                        tracing::warn!(kind = resource.kind, cause, "watch failed");
                    }
                    break;
                }
            }
        }
        if began.elapsed() > LONGEST_RETRY {
            retry = FIRST_RETRY;
        }
        tokio::time::sleep(retry).await;
        retry = (retry * 2).min(LONGEST_RETRY);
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
