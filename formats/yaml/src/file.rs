use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use crate::error::Error;
use crate::parser;

pub const MIB: usize = 1 << 20;

/// The text of a YAML file.
#[derive(Debug, Clone)]
pub struct File {
    name: String,
    text: Arc<str>,
    limit: usize,
}

impl File {
    /// Reads at most `limit` bytes, so that even an endless file is refused at once.
    pub fn read(path: &Path, limit: usize) -> Result<Self, Error> {
        let name = path.display().to_string();
        let mut bytes = Vec::new();
        match std::fs::File::open(path).and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes)) {
            Ok(_) => Self::new(name, &bytes, limit),
            Err(error) => Err(Error::of_file(format!("cannot read {name}: {error}"), "check the path")),
        }
    }

    /// Takes UTF-8, or UTF-16 with a byte order mark, which is what Windows PowerShell's `>` writes.
    pub fn new(name: impl Into<String>, bytes: &[u8], limit: usize) -> Result<Self, Error> {
        let name = name.into();
        if bytes.len() > limit {
            let message = format!("{name} is larger than the limit of {} MiB", limit / MIB);
            return Err(Error::of_file(message, "check that this is the file you meant"));
        }
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        if is_malformed {
            return Err(Error::of_file(format!("{name} is not UTF-8 text"), "save it as UTF-8"));
        }
        // Files that were joined with `cat` have a byte order mark at the start of each part.
        Ok(Self { name, text: text.replace("\n\u{feff}", "\n").into(), limit })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn parse<T: DeserializeOwned + Send>(&self) -> Result<Vec<T>, Error> {
        parser::parse(&self.name, &self.text, self.limit)
    }
}
