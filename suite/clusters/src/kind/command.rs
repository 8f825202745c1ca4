//! Runs the programs that the provider is built on.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process_group};

use crate::error::{Context, Error, Result};

/// How many lines of a program's output explain its failure.
const LAST_LINES: usize = 20;

/// One call of a program, whose output is kept from the terminal.
pub(super) struct Command {
    inner: std::process::Command,
    /// The program's name and its verb, such as `docker network create`.
    title: String,
    interruptible: bool,
}

impl Command {
    pub(super) fn new(program: &Path, verb: &[&str]) -> Self {
        let mut inner = std::process::Command::new(program);
        inner.args(verb).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        let name = program.file_name().unwrap_or_default().to_string_lossy();
        Self { inner, title: [&[&*name], verb].concat().join(" "), interruptible: true }
    }

    pub(super) fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.inner.arg(arg);
        self
    }

    pub(super) fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.inner.args(args);
        self
    }

    pub(super) fn option(self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.arg(name).arg(value)
    }

    pub(super) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.inner.env(name, value);
        self
    }

    pub(super) fn input(mut self, file: File) -> Self {
        self.inner.stdin(file);
        self
    }

    /// Lets the program run on if the future is dropped. It holds `lock` for as long as it lives, even past this
    /// process, because the file is its standard input.
    pub(super) fn uninterrupted(mut self, lock: File) -> Self {
        self.inner.stdin(lock);
        self.interruptible = false;
        self
    }

    /// Returns what the program printed. Dropping the future ends an interruptible program and its children.
    pub(super) async fn output(self) -> Result<String> {
        let Self { inner, title, interruptible } = self;
        let child =
            tokio::process::Command::from(inner).spawn().context(|| format!("cannot run `{title}`"))?;
        let leader = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        let mut group = Group(leader.filter(|_| interruptible));
        let output = child.wait_with_output().await.context(|| format!("cannot wait for `{title}`"))?;
        group.0 = None;
        if !output.status.success() {
            let said = if output.stderr.is_empty() { &output.stdout } else { &output.stderr };
            let error = Error::new(format!("`{title}` failed ({})", output.status));
            return Err(error.with_log(&last_lines(&String::from_utf8_lossy(said))));
        }
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    pub(super) async fn run(self) -> Result<()> {
        self.output().await.map(drop)
    }
}

/// The process group of a program that has not ended yet.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            // It fails only if the group has just ended by itself.
            kill_process_group(leader, Signal::TERM).ok();
        }
    }
}

fn last_lines(text: &str) -> Vec<String> {
    let lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(LAST_LINES)..].iter().map(|&line| line.to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_failure_names_the_program_and_ends_with_what_it_said() {
        let script = "seq 100 >&2; echo no space left >&2; exit 3";
        let error =
            Command::new(Path::new("/bin/sh"), &["-c"]).arg(script).run().await.expect_err("it exits 3");

        let text = error.in_one_line();
        assert!(text.starts_with("`sh -c` failed (exit status: 3)"), "{text}");
        assert!(text.ends_with("100\n    no space left"), "{text}");
        assert_eq!(text.lines().count(), 1 + LAST_LINES);
    }
}
