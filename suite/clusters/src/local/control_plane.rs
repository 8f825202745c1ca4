//! etcd, kube-apiserver and kube-controller-manager for one cluster.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use kube::Client;
use rustix::process::{Pid, Signal, kill_process};

use tokio::process::Command;

use super::Tools;
use super::child::{Child, ProcessSpec, Processes};
use super::pki::{self, Authority};
use super::usage::cores;
use crate::error::{Context, Result};
use crate::implementation::ServiceAccount;
use crate::install::{api_error, until};
use crate::ports::Port;
use crate::proxy::{Listener, Proxy, Upstream};
use crate::run_dir::RunDir;
use crate::{ClusterName, Meter, Writer, client};

const START_TIMEOUT: Duration = Duration::from_mins(2);
const API_SERVER: &str = "kube-apiserver";
const ADMIN: &str = "admin";
const ADMIN_KUBECONFIG: &str = "admin.kubeconfig";
const CONTROLLER_MANAGER: &str = "system:kube-controller-manager";

/// etcd has no authentication, so it listens on Unix sockets in the cluster's private folder. It wants them
/// spelt as host and port, and takes that for a file name, which also keeps the path short.
const ETCD_SOCKET: &str = "etcd-client:0";
const ETCD_PEER_SOCKET: &str = "etcd-peer:0";

const ETCD_FLAGS: &[&str] = &[
    "--data-dir=etcd/data",
    "--unsafe-no-fsync",
    // A lone member still waits out one election timeout before it serves.
    "--heartbeat-interval=20",
    "--election-timeout=100",
    "--logger=zap",
    "--log-level=warn",
];

const API_SERVER_FLAGS: &[&str] = &[
    "--bind-address=127.0.0.1",
    "--advertise-address=127.0.0.1",
    "--endpoint-reconciler-type=none",
    "--service-cluster-ip-range=10.96.0.0/16",
    "--tls-cert-file=tls.crt",
    "--tls-private-key-file=tls.key",
    // Tokens from a file cost less per request than client certificates, and never expire.
    "--token-auth-file=tokens.csv",
    "--anonymous-auth=false",
    "--authorization-mode=RBAC",
    "--service-account-issuer=https://kubernetes.default.svc",
    "--service-account-signing-key-file=service-accounts.key",
    "--service-account-key-file=service-accounts.pub",
    // No controller makes ServiceAccounts here, and no pod needs a token.
    "--disable-admission-plugins=ServiceAccount",
    "--enable-priority-and-fairness=false",
    "--max-requests-inflight=0",
    "--max-mutating-requests-inflight=0",
    "--delete-collection-workers=4",
];

/// With an old etcd, streaming lists break every watch that names no resourceVersion.
const NO_STREAMING_LISTS: &str = "--feature-gates=WatchList=false";

const CONTROLLER_MANAGER_FLAGS: &[&str] = &[
    "--kubeconfig=controller-manager.kubeconfig",
    "--controllers=job,deployment,replicaset,statefulset,garbagecollector,namespace,podgc,clusterrole-aggregation",
    "--leader-elect=false",
    "--secure-port=0",
    "--kube-api-qps=2000",
    "--kube-api-burst=4000",
    "--concurrent-job-syncs=10",
];

pub(super) struct ControlPlane {
    cluster: ClusterName,
    home: PathBuf,
    port: Port,
    authority: String,
    /// By user name.
    tokens: BTreeMap<String, String>,
    processes: Processes,
    /// In the order of their starts.
    children: Vec<Child>,
    /// Those of the proxy.
    listeners: Vec<(Writer, Listener)>,
}

impl ControlPlane {
    /// Starts etcd and the API server, at which the given accounts can sign in, and waits until they serve.
    pub(super) async fn start(
        cluster: ClusterName,
        home: PathBuf,
        accounts: &[&ServiceAccount],
        tools: &Tools,
        processes: &Processes,
    ) -> Result<(Self, Client)> {
        create_folder(&home)?;
        let mut plane = Self {
            cluster,
            authority: write_keys(&home)?,
            tokens: write_tokens(&home, accounts)?,
            home,
            port: Port::reserve()?,
            processes: processes.clone(),
            children: Vec::new(),
            listeners: Vec::new(),
        };
        let sockets = [
            format!("--listen-client-urls=unix://{ETCD_SOCKET}"),
            format!("--advertise-client-urls=unix://{ETCD_SOCKET}"),
            format!("--listen-peer-urls=unix://{ETCD_PEER_SOCKET}"),
        ];
        plane.spawn("etcd", &tools.etcd, ETCD_FLAGS, &sockets)?;
        // The API server would back off for a second if it came first.
        let socket = plane.home.join(ETCD_SOCKET);
        until(&format!("etcd on {cluster}"), START_TIMEOUT, async || {
            std::fs::metadata(&socket).context(|| "it does not listen")
        })
        .await?;
        let mut flags = vec![
            format!("--etcd-servers=unix://{ETCD_SOCKET}"),
            format!("--secure-port={}", plane.port.number()),
        ];
        flags.extend((!tools.streams_lists).then(|| NO_STREAMING_LISTS.to_owned()));
        plane.spawn(API_SERVER, &tools.api_server, API_SERVER_FLAGS, &flags)?;

        let kubeconfig = plane.home.join(ADMIN_KUBECONFIG);
        RunDir::write(&kubeconfig, plane.admin_kubeconfig(plane.address())?)?;
        let client = client::connect(client::load(&kubeconfig).await?)?;
        until(&format!("the API server of {cluster}"), START_TIMEOUT, async || {
            let request =
                http::Request::get("/readyz").body(Vec::new()).context(|| "cannot form a request")?;
            client.request_text(request).await.map_err(|error| api_error("it is not ready", &error))
        })
        .await?;
        Ok((plane, client))
    }

    /// Gives this cluster's controllers, and the manager's, a way to the API server through the proxy.
    pub(super) async fn put_behind(&mut self, proxy: Arc<Proxy>) -> Result<()> {
        let [kubeconfig, certificate, key] =
            [ADMIN_KUBECONFIG, "tls.crt", "tls.key"].map(|name| self.home.join(name));
        let upstream =
            Upstream::new(proxy, self.cluster, client::load(kubeconfig).await?, &certificate, &key)?;
        let own = [true, false].map(|is_queueing| Writer { cluster: self.cluster, is_queueing });
        for writer in own.into_iter().chain([Writer::MANAGER].into_iter().filter(|it| !own.contains(it))) {
            self.listeners.push((writer, upstream.listen(writer).await?));
        }
        Ok(())
    }

    pub(super) fn hold_controller_manager(&self, is_held: bool) {
        if let Some((_, pid)) = self.processes().find(|(meter, _)| *meter == Meter::ControllerManager) {
            // If it has ended, that is reported as a failure of the control plane.
            let _ = kill_process(pid, if is_held { Signal::STOP } else { Signal::CONT });
        }
    }

    /// Comes after the CRDs, because the garbage collector looks for new kinds only every 30 seconds.
    pub(super) fn start_controller_manager(&mut self, tools: &Tools) -> Result<()> {
        let kubeconfig = self.kubeconfig(CONTROLLER_MANAGER, self.address())?;
        RunDir::write(self.home.join("controller-manager.kubeconfig"), kubeconfig)?;
        self.spawn("kube-controller-manager", &tools.controller_manager, CONTROLLER_MANAGER_FLAGS, &[])
    }

    fn spawn(&mut self, name: &str, program: &Path, fixed_flags: &[&str], flags: &[String]) -> Result<()> {
        let home = self.home.join(name);
        create_folder(&home)?;
        let mut command = Command::new(program);
        // An empty environment keeps proxies and `ETCD_*` settings out. Collecting garbage less often trades
        // memory for CPU, which is what limits a run.
        command.env_clear().env("GOGC", "400").env("GOMEMLIMIT", "2GiB");
        // Go before 1.25 ignores the limit of a cgroup. And a process loses a tenth of its time to waking threads on
        // all cores, which only the manager's API server has work for.
        let is_busiest = self.cluster == ClusterName::Manager && name == API_SERVER;
        command.env("GOMAXPROCS", if is_busiest { cores() } else { cores().div_ceil(2) }.to_string());
        command.current_dir(&self.home).args(fixed_flags).args(flags);
        let spec = ProcessSpec { cluster: self.cluster, name, control_plane: true, home: &home };
        self.children.push(self.processes.spawn(&spec, command)?);
        Ok(())
    }

    pub(super) fn processes(&self) -> impl Iterator<Item = (Meter, Pid)> {
        let meters = [Meter::Etcd, Meter::ApiServer, Meter::ControllerManager];
        meters.into_iter().zip(&self.children).filter_map(|(meter, process)| Some((meter, process.pid()?)))
    }

    pub(super) fn address(&self) -> SocketAddr {
        self.port.address()
    }

    pub(super) fn address_for(&self, writer: Writer) -> SocketAddr {
        self.listeners
            .iter()
            .find(|(it, _)| *it == writer)
            .map_or(self.address(), |(_, listener)| listener.address())
    }

    pub(super) fn admin_kubeconfig(&self, server: SocketAddr) -> Result<String> {
        self.kubeconfig(ADMIN, server)
    }

    pub(super) fn kubeconfig(&self, user: &str, server: SocketAddr) -> Result<String> {
        let token = self.tokens.get(user).map(String::as_str).unwrap_or_default();
        client::kubeconfig(
            &self.cluster.to_string(),
            &format!("https://{server}"),
            &self.authority,
            user,
            token,
        )
    }
}

pub(super) fn create_folder(path: &Path) -> Result<()> {
    std::fs::create_dir_all(path).context(|| format!("cannot create {}", path.display()))
}

/// Returns the certificate of the authority that clients are to trust.
fn write_keys(home: &Path) -> Result<String> {
    let authority = Authority::new()?;
    let serving = authority.issue()?;
    let (private, public) = pki::signing_keys()?;
    RunDir::write(home.join("tls.crt"), serving.certificate)?;
    RunDir::write(home.join("tls.key"), serving.key)?;
    RunDir::write(home.join("service-accounts.key"), private)?;
    RunDir::write(home.join("service-accounts.pub"), public)?;
    Ok(authority.certificate())
}

/// A controller gets its ServiceAccount's name and groups, and so exactly the rights that its manifests grant.
fn write_tokens(home: &Path, accounts: &[&ServiceAccount]) -> Result<BTreeMap<String, String>> {
    let masters = [ADMIN, CONTROLLER_MANAGER].map(|user| (user.to_owned(), "system:masters".to_owned()));
    let accounts = accounts.iter().map(|account| {
        (account.user(), format!("system:serviceaccounts,system:serviceaccounts:{}", account.namespace))
    });
    let (mut tokens, mut lines) = (BTreeMap::new(), Vec::new());
    for (user, groups) in masters.into_iter().chain(accounts) {
        let token = pki::token()?;
        lines.push(format!("{token},{user},{user},\"{groups}\"\n"));
        tokens.insert(user, token);
    }
    RunDir::write(home.join("tokens.csv"), lines.concat())?;
    Ok(tokens)
}
