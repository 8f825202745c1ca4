//! What the supervisor and its clients say to each other: one line of JSON for each message.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::SocketAddr;
use std::path::PathBuf;
use std::time::SystemTime;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};

use crate::backend::{LinkId, Plan, Stop};
use crate::error::{Context, Error, Help, Result};
use crate::per_cluster::PerCluster;
use crate::run_dir::RunDir;
use crate::{ClusterName, Injection, LinkState, Profile, kind, local};

const SOCKET: &str = "supervisor.sock";

/// The provider, with its tools for each cluster.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum AllTools {
    Local(PerCluster<local::Tools>),
    Kind(PerCluster<kind::Tools>),
}

#[derive(Serialize, Deserialize)]
pub(super) struct StartRequest {
    pub plan: Plan,
    pub tools: AllTools,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Event {
    Progress(String),
    Ready,
    Failed(Error),
}

/// Each has a connection of its own. The reply is a `Result`, of `()` unless something else is said.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Request {
    /// Outlive the process that started the supervisor.
    Detach,
    ShutDown,
    /// Undo the faults and the profile that an earlier run left.
    Reset,
    StopController(ClusterName, Stop),
    StartController(ClusterName),
    UseProfile(Profile),
    Upgrade,
    /// Gives the link's id and its kubeconfig.
    OpenLink(ClusterName),
    SetLink(LinkId, LinkState),
    CloseLink(LinkId),
    /// Gives `Vec<LogLine>`.
    Logs {
        since: SystemTime,
        containing: String,
    },
    /// Gives `Vec<Crash>`.
    Crashes,
    /// Gives a `Vec<Crash>` of the controllers that run but do not answer. Not every supervisor knows it: see
    /// `Record::checks_health`.
    CheckHealth,
    /// Gives `Vec<Usage>`.
    Usage,
    /// Gives a `Crash`, once there is one.
    ControlPlaneFailure,
    /// This and the following need `Record::has_proxy`.
    Observe {
        scope: String,
        injection: Option<Injection>,
    },
    /// Gives `Traffic`.
    TakeTraffic {
        scope: String,
    },
    /// Is answered once a fault wants a controller killed.
    CrashIsDue,
    /// Kills those controllers, and starts them again.
    CrashAndRestart,
}

pub(super) async fn send(to: &mut (impl AsyncWrite + Unpin), message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    to.write_all(&line).await
}

pub(super) async fn receive<T: DeserializeOwned>(from: &mut (impl AsyncBufRead + Unpin)) -> io::Result<T> {
    let mut line = String::new();
    if from.read_line(&mut line).await? == 0 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(serde_json::from_str(&line)?)
}

pub(super) fn listen(dir: &RunDir) -> Result<UnixListener> {
    socket_path(dir)
        .and_then(|(path, _folder)| UnixListener::bind(path))
        .context(|| format!("cannot create the supervisor's socket in {}", dir.path().display()))
        .help(|| "choose a --dir (or TMPDIR) with a short path, on a local file system")
}

pub(super) async fn connect(dir: &RunDir) -> io::Result<UnixStream> {
    let (path, _folder) = socket_path(dir)?;
    UnixStream::connect(path).await
}

/// A socket's path holds about a hundred bytes. On Linux a longer one is reached through the open folder.
fn socket_path(dir: &RunDir) -> io::Result<(PathBuf, Option<File>)> {
    let path = dir.state().join(SOCKET);
    if SocketAddr::from_pathname(&path).is_ok() || !cfg!(target_os = "linux") {
        return Ok((path, None));
    }
    let folder = File::open(dir.state())?;
    Ok((format!("/proc/self/fd/{}/{SOCKET}", folder.as_raw_fd()).into(), Some(folder)))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    /// A supervisor of the first release may still run, and reads these.
    #[rstest]
    #[case(Request::Reset, r#""Reset""#)]
    #[case(Request::ShutDown, r#""ShutDown""#)]
    #[case(Request::Crashes, r#""Crashes""#)]
    #[case(Request::Usage, r#""Usage""#)]
    #[case(Request::ControlPlaneFailure, r#""ControlPlaneFailure""#)]
    #[case(
        Request::StopController(ClusterName::Worker1, Stop::Kill),
        r#"{"StopController":["worker1","Kill"]}"#
    )]
    #[case(Request::StartController(ClusterName::Manager), r#"{"StartController":"manager"}"#)]
    #[case(Request::UseProfile(Profile::DEFAULT), r#"{"UseProfile":"Default"}"#)]
    #[case(Request::OpenLink(ClusterName::Worker2), r#"{"OpenLink":"worker2"}"#)]
    #[case(Request::SetLink(3, LinkState::Frozen), r#"{"SetLink":[3,"Frozen"]}"#)]
    #[case(Request::CloseLink(3), r#"{"CloseLink":3}"#)]
    #[case(
        Request::Logs { since: SystemTime::UNIX_EPOCH, containing: "x".into() },
        r#"{"Logs":{"since":{"secs_since_epoch":0,"nanos_since_epoch":0},"containing":"x"}}"#
    )]
    fn requests_keep_their_released_form(#[case] request: Request, #[case] line: &str) {
        assert_eq!(serde_json::to_string(&request).unwrap(), line);
    }
}
