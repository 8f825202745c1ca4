//! Writes to an object. Each returns once the history shows it.

use kube::api::{DeleteParams, Preconditions};
use serde_json::Value;
use tokio::time::Instant;

use super::handle::Handle;
use crate::api::{Object, Part, Persist, Target, metadata_text, overlay, typed, untyped};
use crate::error::{Step, Stop};
use crate::history::latest;
use crate::names::HOLD;

impl<K: Object> Handle<K> {
    /// Updates it and returns the reply. Waits for it to exist. Fields that `K` lacks are kept.
    pub async fn edit(&self, change: impl Fn(&mut K)) -> Step<K> {
        self.update_typed(Part::Object, Persist::Yes, &change).await
    }

    /// The reply to such an update, which is not stored.
    pub async fn dry_edit(&self, change: impl Fn(&mut K)) -> Step<K> {
        self.update_typed(Part::Object, Persist::DryRun, &change).await
    }

    pub async fn edit_status(&self, change: impl Fn(&mut K)) -> Step<K> {
        self.update_typed(Part::Status, Persist::Yes, &change).await
    }

    pub async fn dry_edit_status(&self, change: impl Fn(&mut K)) -> Step<K> {
        self.update_typed(Part::Status, Persist::DryRun, &change).await
    }

    /// Changes the resources of a Pod's containers in place.
    pub async fn resize(&self, change: impl Fn(&mut K)) -> Step<K> {
        self.update_typed(Part::Resize, Persist::Yes, &change).await
    }

    /// Scales it as `kubectl scale` and autoscalers do: through the subresource, which its webhooks do not see.
    pub async fn scale(&self, replicas: i32) -> Step {
        let target = Target::of(self.query.resource, &self.stored_or_awaited().await?);
        self.cluster.rest()?.scale(&target, replicas).await?;
        self.cluster.caught_up(&self.query).await.map(drop)
    }

    /// Sets a label. As an edit that means nothing, it also makes controllers look at the object again.
    pub async fn set_label(&self, key: &str, value: &str) -> Step {
        self.update_metadata(&|metadata| metadata["labels"][key] = value.into()).await
    }

    /// Adds a finalizer, so that a deletion leaves it terminating.
    pub async fn hold(&self) -> Step {
        self.update_metadata(&|metadata| match metadata["finalizers"].as_array_mut() {
            Some(finalizers) => finalizers.push(HOLD.into()),
            None => metadata["finalizers"] = vec![HOLD].into(),
        })
        .await
    }

    /// Removes the finalizer that [`Self::hold`] added.
    pub async fn release(&self) -> Step {
        self.update_metadata(&|metadata| {
            if let Some(finalizers) = metadata["finalizers"].as_array_mut() {
                finalizers.retain(|finalizer| finalizer != HOLD);
            }
        })
        .await
    }

    /// Deletes it as `kubectl` does: what it owns follows in the background.
    pub async fn delete(&self) -> Step {
        self.delete_with(DeleteParams::background()).await
    }

    /// Deletes what it owns first.
    pub async fn delete_in_foreground(&self) -> Step {
        self.delete_with(DeleteParams::foreground()).await
    }

    /// Deletes it and leaves what it owns.
    pub async fn delete_leaving_orphans(&self) -> Step {
        self.delete_with(DeleteParams::orphan()).await
    }

    async fn delete_with(&self, options: DeleteParams) -> Step {
        let stored = self.stored_or_awaited().await?;
        let uid = metadata_text(&stored, "uid");
        let options =
            options.preconditions(Preconditions { uid: Some(uid.to_owned()), resource_version: None });
        self.cluster.rest()?.delete(&Target::of(self.query.resource, &stored), &options).await?;
        if !self.query.resource.is_recorded() {
            return Ok(());
        }
        let shown = self.cluster.await_matching(&self.query, |versions| {
            let is_untouched =
                latest(versions).iter().any(|last| last.uid() == uid && !last.is_terminating());
            Ok((!is_untouched).then_some(()))
        });
        shown.await?.ok_or_else(|| self.cluster.lagging_watch(self.query.resource))
    }

    async fn update_metadata(&self, change: &dyn Fn(&mut Value)) -> Step {
        let change = |object: &mut Value| {
            change(&mut object["metadata"]);
            Ok(())
        };
        self.update(Part::Object, Persist::Yes, &change).await.map(drop)
    }

    async fn update_typed(&self, part: Part, persist: Persist, change: &dyn Fn(&mut K)) -> Step<K> {
        let change = |stored: &mut Value| {
            let mut object: K = typed(stored)?;
            let before = untyped(&object)?;
            change(&mut object);
            overlay(stored, &before, &untyped(&object)?);
            Ok(())
        };
        typed(&self.update(part, persist, &change).await?)
    }

    /// The write carries the version that it was based on; if another writer came first, it is based anew.
    async fn update(&self, part: Part, persist: Persist, change: &dyn Fn(&mut Value) -> Step) -> Step<Value> {
        let (rest, deadline) = (self.cluster.rest()?, self.cluster.deadline());
        let mut object = self.stored_or_awaited().await?;
        let target = Target::of(self.query.resource, &object);
        loop {
            change(&mut object)?;
            match rest.replace(&target, part, &object, persist).await {
                Err(stop) if stop.has_code(409) && Instant::now() < deadline => {
                    let stored = rest.get(&target).await?;
                    object = stored
                        .ok_or_else(|| Stop::failed(format!("{} was deleted meanwhile", self.query)))?;
                }
                Ok(reply) if persist == Persist::Yes => {
                    self.cluster.await_version(target.resource, &reply).await?;
                    return Ok(reply);
                }
                answer => return answer,
            }
        }
    }
}
