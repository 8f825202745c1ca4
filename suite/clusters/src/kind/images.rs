//! Gets the images of controllers and pods into the nodes. None of them is added to Docker.

use std::fs::File;
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::command::Command;
use super::docker::Docker;
use super::node_image::NodeImage;
use crate::error::{Context, Error, Result};

/// Where a wrapped binary is in its image.
pub(super) const WRAPPED_PROGRAM: &str = "/controller";

/// An image that every node needs.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Image {
    pub name: String,
    source: Source,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
enum Source {
    Docker,
    Registry,
    Binary { path: PathBuf, libraries: Vec<PathBuf> },
}

impl Image {
    pub(super) async fn named(name: &str, docker: &Docker, node_image: &NodeImage) -> Result<Self> {
        // `docker save` drops a digest from the name, so such an image could not be found in the node.
        let source = if !name.contains('@') && docker.has_image(name).await {
            Source::Docker
        } else if node_image.offline {
            return Err(Error::new(format!(
                "Docker has no image with the tag {name}, and offline nodes pull none"
            ))
            .with_help("build, load or pull the image first, and name it by a tag"));
        } else {
            Source::Registry
        };
        Ok(Self { name: name.to_owned(), source })
    }

    /// `number` tells the image from the run's others.
    pub(super) async fn wrapping(path: &Path, number: usize) -> Result<Self> {
        // `ldd` fails on a static binary, and is missing where only static ones can be built for Linux.
        let listing = Command::new("ldd".as_ref(), &[]).arg(path).output().await.unwrap_or_default();
        let libraries = libraries(&listing).map_err(|missing| {
            Error::new(format!("{} needs {missing}, which is not installed", path.display()))
                .with_help("install the library, or name an `image` in the implementation file")
        })?;
        let source = Source::Binary { path: path.to_owned(), libraries };
        Ok(Self { name: format!("localhost/controller-{number}:wrapped"), source })
    }

    /// Writes the image to `archive`. Returns `false` if the nodes must pull it instead.
    pub(super) async fn export(&self, docker: &Docker, archive: &Path) -> Result<bool> {
        match self.source.clone() {
            Source::Registry => return Ok(false),
            Source::Docker => docker.save(&self.name, archive).await?,
            Source::Binary { path, libraries } => {
                let failure = format!("cannot wrap {} in an image", path.display());
                let (name, archive) = (self.name.clone(), archive.to_owned());
                let written =
                    tokio::task::spawn_blocking(move || wrap(&name, &path, &libraries, &archive)).await;
                written.unwrap_or_else(|error| Err(error.into())).context(|| failure)?;
            }
        }
        Ok(true)
    }
}

/// The files in the output of `ldd`, or the name of a library that it did not find.
fn libraries(listing: &str) -> Result<Vec<PathBuf>, &str> {
    let mut paths = Vec::new();
    for line in listing.lines().map(str::trim) {
        let (name, found) = line.split_once(" => ").unwrap_or((line, line));
        if found == "not found" {
            return Err(name);
        }
        if let Some((path, _address)) = found.rsplit_once(" (").filter(|_| found.starts_with('/')) {
            // The loader must be where the binary names it, which on Arch is not where it is found.
            paths.push(if name.starts_with('/') && name != found { name } else { path }.into());
        }
    }
    Ok(paths)
}

/// Writes an image of one layer, in the format of `docker save`.
fn wrap(name: &str, binary: &Path, libraries: &[PathBuf], archive: &Path) -> io::Result<()> {
    let mut layer = tar::Builder::new(tempfile::tempfile_in(archive.parent().unwrap_or(archive))?);
    append_file(&mut layer, Path::new(WRAPPED_PROGRAM), &File::open(binary)?)?;
    for library in libraries {
        append_file(&mut layer, library, &File::open(library)?)?;
    }
    let mut layer = layer.into_inner()?;
    layer.rewind()?;
    let mut digest = Hashing(Sha256::new());
    io::copy(&mut layer, &mut digest)?;
    layer.rewind()?;

    // The image has no `ld.so.cache`, so the loader is told where the libraries are.
    let folders: Vec<_> = libraries.iter().filter_map(|path| path.parent()?.to_str()).collect();
    let config = json!({
        "architecture": if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" },
        "os": "linux",
        "config": { "User": "65532:65532", "Env": [format!("LD_LIBRARY_PATH={}", folders.join(":"))] },
        "rootfs": { "type": "layers", "diff_ids": [format!("sha256:{}", hex::encode(digest.0.finalize()))] },
    });
    let manifest = json!([{ "Config": "config.json", "RepoTags": [name], "Layers": ["layer.tar"] }]);

    let mut image = tar::Builder::new(File::create(archive)?);
    for (path, text) in [("manifest.json", manifest.to_string()), ("config.json", config.to_string())] {
        image.append_data(&mut header(text.len() as u64), path, text.as_bytes())?;
    }
    append_file(&mut image, Path::new("layer.tar"), &layer)?;
    image.finish()
}

fn append_file(tar: &mut tar::Builder<File>, path: &Path, file: &File) -> io::Result<()> {
    tar.append_data(&mut header(file.metadata()?.len()), path.strip_prefix("/").unwrap_or(path), file)
}

/// For a file that root owns and anyone may run.
fn header(size: u64) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.set_size(size);
    header.set_mode(0o755);
    header.set_uid(0);
    header.set_gid(0);
    header
}

struct Hashing(Sha256);

impl io::Write for Hashing {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::static_pie("\tstatically linked", Ok(vec![]))]
    #[case::dynamic(
        "\tlinux-vdso.so.1 (0x7ffc)\n\tlibc.so.6 => /my libs/libc.so.6 (0x7f01)\n\t/lib64/ld-linux-x86-64.so.2 (0x7f02)",
        Ok(vec!["/my libs/libc.so.6".into(), "/lib64/ld-linux-x86-64.so.2".into()])
    )]
    #[case::missing_library("\tlibssl.so.3 => not found", Err("libssl.so.3"))]
    fn libraries_are_the_files_that_ldd_lists(
        #[case] listing: &str,
        #[case] expected: Result<Vec<PathBuf>, &str>,
    ) {
        assert_eq!(libraries(listing), expected);
    }
}
