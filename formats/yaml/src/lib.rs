//! YAML from users: read within limits, with errors that point at a line.

mod document;
mod error;
mod file;
mod key_path;
mod outline;
mod parser;

pub use document::{Document, from_value};
pub use error::{Error, Invalid, Position};
pub use file::{File, MIB};
pub use key_path::KeyPath;

#[cfg(test)]
mod tests;
