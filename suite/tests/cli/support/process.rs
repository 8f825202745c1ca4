//! A program under test, with all that it prints in one file.

use std::fs::File;
use std::process::{Child, Command, ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;

use super::until;

pub struct Running {
    child: Child,
    output: NamedTempFile,
}

pub struct Finished {
    status: ExitStatus,
    pub output: String,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let output = NamedTempFile::new().unwrap();
        let sink = || File::options().append(true).open(output.path()).unwrap();
        let child = command.stdin(Stdio::null()).stdout(sink()).stderr(sink()).spawn().unwrap();
        Self { child, output }
    }

    pub fn output(&self) -> String {
        std::fs::read_to_string(self.output.path()).unwrap()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub async fn prints(&mut self, text: &str) {
        until(&format!("it prints `{text}`"), async || {
            let (ended, output) = (self.child.try_wait().unwrap(), self.output());
            assert!(ended.is_none() || output.contains(text), "it ended without `{text}`:\n{output}");
            output.contains(text).then_some(())
        })
        .await;
    }

    pub async fn finish(&mut self) -> Finished {
        let status = until("it ends", async || self.child.try_wait().unwrap()).await;
        Finished { status, output: self.output() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Finished {
    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.status.code(), Some(code), "{}", self.output);
        self
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.output.contains(text), "it does not say `{text}`:\n{}", self.output);
        self
    }

    #[track_caller]
    pub fn never_says(&self, text: &str) -> &Self {
        assert!(!self.output.contains(text), "it says `{text}`:\n{}", self.output);
        self
    }
}
