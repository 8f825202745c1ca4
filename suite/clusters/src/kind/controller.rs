//! One controller of the implementation on one cluster: starts, stops and watches its Deployment.

use std::time::{Duration, Instant, SystemTime};

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use kube::api::{DeleteParams, ListParams, Patch, PatchParams};
use kube::{Api, Client, ResourceExt};
use parking_lot::Mutex;
use serde_json::json;

use super::crashes::CrashWatch;
use super::deployment::{POD_LABEL, Template};
use super::node::{Node, Signal};
use super::pod::{self, Logs, Startup};
use crate::backend::Stop;
use crate::error::{Context, Error, Result};
use crate::{Crash, LogLine, Profile};

const FIELD_MANAGER: &str = "batch-conformance";
const POD_TIMEOUT: Duration = Duration::from_mins(3);
const POLL: Duration = Duration::from_millis(100);
const REMOUNT_EVERY: Duration = Duration::from_secs(1);

pub(super) struct Controller {
    node: Node,
    client: Client,
    template: Template,
    logs: Logs,
    /// The lines of pods that are gone.
    earlier_lines: Mutex<Vec<LogLine>>,
    crash_watch: CrashWatch,
}

impl Controller {
    pub(super) fn new(name: &str, template: Template, node: Node, client: Client) -> Self {
        let pods = Api::namespaced(client.clone(), &template.namespace);
        let logs = Logs { pods, cluster: node.cluster, process: name.to_owned() };
        let (earlier_lines, crash_watch) = Default::default();
        Self { node, client, template, logs, earlier_lines, crash_watch }
    }

    fn cannot(&self, verb: &str) -> String {
        format!("cannot {verb} `{}` on {}", self.logs.process, self.node.cluster)
    }

    fn deployments(&self) -> Api<Deployment> {
        Api::namespaced(self.client.clone(), &self.template.namespace)
    }

    fn selector(&self) -> String {
        format!("{POD_LABEL}={}", self.template.name)
    }

    async fn pod(&self) -> Result<Option<Pod>> {
        let pods = self.logs.pods.list(&ListParams::default().labels(&self.selector())).await;
        Ok(pods.context(|| self.cannot("find the pod of"))?.items.into_iter().next())
    }

    pub(super) async fn install(&self) -> Result<()> {
        let config = self.template.config_map();
        Api::<ConfigMap>::namespaced(self.client.clone(), &self.template.namespace)
            .patch(&config.name_any(), &PatchParams::apply(FIELD_MANAGER), &Patch::Apply(&config))
            .await
            .context(|| self.cannot("configure"))?;
        self.start(Profile::DEFAULT).await
    }

    /// Returns when the pod is ready. After an error the controller is stopped.
    pub(super) async fn start(&self, profile: Profile) -> Result<()> {
        let deployment = Patch::Apply(self.template.running(profile)?);
        let params = PatchParams::apply(FIELD_MANAGER).force();
        self.deployments()
            .patch(&self.template.name, &params, &deployment)
            .await
            .context(|| self.cannot("start"))?;
        if let Err(error) = self.until_ready().await {
            // The first error is the one that explains.
            self.stop(Stop::Kill).await.ok();
            return Err(error);
        }
        self.crash_watch.start(self.logs.clone(), self.selector());
        Ok(())
    }

    async fn until_ready(&self) -> Result<()> {
        let began = Instant::now();
        let mut remounted = began;
        loop {
            let late = began.elapsed() > POD_TIMEOUT;
            let gave_up = |why: &str| Error::new(format!("{}: {why}", self.cannot("start")));
            match self.pod().await? {
                None if late => return Err(gave_up(&self.why_no_pod().await)),
                None => {}
                Some(pod) => match pod::startup(&pod) {
                    Startup::Ready => return Ok(()),
                    Startup::Exited => return Err(Error::controller_exited(self.logs.crash(&pod).await)),
                    Startup::Impossible(why) => return Err(gave_up(&why)),
                    Startup::Pending(why) if late => return Err(gave_up(&why)),
                    Startup::NotReady if late => {
                        return Err(
                            gave_up("it never became ready").with_log(&self.logs.tail(&pod, false).await)
                        );
                    }
                    Startup::NotReady if remounted.elapsed() > REMOUNT_EVERY => {
                        self.remount_secrets(&pod).await?;
                        remounted = Instant::now();
                    }
                    Startup::Pending(_) | Startup::NotReady => {}
                },
            }
            tokio::time::sleep(POLL).await;
        }
    }

    async fn why_no_pod(&self) -> String {
        let status =
            self.deployments().get(&self.template.name).await.ok().and_then(|deployment| deployment.status);
        let mut conditions = status.and_then(|status| status.conditions).into_iter().flatten();
        let failure = conditions.find(|condition| condition.type_.as_deref() == Some("ReplicaFailure"));
        failure
            .and_then(|condition| condition.message)
            .unwrap_or_else(|| "its Deployment made no pod".to_owned())
    }

    /// A controller that writes its certificate to a Secret waits for the kubelet to mount it. The kubelet does so
    /// once a minute, or when the pod changes.
    async fn remount_secrets(&self, pod: &Pod) -> Result<()> {
        if pod
            .spec
            .iter()
            .flat_map(|spec| spec.volumes.iter().flatten())
            .any(|volume| volume.secret.is_some())
        {
            let change = json!({ "metadata": { "annotations": { "batch-conformance/remount": pod.resource_version() } } });
            let (name, params) = (pod.name_any(), PatchParams::default());
            self.logs
                .pods
                .patch(&name, &params, &Patch::Merge(change))
                .await
                .context(|| self.cannot("start"))?;
        }
        Ok(())
    }

    /// Returns when the process has ended and its pod is gone.
    pub(super) async fn stop(&self, how: Stop) -> Result<()> {
        self.crash_watch.stop();
        let Some(pod) = self.pod().await? else { return self.scale_to_zero().await };

        // The kubelet would restart a killed container, and sends SIGTERM to one that is to go. A frozen process
        // does nothing more, and can be killed once its pod is being deleted. One that has ended cannot be frozen.
        let mut frozen = pod::running_container(&pod).filter(|_| how == Stop::Kill);
        if let Some(container) = frozen
            && self.node.signal(container, Signal::Stop).await.is_err()
        {
            frozen = None;
        }
        let lines = self.logs.lines(&pod, SystemTime::UNIX_EPOCH).await;
        self.earlier_lines.lock().extend(lines);

        self.scale_to_zero().await?;
        self.until_pod(|pod| pod.metadata.deletion_timestamp.is_some()).await?;
        match frozen {
            Some(container) => {
                self.node.signal(container, Signal::Kill).await.context(|| self.cannot("kill"))?;
            }
            None => self.until_pod(|pod| pod::running_container(pod).is_none()).await?,
        }
        // The kubelet takes seconds more to remove the sandbox, and nothing has to wait for that.
        let at_once = DeleteParams::default().grace_period(0);
        unless_gone(self.logs.pods.delete(&pod.name_any(), &at_once).await)
            .context(|| self.cannot("stop"))?;
        self.release_leases(&pod.name_any()).await.context(|| self.cannot("release the Lease of"))
    }

    async fn scale_to_zero(&self) -> Result<()> {
        let none = Patch::Merge(json!({ "spec": { "replicas": 0 } }));
        let scaled =
            self.deployments().patch_scale(&self.template.name, &PatchParams::default(), &none).await;
        scaled.map(drop).context(|| self.cannot("stop"))
    }

    /// Returns when the pod is gone or `reached` holds.
    async fn until_pod(&self, reached: fn(&Pod) -> bool) -> Result<()> {
        let began = Instant::now();
        while self.pod().await?.is_some_and(|pod| !reached(&pod)) {
            if began.elapsed() > POD_TIMEOUT {
                return Err(Error::new(format!("{}: its pod goes on running", self.cannot("stop"))));
            }
            tokio::time::sleep(POLL).await;
        }
        Ok(())
    }

    /// Spares the next pod the wait for a dead leader's Lease to expire.
    async fn release_leases(&self, pod: &str) -> kube::Result<()> {
        let leases = Api::<Lease>::namespaced(self.client.clone(), &self.template.namespace);
        for lease in leases.list(&ListParams::default()).await? {
            let holder = lease.spec.as_ref().and_then(|spec| spec.holder_identity.as_ref());
            if holder.is_some_and(|holder| holder.contains(pod)) {
                unless_gone(leases.delete(&lease.name_any(), &DeleteParams::default()).await)?;
            }
        }
        Ok(())
    }

    pub(super) async fn logs(&self, since: SystemTime, containing: &str) -> Vec<LogLine> {
        let matches = |line: &&LogLine| line.at >= since && line.text.contains(containing);
        let current = match self.pod().await {
            Ok(Some(pod)) => self.logs.lines(&pod, since).await,
            Ok(None) | Err(_) => Vec::new(),
        };
        self.earlier_lines.lock().iter().chain(&current).filter(matches).cloned().collect()
    }

    pub(super) fn crashes(&self) -> Vec<Crash> {
        self.crash_watch.crashes()
    }

    /// The container that the pod last reported, unless the controller is not meant to run.
    pub(super) async fn latest_container(&self) -> Option<String> {
        let pod = self.pod().await.ok()??;
        pod::latest_container(&pod).filter(|_| self.crash_watch.is_watching()).map(str::to_owned)
    }

    pub(super) async fn await_crash_record(&self, container: &str) {
        self.crash_watch.await_record(container).await;
    }
}

fn unless_gone<T>(outcome: kube::Result<T>) -> kube::Result<()> {
    match outcome {
        Err(kube::Error::Api(status)) if status.code == 404 => Ok(()),
        outcome => outcome.map(drop),
    }
}
