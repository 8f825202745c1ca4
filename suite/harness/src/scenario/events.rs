//! The Events about an object.

use k8s_openapi::api::core::v1::Event;

use super::handle::Handle;
use crate::api::{Object, Resource, metadata_text, typed};
use crate::error::{Step, Stop};
use crate::names::without_scope;

const EVENT: Resource = Resource::namespaced("v1", "Event", "events");

impl<K: Object> Handle<K> {
    /// Waits for an Event about it that has this reason, if one is given, and whose message contains `text`.
    ///
    /// Events outnumber all other objects, so the history does not hold them, and this asks again and again.
    pub async fn event(&self, reason: Option<&str>, text: &str) -> Step<Event> {
        let first = self.first(crate::expect::exists()).await.and_then(|it| crate::api::untyped(&it))?;
        let selector = format!("fieldSelector=involvedObject.uid%3D{}", metadata_text(&first, "uid"));
        let fits = |event: &&Event| {
            reason.is_none_or(|reason| event.reason.as_deref() == Some(reason))
                && event.message.as_deref().is_some_and(|message| message.contains(text))
        };
        let look = async || {
            let listing = self.cluster.rest()?.list(EVENT, Some(self.cluster.namespace()), &selector).await?;
            let events = listing.items.iter().map(typed).collect::<Step<Vec<Event>>>()?;
            events.iter().find(fits).cloned().ok_or_else(|| {
                let line = |it: &Event| {
                    [&it.reason, &it.message].map(|it| it.clone().unwrap_or_default()).join(": ")
                };
                let seen: Vec<_> = events.iter().map(line).collect();
                Stop::mismatch(
                    format!("{} did not get this Event", self.query),
                    without_scope(&format!("{}: …{text}…", reason.unwrap_or("any reason"))),
                    if seen.is_empty() {
                        "it has no Event".to_owned()
                    } else {
                        without_scope(&seen.join("\n"))
                    },
                )
            })
        };
        self.cluster.probe(look).await
    }
}
