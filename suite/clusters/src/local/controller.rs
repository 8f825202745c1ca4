//! One controller of the implementation, run as a process in place of its Deployment.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use http::StatusCode;
use hyper_util::client::legacy;
use hyper_util::rt::TokioExecutor;
use k8s_openapi::api::core::v1::Secret;
use kube::{Api, Client};
use rustix::process::Pid;
use tokio::net::TcpStream;
use tokio::process::Command;
use tokio::sync::Mutex;

use super::child::{Child, ProcessSpec, Processes};
use super::control_plane::create_folder;
use super::manifests;
use super::pki::Authority;
use crate::backend::Stop;
use crate::error::{Context, Error, Help, Result};
use crate::implementation::{Controller, Launch, Placeholder, Program};
use crate::install::{Object, api_error, until, webhooks_answer};
use crate::ports::Port;
use crate::run_dir::RunDir;
use crate::{ClusterName, Profile};

const CERT_DIR: &str = "certs";
const START_TIMEOUT: Duration = Duration::from_mins(1);
/// How long a controller that shows no sign of readiness must live to count as started.
const SETTLING_TIME: Duration = Duration::from_secs(1);
/// These would make a controller take the cluster that the suite itself may run in for its own.
const IN_CLUSTER_VARIABLES: [&str; 2] = ["KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"];

/// What a pod would give the controller: a folder, ports and a certificate. It outlasts restarts.
pub(super) struct Sandbox {
    cluster: ClusterName,
    name: String,
    has_health_port: bool,
    home: PathBuf,
    webhook: Port,
    health: Port,
    metrics: Port,
    /// The certificate that vouches for its webhooks, unless it makes its own.
    authority: Option<String>,
    processes: Processes,
    process: Mutex<Option<Child>>,
}

impl Sandbox {
    pub(super) fn new(
        controller: &Controller,
        cluster: ClusterName,
        home: PathBuf,
        kubeconfig: &str,
        processes: &Processes,
    ) -> Result<Self> {
        let certs = home.join(CERT_DIR);
        create_folder(&certs)?;
        let authority =
            controller.certificate_secret.is_none().then(|| write_certificate(&certs)).transpose()?;
        RunDir::write(home.join("kubeconfig"), kubeconfig)?;
        let (webhook, health, metrics) = (Port::reserve()?, Port::reserve()?, Port::reserve()?);
        let processes = processes.clone();
        Ok(Self {
            cluster,
            name: controller.name.clone(),
            has_health_port: controller.launches.values().all(|it| it.uses(Placeholder::HealthPort)),
            home,
            webhook,
            health,
            metrics,
            authority,
            processes,
            process: Mutex::default(),
        })
    }

    pub(super) fn objects(&self, controller: &Controller) -> Vec<Object> {
        manifests::for_process(&controller.objects, self.webhook.address(), self.authority.as_deref())
    }

    /// Starts the process, and waits until it says that it is ready.
    pub(super) async fn start(
        &self,
        controller: &Controller,
        profile: Profile,
        client: &Client,
    ) -> Result<()> {
        let (Some(launch), Program::Binary(program)) =
            (controller.launches.get(&profile), &controller.program)
        else {
            return Err(Error::new(format!("`{}` has no profile {profile}", controller.name)));
        };
        let mut command = Command::new(program);
        self.configure(&mut command, launch)?;
        let spec = ProcessSpec {
            cluster: self.cluster,
            name: &controller.name,
            control_plane: false,
            home: &self.home,
        };
        let child = self.processes.spawn(&spec, command)?;

        let what = format!("`{}` on {}", controller.name, self.cluster);
        let attempt = async || {
            self.mount_certificate(controller, client).await?;
            self.probe(launch).await
        };
        let ready = tokio::select! {
            biased;
            exit = child.exit() => return Err(Error::controller_exited(exit)),
            ready = until(&what, START_TIMEOUT, attempt) => ready,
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

    /// Asks a controller that was ready whether it still is.
    pub(super) async fn probe_again(&self) -> Result<()> {
        if !self.has_health_port {
            return Ok(());
        }
        readyz(self.health.address()).await.context(|| format!("`{}` is not ready", self.name))
    }

    pub(super) fn log(&self) -> PathBuf {
        self.home.join(super::log::FILE_NAME)
    }

    pub(super) async fn pid(&self) -> Option<Pid> {
        self.process.lock().await.as_ref()?.pid()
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
            (Placeholder::CertDir, self.home.join(CERT_DIR).display().to_string()),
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

    /// Does what a kubelet would for a controller that puts its own certificate into a Secret.
    async fn mount_certificate(&self, controller: &Controller, client: &Client) -> Result<()> {
        let Some(name) = &controller.certificate_secret else { return Ok(()) };
        let secrets = Api::<Secret>::namespaced(client.clone(), &controller.service_account.namespace);
        let secret =
            secrets.get(name).await.map_err(|error| api_error("cannot read its certificate", &error))?;
        let mut files: Vec<_> = secret.data.into_iter().flatten().collect();
        if files.is_empty() {
            return Err(Error::new(format!("the Secret {name} is still empty")));
        }
        // The certificate comes last, since that is the file that controllers wait for.
        files.sort_by_key(|(key, _)| key == "tls.crt");
        for (key, contents) in files {
            let path = self.home.join(CERT_DIR).join(key);
            if !std::fs::read(&path).is_ok_and(|mounted| mounted == contents.0) {
                RunDir::replace(&path, contents.0)?;
            }
        }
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

/// Returns the certificate of the authority that signed it.
fn write_certificate(folder: &Path) -> Result<String> {
    let authority = Authority::new()?;
    let serving = authority.issue()?;
    RunDir::write(folder.join("ca.crt"), authority.certificate())?;
    RunDir::write(folder.join("tls.crt"), serving.certificate)?;
    RunDir::write(folder.join("tls.key"), serving.key)?;
    Ok(authority.certificate())
}

pub(super) async fn await_webhooks(cluster: ClusterName, client: &Client) -> Result<()> {
    until(&format!("the webhooks on {cluster}"), START_TIMEOUT, async || webhooks_answer(client).await)
        .await
        .help(
            || "a controller must serve its webhooks on $(WEBHOOK_PORT), with the certificate in $(CERT_DIR)",
        )
}

async fn readyz(address: SocketAddr) -> Result<()> {
    let url = format!("http://{address}/readyz").parse().context(|| "cannot form a request")?;
    let client = legacy::Client::builder(TokioExecutor::new()).build_http::<String>();
    match client.get(url).await.context(|| "/readyz does not answer")?.status() {
        StatusCode::OK => Ok(()),
        status => Err(Error::new(format!("/readyz answers {status}"))),
    }
}
