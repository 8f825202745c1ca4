use std::fmt;
use std::ops::Deref;

use json_patch::jsonptr::{self, PointerBuf};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A JSON Pointer (RFC 6901) to a field, such as `/spec/suspend`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(extend("pattern" = "^(/([^/~]|~[01])+)+$"))]
pub struct Pointer(#[schemars(with = "String")] PointerBuf);

impl TryFrom<String> for Pointer {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match PointerBuf::parse(text.as_str()) {
            Ok(pointer) if !pointer.is_root() && pointer.tokens().all(|key| !key.encoded().is_empty()) => {
                Ok(Self(pointer))
            }
            _ => {
                Err(format!("`{text}` is not a JSON Pointer to a field, such as `/spec/workers/0/template`"))
            }
        }
    }
}

impl Deref for Pointer {
    type Target = jsonptr::Pointer;

    fn deref(&self) -> &jsonptr::Pointer {
        &self.0
    }
}

impl fmt::Display for Pointer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
