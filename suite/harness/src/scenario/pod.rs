//! Steers Pods, with or without a kubelet. A Pod stays unbound until its scenario steers it.

use k8s_openapi::api::core::v1::Pod;

use super::container;
use super::handle::Handle;
use crate::error::{Step, Stop};
use crate::expect::{exists, has, in_phase};
use crate::kinds::{Phase, gates, phase};
use crate::session::kubelet;

impl Handle<Pod> {
    /// Waits until it has no gate, binds it, and returns once it is running and ready.
    pub async fn run(&self) -> Step {
        let pod = self.bound().await?;
        if !self.cluster.state()?.nodes.are_real {
            return pod.set_phase(Phase::Running).await;
        }
        container::await_running(&pod).await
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
        if self.cluster.state()?.nodes.are_real { container::linger(&pod).await } else { Ok(()) }
    }

    /// The API server's answer to binding it now, gated or not.
    pub async fn bind(&self) -> Step {
        let cluster = self.cluster.state()?;
        let pod = self.eventually(exists()).await?;
        cluster.rest.bind(&self.target().await?, cluster.nodes.choose(&pod)?).await
    }

    pub(crate) async fn end(&self, outcome: Phase) -> Step {
        let pod = self.bound().await?;
        if self.cluster.state()?.nodes.are_real {
            container::end(&pod, outcome).await?;
        } else {
            pod.set_phase(outcome).await?;
        }
        pod.first(in_phase(outcome)).await.map(drop)
    }

    async fn set_phase(&self, phase: Phase) -> Step {
        self.edit_status(|pod| kubelet::enter(pod, phase)).await.map(drop)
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
