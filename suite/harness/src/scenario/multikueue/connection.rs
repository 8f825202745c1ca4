//! The manager's connection to one worker: a link, a Secret and a MultiKueueCluster, all the scenario's own.

use std::sync::Arc;

use batch_api::kueue::names::KUBECONFIG_KEY;
use batch_api::kueue::{
    ClusterSource, ConditionType, KubeConfig, LocationType, MultiKueueCluster, MultiKueueClusterSpec,
};
use clusters::{Link, LinkState};
use k8s_openapi::api::core::v1::Secret;

use crate::runner::{connectable_workers, guard_worker};
use crate::scenario::{Cluster, Handle, Scenario, is_true};
use crate::{Step, Stop};

pub struct Connection {
    pub secret: Handle<Secret>,
    pub cluster: Handle<MultiKueueCluster>,
    link: Arc<Link>,
}

impl Scenario {
    /// Connects the manager to a worker, and waits until the MultiKueueCluster is active.
    pub async fn connect(&self, worker: &Cluster) -> Step<Connection> {
        let name = worker.name().to_string();
        let link = self.link(worker).await?;
        let secret = self.kubeconfig_secret(&name, link.kubeconfig()).await?;
        let cluster = self.multikueue_cluster(&name).await?;
        cluster.eventually(is_true(ConditionType::Active)).await?;
        Ok(Connection { secret, cluster, link })
    }

    /// A path of its own from the manager's controller to the worker. The runner closes it.
    pub async fn link(&self, worker: &Cluster) -> Step<Arc<Link>> {
        let Cluster { session, scope, .. } = &self.manager;
        if !connectable_workers(scope.definition).contains(&worker.name()) {
            return Err(Stop::misuse(format!("it must need MultiKueue or have {} alone", worker.name())));
        }
        guard_worker(session, worker.name()).await?;
        let link = Arc::new(session.environment.link(worker.name()).await?);
        scope.state.lock().links.push(link.clone());
        Ok(link)
    }

    /// A Secret in the controller's namespace, for the MultiKueueCluster of the same name.
    pub async fn kubeconfig_secret(&self, name: &str, kubeconfig: &str) -> Step<Handle<Secret>> {
        let string_data = Some([(KUBECONFIG_KEY.to_owned(), kubeconfig.to_owned())].into());
        let mut secret = Secret { string_data, ..Secret::default() };
        secret.metadata.name = Some(self.manager.unique(name));
        secret.metadata.namespace = Some(self.settings().namespace.clone());
        self.manager.create(secret).await
    }

    /// A MultiKueueCluster that names the Secret of the same name.
    pub async fn multikueue_cluster(&self, name: &str) -> Step<Handle<MultiKueueCluster>> {
        let name = self.manager.unique(name);
        let kube_config = Some(KubeConfig { location: name.clone(), location_type: LocationType::Secret });
        let spec = MultiKueueClusterSpec {
            cluster_source: ClusterSource { kube_config, cluster_profile_ref: None },
        };
        self.manager.create(MultiKueueCluster::new(&name, spec)).await
    }
}

impl Connection {
    /// Resets open connections and refuses new ones.
    pub async fn cut(&self) -> Step {
        self.set(LinkState::Cut).await
    }

    /// Lets nothing through, and says nothing.
    pub async fn freeze(&self) -> Step {
        self.set(LinkState::Frozen).await
    }

    pub async fn heal(&self) -> Step {
        self.set(LinkState::Healthy).await
    }

    async fn set(&self, state: LinkState) -> Step {
        let Cluster { session, scope, .. } = self.cluster.cluster();
        if !session.environment.can_inject_faults() {
            return Err(Stop::Skipped("the suite injects no faults into existing clusters".to_owned()));
        }
        scope.state.lock().lost_a_worker = true;
        Ok(self.link.set(state).await?)
    }
}
