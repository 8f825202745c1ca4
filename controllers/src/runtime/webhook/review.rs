//! The `AdmissionReview` exchange with the API server.

use std::panic::AssertUnwindSafe;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures::FutureExt;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{Hook, Refusal, Verdict};
use crate::runtime::{AnyObject, Context, patch};

/// A write that is about to be stored.
#[derive(Clone, Debug)]
pub struct Review<K> {
    /// Its namespace is set. With `generateName`, a mutating hook sees no name yet.
    pub object: K,
    /// What is stored now. `None` on creation.
    pub old: Option<K>,
}

#[derive(Deserialize)]
struct Envelope {
    request: Request,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Request {
    uid: String,
    namespace: Option<String>,
    name: Option<String>,
    object: Box<RawValue>,
    old_object: Option<Box<RawValue>>,
}

impl Request {
    pub(super) fn typed<K: AnyObject>(&self) -> Result<Review<K>, Refusal> {
        let mut object: K = serde_json::from_str(self.object.get()).map_err(|_| misfit::<K>(&self.object))?;
        // An old version that does not parse must not keep the object from being repaired.
        let old = self.old_object.as_ref().and_then(|old| serde_json::from_str(old.get()).ok());
        if object.meta().namespace.is_none() {
            object.meta_mut().namespace.clone_from(&self.namespace);
        }
        Ok(Review { object, old })
    }
}

/// Names the field that keeps `json` from being a `K`.
fn misfit<K: AnyObject>(json: &RawValue) -> Refusal {
    match serde_path_to_error::deserialize::<_, K>(&mut serde_json::Deserializer::from_str(json.get())) {
        Err(error) => Refusal::invalid(error.path(), error.inner()),
        Ok(_) => Refusal::failed("the object does not parse"),
    }
}

pub(super) fn patch_for(request: &Request, before: &Value, after: &Value) -> Verdict {
    if before == after {
        return Ok(None);
    }
    let sent: Value = serde_json::from_str(request.object.get()).map_err(Refusal::failed)?;
    let mut mutated = sent.clone();
    patch::carry_over(&mut mutated, before, after);
    Ok(Some(json_patch::diff(&sent, &mutated)))
}

/// The reply to one `AdmissionReview`, or an error if `body` is none.
pub async fn answer(hook: &Hook, context: Context, body: &[u8]) -> serde_json::Result<Value> {
    let Envelope { request } = serde_json::from_slice(body)?;
    let (uid, namespace, name) = (request.uid.clone(), request.namespace.clone(), request.name.clone());
    let verdict = AssertUnwindSafe((hook.handler)(context, request)).catch_unwind().await;
    let response = match verdict.unwrap_or_else(|_| Err(Refusal::failed("the webhook panicked"))) {
        Ok(None) => json!({ "uid": uid, "allowed": true }),
        Ok(Some(patch)) => {
            let patch = BASE64_STANDARD.encode(serde_json::to_vec(&patch)?);
            json!({ "uid": uid, "allowed": true, "patchType": "JSONPatch", "patch": patch })
        }
        Err(refusal) => {
            tracing::info!(webhook = hook.name, namespace, name, %refusal, "write refused");
            let (code, reason) = if refusal.internal { (500, "InternalError") } else { (403, "Forbidden") };
            let status = json!({ "code": code, "reason": reason, "message": refusal.to_string() });
            json!({ "uid": uid, "allowed": false, "status": status })
        }
    };
    Ok(json!({ "apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response }))
}
