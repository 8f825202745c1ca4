//! The rules for dependencies in this workspace.
#![expect(clippy::unwrap_used, reason = "clippy exempts tests, but not their helpers")]

mod cycles;
mod independence;
mod modules;
mod parse;
mod workspace;

use workspace::Workspace;

#[test]
fn no_modules_form_a_cycle() {
    let cycles = cycles::in_workspace(&Workspace::ours());
    assert!(cycles.is_empty(), "these modules depend on one another:\n\n{}", cycles.join("\n"));
}

/// A judge must not share the mistakes of what it judges.
#[test]
fn the_suite_shares_no_code_with_the_controllers() {
    let uses = independence::violations(&Workspace::ours());
    assert!(uses.is_empty(), "the suite uses code of the controllers:\n\n{}\n", uses.join("\n"));
}
