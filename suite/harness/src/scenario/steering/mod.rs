//! Steers Pods, with or without a kubelet. A Pod stays unbound until its scenario steers it.

pub(crate) mod real;
pub(crate) mod simulated;

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Pod;

use super::any_job::{gates, phase};
use super::{Handle, Phase, has, in_phase};
use crate::api::Rest;
use crate::{Step, Stop};

/// No scheduler answers to this name, so the suite decides when a Pod is bound.
pub(crate) const SCHEDULER: &str = "batch-conformance";

pub type NodeLabel = (&'static str, &'static str);

// The labels of the suite's nodes. A kubelet rejects a Pod that selects anything else.
pub const POOL: NodeLabel = ("batch-conformance/pool", "a");
pub const ZONE: NodeLabel = ("batch-conformance/zone", "a");
pub const TIER: NodeLabel = ("batch-conformance/tier", "a");

type Labels = BTreeMap<String, String>;

/// The nodes of a cluster on which the suite may run Pods.
pub(crate) struct Nodes {
    pub(crate) are_real: bool,
    labels_by_name: Vec<(String, Labels)>,
}

impl Nodes {
    pub(crate) async fn prepare(rest: &Rest, are_real: bool, run_id: &str) -> Step<Self> {
        let labels_by_name = if are_real {
            real::usable_nodes(rest).await?
        } else {
            vec![simulated::create_node(rest, run_id).await?]
        };
        Ok(Self { are_real, labels_by_name })
    }

    pub(crate) async fn prepare_namespace(&self, rest: &Rest, namespace: &str) -> Step {
        if self.are_real { real::create_service_account(rest, namespace).await } else { Ok(()) }
    }

    fn choose(&self, pod: &Pod) -> Step<&str> {
        let selector = pod.spec.as_ref().and_then(|spec| spec.node_selector.clone()).unwrap_or_default();
        let fits = |labels: &Labels| selector.iter().all(|(key, value)| labels.get(key) == Some(value));
        if let Some((name, _)) = self.labels_by_name.iter().find(|(_, labels)| fits(labels)) {
            return Ok(name);
        }
        let is_ours = |labels: &Labels| labels.contains_key(POOL.0);
        let problem = format!("no usable node matches the Pod's nodeSelector {selector:?}");
        // On the suite's own nodes, everything that a scenario asks for is there.
        let has_our_nodes = self.labels_by_name.iter().any(|(_, labels)| is_ours(labels));
        Err(if has_our_nodes { Stop::failed(problem) } else { Stop::Skipped(problem) })
    }
}

impl Handle<Pod> {
    /// Waits until it has no gate, binds it, and returns once it is running and ready.
    pub async fn run(&self) -> Step {
        let pod = self.bound().await?;
        if !self.cluster.site()?.nodes.are_real {
            return simulated::set_phase(&pod, Phase::Running).await;
        }
        real::await_running(&pod).await
    }

    /// Binds it if need be, and returns once it has succeeded.
    pub async fn succeed(&self) -> Step {
        self.end(Phase::Succeeded).await
    }

    /// Binds it if need be, and returns once it has failed.
    pub async fn fail(&self) -> Step {
        self.end(Phase::Failed).await
    }

    /// Has it run, and stay running through a deletion until it is ended or its grace period is over.
    ///
    /// Any other running Pod fails as soon as it is deleted.
    pub async fn linger(&self) -> Step {
        self.run().await?;
        let pod = self.pin().await?;
        let uid = pod.current().await?.uid().to_owned();
        self.cluster.scope.state.lock().lingering.insert(uid);
        if self.cluster.site()?.nodes.are_real { real::linger(&pod).await } else { Ok(()) }
    }

    /// The API server's answer to binding it now, gated or not.
    pub async fn bind(&self) -> Step {
        let site = self.cluster.site()?;
        let pod = self.eventually(super::exists()).await?;
        site.rest.bind(&self.target().await?, site.nodes.choose(&pod)?).await
    }

    pub(crate) async fn end(&self, outcome: Phase) -> Step {
        let pod = self.bound().await?;
        if self.cluster.site()?.nodes.are_real {
            real::end(&pod, outcome).await?;
        } else {
            simulated::set_phase(&pod, outcome).await?;
        }
        pod.first(in_phase(outcome)).await.map(drop)
    }

    async fn bound(&self) -> Step<Self> {
        let pod = self.pin().await?;
        let is_bound = |pod: &Pod| pod.spec.as_ref().is_some_and(|spec| spec.node_name.is_some());
        let ungated = pod.eventually(has("gates", |pod: &Pod| gates(pod).join(" "), String::new())).await?;
        if matches!(phase(&ungated), Phase::Succeeded | Phase::Failed) {
            return Err(Stop::failed(format!("{} has already ended", pod.query)));
        }
        if !is_bound(&ungated) {
            pod.bind().await?;
            pod.first(has("bound", is_bound, true)).await?;
        }
        Ok(pod)
    }
}
