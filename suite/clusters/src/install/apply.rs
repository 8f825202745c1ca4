//! Applies manifests in an order that works while no controller runs yet.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use http::Method;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResource;
use kube::Client;
use serde_json::json;

use super::{JSON, Object, api_error, send, served, until};
use crate::error::{Error, Result};

const CONCURRENT_REQUESTS: usize = 16;
const ESTABLISH_TIMEOUT: Duration = Duration::from_mins(2);
const FIELD_MANAGER: &str = "fieldManager=batch-conformance";

/// Creates or updates the objects, and returns when their CRDs are served.
///
/// Webhook configurations come last, since they would refuse other objects until their controller runs.
pub(crate) async fn apply(client: &Client, objects: &[Object]) -> Result<()> {
    let (foundations, rest): (Vec<_>, Vec<_>) =
        objects.iter().partition(|o| o.is_crd() || o.kind() == "Namespace");
    let (webhooks, rest): (Vec<_>, Vec<_>) = rest.into_iter().partition(|o| o.is_webhook_configuration());

    apply_together(client, &foundations).await?;
    let crds = foundations.iter().filter(|object| object.is_crd());
    futures::future::try_join_all(crds.map(|crd| establish(client, crd))).await?;
    apply_together(client, &rest).await?;
    apply_together(client, &webhooks).await
}

async fn apply_together(client: &Client, objects: &[&Object]) -> Result<()> {
    let mut resources = BTreeMap::new();
    for api_version in objects.iter().map(|object| object.api_version()).collect::<BTreeSet<_>>() {
        resources.insert(api_version, served(client, api_version).await?);
    }
    let requests = objects.iter().map(|object| apply_one(client, object, &resources[object.api_version()]));
    stream::iter(requests).buffer_unordered(CONCURRENT_REQUESTS).try_collect().await
}

/// Deletes objects that an upgrade leaves behind.
pub(crate) async fn remove(client: &Client, objects: &[&Object]) -> Result<()> {
    for object in objects {
        let url = format!(
            "{}/{}",
            collection(object, &served(client, object.api_version()).await?)?,
            object.name()
        );
        match send(client, Method::DELETE, &url, JSON, &json!({})).await {
            Err(kube::Error::Api(status)) if status.code == 404 => {}
            outcome => drop(outcome.map_err(|error| api_error(format!("cannot remove {object}"), &error))?),
        }
    }
    Ok(())
}

fn collection(object: &Object, resources: &[APIResource]) -> Result<String> {
    let api_version = object.api_version();
    let Some(resource) = resources.iter().find(|resource| resource.kind == object.kind()) else {
        return Err(Error::new(format!(
            "cannot install {object}: the cluster has no such kind in {api_version}"
        ))
        .with_help(
            "add its CRD to the manifests, or list the kind under `omit` in the implementation file",
        ));
    };
    let root = if api_version.contains('/') { "apis" } else { "api" };
    let namespace = object.namespace().unwrap_or("default");
    let scope = if resource.namespaced { format!("namespaces/{namespace}/") } else { String::new() };
    Ok(format!("/{root}/{api_version}/{scope}{}", resource.name))
}

async fn apply_one(client: &Client, object: &Object, resources: &[APIResource]) -> Result<()> {
    let collection = collection(object, resources)?;
    // Creating costs the API server far less than applying, above all for large CRDs.
    let outcome =
        match send(client, Method::POST, &format!("{collection}?{FIELD_MANAGER}"), JSON, &object.0).await {
            Err(kube::Error::Api(status)) if status.code == 409 => {
                update(client, object, &format!("{collection}/{}?{FIELD_MANAGER}", object.name())).await
            }
            outcome => outcome,
        };
    outcome.map(drop).map_err(|error| api_error(format!("cannot install {object}"), &error))
}

/// An apply would keep the parts of a CRD or a list of webhooks that the new manifest has dropped.
async fn update(client: &Client, object: &Object, url: &str) -> kube::Result<String> {
    let part = if object.is_crd() { "spec" } else { "webhooks" };
    if object.is_crd() || object.is_webhook_configuration() {
        let replace = json!([{"op": "add", "path": format!("/{part}"), "value": object.0[part]}]);
        return send(client, Method::PATCH, url, "application/json-patch+json", &replace).await;
    }
    send(client, Method::PATCH, &format!("{url}&force=true"), "application/apply-patch+yaml", &object.0).await
}

async fn establish(client: &Client, crd: &Object) -> Result<()> {
    let spec = &crd.0["spec"];
    let mut versions = spec["versions"].as_array().into_iter().flatten();
    let Some(version) = versions.find(|version| version["served"] == true) else { return Ok(()) };
    let [group, version] = [&spec["group"], &version["name"]].map(|part| part.as_str().unwrap_or_default());

    // Discovery lists only established CRDs, and it is where controllers will look.
    until(&format!("{crd} to be served"), ESTABLISH_TIMEOUT, async || {
        let resources = served(client, &format!("{group}/{version}")).await?;
        let is_listed = resources.iter().any(|resource| spec["names"]["plural"] == resource.name);
        if is_listed { Ok(()) } else { Err(Error::new("discovery does not list it")) }
    })
    .await?;

    // For five seconds after a CRD is established, the API server holds each create for two seconds, so that its
    // peers can catch up. Ours has no peers, so the condition is dated back.
    let condition =
        |name| json!({"type": name, "status": "True", "lastTransitionTime": "2020-01-01T00:00:00Z"});
    let patch = json!({"status": {"conditions": [condition("NamesAccepted"), condition("Established")]}});
    let url = format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{}/status", crd.name());
    let patched = send(client, Method::PATCH, &url, "application/merge-patch+json", &patch).await;
    patched.map(drop).map_err(|error| api_error(format!("cannot update the status of {crd}"), &error))
}
