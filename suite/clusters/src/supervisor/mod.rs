//! The process that owns a run's clusters and files.
//!
//! It reads its start request from standard input, reports its start on standard output, and then takes requests on a
//! Unix socket. It tears everything down when standard input closes, unless it has been detached, or on a signal.

mod controllers;
mod protocol;
mod record;
mod remote;
mod server;

use std::io::{BufRead, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

pub(crate) use self::protocol::{AllTools, Request};
use self::protocol::{Event, StartRequest};
pub(crate) use self::record::{Record, Tools};
pub(crate) use self::remote::{Remote, Spawned};
use self::server::Server;
use crate::ClusterName;
use crate::backend::{Backend, Plan};
use crate::error::{Context, Error, Result};
use crate::kind::Kind;
use crate::local::Local;
use crate::per_cluster::PerCluster;
use crate::run_dir::RunDir;

const ARGUMENT: &str = "--supervise-clusters";
const FOLDER_CHECK_INTERVAL: Duration = Duration::from_secs(2);

/// Runs the supervisor, if that is what this process was started as. Call it first in `main`.
pub fn supervise_if_asked() -> Option<ExitCode> {
    (std::env::args_os().nth(1)? == ARGUMENT).then(|| match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            emit(&Event::Failed(error));
            ExitCode::FAILURE
        }
    })
}

fn run() -> Result<()> {
    // Out of reach of the terminal's signals: Ctrl-C is for the user's process to handle.
    let _ = rustix::process::setsid();
    let mut line = String::new();
    std::io::stdin().read_line(&mut line).context(|| "the supervisor cannot read its start request")?;
    let StartRequest { plan, tools } =
        serde_json::from_str(&line).context(|| "the supervisor cannot read its start request")?;
    let dir = plan.dir.clone();
    // The kernel releases the lock, so whoever waits for it sees this process gone.
    std::mem::forget(dir.supervise()?);

    // One thread, because the kernel ties each child to the thread that started it.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.context(|| "the supervisor cannot start its runtime")?;
    let outcome = match tools {
        AllTools::Local(tools) => runtime.block_on(supervise::<Local>(plan, tools)),
        AllTools::Kind(tools) => runtime.block_on(supervise::<Kind>(plan, tools)),
    };
    runtime.shutdown_background();
    outcome
}

async fn supervise<B: Backend<Tools: Clone>>(plan: Plan, tools: PerCluster<B::Tools>) -> Result<()> {
    let plan = Arc::new(plan);
    let detached = CancellationToken::new();
    let serve = async {
        let backend =
            B::start(plan.clone(), tools.clone(), |text| emit(&Event::Progress(text.to_owned()))).await?;
        let listener = protocol::listen(&plan.dir)?;
        emit(&Event::Ready);
        Server::new(backend, &plan, detached.clone()).serve(listener).await;
        Ok(())
    };
    let outcome = tokio::select! {
        biased;
        outcome = signalled() => outcome,
        () = abandoned(&detached) => Ok(()),
        () = folder_removed(&plan.dir) => Ok(()),
        outcome = serve => outcome,
    };
    // If the clusters cannot be removed the folder stays, so that `down` or `clean` can try again.
    let removed = B::remove(&plan.id, &tools[ClusterName::Manager]).await.and_then(|()| plan.dir.remove());
    outcome.and(removed)
}

async fn signalled() -> Result<()> {
    let listen = |kind| signal(kind).context(|| "the supervisor cannot listen for signals");
    let (mut term, mut int, mut hup) =
        (listen(SignalKind::terminate())?, listen(SignalKind::interrupt())?, listen(SignalKind::hangup())?);
    tokio::select! {
        _ = term.recv() => {}
        _ = int.recv() => {}
        _ = hup.recv() => {}
    }
    Err(Error::new("the supervisor was told to stop by a signal"))
}

/// Pends until the user's process has closed our standard input, as the kernel does however that process ends.
async fn abandoned(detached: &CancellationToken) {
    let _ = tokio::task::spawn_blocking(|| std::io::stdin().lock().skip_until(0)).await;
    if detached.is_cancelled() {
        std::future::pending::<()>().await;
    }
}

/// Without the folder, nobody could ever reach the supervisor to stop it.
async fn folder_removed(dir: &RunDir) {
    while dir.is_supervised() {
        tokio::time::sleep(FOLDER_CHECK_INTERVAL).await;
    }
}

/// The user's process may be gone, which is no reason to stop here.
fn emit(event: &Event) {
    if let Ok(line) = serde_json::to_string(event) {
        let _ = writeln!(std::io::stdout(), "{line}");
    }
}

/// Removes what a supervisor that is gone has left in a folder.
pub(crate) async fn remove_leftovers(dir: &RunDir) -> Result<()> {
    if !dir.state().exists() {
        return Ok(());
    }
    if let Some(record) = Record::read(dir)? {
        match &record.tools {
            Tools::Local(tools) => Local::remove(&record.id, tools).await?,
            Tools::Kind(tools) => Kind::remove(&record.id, tools).await?,
        }
    }
    dir.remove()
}
