//! Why a command has no verdict: what failed, why, and what to do next.

use std::fmt::{self, Display};

use harness::Stop;

pub(super) const NO_VERDICT: u8 = 2;

pub(super) struct Problem {
    what: String,
    causes: Vec<String>,
    help: Option<String>,
}

impl Problem {
    pub(super) fn new(what: impl Into<String>) -> Self {
        Self { what: what.into(), causes: Vec::new(), help: None }
    }

    pub(super) fn cause(mut self, cause: &dyn Display) -> Self {
        self.causes.push(cause.to_string());
        self
    }

    pub(super) fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    fn of(error: &dyn std::error::Error, help: Option<String>) -> Self {
        let causes =
            std::iter::successors(error.source(), |cause| cause.source()).map(ToString::to_string).collect();
        Self { what: error.to_string(), causes, help }
    }
}

impl From<clusters::Error> for Problem {
    fn from(error: clusters::Error) -> Self {
        Self::of(&error, error.help())
    }
}

impl From<report::Error> for Problem {
    fn from(error: report::Error) -> Self {
        Self::of(&error, error.help())
    }
}

impl From<Stop> for Problem {
    fn from(stop: Stop) -> Self {
        Self::new(stop.to_string())
    }
}

impl Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let red = anstyle::AnsiColor::Red.on_default().bold();
        let indented = |text: &str| text.replace('\n', "\n         ");
        write!(f, "{red}error{red:#}: {}", indented(&self.what))?;
        for cause in &self.causes {
            write!(f, "\n  cause: {}", indented(cause))?;
        }
        self.help.iter().try_for_each(|help| write!(f, "\n   help: {}", indented(help)))
    }
}
