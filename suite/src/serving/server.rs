//! What a Deployment and a StatefulSet have in common, and how a scenario builds and runs one.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{PodSpec, PodTemplateSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::prelude::*;

const SELECTOR: &str = "app";
const TOUCHED: &str = "touched";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum ServerKind {
    Deployment,
    StatefulSet,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Server {
    api_version: String,
    kind: ServerKind,
    pub metadata: ObjectMeta,
    pub spec: ServerSpec,
    #[serde(default)]
    pub status: ServerStatus,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ServerSpec {
    pub replicas: i32,
    selector: LabelSelector,
    pub template: PodTemplateSpec,
    #[serde(skip_serializing_if = "Option::is_none")]
    pod_management_policy: Option<String>,
}

/// Kubernetes' own controllers write this, and leave out a count of zero.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ServerStatus {
    pub replicas: i32,
    pub ready_replicas: i32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current_revision: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub update_revision: Option<String>,
}

/// A server that is yet to be created.
#[derive(Clone)]
pub(super) struct ServerDraft(Server);

impl ServerKind {
    /// Skips the scenario unless this kind is claimed.
    pub fn is_needed(self, cx: &Scenario) -> Step {
        cx.needs(format!("{self:?}s").parse().map_err(Stop::misuse)?)
    }

    /// An unqueued `server` whose Pods each request one millicore.
    pub fn build(self, replicas: i32) -> ServerDraft {
        let labels = Some(BTreeMap::from([(SELECTOR.to_owned(), "server".to_owned())]));
        let mut template = pod_template();
        template.metadata.get_or_insert_default().labels.clone_from(&labels);
        template.spec.get_or_insert_default().restart_policy = Some("Always".to_owned());
        let selector = LabelSelector { match_labels: labels, match_expressions: None };
        ServerDraft(Server {
            api_version: "apps/v1".to_owned(),
            kind: self,
            metadata: ObjectMeta { name: Some("server".to_owned()), ..ObjectMeta::default() },
            spec: ServerSpec { replicas, selector, template, pod_management_policy: None },
            status: ServerStatus::default(),
        })
    }
}

impl ServerDraft {
    pub fn edit(mut self, change: impl FnOnce(&mut Server)) -> Self {
        change(&mut self.0);
        self
    }

    pub fn label(self, key: &str, value: &str) -> Self {
        self.edit(|server| server.set_label(key, Some(value)))
    }

    pub fn queue(self, queue: impl AsRef<str>) -> Self {
        self.label(names::QUEUE_NAME_LABEL, queue.as_ref())
    }

    /// A StatefulSet then creates all its Pods at once, and not each when the one before is ready.
    pub fn parallel(self) -> Self {
        self.edit(|server| server.spec.pod_management_policy = Some("Parallel".to_owned()))
    }
}

impl Creatable for ServerDraft {
    type Object = Server;

    fn into_objects(mut self, workload_image: &str) -> (Server, Vec<Value>) {
        self.0.pod_spec().containers[0].image = Some(workload_image.to_owned());
        (self.0, Vec::new())
    }
}

impl Server {
    pub fn set_label(&mut self, key: &str, value: Option<&str>) {
        let labels = self.metadata.labels.get_or_insert_default();
        labels.remove(key);
        labels.extend(value.map(|value| (key.to_owned(), value.to_owned())));
    }

    fn queue(&self) -> Option<&String> {
        self.metadata.labels.as_ref()?.get(names::QUEUE_NAME_LABEL)
    }

    pub fn pod_spec(&mut self) -> &mut PodSpec {
        self.spec.template.spec.get_or_insert_default()
    }

    pub fn annotate_template(&mut self, key: &str, value: &str) {
        let meta = self.spec.template.metadata.get_or_insert_default();
        meta.annotations.get_or_insert_default().insert(key.to_owned(), value.to_owned());
    }

    /// What `kubectl rollout restart` does. The new Pods are [`revised`].
    pub fn revise(&mut self) {
        self.annotate_template("revision", "second");
    }

    /// What queueing writes in it, for a snapshot.
    pub fn contract(&self) -> String {
        let (queue, template) = (self.queue(), &self.spec.template);
        let gates = template.spec.as_ref().map(|spec| &spec.scheduling_gates);
        yaml(
            &json!({ "queue": queue, "replicas": self.spec.replicas, "template": template.metadata, "gates": gates }),
        )
    }
}

pub(super) fn revised() -> Expect<Pod> {
    has_annotation("revision", "second")
}

pub(super) fn ready(replicas: i32) -> Expect<Server> {
    has("readyReplicas", |server: &Server| server.status.ready_replicas, replicas)
}

/// The Pods of every revision.
pub(super) fn pods(server: &Handle<Server>) -> Set<Pod> {
    server.cluster().labelled(SELECTOR, server.name())
}

pub(super) async fn scale(server: &Handle<Server>, replicas: i32) -> Step {
    server.edit(|server| server.spec.replicas = replicas).await.map(drop)
}

/// Whether it has joined the group of its StatefulSet.
pub(super) fn is_member() -> Expect<Pod> {
    has_annotation(names::ROLE_HASH_ANNOTATION, names::MAIN_POD_SET)
}

/// Creates a queued StatefulSet that has replicas, and returns once it has a Workload.
///
/// Upstream never returns to a Pod that it has seen before its StatefulSet, so a Pod that has yet to join is touched.
pub(super) async fn submit(cluster: &Cluster, draft: ServerDraft) -> Step<Handle<Server>> {
    let server = cluster.create(draft).await?;
    cluster.set_up("SRV-09", server.workload().eventually(exists())).await?;
    for pod in pods(&server).get().await?.iter().filter(|pod| !is_member().holds(pod)) {
        let pod = cluster.find::<Pod>(pod.metadata.name.as_deref().unwrap_or_default());
        pod.set_label(TOUCHED, "yes").await?;
        pod.edit(|pod| drop(pod.metadata.labels.get_or_insert_default().remove(TOUCHED))).await?;
    }
    Ok(server)
}

/// Waits for a Pod that is free to start, and has it run.
pub(super) async fn run_next(server: &Handle<Server>) -> Step<Handle<Pod>> {
    let pod = pods(server).one(ungated().and(in_phase(Phase::Pending)).and(active())).await?;
    pod.run().await?;
    Ok(pod)
}

/// Creates a server, and returns once all its Pods, which come oldest first, run and are ready.
pub(super) async fn serve(cx: &Scenario, draft: ServerDraft) -> Step<(Handle<Server>, Vec<Handle<Pod>>)> {
    let (kind, replicas) = (draft.0.kind, draft.0.spec.replicas);
    let relies_on = if kind == ServerKind::Deployment { "SRV-05" } else { "SRV-09" };
    let is_group = kind == ServerKind::StatefulSet && draft.0.queue().is_some();
    let start = async {
        let server =
            if is_group { submit(&cx.manager, draft).await? } else { cx.manager.create(draft).await? };
        let mut running = Vec::new();
        for _ in 0..replicas {
            running.push(run_next(&server).await?);
        }
        server.eventually(ready(replicas)).await?;
        Ok((server, running))
    };
    cx.manager.set_up(relies_on, start).await
}
