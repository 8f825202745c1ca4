//! Turns a panic in a scenario, from an assertion or a snapshot, into a failure with both sides.

use std::cell::RefCell;
use std::panic::AssertUnwindSafe;

use insta::{Comparator, DefaultComparator, Snapshot};

use harness::{Error, Result, Stop};

#[derive(Default)]
struct Captured {
    location: Option<String>,
    message: String,
    /// Expected and actual text.
    snapshots: Option<(String, String)>,
}

thread_local! {
    /// Set while a scenario runs on this thread.
    static CAPTURED: RefCell<Option<Captured>> = const { RefCell::new(None) };
}

/// Keeps a scenario's panic off the terminal. Any other panic is printed as usual.
pub(crate) fn install_panic_hook() {
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        CAPTURED.with_borrow_mut(|captured| match captured {
            Some(captured) => {
                captured.location = panic.location().map(|at| format!("{}:{}", at.file(), at.line()));
                panic.payload_as_str().unwrap_or("the scenario panicked").clone_into(&mut captured.message);
            }
            None => usual(panic),
        });
    }));
}

/// In a checkout insta may write snapshots for review. Elsewhere it must neither write nor pass a mismatch.
///
/// Call this before any thread is started.
#[expect(unsafe_code, reason = "insta takes these settings only from the environment")]
pub(crate) fn configure_insta(in_checkout: bool) {
    let inherited =
        std::env::vars_os().map(|(name, _)| name).filter(|name| name.to_string_lossy().starts_with("INSTA_"));
    // SAFETY: the process has one thread, so nothing reads the environment meanwhile.
    unsafe {
        if !in_checkout {
            inherited.for_each(|name| std::env::remove_var(name));
            std::env::set_var("INSTA_WORKSPACE_ROOT", "/nonexistent");
            std::env::set_var("INSTA_UPDATE", "no");
        }
        std::env::set_var("INSTA_OUTPUT", "none");
    }
}

pub(super) fn capture(scenario: impl FnOnce() -> Result) -> Result {
    let mut settings = insta::Settings::new();
    settings.set_comparator(Box::new(KeepBothSides));
    CAPTURED.set(Some(Captured::default()));
    // Without this, insta refuses an inline snapshot that a second case or round reaches again.
    let outcome =
        std::panic::catch_unwind(AssertUnwindSafe(|| settings.bind(|| insta::allow_duplicates!(scenario()))));
    let Captured { location, message, snapshots } = CAPTURED.take().unwrap_or_default();
    outcome.unwrap_or_else(|_| {
        Err(match snapshots.filter(|_| message.starts_with("snapshot assertion")) {
            // The panic's location is inside insta; its message has the scenario's line.
            Some((expected, actual)) => {
                let line = message.rsplit(' ').next().unwrap_or_default();
                Error::unplaced(Stop::mismatch(
                    format!("The snapshot in line {line} differs"),
                    expected,
                    actual,
                ))
            }
            None => Error { stop: Stop::failed(message), location },
        })
    })
}

struct KeepBothSides;

impl Comparator for KeepBothSides {
    fn matches(&self, reference: &Snapshot, test: &Snapshot) -> bool {
        let is_match = DefaultComparator.matches(reference, test);
        let shown = |snapshot: &Snapshot| snapshot.as_text().map(ToString::to_string).unwrap_or_default();
        CAPTURED.with_borrow_mut(|captured| {
            if let Some(captured) = captured {
                captured.snapshots = (!is_match).then(|| (shown(reference), shown(test)));
            }
        });
        is_match
    }

    fn dyn_clone(&self) -> Box<dyn Comparator> {
        Box::new(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_a_failure_with_its_line() {
        install_panic_hook();
        let line = line!() + 1;
        let failure = capture(|| panic!("two of {}", 3)).unwrap_err().into_failure();
        assert_eq!(
            (failure.message.as_str(), failure.location),
            ("two of 3", Some(format!("{}:{line}", file!())))
        );
    }
}
