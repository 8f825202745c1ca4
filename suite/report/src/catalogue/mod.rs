//! The catalogue of scenarios and requirements, as `list` prints it.

mod list;
mod markdown;

pub use list::{list_json, list_text};
pub use markdown::requirements_markdown;
