//! One controller of the implementation, run as a process in place of its Deployment.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use kube::Client;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::process::Command;
use tokio::sync::Mutex;

use super::child::{Child, Family, Role};
use super::control_plane::create_folder;
use super::pki::{Authority, Identity};
use crate::backend::Stop;
use crate::error::{Context, Error, Help, Result};
use crate::implementation::{Controller, Launch, Placeholder, Program};
use crate::install::{Object, until, webhooks_answer};
use crate::ports::Port;
use crate::run_dir::RunDir;
use crate::{ClusterName, Profile};

const START_TIMEOUT: Duration = Duration::from_mins(1);
/// How long a controller that shows no sign of readiness must live to count as started.
const SETTLING_TIME: Duration = Duration::from_secs(1);
/// These would make a controller take the cluster that the suite itself may run in for its own.
const IN_CLUSTER_VARIABLES: [&str; 2] = ["KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"];

/// What a pod would give the controller: a folder, ports and a certificate. It outlasts restarts.
pub(super) struct Host {
    cluster: ClusterName,
    home: PathBuf,
    webhook: Port,
    health: Port,
    metrics: Port,
    authority: Identity,
    serving: Identity,
    family: Family,
    process: Mutex<Option<Child>>,
}

impl Host {
    pub(super) fn new(
        controller: &Controller,
        cluster: ClusterName,
        home: PathBuf,
        kubeconfig: &str,
        family: &Family,
    ) -> Result<Self> {
        let secret = controller.certificate_secret.as_ref();
        let authority = Authority::new(secret.and_then(|secret| secret.authority_name.as_deref()))?;
        let services = controller.objects.iter().filter(|object| object.kind() == "Service");
        let names = services
            .map(|service| format!("{}.{}.svc", service.name(), service.namespace().unwrap_or("default")));
        let serving = authority.issue(names)?;
        let authority = authority.identity();

        let certs = home.join("certs");
        create_folder(&certs)?;
        RunDir::write(certs.join("ca.crt"), &authority.certificate)?;
        RunDir::write(certs.join("tls.crt"), &serving.certificate)?;
        RunDir::write(certs.join("tls.key"), &serving.key)?;
        RunDir::write(home.join("kubeconfig"), kubeconfig)?;
        let (webhook, health, metrics) = (Port::reserve()?, Port::reserve()?, Port::reserve()?);
        let family = family.clone();
        Ok(Self {
            cluster,
            home,
            webhook,
            health,
            metrics,
            authority,
            serving,
            family,
            process: Mutex::default(),
        })
    }

    /// The controller's manifests, less what needs a pod, with its webhooks pointed at the process.
    pub(super) fn objects(&self, controller: &Controller) -> Vec<Object> {
        let secret = controller.certificate_secret.as_ref().map(|secret| {
            let data = [
                ("ca.crt", &self.authority.certificate),
                ("ca.key", &self.authority.key),
                ("tls.crt", &self.serving.certificate),
                ("tls.key", &self.serving.key),
            ];
            let data: Value = data.into_iter().map(|(key, pem)| (key, BASE64_STANDARD.encode(pem))).collect();
            let metadata = json!({"name": secret.name, "namespace": controller.service_account.namespace});
            Object(json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data}))
        });
        let is_replaced = |object: &Object| secret.as_ref().is_some_and(|secret| secret.is_same_as(object));
        let kept = controller.objects.iter().filter(|object| !needs_a_pod(object) && !is_replaced(object));
        let redirected =
            kept.map(|object| redirect(object.clone(), self.webhook.address(), &self.authority.certificate));
        redirected.chain(secret.clone()).collect()
    }

    /// Starts the process, and waits until it says that it is ready.
    pub(super) async fn start(&self, controller: &Controller, profile: Profile) -> Result<()> {
        let (Some(launch), Program::Binary(program)) =
            (controller.launches.get(&profile), &controller.program)
        else {
            return Err(Error::new(format!("`{}` has no profile {profile}", controller.name)));
        };
        let mut command = Command::new(program);
        self.configure(&mut command, launch)?;
        let role =
            Role { cluster: self.cluster, name: &controller.name, control_plane: false, home: &self.home };
        let child = self.family.spawn(&role, command)?;

        let what = format!("`{}` on {}", controller.name, self.cluster);
        let ready = tokio::select! {
            biased;
            exit = child.exit() => return Err(Error::controller_exited(exit)),
            ready = until(&what, START_TIMEOUT, async || self.probe(launch).await) => ready,
        };
        if let Err(error) = ready {
            let last_lines = child.stop(Stop::Kill).await.last_lines;
            return Err(Error::new(error.in_one_line()).with_log(&last_lines).with_help(
                "it must serve /readyz on $(HEALTH_PORT) if given that, or else listen on $(WEBHOOK_PORT)",
            ));
        }
        child.mark_ready();
        *self.process.lock().await = Some(child);
        Ok(())
    }

    pub(super) async fn stop(&self, how: Stop) {
        let child = self.process.lock().await.take();
        if let Some(child) = child {
            child.stop(how).await;
        }
    }

    fn configure(&self, command: &mut Command, launch: &Launch) -> Result<()> {
        let config_file = self.home.join("config.yaml");
        let launch = launch.filled(&[
            (Placeholder::ConfigFile, config_file.display().to_string()),
            (Placeholder::CertDir, self.home.join("certs").display().to_string()),
            (Placeholder::WebhookPort, self.webhook.number().to_string()),
            (Placeholder::HealthPort, self.health.number().to_string()),
            (Placeholder::MetricsPort, self.metrics.number().to_string()),
        ]);
        RunDir::write(config_file, format!("{:#}\n", launch.config))?;
        for name in IN_CLUSTER_VARIABLES {
            command.env_remove(name);
        }
        // All that it may reach is on loopback, and not every client spares that a proxy.
        for name in ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"] {
            command.env_remove(name).env_remove(name.to_lowercase());
        }
        command.current_dir(&self.home).env("KUBECONFIG", self.home.join("kubeconfig"));
        command.args(launch.args).envs(launch.env);
        Ok(())
    }

    async fn probe(&self, launch: &Launch) -> Result<()> {
        if launch.uses(Placeholder::HealthPort) {
            readyz(self.health.address()).await
        } else if launch.uses(Placeholder::WebhookPort) {
            TcpStream::connect(self.webhook.address())
                .await
                .map(drop)
                .context(|| "its webhook port is closed")
        } else {
            tokio::time::sleep(SETTLING_TIME).await;
            Ok(())
        }
    }
}

pub(super) async fn await_webhooks(cluster: ClusterName, client: &Client) -> Result<()> {
    until(&format!("the webhooks on {cluster}"), START_TIMEOUT, async || webhooks_answer(client).await)
        .await
        .help(
            || "a controller must serve its webhooks on $(WEBHOOK_PORT), with the certificate in $(CERT_DIR)",
        )
}

async fn readyz(address: SocketAddr) -> Result<()> {
    let exchange = async {
        let mut stream = TcpStream::connect(address).await?;
        stream.write_all(b"GET /readyz HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n").await?;
        let mut status_line = [0; "HTTP/1.1 200".len()];
        stream.read_exact(&mut status_line).await.map(|_| String::from_utf8_lossy(&status_line).into_owned())
    };
    let status_line = exchange.await.context(|| "/readyz does not answer")?;
    if status_line.ends_with(" 200") {
        Ok(())
    } else {
        Err(Error::new(format!("/readyz answers {status_line}")))
    }
}

/// An APIService that nothing serves would stall discovery, and with it the deletion of namespaces.
fn needs_a_pod(object: &Object) -> bool {
    object.kind() == "Deployment"
        || (object.kind() == "APIService" && object.0["spec"]["service"].is_object())
}

/// Points admission and conversion webhooks at an address instead of a Service.
fn redirect(mut object: Object, address: SocketAddr, authority: &str) -> Object {
    let client_configs: Vec<&mut Value> = if object.is_webhook_configuration() {
        let webhooks = object.0.get_mut("webhooks").and_then(Value::as_array_mut).into_iter().flatten();
        webhooks.filter_map(|webhook| webhook.get_mut("clientConfig")).collect()
    } else if object.is_crd() {
        object.0.pointer_mut("/spec/conversion/webhook/clientConfig").into_iter().collect()
    } else {
        Vec::new()
    };
    for config in client_configs.into_iter().filter(|config| config["service"].is_object()) {
        let url = format!("https://{address}{}", config["service"]["path"].as_str().unwrap_or_default());
        *config = json!({"url": url, "caBundle": BASE64_STANDARD.encode(authority)});
    }
    object
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::admission(|config| json!({"kind": "MutatingWebhookConfiguration", "webhooks": [{"clientConfig": config}]}))]
    #[case::conversion(|config| json!({
        "kind": "CustomResourceDefinition",
        "spec": {"conversion": {"webhook": {"clientConfig": config}}},
    }))]
    fn a_webhooks_service_becomes_the_address_of_the_process(#[case] holding: fn(Value) -> Value) {
        let service = json!({"service": {"name": "hooks", "path": "/mutate"}, "caBundle": "b2xk"});

        let redirected = redirect(Object(holding(service)), ([127, 0, 0, 1], 9443).into(), "new");

        assert_eq!(
            redirected.0,
            holding(json!({"url": "https://127.0.0.1:9443/mutate", "caBundle": "bmV3"}))
        );
    }
}
