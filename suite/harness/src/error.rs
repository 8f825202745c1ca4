//! The ways in which a scenario can stop short of passing.

use std::fmt::Display;
use std::panic::Location;

use report::{Claim, Failure};

/// Why a harness call did not return what the scenario asked for.
#[derive(Debug)]
pub enum Stop {
    /// The implementation did something other than what is required.
    Failed { message: String, expected: Option<String>, actual: Option<String> },
    /// The API server turned a request down. A scenario that expects this calls [`Refusal::refused_for`].
    Refused { request: String, code: u16, message: String },
    /// A step failed that only prepares the scenario, and that relies on another requirement than its own.
    SetUp { relies_on: &'static str, cause: Box<Stop> },
    /// The implementation does not claim what the scenario is about.
    Unclaimed(Claim),
    /// The scenario cannot run here.
    Skipped(String),
    /// The suite could not tell, through no fault of the implementation.
    Inconclusive(String),
}

/// What harness calls return.
pub type Step<T = ()> = std::result::Result<T, Stop>;

impl Stop {
    pub fn failed(message: impl Into<String>) -> Self {
        Self::Failed { message: message.into(), expected: None, actual: None }
    }

    pub fn mismatch(
        message: impl Into<String>,
        expected: impl Into<String>,
        actual: impl Into<String>,
    ) -> Self {
        Self::Failed { message: message.into(), expected: Some(expected.into()), actual: Some(actual.into()) }
    }

    /// A mistake in a scenario says nothing about the implementation.
    pub fn misuse(message: impl Display) -> Self {
        Self::Inconclusive(format!("the scenario is wrong: {message}"))
    }

    pub(crate) fn has_code(&self, wanted: u16) -> bool {
        matches!(self, Self::Refused { code, .. } if *code == wanted)
    }
}

impl Display for Stop {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Failed { message, .. } | Self::Skipped(message) | Self::Inconclusive(message) => {
                f.write_str(message)
            }
            Self::SetUp { cause, .. } => cause.fmt(f),
            Self::Unclaimed(claim) => write!(f, "{claim} is not claimed or not installed"),
            Self::Refused { request, code, message } => {
                write!(f, "{request} was refused ({code}): {message}")
            }
        }
    }
}

impl From<clusters::Error> for Stop {
    fn from(error: clusters::Error) -> Self {
        Self::Inconclusive(with_causes(&error))
    }
}

/// An error and its sources on one line.
pub fn with_causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// A [`Stop`] and the line of the scenario that met it.
#[derive(Debug)]
pub struct Error {
    pub stop: Stop,
    pub location: Option<String>,
}

/// What scenarios, and their helpers, return.
pub type Result<T = ()> = std::result::Result<T, Error>;

impl From<Stop> for Error {
    // `?` passes its own position on, which an `async fn` cannot learn of its caller.
    #[track_caller]
    fn from(stop: Stop) -> Self {
        let caller = Location::caller();
        Self { stop, location: Some(format!("{}:{}", caller.file(), caller.line())) }
    }
}

impl Error {
    pub fn unplaced(stop: Stop) -> Self {
        Self { stop, location: None }
    }

    pub fn into_failure(self) -> Failure {
        let message = self.stop.to_string();
        let (stop, set_up) = match self.stop {
            Stop::SetUp { relies_on, cause } => (*cause, Some(relies_on.to_owned())),
            stop => (stop, None),
        };
        let (expected, actual) = match stop {
            Stop::Failed { expected, actual, .. } => (expected, actual),
            _ => (None, None),
        };
        Failure { message, location: self.location, expected, actual, set_up }
    }
}

/// Tells a step that only prepares a scenario from one that the scenario is about.
pub trait SetUp {
    /// A failure here breaks the requirement with this id, and leaves the scenario's own unjudged.
    fn set_up(self, relies_on: &'static str) -> Self;

    /// A step that usually only prepares, such as `start`, is here the one that the scenario is about.
    fn under_test(self) -> Self;
}

impl<T> SetUp for Step<T> {
    fn set_up(self, relies_on: &'static str) -> Self {
        self.map_err(|stop| match stop {
            Stop::Failed { .. } | Stop::Refused { .. } => Stop::SetUp { relies_on, cause: Box::new(stop) },
            other => other,
        })
    }

    fn under_test(self) -> Self {
        self.map_err(|stop| if let Stop::SetUp { cause, .. } = stop { *cause } else { stop })
    }
}

/// Judges the answer to a write that the API server or a webhook may turn down.
pub trait Refusal {
    /// The write was refused as invalid or forbidden, with a message that contains `cause`.
    fn refused_for(self, cause: &str) -> Step;

    /// Whether the write was accepted. Any answer but acceptance or refusal as invalid is an error.
    fn accepted(self) -> Step<bool>;
}

const FORBIDDEN_OR_INVALID: [u16; 2] = [403, 422];

impl<T> Refusal for Step<T> {
    fn refused_for(self, cause: &str) -> Step {
        let actual = match self {
            Err(Stop::Refused { code, message, .. }) => {
                if FORBIDDEN_OR_INVALID.contains(&code) && message.contains(cause) {
                    return Ok(());
                }
                format!("refused with {code}: {message}")
            }
            Err(other) => return Err(other),
            Ok(_) => "accepted".to_owned(),
        };
        let expected = format!("refused with 403 or 422, naming `{cause}`");
        Err(Stop::mismatch("A write that must be refused got another answer", expected, actual))
    }

    fn accepted(self) -> Step<bool> {
        match self {
            Ok(_) => Ok(true),
            Err(Stop::Refused { code, .. }) if FORBIDDEN_OR_INVALID.contains(&code) => Ok(false),
            Err(other) => Err(other),
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn refusal(code: u16, message: &str) -> Step {
        Err(Stop::Refused { request: "create".into(), code, message: message.into() })
    }

    #[rstest]
    #[case::invalid(refusal(422, "spec.managedBy: immutable"), true)]
    #[case::forbidden(refusal(403, "denied: spec.managedBy"), true)]
    #[case::another_cause(refusal(422, "spec.suspend: wrong"), false)]
    #[case::webhook_down(refusal(500, "failed calling webhook managedBy"), false)]
    #[case::accepted(Ok(()), false)]
    fn a_refusal_counts_only_for_its_cause(#[case] answer: Step, #[case] holds: bool) {
        assert_eq!(answer.refused_for("managedBy").is_ok(), holds);
    }

    #[test]
    fn a_failed_set_up_names_the_requirement_of_the_innermost_step() {
        let set_up = |step: Step| Error::unplaced(step.unwrap_err()).into_failure().set_up;
        let nested = || refusal(500, "no").set_up("MK-01").set_up("MK-08");

        assert_eq!(set_up(nested()).as_deref(), Some("MK-01"));
        assert_eq!(set_up(nested().under_test()), None);
    }

    #[test]
    fn the_question_mark_records_its_line() {
        let line = line!() + 2;
        let scenario = || -> Result {
            refusal(422, "no")?;
            Ok(())
        };
        assert_eq!(scenario().unwrap_err().location, Some(format!("{}:{line}", file!())));
    }
}
