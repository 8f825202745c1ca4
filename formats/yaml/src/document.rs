use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_saphyr::Spanned;

use crate::error::{Error, Invalid, Position};
use crate::file::File;
use crate::key_path::KeyPath;
use crate::outline::{self, Outline};

/// A document that is not empty, with its aliases and merge keys resolved.
#[derive(Debug, Clone)]
pub struct Document {
    pub value: Value,
    file: File,
    index: usize,
}

impl File {
    /// The documents that are not empty.
    pub fn documents(&self) -> Result<Vec<Document>, Error> {
        let values = self.parse::<Value>()?.into_iter().enumerate();
        Ok(values.map(|(index, value)| Document { value, file: self.clone(), index }).collect())
    }

    /// The only document that is not empty.
    pub fn document(&self) -> Result<Document, Error> {
        let mut documents = self.documents()?.into_iter();
        match (documents.next(), documents.next()) {
            (Some(only), None) => Ok(only),
            (None, _) => Err(Error::of_file(
                format!("{} is empty", self.name()),
                "check that this is the file you meant",
            )),
            (_, Some(second)) => {
                let position = second.position(&KeyPath::default());
                Err(Error::new(position, "a second document starts here", "keep one document in each file"))
            }
        }
    }
}

impl Document {
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Error> {
        from_value(&self.value).map_err(|invalid| self.locate(invalid))
    }

    /// Where a key is, or the nearest thing around it that is written out. This parses the file again.
    pub fn position(&self, path: &KeyPath) -> Position {
        let outlines = self.file.parse::<Spanned<Outline>>().unwrap_or_default();
        Position::new(self.file.name(), outlines.get(self.index).map(|root| outline::find(root, path)))
    }

    /// Gives its file and line to a fault that was found after parsing.
    pub fn locate(&self, invalid: Invalid) -> Error {
        Error {
            position: Some(self.position(&invalid.path)),
            message: invalid.to_string(),
            help: invalid.help,
        }
    }
}

/// Gives a value its type, or says under which key that fails.
pub fn from_value<T: DeserializeOwned>(value: &Value) -> Result<T, Invalid> {
    serde_path_to_error::deserialize(value).map_err(|error| Invalid {
        path: error.path().into(),
        message: error.inner().to_string(),
        help: None,
    })
}
