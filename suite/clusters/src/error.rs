//! The crate's one error type. It is plain data, so that it crosses from the supervisor to its client whole.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::types::{Check, ClusterName, Crash};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// What failed, why, and what to do about it.
#[derive(Debug, Clone, thiserror::Error, Serialize, Deserialize)]
#[error("{message}")]
pub struct Error {
    message: String,
    source: Option<Box<Cause>>,
    help: Option<String>,
    exited_at_start: Option<Vec<String>>,
}

#[derive(Debug, Clone, thiserror::Error, Serialize, Deserialize)]
#[error("{message}")]
struct Cause {
    message: String,
    source: Option<Box<Cause>>,
}

impl Cause {
    fn of(error: &dyn std::error::Error) -> Self {
        let message = error.to_string();
        // Many errors repeat their source in their own message.
        let source = std::iter::successors(error.source(), |source| source.source())
            .find(|source| !message.contains(&source.to_string()))
            .map(|source| Box::new(Self::of(source)));
        Self { message, source }
    }
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), source: None, help: None, exited_at_start: None }
    }

    pub(crate) fn caused_by(mut self, source: &dyn std::error::Error) -> Self {
        self.source = Some(Box::new(Cause::of(source)));
        self
    }

    pub(crate) fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Gives the end of a program's output as the cause.
    pub(crate) fn with_log(mut self, last_lines: &[String]) -> Self {
        let message = match last_lines {
            [] => "it logged nothing".to_owned(),
            lines => format!("its last log lines:\n    {}", lines.join("\n    ")),
        };
        self.source = Some(Box::new(Cause { message, source: None }));
        self
    }

    /// A controller of the implementation ended before it was ready.
    pub(crate) fn controller_exited(crash: Crash) -> Self {
        let message = format!("`{}` on {} exited at start ({})", crash.process, crash.cluster, crash.status);
        let mut error = Self::new(message)
            .with_log(&crash.last_lines)
            .with_help("check its `binary`, `args` and `config` in the implementation file");
        error.exited_at_start = Some(crash.last_lines);
        error
    }

    /// The remedy, where one is known.
    pub fn help(&self) -> Option<String> {
        self.help.clone()
    }

    /// The last log lines of a controller, if the error is that it exited at start.
    pub fn exited_at_start(&self) -> Option<&[String]> {
        self.exited_at_start.as_deref()
    }

    /// The message, its causes and the remedy on one line.
    pub(crate) fn in_one_line(&self) -> String {
        let causes = std::iter::successors(self.source.as_deref(), |cause| cause.source.as_deref());
        let messages: Vec<&str> =
            std::iter::once(&*self.message).chain(causes.map(|c| &*c.message)).collect();
        match &self.help {
            Some(help) => format!("{}; {help}", messages.join(": ")),
            None => messages.join(": "),
        }
    }
}

impl From<yaml::Error> for Error {
    fn from(error: yaml::Error) -> Self {
        let message = error.to_string();
        Self { help: error.help, ..Self::new(message) }
    }
}

impl Check {
    pub(crate) fn of(subject: impl Into<String>, outcome: Result<String>) -> Self {
        let ok = outcome.is_ok();
        Self { subject: subject.into(), ok, detail: outcome.unwrap_or_else(|error| error.in_one_line()) }
    }
}

impl Crash {
    /// Stands for controllers that have not exited, but are of no more use than if they had.
    pub(crate) fn unresponsive(cluster: ClusterName, error: &Error) -> Self {
        Self {
            cluster,
            process: "a controller".to_owned(),
            control_plane: false,
            at: SystemTime::now(),
            status: "it no longer answers".to_owned(),
            last_lines: vec![error.in_one_line()],
        }
    }
}

/// Says what was being done when another crate's error came.
pub(crate) trait Context<T> {
    fn context<M: Into<String>>(self, message: impl FnOnce() -> M) -> Result<T>;
}

impl<T, E: std::error::Error> Context<T> for Result<T, E> {
    fn context<M: Into<String>>(self, message: impl FnOnce() -> M) -> Result<T> {
        self.map_err(|source| Error::new(message()).caused_by(&source))
    }
}

/// Adds the remedy to an error that has none yet.
pub(crate) trait Help {
    fn help<M: Into<String>>(self, help: impl FnOnce() -> M) -> Self;
}

impl<T> Help for Result<T> {
    fn help<M: Into<String>>(self, help: impl FnOnce() -> M) -> Self {
        self.map_err(|error| if error.help.is_some() { error } else { error.with_help(help()) })
    }
}
