//! Choosing the domains for a number of identical pods.

use std::ops::Range;

#[derive(Clone, Copy, Debug)]
pub(super) enum Level {
    Required(usize),
    Preferred(usize),
    Unconstrained,
}

/// The labels of a narrowest domain, from the widest level down, and how many of the pods it has room for.
type Leaf<'a> = (&'a [String], i64);

/// Neighbouring leaves.
#[derive(Clone)]
struct Domain {
    leaves: Range<usize>,
    room: i64,
}

/// The position of each leaf that gets pods, and how many. `leaves` are in the order of their labels.
pub(super) fn choose(leaves: &[Leaf], level: Level, count: i64) -> Option<Vec<(usize, i64)>> {
    let depth = leaves.first()?.0.len();
    let all = |level| domains(leaves, 0..leaves.len(), level);
    let one_at = |level| Some((level, vec![(tightest(&all(level), count)?.clone(), count)]));
    let (top, mut chosen) = match level {
        Level::Required(level) => one_at(level)?,
        Level::Preferred(level) => {
            (0..=level).rev().find_map(one_at).or_else(|| Some((0, fewest(all(0), count)?)))?
        }
        Level::Unconstrained => {
            let last = depth.checked_sub(1)?;
            one_at(last).or_else(|| Some((last, fullest_first(all(last), count)?)))?
        }
    };
    for level in top + 1..depth {
        let parts = chosen.into_iter().flat_map(|(domain, _)| domains(leaves, domain.leaves, level));
        chosen = fewest(parts.collect(), count)?;
    }
    let mut pods: Vec<_> = chosen.into_iter().map(|(domain, pods)| (domain.leaves.start, pods)).collect();
    pods.sort_unstable();
    Some(pods)
}

/// Those of this level that have any room. A domain is told by its parents' labels too: every block may have a rack 1.
fn domains(leaves: &[Leaf], within: Range<usize>, level: usize) -> Vec<Domain> {
    let mut end = within.start;
    let all = leaves[within].chunk_by(|a, b| a.0[..=level] == b.0[..=level]).map(|chunk| {
        end += chunk.len();
        Domain { leaves: end - chunk.len()..end, room: chunk.iter().map(|leaf| leaf.1).sum() }
    });
    all.filter(|domain| domain.room > 0).collect()
}

fn tightest(domains: &[Domain], count: i64) -> Option<&Domain> {
    domains
        .iter()
        .filter(|domain| domain.room >= count)
        .min_by_key(|domain| (domain.room, domain.leaves.start))
}

/// Fills the roomiest, until one can take all that is left.
fn fewest(mut domains: Vec<Domain>, mut count: i64) -> Option<Vec<(Domain, i64)>> {
    domains.sort_by_key(|domain| -domain.room);
    let mut chosen = Vec::new();
    for (at, domain) in domains.iter().enumerate() {
        if domain.room >= count {
            chosen.push((tightest(&domains[at..], count)?.clone(), count));
            return Some(chosen);
        }
        chosen.push((domain.clone(), domain.room));
        count -= domain.room;
    }
    None
}

/// Fills the gaps, which leaves whole domains to those that need one.
fn fullest_first(mut domains: Vec<Domain>, mut count: i64) -> Option<Vec<(Domain, i64)>> {
    domains.sort_by_key(|domain| domain.room);
    let filled = domains.into_iter().map_while(|domain| {
        let pods = domain.room.min(count);
        count -= pods;
        (pods > 0).then_some((domain, pods))
    });
    let chosen = filled.collect();
    (count == 0).then_some(chosen)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    /// Block `a` has racks with room for 1 and 2, and block `b` for 3 and 4.
    #[rstest]
    #[case::tightest_rack(Level::Required(1), 2, Some(vec![(1, 2)]))]
    #[case::namesake_racks_are_apart(Level::Required(1), 5, None)]
    #[case::one_block(Level::Required(0), 5, Some(vec![(2, 1), (3, 4)]))]
    #[case::widens_to_a_block(Level::Preferred(1), 6, Some(vec![(2, 2), (3, 4)]))]
    #[case::spreads_over_blocks(Level::Preferred(1), 8, Some(vec![(0, 1), (2, 3), (3, 4)]))]
    #[case::too_many(Level::Preferred(1), 11, None)]
    #[case::fills_gaps(Level::Unconstrained, 5, Some(vec![(0, 1), (1, 2), (2, 2)]))]
    fn pods_stay_as_near_as_they_can(
        #[case] level: Level,
        #[case] count: i64,
        #[case] expected: Option<Vec<(usize, i64)>>,
    ) {
        let labels = [["a", "1"], ["a", "2"], ["b", "1"], ["b", "2"]].map(|it| it.map(str::to_owned));
        let leaves: Vec<_> = labels.iter().map(<[_; 2]>::as_slice).zip(1..).collect();

        assert_eq!(choose(&leaves, level, count), expected);
    }
}
