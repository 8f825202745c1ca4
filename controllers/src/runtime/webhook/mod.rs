//! Admission webhooks, declared as data: one declaration serves the requests and generates the configuration.

mod refusal;
pub mod review;

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::ApiResource;
use serde::{Deserialize, Serialize};

pub use refusal::Refusal;
pub use review::Review;
use review::{Request, patch_for};

use super::{AnyObject, Context, Object};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Operation {
    Create,
    Update,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Mutating,
    Validating,
}

type Verdict = Result<Option<json_patch::Patch>, Refusal>;
type Handler = dyn Fn(Context, Request) -> BoxFuture<'static, Verdict> + Send + Sync;

/// Every hook fails closed, and skips `kube-system` and the controllers' namespace.
#[derive(Clone)]
pub struct Hook {
    pub name: &'static str,
    pub phase: Phase,
    /// Without any, it answers on its path but is in no configuration.
    pub resources: Vec<ApiResource>,
    pub operations: Vec<Operation>,
    /// Whether it also sees writes to the status.
    pub status: bool,
    pub object_selector: Option<LabelSelector>,
    /// Named CEL expressions, all of which must hold for the API server to call it.
    pub conditions: Vec<(&'static str, String)>,
    handler: Arc<Handler>,
}

impl Hook {
    /// `handler` returns the object as it should be stored. `name` is a DNS label, unique among mutating hooks.
    pub fn mutating<K: Object, F: Future<Output = Result<K, Refusal>> + Send + 'static>(
        name: &'static str,
        operations: &[Operation],
        handler: fn(Context, Review<K>) -> F,
    ) -> Self {
        Self::mutating_for(name, vec![ApiResource::erase::<K>(&())], operations, handler)
    }

    /// Like [`Hook::mutating`], for kinds that the type does not say.
    pub fn mutating_for<K: AnyObject, F: Future<Output = Result<K, Refusal>> + Send + 'static>(
        name: &'static str,
        resources: Vec<ApiResource>,
        operations: &[Operation],
        handler: fn(Context, Review<K>) -> F,
    ) -> Self {
        let handler = move |context, request: Request| {
            async move {
                let review = request.typed::<K>()?;
                let before = serde_json::to_value(&review.object);
                let after = serde_json::to_value(handler(context, review).await?);
                patch_for(&request, &before.map_err(Refusal::failed)?, &after.map_err(Refusal::failed)?)
            }
            .boxed()
        };
        Self::new(name, Phase::Mutating, resources, operations, Arc::new(handler))
    }

    /// `name` is a DNS label, unique among validating hooks.
    pub fn validating<K: Object, F: Future<Output = Result<(), Refusal>> + Send + 'static>(
        name: &'static str,
        operations: &[Operation],
        handler: fn(Context, Review<K>) -> F,
    ) -> Self {
        Self::validating_for(name, vec![ApiResource::erase::<K>(&())], operations, handler)
    }

    /// Like [`Hook::validating`], for kinds that the type does not say.
    pub fn validating_for<K: AnyObject, F: Future<Output = Result<(), Refusal>> + Send + 'static>(
        name: &'static str,
        resources: Vec<ApiResource>,
        operations: &[Operation],
        handler: fn(Context, Review<K>) -> F,
    ) -> Self {
        let handler = move |context, request: Request| {
            async move { handler(context, request.typed::<K>()?).await.map(|()| None) }.boxed()
        };
        Self::new(name, Phase::Validating, resources, operations, Arc::new(handler))
    }

    pub fn with_status(self) -> Self {
        Self { status: true, ..self }
    }

    /// Only for objects whose labels match, before or after the write.
    pub fn selecting(self, selector: LabelSelector) -> Self {
        Self { object_selector: Some(selector), ..self }
    }

    /// Only when this CEL expression over `object`, `oldObject` and `request` holds.
    pub fn when(mut self, name: &'static str, expression: impl Into<String>) -> Self {
        self.conditions.push((name, expression.into()));
        self
    }

    pub fn path(&self) -> String {
        match self.phase {
            Phase::Mutating => format!("/mutate-{}", self.name),
            Phase::Validating => format!("/validate-{}", self.name),
        }
    }

    fn new(
        name: &'static str,
        phase: Phase,
        resources: Vec<ApiResource>,
        operations: &[Operation],
        handler: Arc<Handler>,
    ) -> Self {
        let (operations, conditions) = (operations.to_vec(), Vec::new());
        Self { name, phase, resources, operations, status: false, object_selector: None, conditions, handler }
    }
}
