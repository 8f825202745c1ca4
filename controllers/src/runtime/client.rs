//! The connection to an API server, and the untyped requests behind [`Api`](super::Api).

use std::time::Duration;

use http::header::{CONTENT_TYPE, HeaderValue, USER_AGENT};
use http::{Method, Request};
use kube::{Client, Config};

use super::{Error, Key, NAME, Object, Result};

/// Longer than the API server waits for a webhook, so that its own explanation arrives first.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

/// A client that names itself and never retries on its own: the work queues decide when to try again.
pub fn connect(mut config: Config) -> Result<Client, kube::Error> {
    config.default_retry = false;
    config.connect_timeout = Some(Duration::from_secs(5));
    let agent = concat!("batch-controllers/", env!("CARGO_PKG_VERSION"));
    config.headers.push((USER_AGENT, HeaderValue::from_static(agent)));
    if config.cluster_url.host().is_some_and(|host| matches!(host, "127.0.0.1" | "localhost" | "[::1]")) {
        config.proxy_url = None;
    }
    Client::try_from(config)
}

/// Whether the cluster has this kind.
pub async fn serves<K: Object>(client: &Client) -> Result<bool> {
    let group = K::api_version(&());
    let listed = client.list_api_group_resources(&group).await;
    match listed.map_err(|error| Error::from_kube(format!("discover {group}"), error)) {
        Err(error) if error.is_not_found() => Ok(false),
        listed => Ok(listed?.resources.iter().any(|resource| resource.kind == K::kind(&()))),
    }
}

/// One request about one object.
pub(super) struct Call<'a> {
    pub verb: Verb,
    pub kind: &'a str,
    /// The path of the object's collection.
    pub collection: String,
    pub key: &'a Key,
    pub body: Vec<u8>,
}

#[derive(Clone, Copy)]
pub(super) enum Verb {
    Get,
    Create,
    MergePatch,
    JsonPatch,
    PatchStatus,
    Delete,
}

impl Call<'_> {
    /// Sends the request and returns the body of the reply.
    pub async fn send(self, client: &Client) -> Result<String> {
        const JSON: &str = "application/json";
        const MERGE: &str = "application/merge-patch+json";
        let Self { verb, kind, collection, key, body } = self;
        let object = format!("{collection}/{}", path_segment(&key.name));
        let managed = |path: &str| format!("{path}?fieldManager={NAME}");
        let (words, method, uri, content_type) = match verb {
            Verb::Get => ("get", Method::GET, object, JSON),
            Verb::Create => ("create", Method::POST, managed(&collection), JSON),
            Verb::MergePatch => ("patch", Method::PATCH, managed(&object), MERGE),
            Verb::JsonPatch => ("patch", Method::PATCH, managed(&object), "application/json-patch+json"),
            Verb::PatchStatus => {
                ("patch the status of", Method::PATCH, managed(&format!("{object}/status")), MERGE)
            }
            Verb::Delete => ("delete", Method::DELETE, object, JSON),
        };
        let action = || format!("{words} {kind} {key}");
        if matches!(key.name.as_str(), "" | "." | "..") && !matches!(verb, Verb::Create) {
            // Such a name would address the collection, or its parent. No object can have it.
            let status = kube::core::Status::failure("no object has such a name", "NotFound").with_code(404);
            return Err(Error::Refused { action: action(), status: status.boxed() });
        }
        let request =
            Request::builder().method(method).uri(uri).header(CONTENT_TYPE, content_type).body(body);
        let request = request.map_err(Error::other)?;
        tracing::debug!(kind, namespace = key.namespace, name = key.name, "{words}");
        match tokio::time::timeout(REQUEST_TIMEOUT, client.request_text(request)).await {
            Ok(reply) => reply.map_err(|error| Error::from_kube(action(), error)),
            Err(_) => Err(Error::TimedOut { action: action(), after: REQUEST_TIMEOUT }),
        }
    }
}

/// Names come from fields that users write, so they must not be able to reach another path.
fn path_segment(name: &str) -> String {
    let escape = |byte: u8| match byte {
        b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'-' | b'.' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    name.bytes().map(escape).collect()
}
