//! One cluster, as one scenario sees it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use batch_api::kueue::names::QUEUE_NAME_LABEL;
use clusters::{ClusterName, Feature, OWNED_LABEL};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::query::Select;
use super::{Expect, Handle, Query, Scope, Set, scope_of};
use crate::api::{Object, Persist, Resource, Rest, Target, metadata_text, revision, typed, untyped};
use crate::session::{Session, Site};
use crate::{Step, Stop};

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

/// An object, or a builder of one.
pub trait Creatable {
    type Object: Object;

    fn into_object(self, workload_image: &str) -> Self::Object;
}

impl<K: Object> Creatable for K {
    type Object = K;

    fn into_object(self, _: &str) -> K {
        self
    }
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

    /// Creates the object. The handle's `reply()` is the API server's answer.
    pub async fn create<C: Creatable>(&self, object: C) -> Step<Handle<C::Object>> {
        let (resource, reply) = self.submit(self.json_of(object)?, Persist::Yes).await?;
        let target = Target::of(resource, &reply);
        let query = Query {
            cluster: self.name,
            resource,
            namespace: target.namespace,
            select: Select::Name(target.name),
        };
        Handle::created(self.clone(), query, &reply)
    }

    /// What the API server and the webhooks would make of the object.
    pub async fn dry_run<C: Creatable>(&self, object: C) -> Step<C::Object> {
        typed(&self.submit(self.json_of(object)?, Persist::DryRun).await?.1)
    }

    /// Repeats a dry run until its reply is as expected: the barrier for a webhook that reads a cache.
    pub async fn dry_run_until<C: Creatable>(&self, object: C, expect: Expect<C::Object>) -> Step<C::Object> {
        let json = self.json_of(object)?;
        self.probe(async || {
            let reply = typed(&self.submit(json.clone(), Persist::DryRun).await?.1)?;
            expect.check(&format!("The reply to a dry run on {}", self.name), &reply)?;
            Ok(reply)
        })
        .await
    }

    /// The object of this name, which need not exist yet.
    pub fn find<K: Object + kube::Resource<DynamicType = ()>>(&self, name: &str) -> Handle<K> {
        Handle::new(self.clone(), self.query(Resource::of::<K>(), Select::Name(name.to_owned())))
    }

    /// Every object of this kind in the namespace.
    pub fn all<K: Object + kube::Resource<DynamicType = ()>>(&self) -> Set<K> {
        Set::new(self.clone(), self.query(Resource::of::<K>(), Select::All))
    }

    /// Every object of this kind in the namespace that has this label.
    pub fn labelled<K: Object + kube::Resource<DynamicType = ()>>(&self, key: &str, value: &str) -> Set<K> {
        Set::new(
            self.clone(),
            self.query(Resource::of::<K>(), Select::Label(key.to_owned(), value.to_owned())),
        )
    }

    /// Creates the namespace now, for an object that a controller is to put there.
    pub async fn create_namespace(&self) -> Step {
        let mut existing = self.scope.namespaces.lock().await;
        let key = (self.name, self.namespace.clone());
        if existing.contains(&key) {
            return Ok(());
        }
        let site = self.site()?;
        let mut labels = self.namespace_labels.clone();
        labels.insert(OWNED_LABEL.to_owned(), self.session.options.run_id.clone());
        let namespace = json!({"metadata": {"name": self.namespace, "labels": labels}});
        let created = site.rest.create(Resource::Namespace, &namespace, Persist::Yes).await;
        created.map_err(|stop| Stop::Inconclusive(stop.to_string()))?;
        existing.insert(key);
        site.nodes.prepare_namespace(&site.rest, &self.namespace).await
    }

    pub(crate) fn site(&self) -> Step<&Site> {
        self.session.sites.get(&self.name).ok_or_else(|| Stop::Skipped(format!("there is no {}", self.name)))
    }

    pub(crate) fn rest(&self) -> Step<&Rest> {
        Ok(&self.site()?.rest)
    }

    pub(crate) fn deadline(&self) -> Instant {
        Instant::now() + self.session.options.patience
    }

    pub(crate) fn needs(&self, feature: Feature) -> Step {
        if self.session.environment.implementation().features.contains(&feature) {
            return Ok(());
        }
        Err(Stop::Skipped(format!("{feature} is not claimed or not installed")))
    }

    pub(crate) fn query(&self, resource: Resource, select: Select) -> Query {
        let namespace = resource.is_namespaced().then(|| self.namespace.clone());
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
        if !self.site()?.recorded.contains(&resource) {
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

    fn json_of<C: Creatable>(&self, object: C) -> Step<Value> {
        untyped(&object.into_object(self.session.environment.workload_image()))
    }

    async fn submit(&self, mut object: Value, persist: Persist) -> Step<(Resource, Value)> {
        let resource = Resource::named(object["kind"].as_str().unwrap_or_default())?;
        implied_features(resource, &object).into_iter().try_for_each(|feature| self.needs(feature))?;
        if self.name == ClusterName::Manager && Resource::JOBS.contains(&resource) {
            self.scope.state.lock().kinds_sent.insert(resource);
        }
        object["metadata"]["labels"][OWNED_LABEL] = self.session.options.run_id.clone().into();
        if resource.is_namespaced() && object["metadata"]["namespace"].is_null() {
            object["metadata"]["namespace"] = self.namespace.clone().into();
        }
        let target = Target::of(resource, &object);
        if target.namespace.as_ref() == Some(&self.namespace) {
            self.create_namespace().await?;
        } else if scope_of(&target.name) != Some(&self.scope.name) {
            return Err(Stop::misuse(format!("{target} is outside its namespace: name it with `unique`")));
        } else if persist == Persist::Yes {
            self.scope.state.lock().outside.push((self.name, target));
        }
        let reply = self.create_once_namespace_is_known(resource, &object, persist).await?;
        if persist == Persist::Yes {
            self.await_version(resource, &reply).await?;
        }
        Ok((resource, reply))
    }

    /// A webhook may read namespaces from a cache, which no requirement obliges to be instant.
    async fn create_once_namespace_is_known(
        &self,
        resource: Resource,
        object: &Value,
        persist: Persist,
    ) -> Step<Value> {
        let unknown = format!("\"{}\" not found", self.namespace);
        self.probe(async || match self.rest()?.create(resource, object, persist).await {
            Err(stop) if stop.to_string().contains(&unknown) => Err(stop),
            answer => Ok(answer),
        })
        .await?
    }
}

/// The features without which this object means nothing to the implementation.
fn implied_features(resource: Resource, object: &Value) -> Vec<Feature> {
    let is_queued = !object["metadata"]["labels"][QUEUE_NAME_LABEL].is_null();
    let own = match resource {
        Resource::JobSet => Some(Feature::JOB_SET),
        Resource::MpiJob => Some(Feature::MPI_JOB),
        Resource::Pod if is_queued => Some(Feature::PODS),
        Resource::MultiKueueCluster | Resource::MultiKueueConfig => Some(Feature::MULTIKUEUE),
        _ => None,
    };
    own.into_iter().chain((is_queued || resource.is_kueue()).then_some(Feature::QUEUEING)).collect()
}
