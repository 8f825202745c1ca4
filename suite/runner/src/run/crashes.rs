//! Makes sure that every crash fails the run: through a scenario that met it, or else by itself.

use std::cell::RefCell;
use std::time::SystemTime;

use clusters::{Crash, Environment};
use harness::{Invariant, Step, Stop};

/// The crashes that a scenario has already answered for.
#[derive(Default)]
pub(crate) struct Crashes(RefCell<Vec<Crash>>);

impl Crashes {
    /// The one that explains most, of those since a scenario began.
    pub(super) async fn since(&self, environment: &Environment, began: SystemTime) -> Step<Option<Crash>> {
        let mut crashes = environment.crashes().await?;
        crashes.retain(|crash| crash.at >= began);
        Ok(crashes.into_iter().max_by_key(|crash| crash.control_plane))
    }

    pub(super) fn answer_for(&self, crash: &Crash) {
        self.0.borrow_mut().push(crash.clone());
    }

    /// For the end of a run: each controller that has crashed outside a scenario, or that no longer answers.
    pub(crate) async fn unanswered(&self, environment: &Environment) -> Step<Vec<String>> {
        let crashes = environment.check_health().await?;
        if let Some(crash) = crashes.iter().find(|crash| crash.control_plane) {
            return Err(blame(crash));
        }
        let unanswered = crashes.iter().filter(|crash| !self.0.borrow().contains(crash));
        Ok(unanswered.map(|crash| blame(crash).to_string()).collect())
    }
}

pub(super) fn blame(crash: &Crash) -> Stop {
    let Crash { cluster, process, status, last_lines, .. } = crash;
    let what = format!("{process} on {cluster} ended ({status})");
    if crash.control_plane {
        return Stop::Inconclusive(what);
    }
    Invariant::NoControllerCrashes.broken(&format!("{what}. Its last lines:\n{}", last_lines.join("\n")))
}

#[cfg(test)]
mod tests {
    use clusters::ClusterName;

    use super::*;

    #[test]
    fn a_controllers_crash_is_a_failure_and_the_control_planes_is_not() {
        let crash = |control_plane| Crash {
            cluster: ClusterName::Manager,
            process: "it".to_owned(),
            control_plane,
            at: SystemTime::UNIX_EPOCH,
            status: "exit status 2".to_owned(),
            last_lines: vec!["nil pointer".to_owned()],
        };
        assert!(
            matches!(blame(&crash(false)), Stop::Failed { message, .. } if message.ends_with("nil pointer"))
        );
        assert!(matches!(blame(&crash(true)), Stop::Inconclusive(_)));
    }
}
