//! How long scenarios are known to take.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use clusters::Profile;
use harness::Alone;
use harness::driver::Case;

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_of_the_durations_is_read() {
        assert_eq!(KNOWN.len(), DURATIONS.lines().count());
    }
}
