//! The `Active` condition of one MultiKueue check.

use batch_api::kueue::Reason;

use super::BadConfig;

/// All that a plan depends on.
pub(super) struct Snapshot {
    /// Each worker's name and, if it exists, whether it is active.
    pub workers: Result<Vec<(String, Option<bool>)>, BadConfig>,
}

pub(super) struct Plan {
    pub active: bool,
    pub reason: Reason,
    pub message: String,
}

pub(super) fn plan(snapshot: &Snapshot) -> Plan {
    let workers = match &snapshot.workers {
        Ok(workers) => workers,
        Err(cause) => return Plan { active: false, reason: Reason::BadConfig, message: cause.to_string() },
    };
    let problems = workers.iter().filter_map(|(worker, is_active)| match is_active {
        Some(true) => None,
        Some(false) => Some(format!("MultiKueueCluster {worker} is inactive")),
        None => Some(format!("MultiKueueCluster {worker} does not exist")),
    });
    let problems: Vec<_> = problems.collect();
    let (active, reason, message) = match problems.len() {
        all if all == workers.len() => (false, Reason::NoUsableClusters, problems.join("; ")),
        0 => (true, Reason::Active, "Every worker is connected".into()),
        _ => (true, Reason::SomeActiveClusters, problems.join("; ")),
    };
    Plan { active, reason, message }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::all_active(Ok(vec!["up"]), true, Reason::Active, "Every worker")]
    #[case::one_inactive(Ok(vec!["up", "down"]), true, Reason::SomeActiveClusters, "down is inactive")]
    #[case::one_missing(Ok(vec!["gone", "up"]), true, Reason::SomeActiveClusters, "gone does not exist")]
    #[case::none_usable(Ok(vec!["gone", "down"]), false, Reason::NoUsableClusters, "down is inactive")]
    #[case::no_config(Err(BadConfig::Missing("fleet".into())), false, Reason::BadConfig, "named fleet")]
    fn a_check_is_active_while_any_worker_is(
        #[case] workers: Result<Vec<&str>, BadConfig>,
        #[case] active: bool,
        #[case] reason: Reason,
        #[case] cause: &str,
    ) {
        let with_state = |name: &str| (name.to_owned(), (name != "gone").then_some(name == "up"));
        let plan =
            plan(&Snapshot { workers: workers.map(|names| names.into_iter().map(with_state).collect()) });
        assert_eq!((plan.active, plan.reason), (active, reason));
        assert!(plan.message.contains(cause), "{}", plan.message);
    }
}
