//! The scenarios, one folder for each area. `docs/writing-a-scenario.md` explains how to add one.

mod prelude;

harness::driver::areas!();

#[doc(hidden)]
pub static SUITE: runner::Suite = runner::Suite { manifest_dir: env!("CARGO_MANIFEST_DIR") };
