//! Machines as people have them. Every test's folder has spaces and a quote in its path.

use std::fs;
use std::io::ErrorKind;
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;

use crate::support::{QUICK, Running, Sandbox};

#[tokio::test]
async fn two_runs_at_once_both_pass_and_send_nothing_to_a_proxy() {
    let sandbox = Sandbox::new();
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", proxy.local_addr().unwrap());
    let mut command = sandbox.command("run admitting_worker_wins");
    for name in ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"] {
        command.env(name, &address).env_remove("NO_PROXY").env_remove("no_proxy");
    }

    for mut run in [Running::start(&mut command), Running::start(&mut command)] {
        run.finish().await.exits(0).says("1 passed");
    }

    proxy.set_nonblocking(true).unwrap();
    assert_eq!(proxy.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    sandbox.is_clean();
}

#[tokio::test]
async fn a_user_without_root_or_a_home_runs_from_a_folder_of_binaries() {
    const NOBODY: u32 = 65534;
    let sandbox = Sandbox::new();
    let doctor = sandbox.run("doctor").await;
    let named = doctor.exits(0).output.lines().filter_map(|line| line.strip_suffix(')')?.rsplit_once(" ("));
    let tools = named.map(|(_, path)| PathBuf::from(path)).filter(|path| path.is_file());
    for program in tools.chain(["batch-conformance", "batch-controllers"].map(Sandbox::program)) {
        fs::copy(&program, sandbox.path("").join(program.file_name().unwrap())).unwrap();
    }
    let mut command = sandbox.command_of(sandbox.path("batch-conformance"));
    command.args(["run", QUICK]).env("HOME", "/nonexistent").env("CONFORMANCE_BINARIES_DIR", ".");
    if rustix::process::geteuid().is_root() {
        for folder in ["", "tmp"] {
            std::os::unix::fs::chown(sandbox.path(folder), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        command.uid(NOBODY).gid(NOBODY);
    }

    Running::start(&mut command).finish().await.exits(0).says("1 passed");
    sandbox.is_clean();
}

/// A limit on the size of files refuses writes as a full disk does, and takes no privileges to set up.
#[tokio::test]
async fn a_disk_without_room_for_etcd_is_named() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command_of("sh");
    command.args(["-c", r#"trap "" XFSZ; ulimit -f 2048; exec "$0" run"#]);

    let run = Running::start(command.arg(Sandbox::program("batch-conformance"))).finish().await;

    run.exits(2).says("etcd on").says("file too large").says("free space");
    sandbox.is_clean();
}
