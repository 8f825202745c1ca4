//! The supervisor as the user's process sees it.

use std::fs::File;
use std::io::{self, Write};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde::de::DeserializeOwned;
use tokio::io::BufReader;
use tokio::process::ChildStdout;

use super::protocol::{self, AllTools, Event, Request, StartRequest, receive, send};
use super::{ARGUMENT, Record, remove_leftovers};
use crate::backend::Plan;
use crate::error::{Context, Error, Help, Result};
use crate::install::until;
use crate::run_dir::RunDir;

const LOG: &str = "supervisor.log";
const TEARDOWN_TIMEOUT: Duration = Duration::from_mins(3);

/// The way to a folder's supervisor.
#[derive(Debug, Clone)]
pub(crate) struct Remote(pub RunDir);

impl Remote {
    pub(crate) async fn ask<T: DeserializeOwned>(&self, request: Request) -> Result<T> {
        let exchange = async {
            let mut stream = BufReader::new(protocol::connect(&self.0).await?);
            send(&mut stream, &request).await?;
            receive::<Result<T>>(&mut stream).await
        };
        exchange
            .await
            .context(|| {
                format!("the supervisor of the clusters in {} does not answer", self.0.path().display())
            })
            .help(|| "it may have been killed; `batch-conformance down` or `clean` removes what it left")?
    }

    /// Ends the clusters, whether or not their supervisor still lives, and removes their files.
    pub(crate) async fn shut_down(&self) -> Result<()> {
        let still_runs = self.0.watch_supervisor();
        // One that does not answer is dead or on its way out.
        let _ = self.ask::<()>(Request::ShutDown).await;
        let gone =
            move || std::future::ready(if still_runs() { Err(Error::new("it still runs")) } else { Ok(()) });
        until("the supervisor to end", TEARDOWN_TIMEOUT, gone).await?;
        remove_leftovers(&self.0).await
    }

    /// What the supervisor wrote to standard error, such as a panic.
    pub(crate) fn stderr_lines(&self) -> Vec<String> {
        let log = std::fs::read_to_string(self.0.state().join(LOG)).unwrap_or_default();
        log.lines().map(str::to_owned).collect()
    }
}

/// A supervisor that this process started. Dropping it tears the clusters down, and waits for that.
#[derive(Debug)]
pub(crate) struct Spawned {
    process: Option<Child>,
}

impl Spawned {
    /// Returns when the clusters are ready. The folder exists, and is gone again after an error.
    pub(crate) async fn start(plan: Plan, tools: AllTools) -> Result<(Self, Record)> {
        let dir = plan.dir.clone();
        let record = Record::new(&plan, &tools);
        let start = async {
            record.write(&dir)?;
            let (spawned, events) =
                Self::spawn(&StartRequest { plan, tools }).context(|| "cannot start the supervisor")?;
            await_ready(events, &dir).await.map(|()| spawned)
        };
        let outcome = start.await;
        if outcome.is_err() {
            // The first error is the one to report. What cannot be removed now waits for `clean`.
            let _ = remove_leftovers(&dir).await;
        }
        Ok((outcome?, record))
    }

    fn spawn(request: &StartRequest) -> io::Result<(Self, ChildStdout)> {
        let dir = &request.plan.dir;
        let mut line = serde_json::to_vec(request)?;
        line.push(b'\n');
        // The folder is only for whoever reads the list of processes.
        let mut process = Command::new(std::env::current_exe()?)
            .arg(ARGUMENT)
            .arg(dir.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(File::create(dir.state().join(LOG))?)
            .spawn()?;
        let sent = process.stdin.as_mut().map(|stdin| stdin.write_all(&line));
        let events = process.stdout.take();
        let spawned = Self { process: Some(process) };
        sent.transpose()?;
        Ok((spawned, ChildStdout::from_std(events.ok_or(io::ErrorKind::BrokenPipe)?)?))
    }

    /// Lets the clusters outlive this process.
    pub(crate) async fn detach(mut self, remote: &Remote) -> Result<()> {
        remote.ask::<()>(Request::Detach).await?;
        self.process = None;
        Ok(())
    }
}

impl Drop for Spawned {
    fn drop(&mut self) {
        // Waiting closes its standard input first, which is its cue.
        if let Some(process) = &mut self.process {
            let _ = process.wait();
        }
    }
}

async fn await_ready(events: ChildStdout, dir: &RunDir) -> Result<()> {
    let mut events = BufReader::new(events);
    loop {
        match receive(&mut events).await {
            Ok(Event::Progress(text)) => drop(writeln!(io::stderr(), "{text}")),
            Ok(Event::Ready) => return Ok(()),
            Ok(Event::Failed(error)) => return Err(error),
            Err(_) => {
                let stderr_lines = Remote(dir.clone()).stderr_lines();
                return Err(Error::new("the supervisor ended during set-up").with_log(&stderr_lines));
            }
        }
    }
}
