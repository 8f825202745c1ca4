//! Requests to the Kubernetes API. Objects are JSON at this level, so that nothing is lost to a type.

mod exchange;
mod json;
mod overlay;
mod resource;
mod rest;

pub use json::{Creatable, Object, untyped};
pub(crate) use json::{metadata_text, revision, substitute, typed};
pub(crate) use overlay::overlay;
pub(crate) use resource::KUEUE;
pub use resource::Resource;
pub(crate) use rest::{FIELD_MANAGER, Part};
pub use rest::{Persist, Rest, Target};
