//! How long scenarios are known to take.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use clusters::{KnownFailure, Profile};
use harness::Alone;
use harness::driver::{Case, Session};

use super::select::known_failure;

/// A scenario function and the milliseconds that one of its cases takes, on each line. `ci/durations.jq` writes it.
const DURATIONS: &str = include_str!("durations.txt");
const UNKNOWN: Duration = Duration::from_secs(2);
/// About so many scenarios run side by side, and so many of those that use workers.
const WIDTH: u32 = 16;
const WIDTH_ON_WORKERS: u32 = 8;

static KNOWN: LazyLock<HashMap<&str, Duration>> = LazyLock::new(|| {
    let lines = DURATIONS.lines().filter_map(|line| line.split_once(' '));
    lines.filter_map(|(id, ms)| Some((id, Duration::from_millis(ms.parse().ok()?)))).collect()
});

fn duration(case: &Case) -> Duration {
    KNOWN.get(case.info.function()).copied().unwrap_or(UNKNOWN)
}

/// How much longer a run gets through these scenarios, which have one profile.
pub(super) fn cost(cases: &[Arc<Case>]) -> Duration {
    let shares =
        cases.iter().map(|case| match (case.has_alone(Alone::Controller), case.workers().is_empty()) {
            (true, _) => duration(case),
            (false, true) => duration(case) / WIDTH,
            (false, false) => duration(case) / WIDTH_ON_WORKERS,
        });
    let in_a_profile = cases.iter().filter(|case| case.profile != Profile::DEFAULT).map(|it| duration(it));
    in_a_profile.chain([shares.sum()]).max().unwrap_or_default()
}

/// What an implementation's known failures add to the durations: each mostly waits out the time-out.
pub(crate) struct Forecast {
    pub(super) known_failures: Vec<KnownFailure>,
    pub(super) timeout: Duration,
}

impl Forecast {
    pub(crate) fn of(session: &Session) -> Self {
        let known_failures = session.environment.implementation().known_failures.clone();
        Self { known_failures, timeout: session.options.timeout }
    }

    /// How long it is expected to wait in vain.
    fn delay(&self, case: &Case) -> Duration {
        known_failure(&self.known_failures, &case.info).map_or(Duration::ZERO, |_| self.timeout)
    }

    /// How long these take one after another.
    pub(super) fn in_turn(&self, cases: &[Arc<Case>]) -> Duration {
        cases
            .iter()
            .flat_map(|case| [duration(case), self.delay(case)])
            .fold(Duration::ZERO, Duration::saturating_add)
    }

    /// How long these take while they share the workers.
    pub(super) fn on_workers(&self, cases: &[Arc<Case>]) -> Duration {
        self.in_turn(cases) / WIDTH_ON_WORKERS
    }

    /// Moves those to the front that a run would else end up waiting for: known failures, and the long ones among
    /// those that take turns at the workers. The others keep their order, which mixes waiting with work for the CPU.
    pub(crate) fn stragglers_first(&self, cases: &mut [Arc<Case>]) {
        cases.sort_by_cached_key(|case| {
            Reverse((self.delay(case), (!case.workers().is_empty()).then(|| duration(case))))
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_failures_and_long_scenarios_on_workers_come_first() {
        let scenario = |name: &str, uses_workers: bool| {
            let mut case = Case::of_the_suite(name, || unreachable!("planning runs nothing"));
            case.needs.retain(|_| uses_workers);
            Arc::new(case)
        };
        let mut cases = [
            scenario("plain", false),
            scenario("job_of_a_deleted_worker_moves_on", false),
            scenario("short", true),
            scenario("job_of_a_lost_worker_moves_on", true),
            scenario("listed", false),
        ];
        let known = KnownFailure { matches: "listed".to_owned(), reason: String::new() };

        Forecast { known_failures: vec![known], timeout: Duration::from_mins(1) }
            .stragglers_first(&mut cases);

        let names = cases.each_ref().map(|case| case.info.id.trim_start_matches("multikueue::"));
        let expected =
            ["listed", "job_of_a_lost_worker_moves_on", "short", "plain", "job_of_a_deleted_worker_moves_on"];
        assert_eq!(names, expected);
    }

    #[test]
    fn every_line_of_the_durations_is_read() {
        assert_eq!(KNOWN.len(), DURATIONS.lines().count());
    }
}
