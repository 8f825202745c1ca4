//! Several objects of one kind, such as a Job's Pods.

use std::marker::PhantomData;
use std::sync::Arc;

use super::cluster::Cluster;
use super::handle::Handle;
use crate::api::{Object, Resource, typed};
use crate::error::{Step, Stop};
use crate::expect::{Expect, each, not};
use crate::history::{Query, Select, Version, latest};

/// The objects that match a query at any moment, in order of creation. Terminating ones count.
#[derive(Clone)]
pub struct Set<K> {
    cluster: Cluster,
    query: Query,
    kind: PhantomData<K>,
}

impl Cluster {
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
}

impl<K: Object> Handle<K> {
    /// The objects of a kind that it owns.
    pub fn owned<Child: Object + kube::Resource<DynamicType = ()>>(&self) -> Set<Child> {
        Set::new(self.cluster.clone(), self.cluster.query(Resource::of::<Child>(), self.as_owner()))
    }

    /// It has never existed, up to now and when the scenario ends. Put a barrier before this.
    pub async fn never_exists(&self) -> Step {
        Set::<K>::new(self.cluster.clone(), self.query.clone()).never_exists().await
    }
}

impl<K: Object> Set<K> {
    pub(crate) fn new(cluster: Cluster, query: Query) -> Self {
        Self { cluster, query, kind: PhantomData }
    }

    /// Waits until the objects together are as expected.
    pub async fn eventually(&self, expect: Expect<Vec<K>>) -> Step<Vec<K>> {
        // What holds of nothing would also hold of a history that has yet to show the members.
        if expect.holds(&Vec::new()) {
            self.require_a_place().await?;
            self.cluster.caught_up(&self.query).await?;
        }
        let found = self.cluster.await_matching(&self.query, |versions| {
            let objects = objects_of(&latest(versions))?;
            Ok(expect.holds(&objects).then_some(objects))
        });
        match found.await? {
            Some(objects) => Ok(objects),
            None => Err(self.out_of_time(expect.wanted(), expect.actual(&self.get().await?))),
        }
    }

    /// Waits until at least `count` are as expected, and returns a handle on each that is.
    pub async fn at_least(&self, count: usize, expect: Expect<K>) -> Step<Vec<Handle<K>>> {
        let found = self.cluster.await_matching(&self.query, |versions| {
            let mut fitting = Vec::new();
            for version in latest(versions) {
                if expect.holds(&typed(&version.json)?) {
                    fitting.push(Handle::pinned_to(&self.cluster, &self.query, &version));
                }
            }
            Ok((fitting.len() >= count).then_some(fitting))
        });
        if let Some(handles) = found.await? {
            return Ok(handles);
        }
        let wanted = format!("at least {count} with:\n{}", expect.wanted());
        Err(self.out_of_time(wanted, each(expect).actual(&self.get().await?)))
    }

    /// Waits until one is as expected.
    pub async fn one(&self, expect: Expect<K>) -> Step<Handle<K>> {
        Ok(self.at_least(1, expect).await?.swap_remove(0))
    }

    /// What the API server holds right now.
    pub async fn get(&self) -> Step<Vec<K>> {
        objects_of(&latest(&self.cluster.caught_up(&self.query).await?))
    }

    /// What the API server holds right now is as expected.
    pub async fn is(&self, expect: Expect<Vec<K>>) -> Step<Vec<K>> {
        let objects = self.get().await?;
        expect.check(&self.query.to_string(), &objects)?;
        Ok(objects)
    }

    /// Every version of every member up to now.
    pub async fn history(&self) -> Step<Vec<K>> {
        objects_of(&self.cluster.caught_up(&self.query).await?)
    }

    /// The first version of every object that has been a member, deleted ones too.
    pub async fn ever_created(&self) -> Step<Vec<K>> {
        let mut versions = self.cluster.caught_up(&self.query).await?;
        let mut known = std::collections::HashSet::new();
        versions.retain(|version| known.insert(version.uid().to_owned()));
        objects_of(&versions)
    }

    /// It has had a member, and no version of any member up to now was so. Put a barrier before this.
    pub async fn never(&self, expect: Expect<K>) -> Step {
        let (expect, history) = (not(expect), self.history().await?);
        if history.is_empty() {
            return Err(Stop::mismatch(
                format!("{} has no history", self.query),
                expect.wanted(),
                "there is none",
            ));
        }
        history.iter().try_for_each(|object| expect.check(&format!("A version of {}", self.query), object))
    }

    /// There has never been a member, up to now and when the scenario ends. Put a barrier before this.
    pub async fn never_exists(&self) -> Step {
        self.none_so_far().await?;
        self.cluster.scope.state.lock().absences.push(self.query.clone());
        Ok(())
    }

    /// There has been no member up to now; there may be later. Put a barrier before this.
    pub async fn none_so_far(&self) -> Step {
        self.require_a_place().await?;
        self.query.check_absent(&self.cluster.caught_up(&self.query).await?)
    }

    /// An absence proves nothing where no member could have been: in a missing namespace, or under a missing owner.
    async fn require_a_place(&self) -> Step {
        if self.query.namespace.is_some() && !self.cluster.has_namespace().await {
            return Err(Stop::misuse(format!(
                "{} cannot exist: the scenario has no namespace there",
                self.query
            )));
        }
        if let Select::OwnedBy { resource, name, uid: None } = &self.query.select {
            let owner = self.cluster.query(*resource, Select::Name(name.clone()));
            if self.cluster.caught_up(&owner).await?.is_empty() {
                return Err(Stop::mismatch(
                    format!("{owner} has no history"),
                    "it exists",
                    "it does not exist",
                ));
            }
        }
        Ok(())
    }

    fn out_of_time(&self, wanted: String, actual: String) -> Stop {
        Stop::mismatch(self.cluster.out_of_time(&self.query), wanted, actual)
    }
}

fn objects_of<K: Object>(versions: &[Arc<Version>]) -> Step<Vec<K>> {
    versions.iter().map(|version| typed(&version.json)).collect()
}
