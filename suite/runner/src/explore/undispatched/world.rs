//! Carries out the steps. One that needs a feature which is not claimed does nothing.

use std::collections::BTreeMap;

use harness::{
    AnyJob, Cluster, Feature, Flavor, Handle, Kind, Queue, RACK, Result, Scenario, Step, Stop, count,
    lacks_label, pod_template,
};
use k8s_openapi::api::apps::v1::{Deployment, DeploymentSpec};
use k8s_openapi::api::core::v1::{Node, Pod};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use objects::kueue::names::{HOSTNAME_LABEL, QUEUE_NAME_LABEL, REQUIRED_TOPOLOGY_ANNOTATION};

use super::walk::{Action, MOST_PODS, NODES, QUEUES};
use crate::explore::settle::{every_job_ends, let_all_succeed, no_quota_is_held, nothing_is_left, remove};
use crate::explore::steering::{end_pod, runnable_pod, unless_gone};

const PODS_PER_NODE: i64 = 2;
const SERVER: &str = "server";

pub(crate) struct World {
    /// In a namespace that the dispatched jobs do not use.
    cluster: Cluster,
    queues: Vec<Queue>,
    /// Empty unless topology is claimed, and the cluster has no real nodes.
    nodes: Vec<Handle<Node>>,
    server: Option<Handle<Deployment>>,
    jobs: Vec<Handle<AnyJob>>,
}

impl World {
    pub(crate) async fn create(cx: &Scenario) -> Result<Self> {
        let cluster = cx.manager.other_namespace("undispatched");
        let claims = |feature| cx.needs(feature).is_ok();
        let nodes = if claims(Feature::TOPOLOGY) { racks(&cluster).await? } else { Vec::new() };
        let mut queues = Vec::new();
        for name in QUEUES {
            let flavor = if nodes.is_empty() { Flavor::pool(0) } else { cluster.site_flavor() };
            let queue = cluster.queue().named(name).flavor(flavor.millicpu(MOST_PODS.into()));
            // They borrow and never preempt, since upstream can then give away what a victim holds (STR-50).
            queues.push(if claims(Feature::COHORTS) { queue.cohort("both") } else { queue }.create().await?);
        }
        let server =
            if claims(Feature::DEPLOYMENTS) { Some(cluster.create(server(&queues[0])).await?) } else { None };
        Ok(Self { cluster, queues, nodes, server, jobs: Vec::new() })
    }

    pub(crate) async fn apply(&mut self, action: Action) -> Result {
        match action {
            Action::Submit { job, queue, pods } => {
                let mut draft = Kind::Job.build(&format!("gang{job}")).queue(&self.queues[queue]).pods(pods);
                if !self.nodes.is_empty() {
                    draft = draft.pod_annotation(REQUIRED_TOPOLOGY_ANNOTATION, RACK);
                }
                self.jobs.push(self.cluster.create(draft).await?);
            }
            Action::Delete { job } => unless_gone(&self.jobs[job], self.jobs[job].delete()).await?,
            Action::SetActive { job, active } => {
                unless_gone(&self.jobs[job], self.jobs[job].workload().set_active(active)).await?;
            }
            Action::EndPod { outcome } => {
                let pods =
                    self.cluster.all::<Pod>().at_least(0, runnable_pod().and(lacks_label(SERVER))).await?;
                if let Some(pod) = pods.first() {
                    end_pod(pod, outcome).await?;
                }
            }
            Action::Scale { replicas } => {
                if let Some(server) = &self.server {
                    server.edit(|it| it.spec.replicas = Some(replicas)).await?;
                }
            }
            Action::SetQuota { queue, pods } => self.queues[queue].set_millicpu(0, pods.into()).await?,
            Action::SetCordon { node, cordoned } => {
                if let Some(node) = self.nodes.get(node) {
                    node.edit(|it| it.spec.get_or_insert_default().unschedulable = Some(cordoned)).await?;
                }
            }
        }
        Ok(())
    }

    pub(crate) async fn settle(&mut self) -> Result {
        let uncordon = (0..NODES.len()).map(|node| Action::SetCordon { node, cordoned: false });
        let refill = (0..QUEUES.len()).map(|queue| Action::SetQuota { queue, pods: MOST_PODS });
        let reactivate = (0..self.jobs.len()).map(|job| Action::SetActive { job, active: true });
        for action in uncordon.chain(refill).chain(reactivate).chain([Action::Scale { replicas: 0 }]) {
            self.apply(action).await?;
        }
        self.cluster.labelled::<Pod>(SERVER, SERVER).eventually(count(0)).await?;
        every_job_ends(&self.cluster, &self.jobs, let_all_succeed(&self.cluster, &[])).await?;
        no_quota_is_held(&self.queues).await?;
        remove(&self.jobs).await?;
        nothing_is_left(&self.cluster, &[Kind::Job]).await
    }
}

async fn racks(cluster: &Cluster) -> Step<Vec<Handle<Node>>> {
    let mut nodes = Vec::new();
    for name in NODES {
        match cluster.add_node(cluster.node(name, PODS_PER_NODE)).await {
            Err(Stop::Skipped(_)) => return Ok(Vec::new()),
            node => nodes.push(node?),
        }
    }
    cluster.create(cluster.topology(&[RACK, HOSTNAME_LABEL])).await?;
    Ok(nodes)
}

/// Its Pods take quota and room, and are never run.
fn server(queue: &Queue) -> Deployment {
    let one_label = |key: &str, value: &str| Some(BTreeMap::from([(key.to_owned(), value.to_owned())]));
    let mut template = pod_template();
    template.metadata.get_or_insert_default().labels = one_label(SERVER, SERVER);
    template.spec.get_or_insert_default().restart_policy = Some("Always".to_owned());
    let selector = LabelSelector { match_labels: one_label(SERVER, SERVER), match_expressions: None };
    let labels = one_label(QUEUE_NAME_LABEL, queue.as_ref());
    Deployment {
        metadata: ObjectMeta { name: Some(SERVER.to_owned()), labels, ..ObjectMeta::default() },
        spec: DeploymentSpec { replicas: Some(0), selector, template, ..DeploymentSpec::default() },
        status: None,
    }
}
