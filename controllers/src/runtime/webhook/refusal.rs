//! Why a webhook says no, in the words that Kubernetes uses for its own validation.

use std::fmt::{self, Display};

use crate::runtime::Error;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    causes: Vec<String>,
    /// Whether the fault is ours, and the same request may yet succeed.
    pub(super) internal: bool,
}

impl Refusal {
    /// `field: Invalid value: why`
    pub fn invalid(field: impl Display, why: impl Display) -> Self {
        Self::new(field, format_args!("Invalid value: {why}"))
    }

    /// `field: Forbidden: why`
    pub fn forbidden(field: impl Display, why: impl Display) -> Self {
        Self::new(field, format_args!("Forbidden: {why}"))
    }

    /// `field: Required value: why`
    pub fn required(field: impl Display, why: impl Display) -> Self {
        Self::new(field, format_args!("Required value: {why}"))
    }

    pub fn immutable(field: impl Display) -> Self {
        Self::invalid(field, "field is immutable")
    }

    /// For a field that would change the outcome, and that we would otherwise ignore.
    pub fn unimplemented(field: impl Display) -> Self {
        Self::forbidden(field, "batch-controllers does not implement this; leave it out")
    }

    /// `field: problem`
    pub fn new(field: impl Display, problem: impl Display) -> Self {
        Self { causes: vec![format!("{field}: {problem}")], internal: false }
    }

    /// The webhook could not decide.
    pub fn failed(cause: impl Display) -> Self {
        Self { causes: vec![cause.to_string()], internal: true }
    }

    /// One refusal that gives all of these causes, if there are any.
    pub fn all(refusals: impl IntoIterator<Item = Self>) -> Result<(), Self> {
        let join = |mut all: Self, next: Self| {
            all.causes.extend(next.causes);
            all
        };
        refusals.into_iter().reduce(join).map_or(Ok(()), Err)
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::failed(error)
    }
}

impl Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.causes.join("; "))
    }
}
