//! One object: waiting for it and reading its history. `edit` holds the writes.

use std::rc::Rc;
use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use serde_json::Value;

use super::cluster::Cluster;
use crate::api::{Object, Resource, Target, metadata_text, typed};
use crate::error::{Step, Stop};
use crate::expect::{Expect, exists, not};
use crate::history::{Query, Select, Version, latest};

const MISSING: &str = "it does not exist";

/// An object, which need not exist yet. It is found by its name, or by its owner.
#[derive(Clone)]
pub struct Handle<K> {
    pub(crate) cluster: Cluster,
    pub(crate) query: Query,
    /// The reply to its creation, if the scenario created it.
    reply: Option<Rc<(Value, K)>>,
    /// How many of its versions lie before the part of the history that this handle sees.
    hidden: usize,
}

impl Cluster {
    /// The object of this name, which need not exist yet.
    pub fn find<K: Object + kube::Resource<DynamicType = ()>>(&self, name: &str) -> Handle<K> {
        Handle::new(self.clone(), self.query(Resource::of::<K>(), Select::Name(name.to_owned())))
    }
}

impl<K: Object> Handle<K> {
    pub(crate) fn new(cluster: Cluster, query: Query) -> Self {
        Self { cluster, query, reply: None, hidden: 0 }
    }

    pub(crate) fn created(cluster: Cluster, query: Query, reply: &Value) -> Step<Self> {
        Ok(Self { reply: Some(Rc::new((reply.clone(), typed(reply)?))), ..Self::new(cluster, query) })
    }

    /// Follows exactly the object of this version.
    pub(crate) fn pinned_to(cluster: &Cluster, query: &Query, version: &Version) -> Self {
        let select = Select::Uid { name: version.name().to_owned(), uid: version.uid().to_owned() };
        Self::new(cluster.clone(), Query { select, ..query.clone() })
    }

    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    /// Its name. A handle that finds its object by owner learns the name through [`Self::pin`].
    pub fn name(&self) -> &str {
        self.query.select.name().expect("`pin` a handle that finds its object by owner to learn the name")
    }

    /// The API server's answer to its creation, before any controller has seen it.
    pub fn reply(&self) -> &K {
        &self.reply.as_ref().expect("only a handle from `create` has a reply").1
    }

    /// The same object as another type: the `JobSet` in an `AnyJob`, say, or raw JSON.
    pub fn cast<Other: Object>(&self) -> Handle<Other> {
        let reply =
            self.reply.as_ref().and_then(|reply| Some(Rc::new((reply.0.clone(), typed(&reply.0).ok()?))));
        Handle { cluster: self.cluster.clone(), query: self.query.clone(), reply, hidden: self.hidden }
    }

    /// Waits for it to exist, and returns a handle on that very object, which no successor can stand in for.
    pub async fn pin(&self) -> Step<Self> {
        Ok(Self::pinned_to(&self.cluster, &self.query, &*self.current().await?))
    }

    /// Its namesake on another cluster, which need not exist.
    pub async fn on(&self, other: &Cluster) -> Step<Self> {
        let select = Select::Name(self.target().await?.name);
        Ok(Self::new(
            self.cluster.moved_to(other.name()),
            Query { cluster: other.name(), select, ..self.query.clone() },
        ))
    }

    /// A handle whose history starts with the version that is current now, for a second round.
    pub async fn from_here(&self) -> Step<Self> {
        let versions = self.cluster.caught_up(&self.query).await?;
        Ok(Self { hidden: current_position(&versions), ..self.clone() })
    }

    /// Waits until the version that is current now, or a later one, is as expected, and returns it.
    pub async fn eventually(&self, expect: Expect<K>) -> Step<K> {
        let start = current_position(&self.query.among(&self.cluster.scope.journal.versions()));
        self.first_from(start, &expect).await
    }

    /// The first version in its history that is as expected, however short-lived. Waits for one.
    pub async fn first(&self, expect: Expect<K>) -> Step<K> {
        self.first_from(self.hidden, &expect).await
    }

    /// What the API server holds right now.
    pub async fn get(&self) -> Step<K> {
        self.is(exists()).await
    }

    /// What the API server holds right now is as expected.
    pub async fn is(&self, expect: Expect<K>) -> Step<K> {
        let Some(stored) = self.stored().await? else {
            return Err(Stop::mismatch(
                format!("{} is not as required", self.query),
                expect.wanted(),
                MISSING,
            ));
        };
        let object = typed(&stored)?;
        expect.check(&self.query.to_string(), &object)?;
        Ok(object)
    }

    /// Every version up to now.
    pub async fn history(&self) -> Step<Vec<K>> {
        let versions = self.cluster.caught_up(&self.query).await?;
        versions.iter().skip(self.hidden).map(|version| typed(&version.json)).collect()
    }

    /// It has existed, and every version up to now was as expected. Put a barrier before this.
    pub async fn always(&self, expect: Expect<K>) -> Step {
        let history = self.history().await?;
        if history.is_empty() {
            return Err(Stop::mismatch(format!("{} has no history", self.query), expect.wanted(), MISSING));
        }
        history.iter().try_for_each(|object| expect.check(&format!("A version of {}", self.query), object))
    }

    /// It has existed, and no version up to now was so. Put a barrier before this.
    pub async fn never(&self, expect: Expect<K>) -> Step {
        self.always(not(expect)).await
    }

    /// It exists, and has been neither deleted nor replaced at any time. Put a barrier before this.
    pub async fn never_deleted(&self) -> Step {
        let versions = self.cluster.caught_up(&self.query).await?;
        let versions = versions.get(self.hidden..).unwrap_or_default();
        let actual = match versions.iter().find(|version| version.deleted || version.is_terminating()) {
            Some(_) => "it was deleted",
            None if versions.is_empty() => MISSING,
            None => return Ok(()),
        };
        Err(Stop::mismatch(format!("{} must be kept", self.query), "it exists", actual))
    }

    /// Waits until it has existed and has disappeared. A successor that is created at once does not hide that.
    pub async fn gone(&self) -> Step {
        let start = self.query.among(&self.cluster.scope.journal.versions()).len();
        let vanished = self.cluster.await_matching(&self.query, |versions| {
            let vanished_meanwhile = versions.iter().skip(start).any(|version| version.deleted);
            Ok((vanished_meanwhile || !versions.is_empty() && latest(versions).is_empty()).then_some(()))
        });
        if vanished.await?.is_some() {
            return Ok(());
        }
        let actual = match self.last_seen() {
            Some(version) if version.is_terminating() => {
                format!(
                    "it is terminating, held by {:?}",
                    version.meta.finalizers.as_deref().unwrap_or_default()
                )
            }
            Some(_) => "it exists".to_owned(),
            None => "it never existed".to_owned(),
        };
        Err(Stop::mismatch(self.cluster.out_of_time(&self.query), "it is deleted", actual))
    }

    /// A reference that makes it the controller owner of another object.
    pub async fn controller_reference(&self) -> Step<OwnerReference> {
        let stored = self.stored_or_awaited().await?;
        Ok(OwnerReference {
            api_version: self.query.resource.api_version.to_owned(),
            kind: self.query.resource.to_string(),
            name: metadata_text(&stored, "name").to_owned(),
            uid: metadata_text(&stored, "uid").to_owned(),
            controller: Some(true),
            ..OwnerReference::default()
        })
    }

    pub(crate) fn as_owner(&self) -> Select {
        let uid = match &self.query.select {
            Select::Uid { uid, .. } => Some(uid.clone()),
            _ => self.reply.as_ref().map(|reply| metadata_text(&reply.0, "uid").to_owned()),
        };
        Select::OwnedBy { resource: self.query.resource, name: self.name().to_owned(), uid }
    }

    pub(crate) fn last_seen(&self) -> Option<Arc<Version>> {
        latest(&self.query.among(&self.cluster.scope.journal.versions())).pop()
    }

    /// Its last recorded version. Waits for it to exist.
    pub(crate) async fn current(&self) -> Step<Arc<Version>> {
        let found = self.cluster.await_matching(&self.query, |versions| Ok(latest(versions).pop())).await?;
        found.ok_or_else(|| Stop::mismatch(self.cluster.out_of_time(&self.query), "it exists", MISSING))
    }

    pub(crate) async fn stored_or_awaited(&self) -> Step<Value> {
        if self.query.resource.is_recorded() {
            return Ok(self.current().await?.json.clone());
        }
        self.stored().await?.ok_or_else(|| Stop::failed(format!("{} does not exist", self.query)))
    }

    /// Where it is, or last was. Waits for it only if its name is unknown.
    pub(crate) async fn target(&self) -> Step<Target> {
        let Query { resource, namespace, select, .. } = self.query.clone();
        if let Some(name) = select.name() {
            return Ok(Target { resource, namespace, name: name.to_owned() });
        }
        let past = self.query.among(&self.cluster.scope.journal.versions()).pop();
        Ok(match self.last_seen().or(past) {
            Some(version) => version.target(),
            None => self.current().await?.target(),
        })
    }

    /// What the API server holds, with the history caught up to it.
    pub(crate) async fn stored(&self) -> Step<Option<Value>> {
        if !matches!(self.query.select, Select::Name(_)) {
            return Ok(latest(&self.cluster.caught_up(&self.query).await?)
                .pop()
                .map(|version| version.json.clone()));
        }
        let stored = self.cluster.rest()?.get(&self.target().await?).await?;
        if let Some(stored) = &stored {
            self.cluster.await_version(self.query.resource, stored).await?;
        }
        Ok(stored)
    }

    async fn first_from(&self, start: usize, expect: &Expect<K>) -> Step<K> {
        let mut next = start;
        let found = self.cluster.await_matching(&self.query, |versions| {
            for version in versions.iter().skip(next) {
                next += 1;
                let object = typed(&version.json)?;
                if expect.holds(&object) {
                    return Ok(Some(object));
                }
            }
            Ok(None)
        });
        if let Some(object) = found.await? {
            return Ok(object);
        }
        let actual = match self.last_seen() {
            Some(version) => expect.actual(&typed(&version.json)?),
            None => MISSING.to_owned(),
        };
        Err(Stop::mismatch(self.cluster.out_of_time(&self.query), expect.wanted(), actual))
    }
}

/// Where the present starts in an object's versions: at the last one, unless that is its deletion.
fn current_position(versions: &[Arc<Version>]) -> usize {
    let current = latest(versions).pop();
    let position =
        current.and_then(|current| versions.iter().rposition(|version| Arc::ptr_eq(version, &current)));
    position.unwrap_or(versions.len())
}
