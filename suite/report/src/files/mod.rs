//! The files of `--report-dir`.

mod html;
mod json;
mod junit;

use std::fs::{self, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::error::ErrorKind;
use crate::{BehaviourComparison, Error, Report};

type Render = fn(&Report, &mut dyn Write) -> io::Result<()>;

const FILES: [(&str, Render); 3] =
    [("report.json", json::write), ("junit.xml", junit::write), ("report.html", html::write)];

/// A folder that has proved writable.
#[derive(Debug)]
pub struct ReportDir {
    path: PathBuf,
}

impl ReportDir {
    /// Creates the folder and tries it, so that a bad one is found before the run and not after it.
    pub fn prepare(path: &Path) -> Result<Self, Error> {
        let dir = Self { path: path.into() };
        dir.probe().map_err(|source| ErrorKind::Folder { path: path.into(), source })?;
        Ok(dir)
    }

    fn probe(&self) -> io::Result<()> {
        if self.path.is_file() {
            return Err(io::Error::new(io::ErrorKind::NotADirectory, "it is a file"));
        }
        fs::create_dir_all(&self.path)?;
        if let Some((name, _)) = FILES.iter().find(|(name, _)| self.path.join(name).is_dir()) {
            return Err(io::Error::new(io::ErrorKind::IsADirectory, format!("its {name} is a folder")));
        }
        // An empty file would fit on a full disk.
        self.temporary_file()?.write_all(b"probe")
    }

    /// Others may read it as far as the umask allows, as they may any new file.
    fn temporary_file(&self) -> io::Result<NamedTempFile> {
        tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(&self.path)
    }

    /// Replaces each file whole, or not at all. One that fails does not stop the others.
    pub fn write(&self, report: &Report) -> Result<(), Error> {
        FILES.map(|(name, render)| self.replace(name, |out| render(report, out))).into_iter().collect()
    }

    pub fn write_behaviour(&self, comparison: &BehaviourComparison) -> Result<(), Error> {
        self.replace("behaviour.html", |out| html::write_behaviour(comparison, out))
    }

    fn replace(
        &self,
        name: &str,
        render: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Error> {
        let path = self.path.join(name);
        let write = || -> io::Result<()> {
            let mut out = BufWriter::new(self.temporary_file()?);
            render(&mut out)?;
            out.into_inner()?.persist(&path)?;
            Ok(())
        };
        write().map_err(|source| ErrorKind::Write { path, source }.into())
    }
}

#[cfg(test)]
mod tests {
    use std::error::Error as _;

    use rstest::rstest;

    use super::*;
    use crate::samples::{mixed_report, report};

    fn names(dir: &Path) -> Vec<String> {
        let entries = fs::read_dir(dir).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    #[test]
    fn a_new_folder_gets_the_three_files_and_nothing_else() {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join("two words/reports");
        let dir = ReportDir::prepare(&path).unwrap();
        assert_eq!(names(&path), [""; 0]);

        dir.write(&report(Vec::new())).unwrap();
        dir.write(&mixed_report()).unwrap();
        assert_eq!(names(&path), ["junit.xml", "report.html", "report.json"]);
        assert_eq!(Report::read(&path.join("report.json")).unwrap(), mixed_report());
    }

    #[test]
    fn a_report_is_as_readable_as_any_new_file() {
        let root = tempfile::tempdir().unwrap();
        ReportDir::prepare(root.path()).unwrap().write(&mixed_report()).unwrap();
        fs::write(root.path().join("other"), "").unwrap();
        let permissions = |name| fs::metadata(root.path().join(name)).unwrap().permissions();
        assert_eq!(permissions("report.html"), permissions("other"));
    }

    #[rstest]
    #[case::a_file("file", "it is a file")]
    #[case::below_a_file("file/reports", "Not a directory")]
    #[case::a_folder_in_the_way("taken", "its junit.xml is a folder")]
    fn a_bad_folder_is_refused_before_the_run(#[case] name: &str, #[case] cause: &str) {
        let root = tempfile::tempdir().unwrap();
        fs::write(root.path().join("file"), "").unwrap();
        fs::create_dir_all(root.path().join("taken/junit.xml")).unwrap();

        let error = ReportDir::prepare(&root.path().join(name)).unwrap_err();
        assert!(error.to_string().ends_with(&format!("{name} as the report folder")), "{error}");
        assert!(error.source().unwrap().to_string().contains(cause), "{error:?}");
        assert!(error.help().unwrap().contains("--report-dir"));
    }

    #[test]
    fn one_file_that_cannot_be_written_does_not_cost_the_others() {
        let root = tempfile::tempdir().unwrap();
        let dir = ReportDir::prepare(root.path()).unwrap();
        fs::create_dir(root.path().join("report.json")).unwrap();

        let error = dir.write(&mixed_report()).unwrap_err();
        assert!(error.to_string().ends_with("report.json"), "{error}");
        assert_eq!(names(root.path()), ["junit.xml", "report.html", "report.json"]);
    }
}
