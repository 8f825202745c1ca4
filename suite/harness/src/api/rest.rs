//! One cluster's API server, as the suite calls it.

use std::fmt::{self, Display};
use std::sync::Arc;
use std::time::Duration;

use clusters::ClusterName;
use http::{Method, header};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Status;
use kube::api::DeleteParams;
use serde_json::{Value, json};
use tokio::sync::RwLock;

use super::exchange::exchange;
use super::json::{metadata_text, revision, untyped};
use super::resource::Resource;
use crate::error::with_causes;
use crate::{Step, Stop};

/// The name under which the suite's writes appear in `managedFields`, and so in timelines.
pub(crate) const FIELD_MANAGER: &str = "suite";

/// Longer than the API server's own limit of a minute, so that it explains a slow request if it can.
const REQUEST_LIMIT: Duration = Duration::from_secs(65);

#[derive(Clone)]
pub struct Rest {
    pub cluster: ClusterName,
    pub client: kube::Client,
    /// Each write shares it, so whoever has it alone knows that none is under way.
    pub(crate) writing: Arc<RwLock<()>>,
}

/// One object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    pub resource: Resource,
    pub namespace: Option<String>,
    pub name: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Persist {
    Yes,
    DryRun,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Part {
    Object,
    Status,
    Resize,
}

pub struct Listing {
    pub revision: u64,
    pub items: Vec<Value>,
}

impl Target {
    pub fn of(resource: Resource, json: &Value) -> Self {
        let namespace = resource.is_namespaced.then(|| metadata_text(json, "namespace").to_owned());
        Self { resource, namespace, name: metadata_text(json, "name").to_owned() }
    }

    fn path(&self) -> String {
        format!("{}/{}", self.resource.path(self.namespace.as_deref()), self.name)
    }
}

impl Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.resource, self.name)
    }
}

impl Persist {
    fn query(self) -> String {
        let dry_run = if self == Self::DryRun { "&dryRun=All" } else { "" };
        format!("?fieldManager={FIELD_MANAGER}{dry_run}")
    }
}

impl Rest {
    pub fn new(cluster: ClusterName, client: kube::Client) -> Self {
        Self { cluster, client, writing: Arc::default() }
    }

    pub async fn create(&self, resource: Resource, object: &Value, persist: Persist) -> Step<Value> {
        let target = Target::of(resource, object);
        let path = resource.path(target.namespace.as_deref()) + &persist.query();
        self.send(Method::POST, &path, Some(object), &format!("Creating {target}")).await
    }

    pub async fn get(&self, target: &Target) -> Step<Option<Value>> {
        unless_missing(self.send(Method::GET, &target.path(), None, &format!("Reading {target}")).await)
    }

    /// Lists a kind. `query` holds URL parameters such as `labelSelector=a`.
    pub async fn list(&self, resource: Resource, namespace: Option<&str>, query: &str) -> Step<Listing> {
        let path = format!("{}?{query}", resource.path(namespace));
        let mut list = self.send(Method::GET, &path, None, &format!("Listing each {resource}")).await?;
        let items = match list["items"].take() {
            Value::Array(items) => items,
            _ => Vec::new(),
        };
        Ok(Listing { revision: revision(&list), items })
    }

    /// Like [`Self::list`], but a kind that is not installed has no objects.
    pub async fn list_if_served(
        &self,
        resource: Resource,
        namespace: Option<&str>,
        query: &str,
    ) -> Step<Vec<Value>> {
        let listing = unless_missing(self.list(resource, namespace, query).await)?;
        Ok(listing.map(|listing| listing.items).unwrap_or_default())
    }

    pub(crate) async fn replace(
        &self,
        target: &Target,
        part: Part,
        object: &Value,
        persist: Persist,
    ) -> Step<Value> {
        let (suffix, what) = match part {
            Part::Object => ("", format!("Updating {target}")),
            Part::Resize => ("/resize", format!("Resizing {target}")),
            Part::Status => ("/status", format!("Updating the status of {target}")),
        };
        self.send(Method::PUT, &format!("{}{suffix}{}", target.path(), persist.query()), Some(object), &what)
            .await
    }

    pub async fn remove_finalizers(&self, target: &Target) -> Step {
        let (path, change) =
            (target.path() + &Persist::Yes.query(), json!({"metadata": {"finalizers": null}}));
        unless_missing(self.send(Method::PATCH, &path, Some(&change), &format!("Releasing {target}")).await)?;
        Ok(())
    }

    pub(crate) async fn scale(&self, target: &Target, replicas: i32) -> Step {
        let path = format!("{}/scale{}", target.path(), Persist::Yes.query());
        let change = json!({"spec": {"replicas": replicas}});
        self.send(Method::PATCH, &path, Some(&change), &format!("Scaling {target}")).await.map(drop)
    }

    /// Deleting what is already gone succeeds.
    pub async fn delete(&self, target: &Target, options: &DeleteParams) -> Step {
        let options = untyped(options)?;
        let what = format!("Deleting {target}");
        unless_missing(self.send(Method::DELETE, &target.path(), Some(&options), &what).await)?;
        Ok(())
    }

    pub async fn bind(&self, pod: &Target, node: &str) -> Step {
        let binding = json!({
            "apiVersion": "v1",
            "kind": "Binding",
            "metadata": {"name": pod.name},
            "target": {"kind": "Node", "name": node},
        });
        let path = format!("{}/binding{}", pod.path(), Persist::Yes.query());
        self.send(Method::POST, &path, Some(&binding), &format!("Binding {pod}")).await.map(drop)
    }

    async fn send(&self, method: Method, path: &str, body: Option<&Value>, what: &str) -> Step<Value> {
        let _writing = if method == Method::GET { None } else { Some(self.writing.read().await) };
        let content_type =
            if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let body = body.map(|body| body.to_string().into_bytes()).unwrap_or_default();
        let request = http::Request::builder()
            .method(method)
            .uri(path)
            .header(header::CONTENT_TYPE, content_type)
            .header(header::USER_AGENT, FIELD_MANAGER)
            .body(body)
            .map_err(Stop::misuse)?;
        let request_name = format!("{what} on {}", self.cluster);
        let unanswered = |cause: String| Stop::Inconclusive(format!("{request_name} got no answer: {cause}"));
        let (code, body) = match tokio::time::timeout(REQUEST_LIMIT, exchange(&self.client, request)).await {
            Ok(answer) => answer.map_err(|error| unanswered(with_causes(&error)))?,
            Err(elapsed) => return Err(unanswered(elapsed.to_string())),
        };
        if code.is_success() {
            return serde_json::from_slice(&body).map_err(|error| unanswered(error.to_string()));
        }
        let message = serde_json::from_slice::<Status>(&body).ok().and_then(|status| status.message);
        let message = message.unwrap_or_else(|| String::from_utf8_lossy(&body).into_owned());
        if is_an_answer(code.as_u16(), &message) {
            return Err(Stop::Refused { request: request_name, code: code.as_u16(), message });
        }
        Err(unanswered(format!("{code}: {message}")))
    }
}

/// A server error speaks of the implementation only when one of its webhooks caused it.
fn is_an_answer(code: u16, message: &str) -> bool {
    let server_trouble = code == 401 || code == 429 || code >= 500;
    !server_trouble || message.contains("webhook")
}

fn unless_missing<T>(answer: Step<T>) -> Step<Option<T>> {
    match answer {
        Err(stop) if stop.has_code(404) => Ok(None),
        other => other.map(Some),
    }
}
