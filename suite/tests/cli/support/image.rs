//! Layers of images.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

/// A gzipped tar archive.
pub struct Layer(pub Vec<u8>);

/// The paths go into the archive as they are, however wrong.
pub fn file_layer(files: &[(&str, &[u8])]) -> Layer {
    let mut tar = tar::Builder::new(Vec::new());
    for (path, content) in files {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.set_size(content.len() as u64);
        header.set_mode(0o755);
        header.set_cksum();
        tar.append(&header, *content).unwrap();
    }
    let mut gzip = GzEncoder::new(Vec::new(), Compression::none());
    gzip.write_all(&tar.into_inner().unwrap()).unwrap();
    Layer(gzip.finish().unwrap())
}
