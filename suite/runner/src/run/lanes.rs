//! Gives clusters of their own to the scenarios that all others would have to wait for.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use harness::driver::Case;

use super::durations::{Forecast, cost};
use super::schedule::restarts;

/// Three more control planes take about this long to start, on two cores.
const START: Duration = Duration::from_secs(10);

/// The scenarios of each set of clusters.
pub(crate) struct Lanes {
    pub first: Vec<Arc<Case>>,
    pub second: Option<Vec<Arc<Case>>>,
    /// How often each scenario runs, with its rounds and replays.
    times: u32,
}

impl Lanes {
    pub(crate) fn one(chosen: &[Arc<Case>]) -> Self {
        Self { first: chosen.to_vec(), second: None, times: 1 }
    }

    /// Two, if that saves more than their start takes when each scenario runs so many `times`.
    pub(crate) fn quickest(chosen: &[Arc<Case>], times: u32) -> Self {
        let (restarting, others): (Vec<_>, Vec<_>) = chosen.iter().cloned().partition(|it| restarts(it));
        let mut profiles = BTreeMap::<_, Vec<_>>::new();
        for case in &restarting {
            profiles.entry(case.profile).or_default().push(case.clone());
        }
        let overlap = cost(&others).min(profiles.values().map(|cases| cost(cases)).sum());
        if overlap.saturating_mul(times) > START {
            Self { first: restarting, second: Some(others), times }
        } else {
            Self::one(chosen)
        }
    }

    /// The lanes that start once the first has shown what is judged. Scenarios that have a worker alone keep all
    /// dispatching waiting, so they get a third lane unless there is other work to fill that time.
    pub(crate) fn later(&self, forecast: &Forecast) -> Vec<Vec<Arc<Case>>> {
        let Some(second) = &self.second else { return Vec::new() };
        let (alone, others): (Vec<_>, Vec<_>) =
            second.iter().cloned().partition(|case| !case.workers_alone().is_empty());
        let (connected, plain): (Vec<_>, Vec<_>) =
            others.iter().cloned().partition(|case| !case.workers().is_empty());
        let (alone_take, connected_take) = (forecast.in_turn(&alone), forecast.on_workers(&connected));
        let with_a_third = alone_take.max(connected_take).max(cost(&plain) + cost(&connected));
        let saved = alone_take.saturating_add(connected_take).saturating_sub(with_a_third);
        if saved.saturating_mul(self.times) > START { vec![alone, others] } else { vec![second.clone()] }
    }
}

#[cfg(test)]
mod tests {
    use clusters::KnownFailure;
    use harness::Alone;
    use rstest::rstest;

    use super::*;

    /// Each counts as two seconds, and eight of the others run at once.
    #[rstest]
    #[case::many_of_both(6, 48, 1, (6, Some(48)))]
    #[case::few_restart(2, 48, 1, (50, None))]
    #[case::few_others(6, 8, 1, (14, None))]
    #[case::few_but_often(2, 16, 5, (2, Some(16)))]
    #[case::none_restart(0, 48, 100, (48, None))]
    fn a_second_lane_must_pay_for_its_start(
        #[case] restarting: usize,
        #[case] others: usize,
        #[case] times: u32,
        #[case] sizes: (usize, Option<usize>),
    ) {
        let scenario = |alone: &'static [Alone]| {
            let mut case = Case::of_the_suite("unknown", || unreachable!("planning runs nothing"));
            case.alone = alone;
            Arc::new(case)
        };
        let chosen = [vec![scenario(&[]); others], vec![scenario(&[Alone::Controller]); restarting]].concat();
        let Lanes { first, second, .. } = Lanes::quickest(&chosen, times);
        assert_eq!((first.len(), second.map(|it| it.len())), sizes);
    }

    #[rstest]
    #[case::idle_behind_a_known_failure("cut", 48, 8, 1, &[1, 56])]
    #[case::no_known_failure("none", 48, 8, 1, &[57])]
    #[case::few_wait("cut", 8, 8, 1, &[17])]
    #[case::few_wait_but_often("cut", 8, 8, 6, &[1, 16])]
    #[case::others_fill_the_time("cut", 48, 240, 1, &[289])]
    fn a_third_lane_must_save_idle_time(
        #[case] listed: &str,
        #[case] connected: usize,
        #[case] plain: usize,
        #[case] times: u32,
        #[case] sizes: &[usize],
    ) {
        let scenario = |name: &str, alone: &'static [Alone]| {
            let mut case = Case::of_the_suite(name, || unreachable!("planning runs nothing"));
            case.alone = alone;
            case.needs.retain(|_| name != "plain");
            Arc::new(case)
        };
        let second = [
            vec![scenario("cut", &[Alone::Worker1])],
            vec![scenario("connected", &[]); connected],
            vec![scenario("plain", &[]); plain],
        ];
        let known_failures = vec![KnownFailure { matches: listed.to_owned(), reason: String::new() }];
        let forecast = Forecast { known_failures, timeout: Duration::from_secs(30) };

        let later = Lanes { first: Vec::new(), second: Some(second.concat()), times }.later(&forecast);

        assert_eq!(later.iter().map(Vec::len).collect::<Vec<_>>(), sizes);
    }
}
