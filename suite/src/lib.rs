//! The scenarios, one module for each area. `docs/writing-a-scenario.md` explains how to add one.

mod admission;
mod explore;
mod jobset;
mod managed_by;
mod multikueue;
mod multikueue_gc;
mod prelude;
mod replacement_pods;
mod scheduling_directives;
mod suspend;

#[doc(hidden)]
pub static SUITE: harness::Suite =
    harness::Suite { manifest_dir: env!("CARGO_MANIFEST_DIR"), explore: &explore::EXPLORE };
