//! However a run on `kind` ends, no container or network stays. `make test-kind-cleanup` runs these, one at a time.

use std::fs;
use std::process::Command;
use std::sync::Once;

use rstest::rstest;
use rustix::process::Signal;

use crate::interruptions::Moment;
use crate::support::{QUICK, Running, SLOW, Sandbox, until};

/// The containers and the network of one run.
struct DockerObjects {
    prefix: String,
}

impl DockerObjects {
    /// Waits for the sandbox's run to have a folder, which is named after the same id.
    async fn of_run_in(sandbox: &Sandbox) -> Self {
        let id_in = |entry: fs::DirEntry| {
            Some(entry.file_name().to_str()?.strip_prefix("batch-conformance-run-")?.to_owned())
        };
        let find = async || fs::read_dir(sandbox.path("tmp")).unwrap().flatten().find_map(id_in);
        Self { prefix: format!("batch-conformance-{}", until("the run has a folder", find).await) }
    }

    fn list(&self, verb: &[&str]) -> Vec<String> {
        docker(&[verb, &["--quiet", "--filter", &format!("name=^{}", self.prefix)]].concat())
    }

    fn manager_node(&self) -> String {
        format!("{}-manager-control-plane", self.prefix)
    }

    fn containers(&self) -> Vec<String> {
        self.list(&["ps", "--all"])
    }

    fn all(&self) -> Vec<String> {
        [self.containers(), self.list(&["network", "ls"])].concat()
    }
}

fn docker(arguments: &[&str]) -> Vec<String> {
    let output = Command::new("docker").args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().lines().map(str::to_owned).collect()
}

async fn start_run(sandbox: &Sandbox) -> (Running, DockerObjects) {
    static NODE_IMAGE: Once = Once::new();
    // The first run on a machine pulls or builds the image, which no time limit of a test should have to cover.
    NODE_IMAGE.call_once(|| {
        let first = sandbox.command(&format!("run --provider kind {QUICK}")).output().unwrap();
        assert!(first.status.success(), "{}", String::from_utf8_lossy(&first.stderr));
    });
    let run = sandbox.start(&format!("run --provider kind {QUICK} {SLOW}"));
    (run, DockerObjects::of_run_in(sandbox).await)
}

async fn run_until(sandbox: &Sandbox, moment: Moment) -> (Running, DockerObjects) {
    let (mut run, objects) = start_run(sandbox).await;
    until("a node exists", async || objects.containers().pop()).await;
    if let Moment::MidRun = moment {
        run.prints("PASS").await;
    }
    (run, objects)
}

#[rstest]
#[case::ctrl_c_in_set_up(Signal::INT, Moment::SetUp)]
#[case::sigterm_mid_run(Signal::TERM, Moment::MidRun)]
#[tokio::test]
#[ignore = "needs Docker"]
async fn an_interrupted_run_cleans_up_first(#[case] signal: Signal, #[case] moment: Moment) {
    let sandbox = Sandbox::new();
    let (mut run, objects) = run_until(&sandbox, moment).await;

    run.signal(signal);

    run.finish().await.exits(2).says("interrupted");
    assert_eq!(objects.all(), [""; 0]);
    sandbox.is_clean();
}

#[tokio::test]
#[ignore = "needs Docker"]
async fn a_node_that_docker_is_still_creating_is_removed_too() {
    let sandbox = Sandbox::new();
    let (mut run, objects) = start_run(&sandbox).await;
    sandbox.process(&["docker run", &objects.manager_node()]).await;

    run.signal(Signal::INT);

    run.finish().await.exits(2).says("interrupted");
    // An empty list proves nothing here: Docker lists a container only when it has finished creating it.
    let node = format!("container={}", objects.manager_node());
    // Docker rounds these down to whole seconds, so the period ends a second from now.
    let events = docker(&["events", "--since=10m", "--until=-1s", "--filter", &node, "--format={{.Action}}"]);
    assert!(events.iter().any(|action| action == "destroy"), "{events:?}");
    assert_eq!(objects.all(), [""; 0]);
    sandbox.is_clean();
}

#[tokio::test]
#[ignore = "needs Docker"]
async fn the_supervisor_cleans_up_after_kill_9() {
    let sandbox = Sandbox::new();
    let (run, objects) = run_until(&sandbox, Moment::SetUp).await;

    run.signal(Signal::KILL);

    until("nothing is left", async || sandbox.leftovers().is_empty().then_some(())).await;
    assert_eq!(objects.all(), [""; 0]);
}

#[rstest]
#[case::the_next_run(Moment::SetUp, format!("run --provider kind {QUICK}"))]
#[case::clean(Moment::MidRun, "clean".to_owned())]
#[tokio::test]
#[ignore = "needs Docker"]
async fn what_a_killed_supervisor_left_is_removed_by(#[case] moment: Moment, #[case] command: String) {
    let sandbox = Sandbox::new();
    let (run, objects) = run_until(&sandbox, moment).await;
    run.signal(Signal::STOP);
    sandbox.kill(&["--supervise-clusters"]).await;
    drop(run);
    assert_ne!(objects.containers(), [""; 0]);

    sandbox.run(&command).await.exits(0);

    until("no process is left", async || sandbox.processes().is_empty().then_some(())).await;
    assert_eq!(objects.all(), [""; 0]);
    sandbox.is_clean();
}
