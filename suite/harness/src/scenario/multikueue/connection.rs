//! The manager's connection to one worker: a link, a Secret and a MultiKueueCluster, all the scenario's own.

use std::sync::Arc;
use std::time::Duration;

use clusters::{Link, LinkState};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use objects::kueue::names::KUBECONFIG_KEY;
use objects::kueue::{ConditionType, MultiKueueCluster, MultiKueueClusterSpec};
use tokio::time::Instant;

use crate::error::{Step, Stop};
use crate::expect::{is_false, is_true};
use crate::scenario::{Cluster, Handle, Scenario};

/// The longest `workerLostTimeout` that a scenario waits out.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Connection {
    pub secret: Handle<Secret>,
    pub cluster: Handle<MultiKueueCluster>,
    link: Arc<Link>,
}

/// A cut link that the manager has noticed.
pub struct Outage<'a> {
    connection: &'a Connection,
    began: Instant,
}

impl Scenario {
    /// Connects the manager to a worker, and waits until the MultiKueueCluster is active.
    pub async fn connect(&self, worker: &Cluster) -> Step<Connection> {
        let name = worker.name().to_string();
        let link = self.link(worker).await?;
        let secret = self.kubeconfig_secret(&name, link.kubeconfig()).await?;
        let cluster = self.multikueue_cluster(&name).await?;
        self.manager.set_up("MK-01", cluster.eventually(is_true(ConditionType::Active))).await?;
        Ok(Connection { secret, cluster, link })
    }

    /// A path of its own from the manager's controller to the worker. The runner closes it.
    pub async fn link(&self, worker: &Cluster) -> Step<Arc<Link>> {
        let Cluster { session, scope, .. } = &self.manager;
        if !scope.case.workers().contains(&worker.name()) {
            return Err(Stop::misuse(format!("it must need MultiKueue or have {} alone", worker.name())));
        }
        if !session.environment.reachable_workers().contains(&worker.name()) {
            return Err(Stop::Skipped(format!("the manager has no way to {}", worker.name())));
        }
        session.guard_worker(worker.name()).await?;
        let link = Arc::new(session.environment.link(worker.name(), &session.options.run_id).await?);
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
        let spec = MultiKueueClusterSpec::with_secret(&name);
        self.manager.create(MultiKueueCluster::new(&name, spec)).await
    }

    /// A MultiKueueCluster with this kubeconfig, which need not work.
    pub async fn worker_with(&self, name: &str, kubeconfig: &str) -> Step<Handle<MultiKueueCluster>> {
        self.kubeconfig_secret(name, kubeconfig).await?;
        self.multikueue_cluster(name).await
    }

    /// `workerLostTimeout`, for a scenario that waits it out. Skips the scenario if that would take minutes.
    pub fn short_lost_timeout(&self) -> Step<Duration> {
        let timeout = self.settings().worker_lost_timeout;
        if timeout > LONGEST_TIMEOUT {
            return Err(Stop::Skipped(format!("workerLostTimeout is longer than {LONGEST_TIMEOUT:?}")));
        }
        Ok(timeout)
    }
}

impl Cluster {
    /// The barrier before a worker's state changes back: the controller has read the `Active` that it last wrote.
    ///
    /// Upstream skips a write if its stale cache already shows the new state, and never looks again: see STR-16.
    pub async fn await_cluster_cache(&self) -> Step {
        let name = self.unique(&format!("sentinel-{}", self.scope.state.lock().outside.len()));
        let sentinel =
            self.create(MultiKueueCluster::new(&name, MultiKueueClusterSpec::with_secret(&name))).await?;
        self.set_up("MK-01", sentinel.eventually(is_false(ConditionType::Active))).await?;
        sentinel.delete().await
    }
}

impl Handle<Secret> {
    /// Makes `kubeconfig` the Secret's only value, under `key`.
    pub async fn store(&self, key: &str, kubeconfig: &str) -> Step {
        let data = [(key.to_owned(), ByteString(kubeconfig.into()))];
        self.edit(|secret| secret.data = Some(data.clone().into())).await.map(drop)
    }
}

impl Connection {
    /// The name of the MultiKueueCluster, as `clusterName` shows it.
    pub fn name(&self) -> &str {
        self.cluster.name()
    }

    pub fn kubeconfig(&self) -> &str {
        self.link.kubeconfig()
    }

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

    /// Cuts the link, and waits until the MultiKueueCluster is inactive.
    pub async fn interrupt(&self) -> Step<Outage<'_>> {
        let began = Instant::now();
        self.cut().await?;
        let manager = self.cluster.cluster();
        manager.set_up("MK-17", self.cluster.eventually(is_false(ConditionType::Active))).await?;
        manager.await_cluster_cache().await?;
        Ok(Outage { connection: self, began })
    }

    /// Heals the link and waits until the MultiKueueCluster is active. A comment added to the kubeconfig ends
    /// the implementation's backoff, for scenarios whose subject is not the reconnection itself.
    pub async fn reconnect(&self) -> Step {
        self.heal().await?;
        let version = self.secret.get().await?.metadata.resource_version.unwrap_or_default();
        self.secret.store(KUBECONFIG_KEY, &format!("{}\n# {version}\n", self.kubeconfig())).await?;
        let active = self.cluster.eventually(is_true(ConditionType::Active));
        self.cluster.cluster().set_up("MK-03", active).await.map(drop)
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

impl Outage<'_> {
    /// Reconnects. If the machine was too slow to do so within `limit`, the scenario has no verdict.
    pub async fn end_within(self, limit: Duration) -> Step {
        self.connection.reconnect().await?;
        let lasted = self.began.elapsed();
        if lasted >= limit {
            return Err(Stop::Inconclusive(format!(
                "an outage meant to last under {limit:?} took {lasted:.1?}"
            )));
        }
        Ok(())
    }
}
