//! YAML from users: read within limits, with errors that point at a line.

mod bounded;
mod locate;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::de::DeserializeSeed;
use serde_json::Value;

use self::bounded::Bounded;
pub(crate) use self::locate::Field;
use crate::error::{Context, Error, Result};

pub(crate) const MIB: usize = 1 << 20;
const MAX_DEPTH: usize = 100;
/// Aliases may make a file's content this many times its size limit.
const MAX_EXPANSION: usize = 2;

/// The text of a YAML file.
#[derive(Debug)]
pub(crate) struct YamlFile {
    name: String,
    text: String,
    limit: usize,
}

/// A document that is not empty.
#[derive(Debug)]
pub(crate) struct Document {
    /// Its place in the file, counting empty ones.
    pub index: usize,
    pub value: Value,
}

impl YamlFile {
    /// Reads at most `limit` bytes, so that even an endless file is refused at once.
    pub(crate) fn read(path: &Path, limit: usize) -> Result<Self> {
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes))
            .context(|| format!("cannot read {}", path.display()))?;
        Self::new(path.display().to_string(), &bytes, limit)
    }

    pub(crate) fn new(name: String, bytes: &[u8], limit: usize) -> Result<Self> {
        if bytes.len() > limit {
            return Err(Error::new(format!("{name} is larger than the limit of {} MiB", limit / MIB))
                .with_help("check that this is the file you meant"));
        }
        let Some(text) = decode(bytes) else {
            return Err(Error::new(format!("{name} is not UTF-8 text")).with_help("save it as UTF-8"));
        };
        // Files that were joined with `cat` have a byte order mark at the start of each part.
        let text = text.trim_start_matches('\u{feff}').replace("\n\u{feff}", "\n");
        Ok(Self { name, text, limit })
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn documents(&self) -> Result<Vec<Document>> {
        if let Some(line) = runaway_brackets(&self.text) {
            return Err(Error::new(format!("{}:{line}: {}", self.name, bounded::too_deep())));
        }
        let mut budget = self.limit * MAX_EXPANSION;
        let mut documents = Vec::new();
        for (index, document) in serde_yaml::Deserializer::from_str(&self.text).enumerate() {
            match Bounded::new(&mut budget).deserialize(document) {
                Ok(Value::Null) => {}
                Ok(value) => documents.push(Document { index, value }),
                Err(error) => {
                    let line = error.location().map(|at| format!(":{}", at.line())).unwrap_or_default();
                    return Err(
                        Error::new(format!("{}{line}: cannot be read as YAML", self.name)).caused_by(&error)
                    );
                }
            }
        }
        Ok(documents)
    }

    /// `FILE:LINE` of a field, or of the nearest thing around it that is written out.
    pub(crate) fn position(&self, document: usize, field: &Field) -> String {
        match locate::line(&self.text, document, field) {
            Some(line) => format!("{}:{line}", self.name),
            None => self.name.clone(),
        }
    }
}

/// UTF-8, or UTF-16 with a byte order mark, which is what Windows PowerShell's `>` writes.
fn decode(bytes: &[u8]) -> Option<String> {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        let (pairs, rest) = bytes.as_chunks();
        String::from_utf16(&pairs.iter().copied().map(unit).collect::<Vec<_>>())
            .ok()
            .filter(|_| rest.is_empty())
    };
    match bytes {
        [0xff, 0xfe, ..] => utf16(u16::from_le_bytes),
        [0xfe, 0xff, ..] => utf16(u16::from_be_bytes),
        _ => String::from_utf8(bytes.to_vec()).ok(),
    }
}

/// The line where open brackets pile up far past the nesting limit. The parser takes quadratic time on those
/// before it reports anything. Brackets in strings count too, hence the wide margin.
fn runaway_brackets(text: &str) -> Option<usize> {
    let (mut open, mut line) = (0_usize, 1);
    for byte in text.bytes() {
        match byte {
            b'\n' => line += 1,
            b']' | b'}' => open = open.saturating_sub(1),
            b'[' | b'{' if open == 20 * MAX_DEPTH => return Some(line),
            b'[' | b'{' => open += 1,
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests;
