//! `cargo test -p suite -- FILTER` runs the same scenarios as `batch-conformance run FILTER`.

fn main() -> std::process::ExitCode {
    runner::cargo_test(&suite::SUITE)
}
