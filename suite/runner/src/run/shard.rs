//! Deals the scenarios of a run out to shards that take equally long. Each machine works out the same deal.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use clusters::Profile;
use harness::driver::Case;

use super::durations::cost;

/// The `K/N` of `--shard`.
#[derive(Clone, Copy)]
pub(crate) struct Part {
    pub number: u16,
    pub count: u16,
}

impl FromStr for Part {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.split_once('/').and_then(|(k, n)| Some((k.parse().ok()?, n.parse().ok()?)));
        let part = parts.map(|(number, count)| Self { number, count });
        part.filter(|it| (1..=it.count).contains(&it.number))
            .ok_or("write it as K/N, with K from 1 to N, such as 2/4")
    }
}

/// What stays together.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Lot<'a> {
    /// Each shard that has one of its scenarios must restart the controller, and waits out the same time-outs.
    Profile(Profile),
    Scenario(&'a str),
}

/// The longest lot goes first, each to the shard that has least so far.
pub(crate) fn deal(chosen: &[Arc<Case>], count: u16) -> Vec<Vec<Arc<Case>>> {
    let mut lots = BTreeMap::<_, Vec<_>>::new();
    for case in chosen {
        let is_default = case.profile == Profile::DEFAULT;
        let lot = if is_default { Lot::Scenario(&case.info.id) } else { Lot::Profile(case.profile) };
        lots.entry(lot).or_default().push(case.clone());
    }
    let mut lots: Vec<_> = lots.into_values().map(|cases| (cost(&cases), cases)).collect();
    lots.sort_by_key(|(cost, _)| Reverse(*cost));

    let mut shards = vec![(Duration::ZERO, Vec::new()); count.into()];
    for (cost, cases) in lots {
        if let Some((load, shard)) = shards.iter_mut().min_by_key(|(load, shard)| (*load, shard.len())) {
            *load += cost;
            shard.extend(cases);
        }
    }
    let in_order = |shard: Vec<_>| {
        chosen.iter().filter(|case| shard.iter().any(|it| Arc::ptr_eq(it, case))).cloned().collect()
    };
    shards.into_iter().map(|(_, shard)| in_order(shard)).collect()
}

#[cfg(test)]
mod tests {
    use harness::Alone;
    use rstest::rstest;

    use super::*;

    fn scenario(id: &str, alone: &'static [Alone], profile: &str) -> Arc<Case> {
        let mut case = Case::of_the_suite(id, || unreachable!("dealing runs nothing"));
        (case.info.id, case.alone, case.profile) = (id.to_owned(), alone, profile.parse().unwrap());
        Arc::new(case)
    }

    fn ids(shards: &[Vec<Arc<Case>>]) -> Vec<Vec<&str>> {
        shards.iter().map(|shard| shard.iter().map(|case| case.info.id.as_str()).collect()).collect()
    }

    #[test]
    fn one_that_runs_alone_weighs_as_much_as_many_others_and_a_profile_stays_together() {
        let plain = ["a", "b", "c"].map(|id| scenario(id, &[], "Default"));
        let in_a_profile = ["east", "west"].map(|id| scenario(id, &[], "CustomOrigin"));
        let all =
            [&plain[..], &in_a_profile, &[scenario("restart", &[Alone::Controller], "Default")]].concat();
        assert_eq!(ids(&deal(&all, 3)), [vec!["east", "west"], vec!["restart"], vec!["a", "b", "c"]]);
    }

    #[rstest]
    #[case("1/1", true)]
    #[case("4/4", true)]
    #[case("0/4", false)]
    #[case("5/4", false)]
    #[case("1/0", false)]
    #[case("2", false)]
    fn parts(#[case] text: &str, #[case] is_valid: bool) {
        assert_eq!(text.parse::<Part>().is_ok(), is_valid);
    }
}
