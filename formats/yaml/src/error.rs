use std::fmt;

use serde_saphyr::Location;

use crate::key_path::KeyPath;

/// A file, and a place in it where one is known.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Position {
    pub file: String,
    /// Both count from 1.
    pub line_and_column: Option<(u64, u64)>,
}

impl Position {
    pub(crate) fn new(file: &str, location: Option<Location>) -> Self {
        let known = location.filter(|at| at.line() > 0);
        Self { file: file.to_owned(), line_and_column: known.map(|at| (at.line(), at.column())) }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        self.line_and_column.map_or(Ok(()), |(line, column)| write!(f, ":{line}:{column}"))
    }
}

/// What is wrong with a file, and where.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct Error {
    /// `None` if the fault is the whole file's. The message then names the file.
    pub position: Option<Position>,
    pub message: String,
    /// The remedy.
    pub help: Option<String>,
}

impl Error {
    pub(crate) fn new(position: Position, message: impl Into<String>, help: &str) -> Self {
        Self { position: Some(position), ..Self::of_file(message.into(), help) }
    }

    pub(crate) fn of_file(message: String, help: &str) -> Self {
        Self { position: None, message, help: Some(help.to_owned()) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.position.iter().try_for_each(|position| write!(f, "{position}: "))?;
        f.write_str(&self.message)
    }
}

/// What is wrong with a value, and under which key. [`crate::Document::locate`] finds its line.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct Invalid {
    pub path: KeyPath,
    pub message: String,
    /// The remedy.
    pub help: Option<String>,
}

impl Invalid {
    pub fn new(path: KeyPath, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { path, message: message.into(), help: Some(help.into()) }
    }

    /// The same fault, seen from a document that holds the value at `outer`.
    pub fn within(self, outer: &KeyPath) -> Self {
        Self { path: outer.join(&self.path), ..self }
    }
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_root() {
            write!(f, "{}: ", self.path)?;
        }
        f.write_str(&self.message)
    }
}
