//! How the parser is set up, and its errors in our words.

use std::thread;

use serde::de::DeserializeOwned;
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::granit_parser::ErrorKind;
use serde_saphyr::{
    Error as ParseError, ExternalMessageSource, MessageFormatter, Options, UserMessageFormatter,
};

use crate::error::{Error, Position};

const MAX_DEPTH: usize = 100;
/// The parser recurses, and in a debug build `MAX_DEPTH` levels overflow the 2 MiB of an ordinary thread.
const STACK_SIZE: usize = 16 << 20;
/// Aliases may make a file's content this many times its size limit.
const MAX_EXPANSION: usize = 2;

/// The documents that are not empty, of a text that may have `limit` bytes.
pub(crate) fn parse<T: DeserializeOwned + Send>(
    name: &str,
    text: &str,
    limit: usize,
) -> Result<Vec<T>, Error> {
    let parse =
        || serde_saphyr::from_multiple_with_options(text, options(limit)).map_err(|it| explain(name, &it));
    thread::scope(|scope| match thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, parse) {
        Ok(parser) => parser.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        Err(error) => {
            Err(Error::new(Position::new(name, None), format!("cannot be parsed: {error}"), "try again"))
        }
    })
}

fn options(limit: usize) -> Options {
    serde_saphyr::options! {
        // The size limit already bounds whatever is written out, so the counts only have to stop aliases.
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_total_scalar_bytes: limit * MAX_EXPANSION,
            max_nodes: limit / 4,
            max_events: limit,
            max_documents: limit,
            enforce_alias_anchor_ratio: false,
        },
        emit_comments: false,
        reject_unsupported_tags: true,
        // As in YAML 1.2, `no`, `on` and `1_000` are strings. So is `0755`, which YAML 1.1 reads as octal.
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        underscored_numbers_as_strings: true,
        with_snippet: false,
    }
}

fn explain(name: &str, error: &ParseError) -> Error {
    let position = Position::new(name, error.location());
    let mut cause = error;
    while let ParseError::AliasError { error, .. } = cause {
        cause = error;
    }
    if is_too_deep(cause) {
        return Error::new(
            position,
            format!("nested deeper than the limit of {MAX_DEPTH} levels"),
            "flatten it",
        );
    }
    if matches!(cause, ParseError::Budget { .. } | ParseError::AliasReplayLimitExceeded { .. }) {
        let message = "holds too many values, or its aliases expand to more than twice the size limit";
        return Error::new(position, message, "use fewer aliases, or split the file");
    }
    let message = format!("cannot be read as YAML: {}", UserMessageFormatter.format_message(cause));
    Error::new(position, message, "correct the YAML there")
}

fn is_too_deep(error: &ParseError) -> bool {
    match error {
        ParseError::Budget { breach, .. } => matches!(breach, BudgetBreach::Depth { .. }),
        // The scanner reads ahead through open brackets, so its own limit can come first.
        ParseError::ExternalMessage { source, .. } => {
            matches!(&**source, ExternalMessageSource::Parser(it) if matches!(it.kind(), ErrorKind::RecursionLimitExceeded))
        }
        _ => false,
    }
}
