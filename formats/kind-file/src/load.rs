use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde_json::Value;
use yaml::{Document, Error, File, Invalid, KeyPath, MIB};

use crate::kind::KindFile;
use crate::validate;

const SIZE_LIMIT: usize = MIB;

macro_rules! embed {
    ($($name:literal),*) => {
        [$(($name, include_bytes!(concat!("../../../manifests/kinds/", $name, ".yaml")).as_slice())),*]
    };
}

/// The kinds that are built in, in the order in which scenarios run them.
pub fn shipped() -> &'static [KindFile] {
    static SHIPPED: LazyLock<[KindFile; 9]> = LazyLock::new(|| {
        let files = embed!(
            "job",
            "job_set",
            "mpi_job",
            "pytorch_job",
            "tf_job",
            "ray_job",
            "ray_cluster",
            "app_wrapper",
            "train_job"
        );
        files.map(|(name, bytes)| {
            let kind = File::new(name, bytes, SIZE_LIMIT)
                .and_then(|file| KindFile::from_document(&file.document()?));
            kind.expect("the tests read every shipped file")
        })
    });
    &*SHIPPED
}

/// Reads and validates each file, and checks that no two share a name, a kind or a framework. Nor may one share
/// them with a shipped file, unless it has both that one's name and its kind, and so replaces it.
pub fn read_all(paths: &[PathBuf]) -> Result<Vec<KindFile>, Error> {
    let mut kinds = Vec::new();
    for path in paths {
        let document = File::read(path, SIZE_LIMIT)?.document()?;
        let kind = KindFile::from_document(&document)?;
        for (earlier, path) in kinds.iter().zip(paths) {
            kind.check_differs_from(earlier, &path.display().to_string())
                .map_err(|it| document.locate(it))?;
        }
        for other in shipped().iter().filter(|it| it.name != kind.name || !it.is_same_kind(&kind)) {
            kind.check_differs_from(other, &format!("the shipped file `{}`", other.name)).map_err(|invalid| {
                let help = format!(
                    "change it, or replace the shipped file by giving this one `name: {}` and `kind: {}` of that group",
                    other.name, other.kind
                );
                document.locate(Invalid { help: Some(help), ..invalid })
            })?;
        }
        kinds.push(kind);
    }
    Ok(kinds)
}

impl KindFile {
    /// Reads and validates a file.
    pub fn read(path: &Path) -> Result<Self, Error> {
        Self::from_document(&File::read(path, SIZE_LIMIT)?.document()?)
    }

    pub fn from_document(document: &Document) -> Result<Self, Error> {
        Self::from_value(&document.value).map_err(|invalid| document.locate(invalid))
    }

    /// Parses and validates a kind file that another document holds.
    pub fn from_value(value: &Value) -> Result<Self, Invalid> {
        // First, because a later format will have keys that this one does not know.
        if let Some(version) = value["formatVersion"].as_u64() {
            validate::format_version(version)?;
        }
        if !value.is_object() {
            let help = "start from an example in docs/kind-files.md";
            return Err(Invalid::new(KeyPath::default(), "a kind file is a mapping", help));
        }
        let help = Some("correct it; docs/kind-files.md lists the keys and their values".to_owned());
        let kind: Self = yaml::from_value(value).map_err(|invalid| Invalid { help, ..invalid })?;
        kind.validate()?;
        Ok(kind)
    }
}
