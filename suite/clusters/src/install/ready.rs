//! Waiting for what cannot be watched: a port, a health check, a webhook.

use std::time::Duration;

use http::Method;
use kube::Client;
use serde_json::json;
use tokio::time::{Instant, sleep, timeout_at};

use super::{JSON, api_error, send};
use crate::error::{Error, Result};

/// How long controllers that were ready may take to show that they still are.
pub(crate) const HEALTH_TIMEOUT: Duration = Duration::from_secs(20);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Repeats `attempt` until it succeeds. `what` completes "waiting for", and the last error becomes the cause.
pub(crate) async fn until<T>(
    what: &str,
    timeout: Duration,
    mut attempt: impl AsyncFnMut() -> Result<T>,
) -> Result<T> {
    let deadline = Instant::now() + timeout;
    let mut last = Error::new("there was no answer");
    while Instant::now() < deadline {
        match timeout_at(deadline, attempt()).await {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(error)) => last = error,
            Err(_) => break,
        }
        sleep(POLL_INTERVAL).await;
    }
    Err(Error::new(format!("gave up waiting for {what} after {}", humantime::format_duration(timeout)))
        .caused_by(&last))
}

/// Whether the API server reaches the webhooks for Jobs, JobSets and Kueue's objects, by one dry run of each.
///
/// A refusal is an answer. So is "no such kind": the implementation then has no webhook for it.
pub(crate) async fn webhooks_answer(client: &Client) -> Result<()> {
    let metadata =
        json!({"name": "batch-conformance-probe", "labels": {"kueue.x-k8s.io/queue-name": "probe"}});
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "main", "image": "none"}]});
    let job = json!({"template": {"spec": pod}});
    let job_set = json!({"replicatedJobs": [{"name": "main", "template": {"spec": job}}]});
    let probes = [
        ("batch/v1", "Job", "namespaces/default/jobs", job),
        ("jobset.x-k8s.io/v1alpha2", "JobSet", "namespaces/default/jobsets", job_set),
        ("kueue.x-k8s.io/v1beta2", "ResourceFlavor", "resourceflavors", json!({})),
    ];
    for (api_version, kind, collection, spec) in probes {
        let object = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec});
        let url = format!("/apis/{api_version}/{collection}?dryRun=All");
        match send(client, Method::POST, &url, JSON, &object).await {
            Ok(_) => {}
            Err(kube::Error::Api(status)) if status.code < 500 => {}
            Err(error) => return Err(api_error(format!("a dry run of a {kind} failed"), &error)),
        }
    }
    Ok(())
}
