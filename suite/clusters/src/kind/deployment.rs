//! Fits a controller's own Deployment to a test cluster.

use std::collections::BTreeMap;

use k8s_openapi::api::apps::v1::{Deployment, DeploymentStrategy};
use k8s_openapi::api::core::v1::{ConfigMap, ConfigMapVolumeSource, Container, EnvVar, Volume, VolumeMount};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::api::ObjectMeta;

use super::images::WRAPPED_PROGRAM;
use crate::Profile;
use crate::error::{Context, Error, Result};
use crate::implementation::{Controller, Launch, Placeholder, Program};
use crate::install::Object;

/// On a controller's pods, with its Deployment's name as the value.
pub(super) const POD_LABEL: &str = "batch-conformance/deployment";

const CONFIG_VOLUME: &str = "batch-conformance-config";
const CONFIG_FOLDER: &str = "/batch-conformance";

/// A controller's Deployment, whose first container is the controller.
#[derive(Clone)]
pub(super) struct Template {
    pub name: String,
    pub namespace: String,
    deployment: Deployment,
    image: String,
    wrapped: bool,
    launches: BTreeMap<Profile, Launch>,
}

pub(super) fn is_deployment(object: &Object) -> bool {
    object.kind() == "Deployment"
}

impl Template {
    pub(super) fn new(controller: &Controller, image: &str) -> Result<Self> {
        let invalid = || format!("the manifests of `{}` hold no valid Deployment", controller.name);
        let object = controller.objects.iter().find(|object| is_deployment(object));
        let object = object.ok_or_else(|| Error::new(invalid()))?;
        let deployment: Deployment = yaml::from_value(&object.0).context(invalid)?;
        let launches = controller.launches.iter().map(|(&profile, launch)| {
            (profile, launch.filled(&[(Placeholder::ConfigFile, format!("{CONFIG_FOLDER}/{profile}.yaml"))]))
        });
        Ok(Self {
            name: deployment.metadata.name.clone().ok_or_else(|| Error::new(invalid()))?,
            namespace: deployment.metadata.namespace.clone().unwrap_or_else(|| "default".to_owned()),
            deployment,
            image: image.to_owned(),
            wrapped: matches!(controller.program, Program::Binary(_)),
            launches: launches.collect(),
        })
    }

    fn config_map_name(&self) -> String {
        format!("{}-profiles", self.name)
    }

    /// One file for each profile, so that a pod never starts on a stale copy.
    pub(super) fn config_map(&self) -> ConfigMap {
        let files = self
            .launches
            .iter()
            .map(|(profile, launch)| (format!("{profile}.yaml"), launch.config.to_string()));
        ConfigMap {
            metadata: ObjectMeta { name: Some(self.config_map_name()), ..ObjectMeta::default() },
            data: Some(files.collect()),
            ..ConfigMap::default()
        }
    }

    /// The Deployment with one replica, which runs with `profile`.
    pub(super) fn running(&self, profile: Profile) -> Result<Deployment> {
        let launch = self.launches.get(&profile);
        let launch =
            launch.ok_or_else(|| Error::new(format!("the implementation has no profile {profile}")))?;
        let mut deployment = self.deployment.clone();
        let spec = &mut deployment.spec;
        spec.replicas = Some(1);
        spec.strategy = Some(DeploymentStrategy { type_: Some("Recreate".to_owned()), rolling_update: None });
        let labels = spec.template.metadata.get_or_insert_default().labels.get_or_insert_default();
        labels.insert(POD_LABEL.to_owned(), self.name.clone());

        let pod = spec.template.spec.get_or_insert_default();
        pod.volumes.get_or_insert_default().push(Volume {
            name: CONFIG_VOLUME.to_owned(),
            config_map: Some(ConfigMapVolumeSource { name: self.config_map_name(), ..Default::default() }),
            ..Volume::default()
        });
        let container = pod.containers.first_mut();
        let container =
            container.ok_or_else(|| Error::new(format!("Deployment {} has no container", self.name)))?;
        self.launch(container, launch);
        fit_to_a_small_host(container);
        Ok(deployment)
    }

    fn launch(&self, container: &mut Container, launch: &Launch) {
        container.image = Some(self.image.clone());
        container.image_pull_policy = Some("Never".to_owned());
        if self.wrapped {
            container.command = Some(vec![WRAPPED_PROGRAM.to_owned()]);
        }
        container.args = Some(launch.args.clone());
        let env = container.env.get_or_insert_default();
        env.retain(|variable| !launch.env.contains_key(&variable.name));
        env.extend(launch.env.iter().map(|(name, value)| EnvVar {
            name: name.clone(),
            value: Some(value.clone()),
            value_from: None,
        }));
        container.volume_mounts.get_or_insert_default().push(VolumeMount {
            name: CONFIG_VOLUME.to_owned(),
            mount_path: CONFIG_FOLDER.to_owned(),
            read_only: Some(true),
            ..VolumeMount::default()
        });
    }
}

/// Leaves the node's CPUs to the scenarios' pods, notices readiness within a second, and never takes a controller
/// that is only starved out of service.
fn fit_to_a_small_host(container: &mut Container) {
    let resources = container.resources.get_or_insert_default();
    resources.requests.get_or_insert_default().insert("cpu".to_owned(), Quantity("100m".to_owned()));
    if let Some(limits) = &mut resources.limits {
        limits.remove("cpu");
    }
    container.liveness_probe = None;
    container.startup_probe = None;
    if let Some(probe) = &mut container.readiness_probe {
        probe.initial_delay_seconds = None;
        probe.period_seconds = Some(1);
        probe.timeout_seconds = Some(10);
        probe.failure_threshold = Some(60);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::implementation::ServiceAccount;

    fn controller(program: Program) -> Controller {
        let deployment = json!({
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": { "name": "queue", "namespace": "system" },
            "spec": { "replicas": 2, "selector": {}, "template": { "spec": { "containers": [{
                "name": "manager",
                "command": ["/manager"],
                "env": [{ "name": "KEPT", "value": "a" }, { "name": "LOG", "value": "info" }],
                "resources": { "requests": { "cpu": "2" }, "limits": { "cpu": "2", "memory": "1Gi" } },
                "livenessProbe": { "tcpSocket": { "port": 8081 } },
                "securityContext": { "readOnlyRootFilesystem": true },
            }] } } },
        });
        let launch = Launch {
            args: vec!["--config=$(CONFIG_FILE)".into()],
            env: [("LOG".into(), "debug".into())].into(),
            config: json!({ "origin": "east" }),
            ..Launch::default()
        };
        Controller {
            name: "queue".into(),
            queueing: true,
            service_account: ServiceAccount { namespace: "system".into(), name: "queue".into() },
            objects: vec![Object(deployment)],
            program,
            launches: [("CustomOrigin".parse().unwrap(), launch)].into(),
            certificate_secret: None,
        }
    }

    #[test]
    fn the_container_gets_its_profile_and_keeps_the_rest() -> Result<()> {
        let template = Template::new(&controller(Program::Image("queue:1".into())), "queue:1")?;

        let deployment = json!(template.running("CustomOrigin".parse().unwrap())?);

        assert_eq!(deployment["spec"]["replicas"], 1);
        let expected = json!({
            "name": "manager",
            "image": "queue:1",
            "imagePullPolicy": "Never",
            "command": ["/manager"],
            "args": ["--config=/batch-conformance/CustomOrigin.yaml"],
            "env": [{ "name": "KEPT", "value": "a" }, { "name": "LOG", "value": "debug" }],
            "resources": { "requests": { "cpu": "100m" }, "limits": { "memory": "1Gi" } },
            "securityContext": { "readOnlyRootFilesystem": true },
            "volumeMounts": [{ "name": CONFIG_VOLUME, "mountPath": "/batch-conformance", "readOnly": true }],
        });
        assert_eq!(deployment["spec"]["template"]["spec"]["containers"][0], expected);
        assert_eq!(
            json!(template.config_map())["data"],
            json!({ "CustomOrigin.yaml": r#"{"origin":"east"}"# })
        );
        Ok(())
    }

    #[test]
    fn a_wrapped_binary_replaces_the_command() -> Result<()> {
        let template = Template::new(&controller(Program::Binary("bin/queue".into())), "wrapped")?;

        let deployment = json!(template.running("CustomOrigin".parse().unwrap())?);

        assert_eq!(
            deployment["spec"]["template"]["spec"]["containers"][0]["command"],
            json!([WRAPPED_PROGRAM])
        );
        Ok(())
    }
}
