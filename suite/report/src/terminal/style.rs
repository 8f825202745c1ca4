//! Colours. Text is always styled; the stream takes the styles out where they are not wanted.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};

use crate::Outcome;

pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
pub(crate) const BAD: Style = AnsiColor::Red.on_default();
pub(crate) const DOUBT: Style = AnsiColor::Yellow.on_default();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const HEADING: Style = Style::new().bold();

pub(crate) fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

pub(crate) fn plain(styled: &str) -> String {
    anstream::adapter::strip_str(styled).to_string()
}

/// The word that starts a scenario's line, seven columns wide with its indent.
pub(super) fn label(outcome: Outcome) -> String {
    let (style, word) = match outcome {
        Outcome::Passed => (GOOD, "PASS"),
        Outcome::Failed => (BAD, "FAIL"),
        Outcome::KnownFailure => (DOUBT, "KNOWN"),
        Outcome::Skipped => (DOUBT, "SKIP"),
        Outcome::Inconclusive => (DOUBT, "INCON"),
    };
    format!("  {}", paint(style.bold(), format_args!("{word:5}")))
}
