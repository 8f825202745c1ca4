//! Looks for one file in a layer of an image. No path from a layer is ever written to.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Component, Path, PathBuf};

use flate2::bufread::MultiGzDecoder;

/// A file of this name hides all that lower layers have in its folder.
const OPAQUE_WHITEOUT: &str = ".wh..wh..opq";
/// A file with this prefix removes its namesake in lower layers.
const WHITEOUT: &str = ".wh.";

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Finding {
    File,
    Removed,
    Nothing,
}

pub(super) fn open(layer: &Path, media_type: &str) -> io::Result<Box<dyn Read>> {
    let file = BufReader::new(File::open(layer)?);
    match media_type.rsplit(['+', '.']).next() {
        Some("gzip") => Ok(Box::new(MultiGzDecoder::new(file))),
        Some("zstd") => Ok(Box::new(zstd::Decoder::with_buffer(file)?)),
        Some("tar") => Ok(Box::new(file)),
        _ => Err(io::Error::other(format!("it has the unknown type {media_type}"))),
    }
}

/// Hands the content of the file at `wanted` to `keep`.
pub(super) fn search(
    layer: impl Read,
    wanted: &Path,
    mut keep: impl FnMut(&mut dyn Read) -> io::Result<()>,
) -> io::Result<Finding> {
    let (wanted, mut finding) = (within_the_image(wanted)?, Finding::Nothing);
    for entry in tar::Archive::new(layer).entries()? {
        let mut entry = entry?;
        let path = within_the_image(&entry.path()?)?;
        if path == wanted {
            if !entry.header().entry_type().is_file() {
                return Err(io::Error::other(format!("/{} is not a plain file", path.display())));
            }
            keep(&mut entry)?;
            finding = Finding::File;
        } else if finding == Finding::Nothing && hidden_by(&path).is_some_and(|it| wanted.starts_with(it)) {
            finding = Finding::Removed;
        }
    }
    Ok(finding)
}

fn within_the_image(path: &Path) -> io::Result<PathBuf> {
    if path.components().any(|part| part == Component::ParentDir) {
        return Err(io::Error::other(format!("the path {:?} leaves its folder", path.display().to_string())));
    }
    Ok(path.components().filter(|part| matches!(part, Component::Normal(_))).collect())
}

fn hidden_by(marker: &Path) -> Option<PathBuf> {
    match marker.file_name()?.to_str()? {
        OPAQUE_WHITEOUT => marker.parent().map(Path::to_owned),
        name => Some(marker.with_file_name(name.strip_prefix(WHITEOUT)?)),
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::present(&["./usr/bin/manager"], Finding::File)]
    #[case::elsewhere(&["manager", "usr/bin/.wh.other"], Finding::Nothing)]
    #[case::deleted(&["usr/bin/.wh.manager"], Finding::Removed)]
    #[case::folder_deleted(&[".wh.usr"], Finding::Removed)]
    #[case::folder_emptied(&["usr/.wh..wh..opq"], Finding::Removed)]
    #[case::folder_replaced(&["usr/bin/manager", "usr/.wh..wh..opq"], Finding::File)]
    fn a_whiteout_hides_only_lower_layers(#[case] paths: &[&str], #[case] expected: Finding) {
        let mut layer = tar::Builder::new(Vec::new());
        for path in paths {
            let mut header = tar::Header::new_gnu();
            header.set_size(0);
            layer.append_data(&mut header, path, io::empty()).unwrap();
        }

        let finding = search(&layer.into_inner().unwrap()[..], "/usr/bin/manager".as_ref(), |_| Ok(()));

        assert_eq!(finding.unwrap(), expected);
    }
}
