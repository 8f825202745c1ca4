//! The cache, filled from a mirror on disk that holds one tiny package.

use std::fs;
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};

use rstest::rstest;
use sha2::{Digest, Sha256};
use tempfile::TempDir;
use zip::write::SimpleFileOptions;

use super::cache::{Cache, Entry};
use super::catalogue::{Format, Package};
use super::conda::Source;
use crate::error::Result;

const STEM: &str = "tool-1.0-h0_0";
const PROGRAM: &str = "#!/bin/sh\n";

struct Machine {
    folder: TempDir,
    package: Package,
}

impl Machine {
    fn with_mirror(format: Format) -> Self {
        let archive = archive(format);
        let sha256 = hex::encode(Sha256::digest(&archive));
        let package =
            Package { entry: Entry { name: STEM.into(), programs: vec!["tool".into()] }, format, sha256 };
        let machine = Self { folder: tempfile::tempdir().unwrap(), package };
        fs::create_dir_all(machine.mirrored().parent().unwrap()).unwrap();
        fs::write(machine.mirrored(), archive).unwrap();
        machine
    }

    fn mirrored(&self) -> PathBuf {
        self.folder.path().join("my mirror/linux-64").join(self.package.file_name())
    }

    fn cached(&self) -> Vec<String> {
        let entries = fs::read_dir(self.folder.path().join("packages")).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    async fn fetch(&self) -> Result<PathBuf> {
        let source = Source::new(Some(self.folder.path().join("my mirror").display().to_string()))?;
        Ok(source.fetch(&self.package, &Cache::at(self.folder.path())).await?.join("tool"))
    }
}

fn archive(format: Format) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for (path, contents) in [("info/index.json", "{}"), ("bin/tool", PROGRAM)] {
        let mut header = tar::Header::new_gnu();
        header.set_size(contents.len() as u64);
        tar.append_data(&mut header, path, contents.as_bytes()).unwrap();
    }
    let tar = tar.into_inner().unwrap();
    match format {
        Format::TarBz2 => {
            let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
            encoder.write_all(&tar).unwrap();
            encoder.finish().unwrap()
        }
        Format::Conda => {
            let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
            zip.start_file(format!("pkg-{STEM}.tar.zst"), SimpleFileOptions::default()).unwrap();
            zip.write_all(&zstd::encode_all(&tar[..], 1).unwrap()).unwrap();
            zip.finish().unwrap().into_inner()
        }
    }
}

#[rstest]
#[case::conda(Format::Conda)]
#[case::tar_bz2(Format::TarBz2)]
#[tokio::test]
async fn a_package_is_fetched_only_once(#[case] format: Format) {
    let machine = Machine::with_mirror(format);
    machine.fetch().await.unwrap();
    fs::remove_file(machine.mirrored()).unwrap();

    let program = machine.fetch().await.unwrap();

    assert_eq!(fs::read_to_string(&program).unwrap(), PROGRAM);
    assert!(which::which(program).is_ok());
}

#[rstest]
#[case::truncated(|program: &Path| fs::write(program, "#!").unwrap())]
#[case::overwritten(|program: &Path| {
    fs::write(program, "x".repeat(PROGRAM.len())).unwrap();
    fs::File::open(program).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
})]
#[case::deleted(|program: &Path| fs::remove_file(program).unwrap())]
#[case::garbled_receipt(|program: &Path| fs::write(program.with_file_name("receipt.json"), "{").unwrap())]
#[case::half_downloaded(|program: &Path| {
    let folder = program.parent().unwrap();
    fs::rename(folder, folder.with_file_name(format!("{STEM}.partial"))).unwrap();
})]
#[tokio::test]
async fn a_damaged_cache_heals(#[case] damage: fn(&Path)) {
    let machine = Machine::with_mirror(Format::Conda);
    damage(&machine.fetch().await.unwrap());
    assert_eq!(Cache::at(machine.folder.path()).intact(&machine.package.entry).await, None);

    let program = machine.fetch().await.unwrap();

    assert_eq!(fs::read_to_string(program).unwrap(), PROGRAM);
    assert_eq!(machine.cached(), [STEM.to_owned(), format!("{STEM}.lock")]);
}

#[tokio::test]
async fn a_download_with_another_checksum_is_refused_and_not_kept() {
    let machine = Machine::with_mirror(Format::Conda);
    fs::write(machine.mirrored(), "<html>Please sign in</html>").unwrap();

    let error = machine.fetch().await.unwrap_err();

    assert!(error.to_string().contains("has the checksum"), "{error}");
    assert_eq!(machine.cached(), [format!("{STEM}.lock")]);
}

#[tokio::test]
async fn two_runs_can_fill_one_cache_at_once() {
    let machine = Machine::with_mirror(Format::Conda);

    let (first, second) = tokio::try_join!(machine.fetch(), machine.fetch()).unwrap();

    assert_eq!(first, second);
    assert_eq!(fs::read_to_string(first).unwrap(), PROGRAM);
}
