//! Sends new objects to a cluster.

use clusters::{ClusterName, Feature, OWNED_LABEL};
use k8s_openapi::api::core::v1::Pod;
use objects::kueue::names::QUEUE_NAME_LABEL;
use serde_json::Value;

use super::cluster::Cluster;
use super::handle::Handle;
use crate::api::{Creatable, KUEUE, Part, Persist, Resource, Target, typed, untyped};
use crate::error::{Step, Stop};
use crate::existing::{leave_the_user_to_the_cluster, require_unchanged};
use crate::expect::Expect;
use crate::history::{Query, Select};
use crate::kinds::Kind;
use crate::names::scope_of;

struct Manifest {
    object: Value,
    companions: Vec<Value>,
}

impl Cluster {
    /// Creates the object. The handle's `reply()` is the API server's answer.
    pub async fn create<C: Creatable>(&self, object: C) -> Step<Handle<C::Object>> {
        let (resource, reply) = self.submit(&self.manifest(object)?, Persist::Yes).await?;
        let target = Target::of(resource, &reply);
        let query = Query {
            cluster: self.name(),
            resource,
            namespace: target.namespace,
            select: Select::Name(target.name),
        };
        Handle::created(self.clone(), query, &reply)
    }

    /// What the API server and the webhooks would make of the object.
    pub async fn dry_run<C: Creatable>(&self, object: C) -> Step<C::Object> {
        typed(&self.submit(&self.manifest(object)?, Persist::DryRun).await?.1)
    }

    /// Repeats a dry run until its reply is as expected: the barrier for a webhook that reads a cache.
    pub async fn dry_run_until<C: Creatable>(&self, object: C, expect: Expect<C::Object>) -> Step<C::Object> {
        let manifest = self.manifest(object)?;
        self.probe(async || {
            let reply = typed(&self.submit(&manifest, Persist::DryRun).await?.1)?;
            expect.check(&format!("The reply to a dry run on {}", self.name()), &reply)?;
            Ok(reply)
        })
        .await
    }

    /// Fails unless a Pod that no queue is concerned with comes back as it was sent.
    #[doc(hidden)]
    pub async fn check_pods_are_left_alone(&self) -> Step {
        self.create_namespace().await?;
        let sent = self.plain_pod()?;
        let stored = self.rest()?.create(Resource::Pod, &sent, Persist::DryRun).await?;
        let spec = |pod| typed::<Pod>(pod).map(|pod| pod.spec.unwrap_or_default());
        require_unchanged(&spec(&sent)?, &spec(&stored)?)
    }

    /// Kueue ignores a job for good while its cache lacks the namespace, and its Pod webhook says so while it does.
    ///
    /// Any other answer ends the wait: the webhook may be down on purpose, and is judged elsewhere.
    pub(super) async fn await_known_namespace(&self) -> Step {
        self.create_when_known(Resource::Pod, &self.plain_pod()?, Persist::DryRun, &self.not_found())
            .await
            .map(drop)
    }

    fn plain_pod(&self) -> Step<Value> {
        Ok(self.as_ours(&self.manifest(Kind::Pod.build("probe"))?.object)?.1)
    }

    fn not_found(&self) -> String {
        format!("\"{}\" not found", self.namespace())
    }

    /// The first answer that does not complain of what is `missing`.
    async fn create_when_known(
        &self,
        resource: Resource,
        object: &Value,
        persist: Persist,
        missing: &str,
    ) -> Step<Step<Value>> {
        self.probe(async || match self.rest()?.create(resource, object, persist).await {
            Err(stop) if stop.to_string().contains(missing) => Err(stop),
            answer => Ok(answer),
        })
        .await
    }

    fn manifest<C: Creatable>(&self, object: C) -> Step<Manifest> {
        let (object, companions) = object.into_objects(self.session.environment.workload_image());
        let mut manifest = Manifest { object: untyped(&object)?, companions };
        if self.session.environment.assigns_user_ids() {
            manifest
                .companions
                .iter_mut()
                .chain([&mut manifest.object])
                .for_each(leave_the_user_to_the_cluster);
        }
        Ok(manifest)
    }

    async fn submit(&self, manifest: &Manifest, persist: Persist) -> Step<(Resource, Value)> {
        let (resource, object) = self.as_ours(&manifest.object)?;
        self.check_claims(resource, &object)?;
        if self.name() == ClusterName::Manager && Kind::of(resource).is_some() {
            self.scope.state.lock().kinds_sent.insert(resource);
        }
        let target = Target::of(resource, &object);
        if target.namespace.as_deref() == Some(self.namespace()) {
            self.create_namespace().await?;
        } else if scope_of(&target.name) != Some(&self.scope.name) {
            return Err(Stop::misuse(format!("{target} is outside its namespace: name it with `unique`")));
        } else if persist == Persist::Yes {
            self.scope.state.lock().outside.push((self.name(), target));
        }
        for companion in &manifest.companions {
            self.provide(companion).await?;
        }
        // A webhook may read the namespace or a companion from a cache, which no requirement obliges to be instant.
        let missing = if manifest.companions.is_empty() { self.not_found() } else { "not found".to_owned() };
        let reply = self.create_when_known(resource, &object, persist, &missing).await??;
        if persist == Persist::Yes {
            self.await_version(resource, &reply).await?;
        }
        Ok((resource, reply))
    }

    /// The object with the run's label, and in this namespace unless it names one.
    fn as_ours(&self, object: &Value) -> Step<(Resource, Value)> {
        let text = |field: &str| object[field].as_str().unwrap_or_default();
        let (resource, mut object) = (Resource::named(text("apiVersion"), text("kind"))?, object.clone());
        object["metadata"]["labels"][OWNED_LABEL] = self.session.options.run_id.clone().into();
        if resource.is_namespaced && object["metadata"]["namespace"].is_null() {
            object["metadata"]["namespace"] = self.namespace().into();
        }
        Ok((resource, object))
    }

    /// Skips the scenario if this object means nothing to the implementation.
    fn check_claims(&self, resource: Resource, object: &Value) -> Step {
        let is_queued = !object["metadata"]["labels"][QUEUE_NAME_LABEL].is_null();
        let is_free_job =
            Kind::of(resource).is_some() && !is_queued && object["metadata"]["ownerReferences"].is_null();
        if is_free_job && self.session.environment.implementation().settings.manages_unqueued_jobs {
            return Err(Stop::Skipped("the cluster queues every job, and this one must not be".to_owned()));
        }
        match Kind::of(resource) {
            Some(kind) if is_queued || kind.is_played() => self.queues(kind)?,
            Some(Kind::JobSet) => self.needs(Feature::JOB_SET)?,
            _ => {}
        }
        if matches!(resource, Resource::MultiKueueCluster | Resource::MultiKueueConfig) {
            self.needs(Feature::MULTIKUEUE)?;
        }
        if is_queued || resource.api_version == KUEUE { self.needs(Feature::QUEUEING) } else { Ok(()) }
    }

    /// Puts a job's companion wherever the job may be dispatched to, in place of an earlier job's of that name.
    async fn provide(&self, companion: &Value) -> Step {
        let (resource, mut object) = self.as_ours(companion)?;
        let target = Target::of(resource, &object);
        for cluster in ClusterName::ALL.map(|name| self.moved_to(name)) {
            if !cluster.has_namespace().await {
                continue;
            }
            let rest = cluster.rest()?;
            object["metadata"]["resourceVersion"] = Value::Null;
            match rest.create(resource, &object, Persist::Yes).await {
                Err(stop) if stop.has_code(409) => {
                    let stored = rest.get(&target).await?.unwrap_or_default();
                    object["metadata"]["resourceVersion"] = stored["metadata"]["resourceVersion"].clone();
                    rest.replace(&target, Part::Object, &object, Persist::Yes).await?;
                }
                answer => drop(answer?),
            }
        }
        Ok(())
    }
}
