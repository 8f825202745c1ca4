use rstest::rstest;

use super::*;

fn shell(processes: &Processes, home: &Path, script: &str) -> Child {
    let mut command = Command::new("sh");
    command.args(["-c", script]);
    let spec = ProcessSpec { cluster: ClusterName::Worker1, name: "queueing", control_plane: false, home };
    processes.spawn(&spec, command).unwrap()
}

#[tokio::test]
async fn an_exit_after_the_start_is_a_crash_with_the_last_output() {
    let (processes, home) = (Processes::new(), tempfile::tempdir().unwrap());
    let child = shell(&processes, home.path(), "sleep 600 & echo starting; echo broken >&2; exit 3");
    child.mark_ready();

    let exit = child.exit().await;

    assert_eq!(exit.status, "exit status: 3");
    assert_eq!(exit.last_lines, ["starting", "broken"]);
    assert_eq!(processes.crashes().await, [exit]);
}

/// Blocks the runtime until the process has ended, so that only the kernel knows.
fn ended_unseen(processes: &Processes, home: &Path) -> Child {
    let child = shell(processes, home, "echo broken; exit 3");
    child.mark_ready();
    waitid(WaitId::Pid(child.pid().unwrap()), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT).unwrap();
    child
}

#[tokio::test]
async fn a_crash_is_reported_by_the_first_call_after_it() {
    let (processes, home) = (Processes::new(), tempfile::tempdir().unwrap());
    let _child = ended_unseen(&processes, home.path());

    assert_eq!(processes.crashes().await[0].last_lines, ["broken"]);
}

#[tokio::test]
async fn a_later_request_to_stop_does_not_hide_a_crash() {
    let (processes, home) = (Processes::new(), tempfile::tempdir().unwrap());

    ended_unseen(&processes, home.path()).stop(Stop::Gracefully).await;

    assert_eq!(processes.crashes().await[0].status, "exit status: 3");
}

#[tokio::test]
async fn a_failed_step_is_put_down_to_an_exit_that_is_yet_to_be_seen() {
    let (processes, home) = (Processes::new(), tempfile::tempdir().unwrap());
    let step = async || Err::<(), _>(Error::new("connection reset"));
    assert_eq!(processes.set_up(step()).await.unwrap_err().to_string(), "connection reset");
    let mut command = Command::new("sh");
    command.args(["-c", "echo fatal; exit 2"]);
    let spec =
        ProcessSpec { cluster: ClusterName::Worker1, name: "etcd", control_plane: true, home: home.path() };
    let _child = processes.spawn(&spec, command).unwrap();

    let error = processes.set_up(step()).await.unwrap_err();

    assert_eq!(error.to_string(), "etcd on worker1 exited during set-up (exit status: 2)");
}

#[tokio::test]
async fn an_exit_at_start_is_no_crash() {
    let (processes, home) = (Processes::new(), tempfile::tempdir().unwrap());

    shell(&processes, home.path(), "exit 1").exit().await;

    assert_eq!(processes.crashes().await, []);
}

#[rstest]
#[case::stopped(Stop::Gracefully)]
#[case::killed(Stop::Kill)]
#[tokio::test]
async fn an_exit_on_request_is_no_crash(#[case] how: Stop) {
    let (processes, home) = (Processes::new(), tempfile::tempdir().unwrap());
    let child = shell(&processes, home.path(), "exec sleep 600");
    child.mark_ready();

    child.stop(how).await;

    assert_eq!(processes.crashes().await, []);
}
