//! Finds the queueing controller of a cluster: from its webhook to its Deployment, and on to its configuration.

use std::path::Path;

use k8s_openapi::api::admissionregistration::v1::{ServiceReference, ValidatingWebhookConfiguration};
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{ConfigMap, Container, PodSpec, Service};
use kube::api::ListParams;
use kube::{Api, Client, ResourceExt};

use super::configuration::Configuration;
use crate::error::Result;
use crate::implementation::{self, KUEUE, ServiceAccount};
use crate::install::api_error;
use crate::{Description, Feature, Profile, Provider, Settings, Setup, job_kinds};

const NAME_LABEL: &str = "app.kubernetes.io/name";
const VERSION_LABEL: &str = "app.kubernetes.io/version";

pub(super) struct Installation {
    name: String,
    version: Option<String>,
    pub account: ServiceAccount,
    pub configuration: Configuration,
}

impl Installation {
    pub(super) async fn find(client: &Client) -> Result<Option<Self>> {
        let unreadable = |error| api_error("cannot read how the queueing controller is installed", &error);
        let Some(deployment) = deployment(client).await.map_err(unreadable)? else { return Ok(None) };
        let namespace = deployment.namespace().unwrap_or_default();
        let pod = deployment.spec.template.spec.clone().unwrap_or_default();
        let configured = pod.containers.iter().find_map(|it| Some((it, config_path(it)?)));
        let Some(container) = configured.map(|(it, _)| it).or(pod.containers.first()) else {
            return Ok(None);
        };

        let configuration = match configured.map(|(container, path)| mounted(&pod, container, path)) {
            None => Configuration::default(),
            Some(None) => return Ok(None),
            Some(Some((name, key))) => {
                let map = Api::<ConfigMap>::namespaced(client.clone(), &namespace).get_opt(&name).await;
                let Some(text) = map.map_err(unreadable)?.and_then(|map| map.data?.remove(&key)) else {
                    return Ok(None);
                };
                Configuration::parse(&format!("ConfigMap {namespace}/{name}"), &text)?
            }
        };
        let label = |key| deployment.labels().get(key).cloned();
        Ok(Some(Self {
            name: label(NAME_LABEL).unwrap_or_else(|| deployment.name_any()),
            version: container.image.as_deref().and_then(tag).map(str::to_owned).or(label(VERSION_LABEL)),
            account: ServiceAccount {
                namespace,
                name: pod.service_account_name.clone().unwrap_or_else(|| "default".to_owned()),
            },
            configuration,
        }))
    }

    pub(super) fn identity(&self) -> (&str, Option<&str>, &ServiceAccount) {
        (&self.name, self.version.as_deref(), &self.account)
    }

    pub(super) fn settings(&self) -> Settings {
        self.configuration.settings(&self.account)
    }

    /// It claims everything, until the survey of the clusters narrows that. A release of Kueue claims what its
    /// built-in file does, and has that file's known failures.
    pub(super) fn describe(&self, setup: &Setup) -> Result<Description> {
        let release = self.version.as_ref().filter(|_| self.name == KUEUE).and_then(|version| {
            let choice = format!("{KUEUE}@{version}");
            implementation::describe(setup, Some(Path::new(&choice)), Provider::Existing).ok()
        });
        let everything = Description {
            features: Feature::all().collect(),
            kinds: job_kinds::kinds(&setup.kind_files)?,
            ..Self::unknown()
        };
        let (name, version) = (self.name.clone(), self.version.clone());
        Ok(Description { name, version, settings: self.settings(), ..release.unwrap_or(everything) })
    }

    /// What can be judged of a controller of which nothing is known, and without a risk.
    pub(super) fn unknown() -> Description {
        let nobody = ServiceAccount { namespace: "unknown".to_owned(), name: "unknown".to_owned() };
        Description {
            name: "an unknown implementation".to_owned(),
            version: None,
            features: [Feature::QUEUEING, Feature::JOB_SET].into(),
            kinds: job_kinds::of_features(&[Feature::QUEUEING].into()),
            profiles: [Profile::DEFAULT].into(),
            settings: Configuration::default().settings(&nobody),
            known_failures: Vec::new(),
            known_races: Vec::new(),
            artifacts: Vec::new(),
            workers: None,
            upgraded_from: None,
        }
    }
}

/// The Deployment behind the webhook that validates Kueue's own kinds.
async fn deployment(client: &Client) -> kube::Result<Option<Deployment>> {
    let all = ListParams::default();
    let configurations = Api::<ValidatingWebhookConfiguration>::all(client.clone()).list(&all).await?;
    let webhooks = configurations.into_iter().flat_map(|it| it.webhooks.unwrap_or_default());
    let mut ours = webhooks.filter(|webhook| {
        let groups = webhook.rules.iter().flatten().flat_map(|rule| rule.api_groups.iter().flatten());
        groups.into_iter().any(|group| group == "kueue.x-k8s.io")
    });
    let Some(ServiceReference { namespace, name, .. }) = ours.find_map(|it| it.client_config.service) else {
        return Ok(None);
    };
    let service = Api::<Service>::namespaced(client.clone(), &namespace).get_opt(&name).await?;
    let Some(selector) = service.and_then(|service| service.spec?.selector) else { return Ok(None) };
    let deployments = Api::<Deployment>::namespaced(client.clone(), &namespace).list(&all).await?;
    Ok(deployments.into_iter().find(|deployment| {
        let labels = deployment.spec.template.metadata.as_ref().and_then(|meta| meta.labels.as_ref());
        labels.is_some_and(|labels| selector.iter().all(|(key, value)| labels.get(key) == Some(value)))
    }))
}

fn config_path(container: &Container) -> Option<&str> {
    let mut words = container.command.iter().chain(&container.args).flatten();
    while let Some(word) = words.next() {
        match word.trim_start_matches('-').strip_prefix("config").filter(|_| word.starts_with('-')) {
            Some("") => return words.next().map(String::as_str),
            Some(rest) if rest.starts_with('=') => return Some(&rest[1..]),
            _ => {}
        }
    }
    None
}

/// The ConfigMap and the key that a container sees at `path`.
fn mounted(pod: &PodSpec, container: &Container, path: &str) -> Option<(String, String)> {
    let path = Path::new("/").join(container.working_dir.as_deref().unwrap_or_default()).join(path);
    let mounts = container.volume_mounts.iter().flatten();
    let mount = mounts.filter(|it| path.starts_with(&it.mount_path)).max_by_key(|it| it.mount_path.len())?;
    let file = Path::new(mount.sub_path.as_deref().unwrap_or_default())
        .join(path.strip_prefix(&mount.mount_path).ok()?);
    let source =
        pod.volumes.iter().flatten().find(|volume| volume.name == mount.name)?.config_map.as_ref()?;
    let renamed = source.items.iter().flatten().find(|item| Path::new(&item.path) == file);
    let key =
        renamed.map(|item| item.key.clone()).or_else(|| Some(file.file_name()?.to_str()?.to_owned()))?;
    Some((source.name.clone(), key))
}

fn tag(image: &str) -> Option<&str> {
    let name = image.split('@').next()?.rsplit('/').next()?;
    name.split_once(':').map(|(_, tag)| tag)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::{Value, json};

    use super::*;

    #[rstest]
    #[case::file(json!(["--config=/m.yaml"]), json!({"mountPath": "/m.yaml", "subPath": "key.yaml"}), Some("key.yaml"))]
    #[case::folder(json!(["--config", "/etc/q/key.yaml"]), json!({"mountPath": "/etc/q"}), Some("key.yaml"))]
    #[case::renamed(json!(["-config=/etc/q/renamed"]), json!({"mountPath": "/etc/q"}), Some("original"))]
    #[case::in_the_image(json!(["--config=/built-in.yaml"]), json!({"mountPath": "/etc/q"}), None)]
    fn the_configuration_is_traced_to_its_key(
        #[case] args: Value,
        #[case] mut mount: Value,
        #[case] key: Option<&str>,
    ) {
        mount["name"] = "config".into();
        let items = [json!({"key": "original", "path": "renamed"})];
        let pod: PodSpec = serde_json::from_value(json!({
            "containers": [{"name": "manager", "args": args, "volumeMounts": [mount]}],
            "volumes": [{"name": "config", "configMap": {"name": "settings", "items": items}}],
        }))
        .unwrap();

        let found = mounted(&pod, &pod.containers[0], config_path(&pod.containers[0]).unwrap());

        assert_eq!(found, key.map(|key| ("settings".to_owned(), key.to_owned())));
    }

    #[rstest]
    #[case("registry.k8s.io/kueue/kueue:v0.19.2", Some("v0.19.2"))]
    #[case("localhost:5000/kueue:v0.19.2@sha256:00", Some("v0.19.2"))]
    #[case("localhost:5000/kueue@sha256:00", None)]
    fn the_version_is_the_tag(#[case] image: &str, #[case] expected: Option<&str>) {
        assert_eq!(tag(image), expected);
    }
}
