//! Reads and writes of one kind.

use std::sync::Arc;

use kube::core::{ApiResource, DynamicObject};
use kube::{Client, Resource};
use serde_json::{Value, json};

use super::client::{Call, Verb};
use super::patch::{self, Patch};
use super::store::Store;
use super::{AnyObject, Key, Result};

/// What happens to the dependents of a deleted object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub enum Propagation {
    /// The object goes at once, and its dependents after it.
    Background,
    /// The object stays until its dependents have gone.
    Foreground,
}

/// Requests for one kind. Those of a [`Cache`](super::Cache) also put each reply in that cache.
///
/// The `patch` methods send the difference between `read` and `edited`, and nothing if there is none. They
/// return the object as it now is, which is the `read` of a following write.
#[derive(Clone)]
pub struct Api<K> {
    client: Client,
    resource: Arc<ApiResource>,
    store: Option<Arc<Store<K>>>,
}

impl<K: AnyObject> Api<K> {
    /// For a kind that is not watched.
    pub fn new(client: Client, resource: ApiResource) -> Self {
        Self { client, resource: Arc::new(resource), store: None }
    }

    pub(super) fn cached(self, store: Arc<Store<K>>) -> Self {
        Self { store: Some(store), ..self }
    }

    /// Asks the API server, never a cache.
    pub async fn fetch(&self, key: &Key) -> Result<Option<Arc<K>>> {
        match self.call(Verb::Get, key, Vec::new()).await {
            Err(error) if error.is_not_found() => Ok(None),
            reply => parse(&reply?).map(Some),
        }
    }

    pub async fn create(&self, object: &K) -> Result<Arc<K>> {
        self.write(Verb::Create, object, &to_json(object)?).await
    }

    /// Creates an object that has more fields than `K` reads back.
    pub async fn create_from(&self, object: &DynamicObject) -> Result<Arc<K>> {
        self.write(Verb::Create, object, &to_json(object)?).await
    }

    /// Writes all but the status, unless the object has changed since `read`.
    pub async fn patch(&self, read: &K, edited: &K) -> Result<Arc<K>> {
        match patch::for_object(to_json(read)?, to_json(edited)?) {
            Some(Patch::Merge(body)) => self.write(Verb::MergePatch, read, &body).await,
            Some(Patch::Json(body)) => self.write(Verb::JsonPatch, read, &body).await,
            None => Ok(Arc::new(read.clone())),
        }
    }

    /// Writes the status, unless the object has changed since `read`.
    pub async fn patch_status(&self, read: &K, edited: &K) -> Result<Arc<K>> {
        match patch::for_status(&to_json(read)?, &to_json(edited)?) {
            Some(body) => self.write(Verb::PatchStatus, read, &body).await,
            None => Ok(Arc::new(read.clone())),
        }
    }

    /// Deletes this very object. That it has gone already, or has a successor of the same name, is success.
    pub async fn delete(&self, object: &K, propagation: Propagation) -> Result<()> {
        let options =
            json!({ "propagationPolicy": propagation, "preconditions": { "uid": object.meta().uid } });
        let epoch = self.store.as_ref().map(|store| store.epoch());
        match self.call(Verb::Delete, &Key::of(object), options.to_string().into_bytes()).await {
            Ok(reply) => {
                // The reply is a Status if the object went at once, and otherwise the object.
                let lingering =
                    parse::<K>(&reply).ok().filter(|object| object.meta().deletion_timestamp.is_some());
                if let (Some(store), Some(epoch), Some(object)) = (&self.store, epoch, lingering) {
                    store.written(&object, epoch);
                }
                Ok(())
            }
            Err(error) if error.is_not_found() || error.is_conflict() => Ok(()),
            Err(error) => Err(error),
        }
    }

    async fn write(&self, verb: Verb, target: &impl Resource, body: &Value) -> Result<Arc<K>> {
        let epoch = self.store.as_ref().map(|store| store.epoch());
        let reply = parse(&self.call(verb, &Key::of(target), body.to_string().into_bytes()).await?)?;
        if let (Some(store), Some(epoch)) = (&self.store, epoch) {
            store.written(&reply, epoch);
        }
        Ok(reply)
    }

    async fn call(&self, verb: Verb, key: &Key, body: Vec<u8>) -> Result<String> {
        let namespace = Some(key.namespace.as_str()).filter(|namespace| !namespace.is_empty());
        let collection = DynamicObject::url_path(&self.resource, namespace);
        Call { verb, kind: &self.resource.kind, collection, key, body }.send(&self.client).await
    }
}

fn to_json<K: AnyObject>(object: &K) -> Result<Value> {
    Ok(serde_json::to_value(object)?)
}

pub(super) fn parse<K: AnyObject>(json: &str) -> Result<Arc<K>> {
    let mut object: K = serde_json::from_str(json)?;
    object.meta_mut().managed_fields = None;
    // Parsing gives a list of one container room for four. A copy has no spare room.
    Ok(Arc::new(object.clone()))
}
