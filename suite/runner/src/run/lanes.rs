//! Gives the scenarios that restart the controller clusters of their own, so that the others need not wait for them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use harness::driver::Case;

use super::durations::cost;
use super::schedule::restarts;

/// Three more control planes take about this long to start, on two cores.
const START: Duration = Duration::from_secs(10);

/// The scenarios of each set of clusters.
pub(crate) struct Lanes {
    pub first: Vec<Arc<Case>>,
    pub second: Option<Vec<Arc<Case>>>,
}

impl Lanes {
    pub(crate) fn one(chosen: &[Arc<Case>]) -> Self {
        Self { first: chosen.to_vec(), second: None }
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
            Self { first: restarting, second: Some(others) }
        } else {
            Self::one(chosen)
        }
    }
}

#[cfg(test)]
mod tests {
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
        let Lanes { first, second } = Lanes::quickest(&chosen, times);
        assert_eq!((first.len(), second.map(|it| it.len())), sizes);
    }
}
