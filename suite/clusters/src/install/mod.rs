//! Putting an implementation's manifests into a cluster, and telling when it serves.

mod apply;
mod object;
mod ready;

pub(crate) use self::apply::{apply, remove};
pub(crate) use self::object::Object;
pub(crate) use self::ready::{HEALTH_TIMEOUT, until, webhooks_answer};

use http::{Method, header};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResource;
use kube::Client;
use serde_json::Value;

use crate::error::{Error, Result};

pub(crate) const JSON: &str = "application/json";

/// Sends a body and leaves the reply's unparsed, which for a CRD can be a megabyte.
pub(crate) async fn send(
    client: &Client,
    method: Method,
    url: &str,
    content_type: &str,
    body: &Value,
) -> kube::Result<String> {
    let request = http::Request::builder().method(method).uri(url).header(header::CONTENT_TYPE, content_type);
    let request = request.body(body.to_string().into_bytes()).map_err(kube::Error::HttpError)?;
    client.request_text(request).await
}

/// Gives the API server's own message as the cause, without kube's dump of the whole status.
pub(crate) fn api_error(message: impl Into<String>, error: &kube::Error) -> Error {
    match error {
        kube::Error::Api(status) => Error::new(message).caused_by(&Error::new(&status.message)),
        other => Error::new(message).caused_by(other),
    }
}

/// The resources that a cluster serves under an API version: none if it does not know the version.
pub(crate) async fn served(client: &Client, api_version: &str) -> Result<Vec<APIResource>> {
    let list = if api_version.contains('/') {
        client.list_api_group_resources(api_version).await
    } else {
        client.list_core_api_resources(api_version).await
    };
    match list {
        Ok(list) => Ok(list.resources.into_iter().filter(|resource| !resource.name.contains('/')).collect()),
        Err(kube::Error::Api(status)) if status.code == 404 => Ok(Vec::new()),
        Err(error) => Err(api_error(format!("cannot ask which resources {api_version} has"), &error)),
    }
}
