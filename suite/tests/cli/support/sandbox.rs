//! A folder in which `batch-conformance` runs as if installed, and in which all that it starts can be found.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Once;

use kube::config::{KubeConfigOptions, Kubeconfig};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use super::{Finished, QUICK, Running, until};

const PROGRAM: &str = env!("CARGO_BIN_EXE_batch-conformance");
pub const MANIFESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../manifests");
/// The user's settings that say where downloads come from. All others would change what is tested.
const INHERITED: [&str; 4] =
    ["CONFORMANCE_CACHE_DIR", "CONFORMANCE_MIRROR", "CONFORMANCE_BINARIES_DIR", "CONFORMANCE_NODE_IMAGE"];

pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        static PREPARED: Once = Once::new();
        // Under cargo's variables, a run builds the controllers and fills the cache.
        PREPARED.call_once(|| {
            let first = without_settings(PROGRAM).args(["run", QUICK]).output().unwrap();
            assert!(first.status.success(), "{}", String::from_utf8_lossy(&first.stderr));
        });
        let folder = tempfile::Builder::new().prefix("a folder's name ").tempdir().unwrap();
        fs::create_dir(folder.path().join("tmp")).unwrap();
        Self(folder)
    }

    pub fn program(name: &str) -> PathBuf {
        Path::new(PROGRAM).with_file_name(name)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    /// Writes `mine.yaml`: our own implementation file, with a change.
    pub fn implementation(&self, change: impl FnOnce(&mut Value)) {
        let ours = fs::read_to_string(format!("{MANIFESTS}/implementations/batch-controllers.yaml")).unwrap();
        let mut file: Value = serde_yaml::from_str(&ours).unwrap();
        for manifest in file["controllers"][0]["manifests"].as_array_mut().unwrap() {
            *manifest = manifest.as_str().unwrap().replace("..", MANIFESTS).into();
        }
        change(&mut file);
        self.write("mine.yaml", &serde_yaml::to_string(&file).unwrap());
    }

    pub fn command_of(&self, program: impl AsRef<Path>) -> Command {
        let mut command = without_settings(program);
        command.current_dir(self.0.path()).env("TMPDIR", self.path("tmp")).env_remove("CARGO");
        command
    }

    /// `arguments` are separated by spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.command_of(PROGRAM);
        command.args(arguments.split(' '));
        command
    }

    pub fn start(&self, arguments: &str) -> Running {
        Running::start(&mut self.command(arguments))
    }

    pub async fn run(&self, arguments: &str) -> Finished {
        self.start(arguments).finish().await
    }

    /// A client for a cluster of `up --dir clusters`.
    pub async fn client(&self, cluster: &str) -> kube::Client {
        let file = Kubeconfig::read_from(self.path(&format!("clusters/{cluster}.kubeconfig"))).unwrap();
        let config = kube::Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await;
        clusters::connect(config.unwrap()).unwrap()
    }

    /// The live processes that work in this folder, each as its folder and its command line.
    pub fn processes(&self) -> Vec<(Pid, String)> {
        let describe = |entry: fs::DirEntry| {
            let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
            let folder = fs::read_link(entry.path().join("cwd")).ok()?;
            let command = fs::read_to_string(entry.path().join("cmdline")).ok()?.replace('\0', " ");
            Some((pid, format!("/{} {command}", folder.strip_prefix(self.0.path()).ok()?.display())))
        };
        fs::read_dir("/proc").unwrap().flatten().filter_map(describe).collect()
    }

    /// Waits for a process whose description holds all these words.
    pub async fn process(&self, words: &[&str]) -> Pid {
        let is_it = |(_, description): &(Pid, String)| words.iter().all(|word| description.contains(word));
        until(&format!("{words:?} runs"), async || self.processes().into_iter().find(is_it)).await.0
    }

    /// Waits until the controller of a run without `--dir` has logged this.
    pub async fn logged(&self, cluster: &str, text: &str) {
        let pid = self.process(&[&format!("/{cluster}/controllers/")]).await.as_raw_pid();
        let log = || fs::read_to_string(format!("/proc/{pid}/cwd/output.log")).unwrap();
        until(&format!("it logs `{text}`"), async || log().contains(text).then_some(())).await;
    }

    pub async fn kill(&self, words: &[&str]) {
        kill_process(self.process(words).await, Signal::KILL).unwrap();
    }

    /// The processes and temporary files that are there now.
    pub fn leftovers(&self) -> Vec<String> {
        let files = fs::read_dir(self.path("tmp")).unwrap().flatten();
        let files = files.map(|entry| entry.path().display().to_string());
        self.processes().into_iter().map(|(_, description)| description).chain(files).collect()
    }

    #[track_caller]
    pub fn is_clean(&self) {
        assert_eq!(self.leftovers(), [""; 0]);
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        for (pid, _) in self.processes() {
            let _ = kill_process(pid, Signal::KILL);
        }
    }
}

fn without_settings(program: impl AsRef<Path>) -> Command {
    let mut command = Command::new(program.as_ref());
    for (name, _) in std::env::vars_os() {
        if name.to_str().is_some_and(|name| name.starts_with("CONFORMANCE_") && !INHERITED.contains(&name)) {
            command.env_remove(name);
        }
    }
    command
}
