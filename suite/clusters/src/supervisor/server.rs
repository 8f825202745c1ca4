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
use crate::backend::{Backend, LinkId, Plan};
use crate::error::{Error, Result};
use crate::{ClusterName, Profile};

pub(super) struct Server<B> {
    backend: B,
    queueing_name: String,
    controllers: BTreeMap<ClusterName, Mutex<QueueingController>>,
    next_link: AtomicU32,
    open_links: parking_lot::Mutex<BTreeSet<LinkId>>,
    detached: CancellationToken,
    shut_down: CancellationToken,
}

impl<B: Backend> Server<B> {
    pub(super) fn new(backend: B, plan: &Plan, detached: CancellationToken) -> Self {
        let queueing = plan.implementation.controllers.iter().find(|controller| controller.queueing);
        let queueing_name = queueing.map(|controller| controller.name.clone()).unwrap_or_default();
        let controller =
            |cluster| (cluster, Mutex::new(QueueingController::running(cluster, queueing_name.clone())));
        Self {
            backend,
            controllers: ClusterName::ALL.map(controller).into(),
            queueing_name,
            next_link: AtomicU32::new(0),
            open_links: parking_lot::Mutex::default(),
            detached,
            shut_down: CancellationToken::new(),
        }
    }

    /// Returns when asked to shut down.
    pub(super) async fn serve(self, listener: UnixListener) {
        let mut conversations = FuturesUnordered::new();
        loop {
            tokio::select! {
                () = self.shut_down.cancelled() => return,
                accepted = listener.accept() => conversations.extend(accepted.map(|(stream, _)| self.converse(stream))),
                Some(()) = conversations.next() => {}
            }
        }
    }

    /// A change is carried through even if its client leaves, so that the next one finds a known state.
    async fn converse(&self, stream: UnixStream) {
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
            Request::OpenLink(worker) => reply(to, self.open_link(worker).await).await,
            Request::SetLink(link, state) => reply(to, backend.set_link(link, state).await).await,
            Request::CloseLink(link) => reply(to, self.close_link(link).await).await,
            Request::Logs { since, containing } => reply(to, backend.logs(since, &containing).await).await,
            Request::Crashes => reply(to, backend.crashes().await).await,
            Request::Usage => reply(to, backend.usage().await).await,
            Request::ControlPlaneFailure => tokio::select! {
                crash = backend.control_plane_failure() => reply(to, Ok(crash)).await,
                _ = to.read_u8() => {}
            },
        }
    }

    async fn run_controller(&self, cluster: ClusterName, profile: Option<Profile>) -> Result<()> {
        self.controllers[&cluster].lock().await.run(&self.backend, profile).await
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
        let crashes = self.backend.crashes().await?;
        if let Some(crash) =
            crashes.iter().find(|crash| crash.control_plane || crash.process != self.queueing_name)
        {
            return Err(Error::new(format!(
                "{} on {} has exited ({})",
                crash.process, crash.cluster, crash.status
            ))
            .with_log(&crash.last_lines)
            .with_help("start afresh with `batch-conformance down` and `up`"));
        }
        let links = self.open_links.lock().clone();
        for link in links {
            self.close_link(link).await?;
        }
        let starts = ClusterName::ALL.map(|cluster| self.run_controller(cluster, Some(Profile::DEFAULT)));
        futures::future::join_all(starts).await.into_iter().collect()
    }
}

async fn reply(to: &mut BufReader<UnixStream>, outcome: Result<impl Serialize>) {
    // A client that has left needs no reply.
    let _ = send(to, &outcome).await;
}
