//! Decides which scenario may start next.

use clusters::{ClusterName, Feature, Profile};

use crate::{Alone, Definition};

/// How many scenarios may share a [`Bottleneck`]. With three times as many, waits ran out on a busy machine.
const MOST_AT_A_BOTTLENECK: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Bottleneck {
    /// Each connection watches and sweeps the objects of all the others, so their cost grows with the square.
    Workers,
    /// Upstream's reconciles one JobSet at a time.
    JobSetController,
}

fn bottleneck(definition: &Definition) -> Option<Bottleneck> {
    if connects(definition) {
        Some(Bottleneck::Workers)
    } else {
        definition
            .area()
            .and_then(|area| area.file().most_at_once)
            .is_some()
            .then_some(Bottleneck::JobSetController)
    }
}

/// The workers that the scenario may connect to: those that it has alone, or else both if it needs MultiKueue.
pub(crate) fn connectable_workers(definition: &Definition) -> Vec<ClusterName> {
    let alone = workers_alone(definition);
    let needs_multikueue =
        definition.needs().iter().any(|it| matches!(*it, Feature::MULTIKUEUE | Feature::MULTIKUEUE_PODS));
    if alone.is_empty() && needs_multikueue { ClusterName::WORKERS.to_vec() } else { alone }
}

pub(super) fn connects(definition: &Definition) -> bool {
    !connectable_workers(definition).is_empty()
}

fn workers_alone(definition: &Definition) -> Vec<ClusterName> {
    let workers = [(Alone::Worker1, ClusterName::Worker1), (Alone::Worker2, ClusterName::Worker2)];
    workers.into_iter().filter(|(alone, _)| definition.has_alone(*alone)).map(|(_, worker)| worker).collect()
}

fn conflict(a: &Definition, b: &Definition) -> bool {
    let excludes = |a: &Definition, b: &Definition| {
        a.has_alone(Alone::Controller)
            || workers_alone(a).iter().any(|worker| connectable_workers(b).contains(worker))
    };
    a.profile != b.profile || excludes(a, b) || excludes(b, a)
}

/// Those that restart the controller come first, while the clusters hold little for it to read again.
/// Then those that wait in line for a worker, and those that wait out time-outs: the rest fill the gaps.
fn urgency(definition: &Definition) -> (bool, Profile, bool, bool) {
    let restarts = definition.has_alone(Alone::Controller) || definition.profile() != Profile::DEFAULT;
    (!restarts, definition.profile(), workers_alone(definition).is_empty(), !connects(definition))
}

pub(super) struct Schedule<T> {
    width: usize,
    waiting: Vec<(&'static Definition, T)>,
    running: Vec<&'static Definition>,
}

impl<T> Schedule<T> {
    pub(super) fn new(width: usize) -> Self {
        Self { width, waiting: Vec::new(), running: Vec::new() }
    }

    /// Equally urgent scenarios keep the order in which they were added.
    pub(super) fn add(&mut self, definition: &'static Definition, item: T) {
        let place = self.waiting.partition_point(|(other, _)| urgency(other) <= urgency(definition));
        self.waiting.insert(place, (definition, item));
    }

    pub(super) fn start_next(&mut self) -> Option<T> {
        if self.running.len() >= self.width {
            return None;
        }
        let has_room =
            |at| self.running.iter().filter(|it| bottleneck(it) == Some(at)).count() < MOST_AT_A_BOTTLENECK;
        let is_free = |definition| {
            bottleneck(definition).is_none_or(has_room)
                && self.running.iter().all(|other| !conflict(definition, other))
        };
        let (definition, item) = self.waiting.remove(self.waiting.iter().position(|(it, _)| is_free(it))?);
        self.running.push(definition);
        Some(item)
    }

    pub(super) fn finish(&mut self, definition: &'static Definition) {
        self.running.retain(|other| !std::ptr::eq(*other, definition));
    }

    pub(super) fn into_waiting(self) -> impl Iterator<Item = T> {
        self.waiting.into_iter().map(|(_, item)| item)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn scenario(
        function: &'static str,
        needs: &'static [&'static str],
        alone: &'static [Alone],
        profile: &'static str,
    ) -> &'static Definition {
        let run = || unreachable!("the schedule runs nothing");
        let (module, file, line, proves, waives) = ("", "", 0, &[], &[]);
        Box::leak(Box::new(Definition {
            module,
            function,
            file,
            line,
            proves,
            needs,
            alone,
            profile,
            waives,
            run,
        }))
    }

    /// What runs together, if everything that has started ends before the next look.
    fn waves(width: usize, scenarios: &[&'static Definition]) -> Vec<Vec<&'static str>> {
        let mut schedule = Schedule::new(width);
        for scenario in scenarios {
            schedule.add(scenario, *scenario);
        }
        std::iter::from_fn(|| {
            let wave: Vec<_> = std::iter::from_fn(|| schedule.start_next()).collect();
            for scenario in &wave {
                schedule.finish(scenario);
            }
            (!wave.is_empty()).then(|| wave.iter().map(|scenario| scenario.function).collect())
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
    #[case::workers("suite::multikueue", &["MultiKueue"])]
    #[case::job_set_controller("suite::jobset::outcome", &[])]
    fn others_pass_those_that_wait_at_a_bottleneck(
        #[case] module: &'static str,
        #[case] needs: &'static [&'static str],
    ) {
        let narrow = || -> &'static Definition {
            Box::leak(Box::new(Definition { module, ..*scenario("narrow", needs, &[], "Default") }))
        };
        let mut scenarios: Vec<_> = std::iter::repeat_with(narrow).take(MOST_AT_A_BOTTLENECK + 1).collect();
        scenarios.push(scenario("plain", &[], &[], "Default"));

        let first = [vec!["narrow"; MOST_AT_A_BOTTLENECK], vec!["plain"]].concat();
        assert_eq!(waves(24, &scenarios), [first, vec!["narrow"]]);
    }

    #[test]
    fn no_more_run_than_asked_for() {
        let scenarios = ["a", "b", "c"].map(|name| scenario(name, &[], &[], "Default"));
        assert_eq!(waves(2, &scenarios), [vec!["a", "b"], vec!["c"]]);
    }
}
