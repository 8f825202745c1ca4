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
use tokio::sync::watch;
use tokio::time::timeout;

use super::log::{self, Recorder};
use crate::backend::Stop;
use crate::error::{Context, Result};
use crate::process::tie_to_supervisor;
use crate::{ClusterName, Crash};

/// As long as the usual manifests give a controller's pod.
const GRACE_PERIOD: Duration = Duration::from_secs(10);
/// How long output may go on after an exit, if a descendant has left the process group with it.
const OUTPUT_PATIENCE: Duration = Duration::from_secs(1);
/// How long after its connections broke a process may take to be reaped, and its output read.
const EXIT_PATIENCE: Duration = Duration::from_secs(2);

/// Starts processes, and collects the exits that nobody asked for.
#[derive(Clone)]
pub(super) struct Family {
    crashes: watch::Sender<Vec<Crash>>,
}

/// Who a process is.
pub(super) struct Role<'a> {
    pub cluster: ClusterName,
    pub name: &'a str,
    pub control_plane: bool,
    /// Its own folder, where the log goes.
    pub home: &'a Path,
}

/// A running process. Dropping it kills it with its descendants.
pub(super) struct Child {
    shared: Arc<Shared>,
    exit: watch::Receiver<Option<Crash>>,
}

struct Shared {
    /// Cleared when the process is reaped, after which the number may belong to another.
    pid: Mutex<Option<Pid>>,
    should_run: AtomicBool,
}

impl Family {
    pub(super) fn new() -> Self {
        Self { crashes: watch::Sender::default() }
    }

    pub(super) fn crashes(&self) -> Vec<Crash> {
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

    /// The exit behind a request that has just failed, if there is one. The request's error comes first.
    pub(super) async fn cause_of_failed_request(&self) -> Option<Crash> {
        timeout(EXIT_PATIENCE, self.control_plane_failure()).await.ok()
    }

    /// A controller's exit counts as a crash only after [`Child::mark_ready`].
    pub(super) fn spawn(&self, role: &Role<'_>, command: Command) -> Result<Child> {
        let program = Path::new(command.as_std().get_program()).display().to_string();
        let (mut process, output, mut recorder) = launch(command, role.home)
            .context(|| format!("cannot start `{}` on {} from {program}", role.name, role.cluster))?;
        let pid = process.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        let shared = Arc::new(Shared { pid: Mutex::new(pid), should_run: role.control_plane.into() });
        let (exit_sender, exit) = watch::channel(None);

        let (cluster, name, control_plane) = (role.cluster, role.name.to_owned(), role.control_plane);
        let (watched, crashes) = (shared.clone(), self.crashes.clone());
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
                    let _ = timeout(OUTPUT_PATIENCE, recording).await;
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
            exit_sender.send_replace(Some(exit));
        });
        Ok(Child { shared, exit })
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
        let exit = self.exit.clone().wait_for(Option::is_some).await.ok().and_then(|exit| exit.clone());
        match exit {
            Some(exit) => exit,
            None => std::future::pending().await,
        }
    }

    pub(super) async fn stop(self, how: Stop) -> Crash {
        self.shared.should_run.store(false, Ordering::Relaxed);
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
        self.shared.should_run.store(false, Ordering::Relaxed);
        self.shared.signal(Signal::KILL);
        // Its files are removed next, so it must have stopped writing. Reaping is left to the runtime.
        if let Some(pid) = *self.shared.pid.lock() {
            let _ = waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn shell(family: &Family, home: &Path, script: &str) -> Child {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        let role = Role { cluster: ClusterName::Worker1, name: "queueing", control_plane: false, home };
        family.spawn(&role, command).unwrap()
    }

    #[tokio::test]
    async fn an_exit_after_the_start_is_a_crash_with_the_last_output() {
        let (family, home) = (Family::new(), tempfile::tempdir().unwrap());
        let child = shell(&family, home.path(), "sleep 600 & echo starting; echo broken >&2; exit 3");
        child.mark_ready();

        let exit = child.exit().await;

        assert_eq!(exit.status, "exit status: 3");
        assert_eq!(exit.last_lines, ["starting", "broken"]);
        assert_eq!(family.crashes(), [exit]);
    }

    #[tokio::test]
    async fn a_failed_request_is_put_down_to_an_exit_that_is_yet_to_be_seen() {
        let (family, home) = (Family::new(), tempfile::tempdir().unwrap());
        assert_eq!(family.cause_of_failed_request().await, None);
        let mut command = Command::new("sh");
        command.args(["-c", "echo fatal; exit 2"]);
        let role =
            Role { cluster: ClusterName::Worker1, name: "etcd", control_plane: true, home: home.path() };
        let _child = family.spawn(&role, command).unwrap();

        assert_eq!(family.cause_of_failed_request().await.unwrap().last_lines, ["fatal"]);
    }

    #[tokio::test]
    async fn an_exit_at_start_is_no_crash() {
        let (family, home) = (Family::new(), tempfile::tempdir().unwrap());

        shell(&family, home.path(), "exit 1").exit().await;

        assert_eq!(family.crashes(), []);
    }

    #[rstest]
    #[case::stopped(Stop::Gracefully)]
    #[case::killed(Stop::Kill)]
    #[tokio::test]
    async fn an_exit_on_request_is_no_crash(#[case] how: Stop) {
        let (family, home) = (Family::new(), tempfile::tempdir().unwrap());
        let child = shell(&family, home.path(), "exec sleep 600");
        child.mark_ready();

        child.stop(how).await;

        assert_eq!(family.crashes(), []);
    }
}
