//! Serves the requests on the supervisor's socket.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU32, Ordering};

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use serde::Serialize;
use tokio::io::{AsyncReadExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::controllers::QueueingController;
use super::protocol::{Request, receive, send};
use crate::backend::{Backend, LinkId, Plan, Stop};
use crate::error::{Error, Result};
use crate::proxy::Proxy;
use crate::{ClusterName, Crash, Profile};

pub(super) struct Server<B> {
    backend: B,
    controllers: BTreeMap<ClusterName, Mutex<QueueingController>>,
    next_link: AtomicU32,
    open_links: parking_lot::Mutex<BTreeSet<LinkId>>,
    detached: CancellationToken,
    shut_down: CancellationToken,
}

impl<B: Backend> Server<B> {
    pub(super) fn new(backend: B, plan: &Plan, detached: CancellationToken) -> Self {
        let controller = |cluster| {
            let implementation = &plan.specs[cluster].implementation;
            let name = implementation.controllers[implementation.queueing()].name.clone();
            (cluster, Mutex::new(QueueingController::running(cluster, name)))
        };
        Self {
            backend,
            controllers: plan.clusters.iter().copied().map(controller).collect(),
            next_link: AtomicU32::new(0),
            open_links: parking_lot::Mutex::default(),
            detached,
            shut_down: CancellationToken::new(),
        }
    }

    /// Returns when asked to shut down.
    pub(super) async fn serve(self, listener: UnixListener) {
        let mut connections = FuturesUnordered::new();
        loop {
            tokio::select! {
                () = self.shut_down.cancelled() => return,
                accepted = listener.accept() => connections.extend(accepted.map(|(stream, _)| self.handle(stream))),
                Some(()) = connections.next() => {}
            }
        }
    }

    /// A change is carried through even if its client leaves, so that the next one finds a known state.
    async fn handle(&self, stream: UnixStream) {
        let mut stream = BufReader::new(stream);
        let Ok(request) = receive(&mut stream).await else { return };
        let (backend, to) = (&self.backend, &mut stream);
        match request {
            Request::Detach => {
                self.detached.cancel();
                reply(to, Ok(())).await;
            }
            Request::ShutDown => {
                reply(to, Ok(())).await;
                self.shut_down.cancel();
            }
            Request::Reset => reply(to, self.reset().await).await,
            Request::StopController(cluster, how) => {
                reply(to, self.controllers[&cluster].lock().await.stop(backend, how).await).await;
            }
            Request::StartController(cluster) => reply(to, self.run_controller(cluster, None).await).await,
            Request::UseProfile(profile) => {
                reply(to, self.run_controller(ClusterName::Manager, Some(profile)).await).await
            }
            Request::Upgrade => reply(to, backend.upgrade().await).await,
            Request::OpenLink(worker) => reply(to, self.open_link(worker).await).await,
            Request::SetLink(link, state) => reply(to, backend.set_link(link, state).await).await,
            Request::CloseLink(link) => reply(to, self.close_link(link).await).await,
            Request::Logs { since, containing } => reply(to, backend.logs(since, &containing).await).await,
            Request::Crashes => reply(to, backend.crashes().await).await,
            Request::CheckHealth => reply(to, Ok(self.check_health().await)).await,
            Request::Usage => reply(to, backend.usage().await).await,
            Request::Observe { scope, injection } => {
                reply(to, self.proxy().map(|it| it.observe(scope, injection))).await
            }
            Request::TakeTraffic { scope } => reply(to, self.proxy().map(|it| it.take_traffic(&scope))).await,
            Request::CrashIsDue => tokio::select! {
                due = self.crash_is_due() => reply(to, due).await,
                _ = to.read_u8() => {}
            },
            Request::CrashAndRestart => reply(to, self.crash_and_restart().await).await,
            Request::ControlPlaneFailure => tokio::select! {
                crash = backend.control_plane_failure() => reply(to, Ok(crash)).await,
                _ = to.read_u8() => {}
            },
        }
    }

    async fn run_controller(&self, cluster: ClusterName, profile: Option<Profile>) -> Result<()> {
        self.controllers[&cluster].lock().await.run(&self.backend, profile).await
    }

    fn proxy(&self) -> Result<&Proxy> {
        self.backend.proxy().ok_or_else(|| Error::new("these clusters were started without the proxy"))
    }

    async fn crash_is_due(&self) -> Result<()> {
        self.proxy()?.crash_is_due().await;
        Ok(())
    }

    async fn crash_and_restart(&self) -> Result<()> {
        let restarts = self.proxy()?.due_to_crash().into_iter().map(async |cluster| {
            let mut controller = self.controllers[&cluster].lock().await;
            let was_started = controller.is_started();
            self.backend.hold_controller_manager(cluster, true);
            let mut outcome = controller.stop(&self.backend, Stop::Kill).await;
            if was_started && outcome.is_ok() {
                outcome = controller.run(&self.backend, None).await;
            }
            self.backend.hold_controller_manager(cluster, false);
            outcome
        });
        futures::future::join_all(restarts).await.into_iter().collect()
    }

    async fn check_health(&self) -> Vec<Crash> {
        let checks =
            self.controllers.values().map(async |it| it.lock().await.check_health(&self.backend).await);
        futures::future::join_all(checks).await.into_iter().flatten().collect()
    }

    async fn open_link(&self, worker: ClusterName) -> Result<(LinkId, String)> {
        let link = self.next_link.fetch_add(1, Ordering::Relaxed);
        let kubeconfig = self.backend.open_link(link, worker).await?;
        self.open_links.lock().insert(link);
        Ok((link, kubeconfig))
    }

    async fn close_link(&self, link: LinkId) -> Result<()> {
        let was_open = self.open_links.lock().remove(&link);
        if was_open { self.backend.close_link(link).await } else { Ok(()) }
    }

    async fn reset(&self) -> Result<()> {
        for crash in self.backend.crashes().await? {
            // Only a queueing controller can be started again.
            if !self.controllers[&crash.cluster].lock().await.is_behind(&crash) {
                let message = format!("{} on {} has exited ({})", crash.process, crash.cluster, crash.status);
                return Err(Error::new(message)
                    .with_log(&crash.last_lines)
                    .with_help("start afresh with `batch-conformance down` and `up`"));
            }
        }
        if let Some(proxy) = self.backend.proxy() {
            self.crash_and_restart().await?;
            proxy.forget_all();
        }
        let links = self.open_links.lock().clone();
        for link in links {
            self.close_link(link).await?;
        }
        let starts =
            self.controllers.keys().map(|cluster| self.run_controller(*cluster, Some(Profile::DEFAULT)));
        futures::future::join_all(starts).await.into_iter().collect()
    }
}

async fn reply(to: &mut BufReader<UnixStream>, outcome: Result<impl Serialize>) {
    // A client that has left needs no reply.
    let _ = send(to, &outcome).await;
}
