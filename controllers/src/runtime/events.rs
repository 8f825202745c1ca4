//! Events, which tell a user why a job waits or was stopped.
//!
//! `kube::runtime::events` would keep the first message of each reason for ever, and scans all that it has sent.

use k8s_openapi::api::core::v1::ObjectReference;
use k8s_openapi::api::events::v1::Event;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta};
use k8s_openapi::jiff::Timestamp;
use kube::Client;
use kube::core::ApiResource;
use kube::runtime::events::EventType;
use sha1::{Digest, Sha1};
use tokio::sync::mpsc::{Sender, channel};

use super::{Api, NAME};

/// The API server refuses a longer note.
const MAX_NOTE_BYTES: usize = 1024;
/// Beyond this many, Events are dropped: the conditions and the log say the same.
const MAX_UNSENT: usize = 1000;

/// Sends one Event at a time, so that they never hold up the writes that start jobs.
#[derive(Clone)]
pub struct Events(Sender<Event>);

impl Events {
    pub(super) fn new(client: Client) -> Self {
        let (sender, mut unsent) = channel::<Event>(MAX_UNSENT);
        let api = Api::<Event>::new(client, ApiResource::erase::<Event>(&()));
        tokio::spawn(async move {
            while let Some(event) = unsent.recv().await {
                if let Err(error) = api.create(&event).await {
                    tracing::debug!(%error, reason = event.reason, "Event not recorded");
                }
            }
        });
        Self(sender)
    }

    pub fn record(&self, regarding: ObjectReference, type_: EventType, reason: &str, note: &str) {
        let metadata = ObjectMeta { generate_name: regarding.name.clone(), ..ObjectMeta::default() };
        self.send(metadata, regarding, type_, reason, note);
    }

    /// For what a reconcile meets again at each retry. The API server refuses the name while the first Event lives.
    pub fn warn_once(&self, regarding: ObjectReference, reason: &str, note: &str) {
        let name = hex::encode(Sha1::digest(format!("{:?}\n{note}", regarding.uid)));
        self.send(
            ObjectMeta { name: Some(name), ..ObjectMeta::default() },
            regarding,
            EventType::Warning,
            reason,
            note,
        );
    }

    fn send(
        &self,
        mut metadata: ObjectMeta,
        regarding: ObjectReference,
        type_: EventType,
        reason: &str,
        note: &str,
    ) {
        metadata.namespace.clone_from(&regarding.namespace);
        let event = Event {
            metadata,
            regarding: Some(regarding),
            type_: Some(format!("{type_:?}")),
            reason: Some(reason.to_owned()),
            action: Some(reason.to_owned()),
            note: Some(note[..note.floor_char_boundary(MAX_NOTE_BYTES)].to_owned()),
            event_time: Some(MicroTime(Timestamp::now())),
            reporting_controller: Some(NAME.to_owned()),
            reporting_instance: Some(NAME.to_owned()),
            ..Event::default()
        };
        drop(self.0.try_send(event));
    }
}
