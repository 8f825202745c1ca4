//! One cluster, as one scenario sees it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use clusters::{ClusterName, Feature, OWNED_LABEL};
use report::Claim;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::api::{Persist, Resource, Rest, metadata_text, revision};
use crate::error::{SetUp, Step, Stop};
use crate::history::{Query, Select};
use crate::kinds::Kind;
use crate::session::{ClusterState, Scope, Session};

/// Between two looks at something that cannot be watched, such as a webhook's cache.
const PROBE_PAUSE: Duration = Duration::from_millis(40);

/// A cluster and a namespace in it. The namespace is created by the first write that needs it.
#[derive(Clone)]
pub struct Cluster {
    pub(crate) session: Arc<Session>,
    pub(crate) scope: Arc<Scope>,
    name: ClusterName,
    namespace: String,
    namespace_labels: BTreeMap<String, String>,
}

impl Cluster {
    pub(super) fn new(session: &Arc<Session>, scope: &Arc<Scope>, name: ClusterName) -> Self {
        let namespace_labels = session.options.namespace_labels.clone();
        Self {
            session: session.clone(),
            scope: scope.clone(),
            name,
            namespace: scope.name.clone(),
            namespace_labels,
        }
    }

    pub fn name(&self) -> ClusterName {
        self.name
    }

    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// The name that a cluster-scoped object of this scenario must have. Snapshots show only `name`.
    pub fn unique(&self, name: &str) -> String {
        format!("{}-{name}", self.scope.name)
    }

    /// The same cluster, in a further namespace of this scenario.
    pub fn other_namespace(&self, name: &str) -> Self {
        Self { namespace: self.unique(name), ..self.clone() }
    }

    /// Gives the namespace a label, if it is yet to be created.
    pub fn with_namespace_label(mut self, key: &str, value: &str) -> Self {
        self.namespace_labels.insert(key.to_owned(), value.to_owned());
        self
    }

    /// Creates the namespace now, for an object that a controller is to put there.
    pub async fn create_namespace(&self) -> Step {
        let mut existing = self.scope.namespaces.lock().await;
        let key = (self.name, self.namespace.clone());
        if existing.contains(&key) {
            return Ok(());
        }
        let cluster = self.state()?;
        let mut labels = self.namespace_labels.clone();
        labels.insert(OWNED_LABEL.to_owned(), self.session.options.run_id.clone());
        let namespace = json!({"metadata": {"name": self.namespace, "labels": labels}});
        let created = cluster.rest.create(Resource::Namespace, &namespace, Persist::Yes).await;
        created.map_err(|stop| Stop::Inconclusive(stop.to_string()))?;
        existing.insert(key);
        self.session.watch_namespace(&self.scope, self.name, &self.namespace).await?;
        cluster.nodes.prepare_namespace(&cluster.rest, &self.namespace).await?;
        self.await_known_namespace().await
    }

    pub(crate) async fn has_namespace(&self) -> bool {
        self.scope.namespaces.lock().await.contains(&(self.name, self.namespace.clone()))
    }

    pub(crate) fn state(&self) -> Step<&ClusterState> {
        self.session.cluster(self.name)
    }

    pub(crate) fn rest(&self) -> Step<&Rest> {
        self.session.rest(self.name)
    }

    pub(crate) fn deadline(&self) -> Instant {
        self.session.deadline()
    }

    pub(crate) fn needs(&self, feature: Feature) -> Step {
        if self.session.environment.implementation().features.contains(&feature) {
            return Ok(());
        }
        Err(Stop::Unclaimed(Claim::Feature(feature.to_string())))
    }

    pub(crate) fn queues(&self, kind: Kind) -> Step {
        kind.missing_claim(self.session.environment.implementation())
            .map_or(Ok(()), |it| Err(Stop::Unclaimed(it)))
    }

    /// Takes a step that prepares a scenario, and that relies on the requirement with this id.
    ///
    /// Once such a step has worked, a later one can fail only through what the scenario has done since.
    pub async fn set_up<T>(&self, relies_on: &'static str, step: impl Future<Output = Step<T>>) -> Step<T> {
        let has_worked = self.scope.state.lock().relied_on.contains(relies_on);
        let outcome = Box::pin(step).await;
        if outcome.is_ok() {
            self.scope.state.lock().relied_on.insert(relies_on);
        }
        if has_worked { outcome } else { outcome.set_up(relies_on) }
    }

    pub(crate) fn query(&self, resource: Resource, select: Select) -> Query {
        let namespace = resource.is_namespaced.then(|| self.namespace.clone());
        Query { cluster: self.name, resource, namespace, select }
    }

    /// The same namespace on another cluster.
    pub(crate) fn moved_to(&self, name: ClusterName) -> Self {
        Self { name, ..self.clone() }
    }

    /// Repeats `look` while it fails, for the few states that no watch shows.
    pub(crate) async fn probe<T>(&self, look: impl AsyncFn() -> Step<T>) -> Step<T> {
        let deadline = self.deadline();
        loop {
            match look().await {
                Err(Stop::Failed { .. } | Stop::Refused { .. }) if Instant::now() < deadline => {
                    tokio::time::sleep(PROBE_PAUSE).await;
                }
                outcome => return outcome,
            }
        }
    }

    /// Waits until the history holds this reply, so that nothing older can satisfy a later wait.
    pub(crate) async fn await_version(&self, resource: Resource, object: &Value) -> Step {
        if !self.state()?.recorded.contains(&resource) {
            return Ok(());
        }
        let (uid, wanted) = (metadata_text(object, "uid"), revision(object));
        let shown = self
            .scope
            .journal
            .wait(self.deadline(), &mut |versions| {
                versions
                    .iter()
                    .rev()
                    .any(|seen| seen.uid() == uid && (seen.revision >= wanted || seen.deleted))
            })
            .await;
        if shown { Ok(()) } else { Err(self.lagging_watch(resource)) }
    }

    pub(crate) fn lagging_watch(&self, resource: Resource) -> Stop {
        Stop::Inconclusive(format!("the watch of each {resource} on {} does not keep up", self.name))
    }
}
