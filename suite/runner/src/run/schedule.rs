//! Decides which scenario may start next.

use std::borrow::Borrow;
use std::sync::Arc;

use clusters::Profile;
use harness::Alone;
use harness::driver::Case;
use report::Area;

/// How many scenarios may be connected to workers at once. With three times as many, waits ran out on a busy machine.
const MOST_CONNECTED: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Bottleneck {
    /// Each connection watches and sweeps the objects of all the others, so their cost grows with the square.
    Workers,
    /// Its file sets `most_at_once`.
    Area(Area),
}

/// What the scenario shares with others, and how many can share it.
fn bottleneck(case: &Case) -> Option<(Bottleneck, usize)> {
    if case.workers().is_empty() {
        Some((Bottleneck::Area(case.info.area), case.info.area.file().most_at_once?))
    } else {
        Some((Bottleneck::Workers, MOST_CONNECTED))
    }
}

fn conflict(a: &Case, b: &Case) -> bool {
    let excludes = |a: &Case, b: &Case| {
        a.has_alone(Alone::Controller) || a.workers_alone().iter().any(|worker| b.workers().contains(worker))
    };
    a.profile != b.profile || excludes(a, b) || excludes(b, a)
}

pub(super) fn restarts(case: &Case) -> bool {
    case.has_alone(Alone::Controller) || case.profile != Profile::DEFAULT
}

/// Those that restart the controller come first, while the clusters hold little for it to read again.
fn phase(case: &Case) -> (bool, Profile) {
    (!restarts(case), case.profile)
}

/// Within a phase, those that wait in line for a worker come first, then those that wait out time-outs. The rest fill the gaps.
fn urgency(case: &Case) -> impl Ord {
    (phase(case), case.workers_alone().is_empty(), case.workers().is_empty())
}

pub(super) struct Schedule<T> {
    greatest_width: usize,
    width: usize,
    waiting: Vec<Arc<T>>,
    running: Vec<Arc<T>>,
    /// Those that have their verdict, and have yet to be cleaned up.
    resting: Vec<Arc<T>>,
}

impl<T: Borrow<Case>> Schedule<T> {
    pub(super) fn new(width: usize) -> Self {
        let (waiting, running, resting) = Default::default();
        Self { greatest_width: width, width, waiting, running, resting }
    }

    /// After each scenario: on an overloaded machine none takes its place, and otherwise up to two do.
    pub(super) fn adapt(&mut self, is_overloaded: bool) {
        let width = if is_overloaded { self.width - 1 } else { self.width + 1 };
        self.width = width.clamp(1, self.greatest_width);
    }

    /// Equally urgent scenarios keep the order in which they were added.
    pub(super) fn add(&mut self, case: Arc<T>) {
        let place =
            self.waiting.partition_point(|other| urgency(Self::case(other)) <= urgency(Self::case(&case)));
        self.waiting.insert(place, case);
    }

    pub(super) fn start_next(&mut self) -> Option<Arc<T>> {
        if self.running.len() >= self.width {
            return None;
        }
        let (running, resting) = (self.running.iter().map(Self::case), self.resting.iter().map(Self::case));
        let connected = resting.clone().filter(|case| !case.workers().is_empty());
        let in_use: Vec<_> = running.clone().chain(connected).filter_map(bottleneck).collect();
        let has_room =
            |shared: (Bottleneck, usize)| in_use.iter().filter(|it| **it == shared).count() < shared.1;
        let is_free = |case: &Case| {
            bottleneck(case).is_none_or(has_room)
                && running.clone().chain(resting.clone()).all(|other| !conflict(case, other))
        };
        // While one phase's scenarios come to rest, those of a later one could start, and would keep the next waiting.
        let current = phase(Self::case(self.waiting.first()?));
        let place = self
            .waiting
            .iter()
            .map(Self::case)
            .take_while(|case| phase(case) == current)
            .position(is_free)?;
        let case = self.waiting.remove(place);
        self.running.push(case.clone());
        Some(case)
    }

    fn case(entry: &Arc<T>) -> &Case {
        T::borrow(entry)
    }

    /// It keeps what it needs alone, and its controller: objects that nobody looks after only seem to be at rest.
    pub(super) fn rest(&mut self, case: &Arc<T>) {
        self.finish(case);
        self.resting.push(case.clone());
    }

    pub(super) fn finish(&mut self, case: &Arc<T>) {
        self.running.retain(|other| !Arc::ptr_eq(other, case));
        self.resting.retain(|other| !Arc::ptr_eq(other, case));
    }

    pub(super) fn into_waiting(self) -> Vec<Arc<T>> {
        self.waiting
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn scenario(id: &str, needs: &[&str], alone: &'static [Alone], profile: &str) -> Arc<Case> {
        let mut case = Case::of_the_suite(id, || unreachable!("the schedule runs nothing"));
        (case.info.id, case.alone, case.profile) = (id.to_owned(), alone, profile.parse().unwrap());
        case.info.area = id.parse().unwrap_or(case.info.area);
        case.needs = needs.iter().map(|name| name.parse().unwrap()).collect();
        Arc::new(case)
    }

    /// What runs together, if everything that has started ends before the next look.
    fn waves(width: usize, scenarios: &[Arc<Case>]) -> Vec<Vec<String>> {
        let mut schedule = Schedule::new(width);
        for scenario in scenarios {
            schedule.add(scenario.clone());
        }
        std::iter::from_fn(|| {
            let wave: Vec<_> = std::iter::from_fn(|| schedule.start_next()).collect();
            for scenario in &wave {
                schedule.finish(scenario);
            }
            (!wave.is_empty()).then(|| wave.iter().map(|scenario| scenario.info.id.clone()).collect())
        })
        .collect()
    }

    #[test]
    fn scenarios_share_all_that_they_do_not_need_alone() {
        let scenarios = [
            scenario("origin", &["MultiKueue"], &[], "CustomOrigin"),
            scenario("restart", &[], &[Alone::Controller], "Default"),
            scenario("plain", &[], &[], "Default"),
            scenario("dispatch", &["MultiKueue"], &[], "Default"),
            scenario("cut 1", &["MultiKueue"], &[Alone::Worker1], "Default"),
            scenario("cut 2", &["MultiKueue"], &[Alone::Worker2], "Default"),
            scenario("second origin", &[], &[], "CustomOrigin"),
        ];
        let expected = [
            vec!["restart"],
            vec!["origin", "second origin"],
            vec!["cut 1", "cut 2", "plain"],
            vec!["dispatch"],
        ];
        assert_eq!(waves(8, &scenarios), expected);
    }

    #[rstest]
    #[case::workers("dispatch", &["MultiKueue"])]
    #[case::an_area_with_a_limit("jobset", &[])]
    fn others_pass_those_that_wait_at_a_bottleneck(#[case] id: &str, #[case] needs: &[&str]) {
        let mut scenarios: Vec<_> = (0..9).map(|_| scenario(id, needs, &[], "Default")).collect();
        scenarios.push(scenario("plain", &[], &[], "Default"));

        let first = [vec![id; 8], vec!["plain"]].concat();
        assert_eq!(waves(24, &scenarios), [first, vec![id]]);
    }

    #[rstest]
    #[case::plain(&[], &[], "Default", true)]
    #[case::restart(&[], &[Alone::Controller], "Default", false)]
    #[case::another_profile(&[], &[], "CustomOrigin", false)]
    #[case::beside_connections(&["MultiKueue"], &[], "Default", true)]
    fn one_that_rests_holds_up_only_what_would_disturb_it(
        #[case] needs: &[&str],
        #[case] alone: &'static [Alone],
        #[case] profile: &str,
        #[case] starts: bool,
    ) {
        let mut schedule = Schedule::new(1);
        schedule.rest(&scenario("resting", needs, &[], "Default"));
        schedule.add(scenario("next", &[], alone, profile));
        assert_eq!(schedule.start_next().is_some(), starts);
    }

    #[test]
    fn no_later_phase_begins_while_the_next_waits_for_a_rest() {
        let mut schedule = Schedule::new(8);
        schedule.rest(&scenario("resting", &[], &[], "Default"));
        schedule.add(scenario("origin", &[], &[], "CustomOrigin"));
        schedule.add(scenario("plain", &[], &[], "Default"));
        assert!(schedule.start_next().is_none());
    }

    #[test]
    fn an_overload_narrows_the_run_down_to_one_and_it_widens_again() {
        let mut schedule = Schedule::new(3);
        for _ in 0..20 {
            schedule.add(scenario("plain", &[], &[], "Default"));
        }
        while schedule.start_next().is_some() {}
        let widths = [true, true, true, false, false, false].map(|is_overloaded| {
            schedule.finish(&schedule.running[0].clone());
            schedule.adapt(is_overloaded);
            while schedule.start_next().is_some() {}
            schedule.running.len()
        });
        assert_eq!(widths, [2, 1, 1, 2, 3, 3]);
    }

    #[test]
    fn no_more_run_than_asked_for() {
        let scenarios = ["a", "b", "c"].map(|name| scenario(name, &[], &[], "Default"));
        assert_eq!(waves(2, &scenarios), [vec!["a", "b"], vec!["c"]]);
    }
}
