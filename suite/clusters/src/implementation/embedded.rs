//! The project's `manifests` folder, built in so that an installed binary needs no checkout.

use std::path::{Component, Path, PathBuf};

use include_dir::{Dir, include_dir};

use crate::error::{Error, Result};

static MANIFESTS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../manifests");

pub(super) const DEFAULT_IMPLEMENTATION: &str = "implementations/batch-controllers.yaml";
pub(super) const UPSTREAM: &str = "implementations/upstream.yaml";

pub(super) fn read(path: &Path, limit: usize) -> Result<yaml::File> {
    let mut normal = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(component);
        }
    }
    let name = format!("(built in) {}", normal.display());
    let file = MANIFESTS.get_file(&normal).ok_or_else(|| Error::new(format!("{name} does not exist")))?;
    Ok(yaml::File::new(name, file.contents(), limit)?)
}
