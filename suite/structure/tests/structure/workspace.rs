//! The crates of a workspace, as `cargo metadata` describes them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;
use tempfile::TempDir;
use walkdir::WalkDir;

#[derive(Deserialize)]
pub struct Workspace {
    #[serde(rename = "workspace_root")]
    pub root: PathBuf,
    pub packages: Vec<Package>,
}

#[derive(Deserialize)]
pub struct Package {
    pub name: String,
    pub manifest_path: PathBuf,
    pub dependencies: Vec<Dependency>,
    pub targets: Vec<Target>,
}

#[derive(Deserialize)]
pub struct Dependency {
    pub name: String,
    /// A normal dependency has none.
    pub kind: Option<DependencyKind>,
    /// A crate from a registry has none.
    pub path: Option<PathBuf>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DependencyKind {
    Dev,
    Build,
}

#[derive(Deserialize)]
pub struct Target {
    pub kind: Vec<TargetKind>,
    pub src_path: PathBuf,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TargetKind {
    Lib,
    Bin,
    ProcMacro,
    #[serde(other)]
    Other,
}

impl Workspace {
    /// cargo runs a test in the folder of its crate.
    pub fn ours() -> Self {
        Self::at(Path::new("."))
    }

    /// A workspace of these files, each a path and its text. It lasts as long as the folder.
    pub fn of_files(files: &[(&str, &str)]) -> (TempDir, Self) {
        let folder = TempDir::new().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let workspace = Self::at(folder.path());
        (folder, workspace)
    }

    fn at(folder: &Path) -> Self {
        let arguments = ["metadata", "--format-version=1", "--no-deps", "--offline"];
        let output = Command::new(env!("CARGO")).args(arguments).current_dir(folder).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&output.stdout).unwrap()
    }

    /// `file:line`, from the root of the workspace.
    pub fn position(&self, file: &Path, line: usize) -> String {
        format!("{}:{line}", file.strip_prefix(&self.root).unwrap().display())
    }
}

/// The Rust files in a folder and below it, in the order of their names.
pub fn rust_files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let paths = WalkDir::new(folder).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "rs"))
}
