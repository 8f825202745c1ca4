//! Refuses one chosen write until it is released, to force an order of events.

use k8s_openapi::api::admissionregistration::v1::{
    MatchResources, NamedRuleWithOperations, ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding,
    ValidatingAdmissionPolicyBindingSpec, ValidatingAdmissionPolicySpec, Validation,
};
use k8s_openapi::api::core::v1::ConfigMap;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use serde_json::Value;

use super::cluster::Cluster;
use super::handle::Handle;
use crate::api::Resource;
use crate::error::{Refusal, Step, Stop};

const REFUSAL: &str = "held back by the conformance suite";
/// The user of Kubernetes' Pod collector on `local`, and on `kind`.
const POD_COLLECTORS: [&str; 2] =
    ["system:kube-controller-manager", "system:serviceaccount:kube-system:pod-garbage-collector"];

/// Writes in the scenario's namespace by the queueing controller.
#[derive(Clone, Debug)]
pub struct Write {
    resource: Resource,
    operation: &'static str,
    subresource: &'static str,
    by_anyone: bool,
    conditions: Vec<String>,
}

impl Write {
    pub fn create(resource: Resource) -> Self {
        Self { resource, operation: "CREATE", subresource: "", by_anyone: false, conditions: Vec::new() }
    }

    /// An update or a patch.
    pub fn update(resource: Resource) -> Self {
        Self { operation: "UPDATE", ..Self::create(resource) }
    }

    pub fn update_status(resource: Resource) -> Self {
        Self { subresource: "/status", ..Self::update(resource) }
    }

    pub fn delete(resource: Resource) -> Self {
        Self { operation: "DELETE", ..Self::create(resource) }
    }

    pub fn named(self, name: &str) -> Self {
        self.when(&format!("request.name == {}", quoted(name)))
    }

    /// Only if this CEL expression over `object` and `oldObject` holds. Guard optional fields with `has`.
    pub fn when(mut self, expression: &str) -> Self {
        self.conditions.push(format!("({expression})"));
        self
    }

    /// By the suite and every controller too. The manager writes to a worker under another name than at home.
    pub fn by_anyone(self) -> Self {
        Self { by_anyone: true, ..self }
    }
}

/// Lasts until it is released or the scenario ends.
pub struct Block {
    binding: Handle<ValidatingAdmissionPolicyBinding>,
}

impl Cluster {
    /// Returns once the API server refuses `write`.
    pub async fn block(&self, write: Write) -> Step<Block> {
        if !self.session.environment.can_inject_faults() {
            return Err(Stop::Skipped("the suite injects no faults into existing clusters".to_owned()));
        }
        let name = self.unique(&format!("block-{}", self.scope.state.lock().outside.len()));
        self.create(self.policy(&name, write)).await?;
        let spec = ValidatingAdmissionPolicyBindingSpec {
            policy_name: name.clone(),
            validation_actions: vec!["Deny".to_owned()],
            ..ValidatingAdmissionPolicyBindingSpec::default()
        };
        let binding = self.create(ValidatingAdmissionPolicyBinding { metadata: named(&name), spec }).await?;
        let block = Block { binding };
        block.await_effect(true).await?;
        Ok(block)
    }

    /// Comes before a Pod that never had a node is deleted and its name used again.
    ///
    /// Kubernetes' Pod collector takes such Pods from a cached list and deletes them by name, with no uid as
    /// a precondition, so it can hit the successor.
    pub async fn protect_namesake(&self, pod: &str) -> Step {
        let by_collector = format!("request.userInfo.username in {}", Value::from(POD_COLLECTORS));
        let is_live = "!has(oldObject.metadata.deletionTimestamp)";
        let write = Write::delete(Resource::Pod).named(pod).by_anyone().when(&by_collector).when(is_live);
        self.block(write).await.map(drop)
    }

    /// The policy also refuses a ConfigMap of its own name, so that a dry run shows when it is in force.
    fn policy(&self, name: &str, write: Write) -> ValidatingAdmissionPolicy {
        let Write { resource, operation, subresource, by_anyone, mut conditions } = write;
        let user = &self.session.environment.implementation().on(self.name()).settings.controller_user;
        conditions.push(if by_anyone {
            "true".to_owned()
        } else {
            format!("request.userInfo.username == {}", quoted(user))
        });
        let is_probe = format!("request.name == {}", quoted(name));
        let expression = format!(
            "!(request.resource.resource == 'configmaps' ? {is_probe} : {})",
            conditions.join(" && ")
        );
        let rule = |resource: Resource, subresource: &str, operation: &str| NamedRuleWithOperations {
            api_groups: Some(vec![resource.group().to_owned()]),
            api_versions: Some(vec!["*".to_owned()]),
            resources: Some(vec![format!("{}{subresource}", resource.plural)]),
            operations: Some(vec![operation.to_owned()]),
            ..NamedRuleWithOperations::default()
        };
        let namespace = [("kubernetes.io/metadata.name".to_owned(), self.namespace().to_owned())];
        let spec = ValidatingAdmissionPolicySpec {
            match_constraints: Some(MatchResources {
                namespace_selector: Some(LabelSelector {
                    match_labels: Some(namespace.into()),
                    match_expressions: None,
                }),
                resource_rules: Some(vec![
                    rule(resource, subresource, operation),
                    rule(Resource::ConfigMap, "", "CREATE"),
                ]),
                ..MatchResources::default()
            }),
            validations: Some(vec![Validation {
                expression,
                message: Some(REFUSAL.to_owned()),
                ..Validation::default()
            }]),
            ..ValidatingAdmissionPolicySpec::default()
        };
        ValidatingAdmissionPolicy { metadata: named(name), spec: Some(spec), status: None }
    }
}

impl Block {
    /// Returns once the API server accepts the write again.
    pub async fn release(self) -> Step {
        self.binding.delete().await?;
        self.await_effect(false).await
    }

    async fn await_effect(&self, blocking: bool) -> Step {
        let cluster = self.binding.cluster();
        let probe = ConfigMap { metadata: named(self.binding.name()), ..ConfigMap::default() };
        let effect = cluster.probe(async || {
            let answer = cluster.dry_run(probe.clone()).await;
            if blocking { answer.refused_for(REFUSAL) } else { answer.map(drop) }
        });
        effect.await.map_err(|stop| Stop::Inconclusive(format!("an admission policy took no effect: {stop}")))
    }
}

fn named(name: &str) -> ObjectMeta {
    ObjectMeta { name: Some(name.to_owned()), ..ObjectMeta::default() }
}

/// A JSON string is a CEL string.
fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}
