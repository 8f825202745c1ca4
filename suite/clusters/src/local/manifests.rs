//! Adapts the manifests of a real cluster to a controller that runs as a process.

use std::collections::BTreeSet;
use std::net::SocketAddr;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::install::Object;

/// Leaves out what needs a pod, and leads the webhooks to `address`.
///
/// With `authority`, the suite made the certificate, and webhooks get a URL. Without, the controller makes one
/// for the name of its Service, so the Service stays and becomes an alias of the address.
pub(super) fn for_process(objects: &[Object], address: SocketAddr, authority: Option<&str>) -> Vec<Object> {
    let mut objects: Vec<_> = objects.iter().filter(|object| !needs_a_pod(object)).cloned().collect();
    let mut aliases = BTreeSet::new();
    for config in objects.iter_mut().flat_map(client_configs).filter(|config| config["service"].is_object()) {
        let part = |key| config["service"][key].as_str().unwrap_or_default().to_owned();
        if let Some(authority) = authority {
            let url = format!("https://{address}{}", part("path"));
            *config = json!({"url": url, "caBundle": BASE64_STANDARD.encode(authority)});
        } else {
            aliases.insert((part("namespace"), part("name")));
            config["service"]["port"] = address.port().into();
        }
    }
    for service in objects.iter_mut().filter(|object| object.kind() == "Service") {
        if aliases.contains(&(service.namespace().unwrap_or("default").to_owned(), service.name().to_owned()))
        {
            service.0["spec"] = json!({"type": "ExternalName", "externalName": address.ip()});
        }
    }
    objects
}

/// An APIService that nothing serves would stall discovery, and with it the deletion of namespaces.
fn needs_a_pod(object: &Object) -> bool {
    object.kind() == "Deployment"
        || (object.kind() == "APIService" && object.0["spec"]["service"].is_object())
}

/// Where an object says how to reach admission or conversion webhooks.
fn client_configs(object: &mut Object) -> Vec<&mut Value> {
    if object.is_webhook_configuration() {
        let webhooks = object.0.get_mut("webhooks").and_then(Value::as_array_mut).into_iter().flatten();
        webhooks.filter_map(|webhook| webhook.get_mut("clientConfig")).collect()
    } else if object.is_crd() {
        object.0.pointer_mut("/spec/conversion/webhook/clientConfig").into_iter().collect()
    } else {
        Vec::new()
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn admission(config: &Value) -> Object {
        Object(json!({"kind": "MutatingWebhookConfiguration", "webhooks": [{"clientConfig": config}]}))
    }

    fn conversion(config: &Value) -> Object {
        let spec = json!({"conversion": {"webhook": {"clientConfig": config}}});
        Object(json!({"kind": "CustomResourceDefinition", "spec": spec}))
    }

    fn service(name: &str, spec: &Value) -> Object {
        Object(json!({"kind": "Service", "metadata": {"namespace": "system", "name": name}, "spec": spec}))
    }

    #[rstest]
    #[case::admission(admission)]
    #[case::conversion(conversion)]
    fn with_our_certificate_a_webhook_gets_a_url(#[case] webhook: fn(&Value) -> Object) {
        let config = json!({"service": {"name": "hooks", "path": "/mutate"}, "caBundle": "b2xk"});
        let objects = [webhook(&config), Object(json!({"kind": "Deployment"}))];

        let adapted = for_process(&objects, ([127, 0, 0, 1], 9443).into(), Some("new"));

        assert_eq!(adapted, [webhook(&json!({"url": "https://127.0.0.1:9443/mutate", "caBundle": "bmV3"}))]);
    }

    #[test]
    fn with_its_own_certificate_the_webhooks_service_becomes_an_alias() {
        let config = |port| json!({"service": {"namespace": "system", "name": "hooks", "port": port}});
        let pods = json!({"selector": {"app": "queueing"}});
        let objects = [admission(&config(443)), service("hooks", &pods), service("metrics", &pods)];

        let adapted = for_process(&objects, ([127, 0, 0, 1], 9443).into(), None);

        let alias = json!({"type": "ExternalName", "externalName": "127.0.0.1"});
        assert_eq!(adapted, [admission(&config(9443)), service("hooks", &alias), service("metrics", &pods)]);
    }
}
