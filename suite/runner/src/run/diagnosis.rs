//! Faults of an installation that explain a failure better than the step that met them.

use clusters::ClusterName;
use k8s_openapi::api::admissionregistration::v1::{MutatingWebhookConfiguration, RuleWithOperations};
use kube::api::{Api, ListParams};

use harness::Resource;
use harness::driver::{Scope, Session};

/// Names the kinds of job that the scenario has sent to the manager, and that no mutating webhook sees.
pub(super) async fn missing_webhooks(session: &Session, scope: &Scope) -> Option<String> {
    let api = Api::<MutatingWebhookConfiguration>::all(session.environment.client(ClusterName::Manager)?);
    let configurations = api.list(&ListParams::default()).await.ok()?;
    let webhooks = configurations.into_iter().flat_map(|it| it.webhooks.unwrap_or_default());
    let rules: Vec<_> = webhooks.flat_map(|it| it.rules.unwrap_or_default()).collect();
    let sent = scope.state.lock().kinds_sent.clone();
    let unseen = sent.into_iter().filter(|kind| !rules.iter().any(|rule| sees_creation(rule, *kind)));
    let unseen: Vec<_> = unseen.map(|kind| format!("{kind}s")).collect();
    (!unseen.is_empty()).then(|| {
        format!(
            "No mutating webhook on the manager covers {}, so nothing can default or suspend them as they are \
             created.\nIs the implementation's MutatingWebhookConfiguration installed?",
            unseen.join(" or ")
        )
    })
}

fn sees_creation(rule: &RuleWithOperations, kind: Resource) -> bool {
    let lists = |list: &Option<Vec<String>>, wanted: &str| {
        list.iter().flatten().any(|entry| [wanted, "*", "*/*"].contains(&entry.as_str()))
    };
    lists(&rule.operations, "CREATE")
        && lists(&rule.api_groups, kind.group())
        && lists(&rule.resources, kind.plural)
}
