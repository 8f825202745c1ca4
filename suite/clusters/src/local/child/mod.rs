//! The processes of the three clusters: started, watched and ended.

use std::os::fd::OwnedFd;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};
use std::{io, pin};

use futures::FutureExt;
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use tokio::net::unix::pipe;
use tokio::process::Command;
use tokio::sync::{SetOnce, watch};
use tokio::time::{sleep, timeout};

use super::log::{self, Recorder};
use crate::backend::Stop;
use crate::error::{Context, Error, Result};
use crate::process::tie_to_supervisor;
use crate::{ClusterName, Crash};

/// As long as the usual manifests give a controller's pod.
const GRACE_PERIOD: Duration = Duration::from_secs(10);
/// How long output may go on after an exit, if a descendant has left the process group with it.
const OUTPUT_TIMEOUT: Duration = Duration::from_secs(1);
/// How long after its connections broke a process may take to be reaped, and its output read.
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);

/// Starts processes, and collects the exits that nobody asked for.
#[derive(Clone)]
pub(super) struct Processes {
    crashes: watch::Sender<Vec<Crash>>,
    /// The processes whose exit is not on record yet.
    unrecorded: Arc<Mutex<Vec<Arc<Shared>>>>,
}

/// Who a process is.
pub(super) struct ProcessSpec<'a> {
    pub cluster: ClusterName,
    pub name: &'a str,
    pub control_plane: bool,
    /// Its own folder, where the log goes.
    pub home: &'a Path,
}

/// A running process. Dropping it kills it with its descendants.
pub(super) struct Child {
    shared: Arc<Shared>,
}

struct Shared {
    /// Cleared when the process is reaped, after which the number may belong to another.
    pid: Mutex<Option<Pid>>,
    should_run: AtomicBool,
    exit: SetOnce<Crash>,
}

impl Processes {
    pub(super) fn new() -> Self {
        Self { crashes: watch::Sender::default(), unrecorded: Arc::default() }
    }

    /// The runtime learns of an exit a moment after the kernel, and its last output is read after that. So this
    /// asks the kernel, and waits for the records of those that have ended.
    pub(super) async fn crashes(&self) -> Vec<Crash> {
        let ended: Vec<_> = self.unrecorded.lock().iter().filter(|it| it.has_ended()).cloned().collect();
        for process in ended {
            process.exit().await;
        }
        self.crashes.borrow().clone()
    }

    pub(super) async fn control_plane_failure(&self) -> Crash {
        let mut crashes = self.crashes.subscribe();
        loop {
            if let Some(crash) = crashes.borrow_and_update().iter().find(|crash| crash.control_plane) {
                return crash.clone();
            }
            // Cannot fail while `self` holds the sender.
            let _ = crashes.changed().await;
        }
    }

    /// Takes a step of the set-up. If a control plane dies meanwhile, the error is that, and not what it broke.
    pub(super) async fn set_up<T>(&self, step: impl Future<Output = Result<T>>) -> Result<T> {
        let step = async {
            let outcome = step.await;
            if outcome.is_err() {
                // A process's connections break before its exit can be seen.
                sleep(EXIT_TIMEOUT).await;
            }
            outcome
        };
        let crash = tokio::select! {
            biased;
            crash = self.control_plane_failure() => crash,
            outcome = step => return outcome,
        };
        Err(Error::new(format!(
            "{} on {} exited during set-up ({})",
            crash.process, crash.cluster, crash.status
        ))
        .with_log(&crash.last_lines)
        .with_help("`batch-conformance doctor` checks the binaries and the free space"))
    }

    /// A controller's exit counts as a crash only after [`Child::mark_ready`].
    pub(super) fn spawn(&self, spec: &ProcessSpec<'_>, command: Command) -> Result<Child> {
        let program = Path::new(command.as_std().get_program()).display().to_string();
        let (mut process, output, mut recorder) = launch(command, spec.home)
            .context(|| format!("cannot start `{}` on {} from {program}", spec.name, spec.cluster))?;
        let pid = process.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        let shared = Arc::new(Shared {
            pid: Mutex::new(pid),
            should_run: spec.control_plane.into(),
            exit: SetOnce::new(),
        });
        self.unrecorded.lock().push(shared.clone());

        let (cluster, name, control_plane) = (spec.cluster, spec.name.to_owned(), spec.control_plane);
        let (watched, Self { crashes, unrecorded }) = (shared.clone(), self.clone());
        tokio::spawn(async move {
            let (status, at) = {
                let mut recording = pin::pin!(recorder.record(output).fuse());
                let mut output_ended = false;
                let status = loop {
                    tokio::select! {
                        status = process.wait() => break status,
                        () = &mut recording => output_ended = true,
                    }
                };
                let at = SystemTime::now();
                watched.signal(Signal::KILL);
                *watched.pid.lock() = None;
                if !output_ended {
                    let _ = timeout(OUTPUT_TIMEOUT, recording).await;
                }
                (status.map_or_else(|error| error.to_string(), |status| status.to_string()), at)
            };
            let exit = Crash {
                cluster,
                process: name,
                control_plane,
                at,
                status,
                last_lines: recorder.last_lines(),
            };
            if watched.should_run.load(Ordering::Relaxed) {
                crashes.send_modify(|crashes| crashes.push(exit.clone()));
            }
            unrecorded.lock().retain(|it| !Arc::ptr_eq(it, &watched));
            let _ = watched.exit.set(exit);
        });
        Ok(Child { shared })
    }
}

fn launch(
    mut command: Command,
    home: &Path,
) -> io::Result<(tokio::process::Child, pipe::Receiver, Recorder)> {
    let recorder = Recorder::append_to(&home.join(log::FILE_NAME))?;
    let (reader, writer) = io::pipe()?;
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).process_group(0);
    tie_to_supervisor(&mut command);
    Ok((command.spawn()?, pipe::Receiver::from_owned_fd(OwnedFd::from(reader))?, recorder))
}

impl Shared {
    fn has_ended(&self) -> bool {
        let peek = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT | WaitIdOptions::NOHANG;
        self.pid.lock().is_none_or(|pid| !matches!(waitid(WaitId::Pid(pid), peek), Ok(None)))
    }

    async fn exit(&self) -> Crash {
        self.exit.wait().await.clone()
    }

    /// An exit from now on is no crash. One that has already come is.
    fn expect_exit(&self) {
        if !self.has_ended() {
            self.should_run.store(false, Ordering::Relaxed);
        }
    }

    fn signal(&self, signal: Signal) {
        if let Some(pid) = *self.pid.lock() {
            // Fails only if the whole group has ended.
            let _ = kill_process_group(pid, signal);
        }
    }
}

impl Child {
    pub(super) fn pid(&self) -> Option<Pid> {
        *self.shared.pid.lock()
    }

    pub(super) fn mark_ready(&self) {
        self.shared.should_run.store(true, Ordering::Relaxed);
    }

    /// Pends until the process has ended.
    pub(super) async fn exit(&self) -> Crash {
        self.shared.exit().await
    }

    pub(super) async fn stop(self, how: Stop) -> Crash {
        self.shared.expect_exit();
        if how == Stop::Gracefully {
            self.shared.signal(Signal::TERM);
            let _ = timeout(GRACE_PERIOD, self.exit()).await;
        }
        self.shared.signal(Signal::KILL);
        self.exit().await
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.shared.expect_exit();
        self.shared.signal(Signal::KILL);
        // Its files are removed next, so it must have stopped writing. Reaping is left to the runtime.
        if let Some(pid) = *self.shared.pid.lock() {
            let _ = waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
        }
    }
}

#[cfg(test)]
mod tests;
