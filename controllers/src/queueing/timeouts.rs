//! The two clocks of an admitted Workload: for its Pods to be ready, and for it to end.

use batch_api::kueue::ConditionType::{Admitted, PodsReady};
use batch_api::kueue::{Conditioned, Reason, Workload};
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;

use crate::config::WaitForPodsReady;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Timeout {
    Execution,
    PodsReady,
}

/// The one that runs out first, and when.
pub(super) fn next(workload: &Workload, wait: Option<&WaitForPodsReady>) -> Option<(Timestamp, Timeout)> {
    let admitted_at = workload.condition(Admitted)?.last_transition_time.0;
    let execution = workload.spec.maximum_execution_time_seconds.and_then(|most| {
        let left =
            most.saturating_sub(workload.status().accumulated_past_execution_time_seconds.unwrap_or(0));
        Some((admitted_at.checked_add(SignedDuration::from_secs(left.into())).ok()?, Timeout::Execution))
    });
    let pods_ready = wait.filter(|_| !workload.is_true(PodsReady)).and_then(|wait| {
        let (since, timeout) = match workload.condition(PodsReady) {
            Some(loss) if workload.reason(PodsReady) == Some(Reason::WaitForRecovery) => {
                (loss.last_transition_time.0, wait.recovery_timeout()?)
            }
            // It was admitted before `waitForPodsReady` was on, and its job's controller has yet to report.
            None if !workload.owner_references().is_empty() => return None,
            _ => (admitted_at, wait.timeout()),
        };
        Some((since.checked_add(timeout).ok()?, Timeout::PodsReady))
    });
    execution.into_iter().chain(pods_ready).min()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::queueing::{fixtures, transitions};

    #[test]
    fn a_job_that_ran_before_the_wait_was_on_is_first_asked_about_its_pods() {
        let (mut workload, wait) = (fixtures::workload("a", 1, 0), WaitForPodsReady::default());
        workload.set_condition(Admitted, true, Reason::Admitted, "", Timestamp::UNIX_EPOCH);
        assert_eq!(next(&workload, Some(&wait)), None);

        transitions::await_start(&mut workload, Timestamp::UNIX_EPOCH);
        assert_eq!(
            next(&workload, Some(&wait)),
            Some((Timestamp::UNIX_EPOCH + wait.timeout(), Timeout::PodsReady))
        );
    }
}
