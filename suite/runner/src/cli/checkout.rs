//! Running under cargo, in a checkout: the suite builds the controllers first, so it never judges stale ones.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde::Deserialize;

use super::Problem;

/// Whether cargo has started this program for the package in `manifest_dir`.
pub(super) fn is_under_cargo(manifest_dir: &str) -> bool {
    std::env::var_os("CARGO").is_some()
        && std::env::var_os("CARGO_MANIFEST_DIR").is_some_and(|dir| dir == manifest_dir)
}

#[derive(Deserialize)]
struct Artifact {
    executable: Option<PathBuf>,
}

pub(super) async fn build_controllers(manifest_dir: &Path) -> Result<PathBuf, Problem> {
    let mut cargo = tokio::process::Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.args(["build", "--package", "controllers", "--message-format", "json-render-diagnostics"]);
    cargo.args((!cfg!(debug_assertions)).then_some("--release"));
    // Build scripts watch these, so passing on the suite's values would rebuild their crates.
    let of_this_package = ["CARGO_PKG_", "CARGO_MANIFEST_", "CARGO_BIN_", "CARGO_CRATE_", "OUT_DIR"];
    for (name, _) in std::env::vars_os() {
        if of_this_package.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            cargo.env_remove(name);
        }
    }
    let failure = || Problem::new("cannot build batch-controllers");
    let child = cargo.current_dir(manifest_dir).stdout(Stdio::piped()).kill_on_drop(true).spawn();
    let output = child.map_err(|error| failure().cause(&error))?.wait_with_output().await;
    let output = output.map_err(|error| failure().cause(&error))?;
    let mut artifacts = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Artifact>();
    let executable = artifacts.find_map(|artifact| artifact.ok()?.executable);
    executable
        .filter(|_| output.status.success())
        .ok_or_else(|| failure().help("cargo has printed the cause above"))
}
