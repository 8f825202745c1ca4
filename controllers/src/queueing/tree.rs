//! The arithmetic of borrowing and lending, in one tree of cohorts. A ClusterQueue in no cohort is a tree by itself.
//!
//! A node's quota is its own and all that its children may lend. What it may not lend in turn is guaranteed to it,
//! and only usage beyond that is passed up to its parent.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap};

use batch_api::kueue::{FairSharing, ResourceGroup};
use batch_api::quantity::Amount;

use super::usage::Usage;

/// A cohort or a ClusterQueue. A parent comes before its children.
pub(super) struct NodeSpec<'a> {
    pub parent: Option<usize>,
    pub resource_groups: &'a [ResourceGroup],
    pub fair_sharing: Option<&'a FairSharing>,
}

pub(super) struct Tree<'a> {
    nodes: Vec<Node>,
    /// The position of each flavor's resource in the rows below.
    columns: HashMap<(&'a str, &'a str), usize>,
}

struct Node {
    parent: Option<usize>,
    /// A ClusterQueue's is 0.
    height: usize,
    weight: Amount,
    limits: Vec<Limits>,
}

#[derive(Clone, Copy, Default)]
struct Limits {
    quota: Amount,
    borrowing: Option<Amount>,
    lending: Option<Amount>,
}

impl Limits {
    fn lent(self) -> Amount {
        self.lending.map_or(self.quota, |limit| limit.min(self.quota))
    }

    fn beyond_guarantee(self, used: Amount) -> Amount {
        (used - (self.quota - self.lent())).max(Amount::ZERO)
    }
}

/// What each node uses of each column.
#[derive(Clone)]
pub(super) struct Ledger(Vec<Vec<Amount>>);

/// How much of the spare quota a node has taken. It is zero for one that does not borrow.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub(super) struct Share {
    /// It borrows with a weight of zero, which is more than any other share.
    is_weightless: bool,
    thousandths: f64,
}

impl Share {
    pub fn compare(self, other: Self) -> Ordering {
        self.partial_cmp(&other).unwrap_or(Ordering::Equal)
    }

    #[expect(clippy::cast_possible_truncation, reason = "the cast saturates")]
    pub fn rounded(self) -> i64 {
        if self.is_weightless { i64::MAX } else { self.thousandths.ceil() as i64 }
    }
}

impl<'a> Tree<'a> {
    pub fn new(specs: &[NodeSpec<'a>]) -> Self {
        let quotas = |spec: &NodeSpec<'a>| {
            let flavors = spec.resource_groups.iter().flat_map(|group| &group.flavors);
            flavors.flat_map(|flavor| flavor.resources.iter().map(|it| ((&*flavor.name, &*it.name), it)))
        };
        let mut columns = HashMap::new();
        for (key, _) in specs.iter().flat_map(quotas) {
            let next = columns.len();
            columns.entry(key).or_insert(next);
        }
        let node = |spec: &NodeSpec<'a>| {
            let mut limits = vec![Limits::default(); columns.len()];
            for (key, it) in quotas(spec) {
                limits[columns[&key]] = Limits {
                    quota: it.nominal_quota,
                    borrowing: it.borrowing_limit,
                    lending: it.lending_limit,
                };
            }
            let weight = spec.fair_sharing.and_then(|it| it.weight).unwrap_or(Amount::units(1));
            Node { parent: spec.parent, height: 0, weight, limits }
        };
        let mut nodes: Vec<_> = specs.iter().map(node).collect();
        for at in (0..nodes.len()).rev() {
            let (above, rest) = nodes.split_at_mut(at);
            let Some(parent) = rest[0].parent.and_then(|parent| above.get_mut(parent)) else { continue };
            parent.height = parent.height.max(rest[0].height + 1);
            for (total, own) in parent.limits.iter_mut().zip(&rest[0].limits) {
                total.quota += own.lent();
            }
        }
        Self { nodes, columns }
    }

    pub fn empty_ledger(&self) -> Ledger {
        Ledger(vec![vec![Amount::ZERO; self.columns.len()]; self.nodes.len()])
    }

    /// The node, and then each above it.
    pub fn path(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&at| self.nodes[at].parent)
    }

    /// The node and those above it, as far as they do not hold `other` too.
    pub fn branch(&self, node: usize, other: usize) -> impl Iterator<Item = usize> {
        self.path(node).take_while(move |&at| self.path(other).all(|above| above != at))
    }

    /// The columns of which something is used. Asking for nothing always fits, even where quota is overdrawn.
    pub fn columns(&self, usage: &Usage) -> impl Iterator<Item = (usize, Amount)> {
        let used = usage.iter().filter(|(.., amount)| !amount.is_zero());
        used.filter_map(|(flavor, resource, amount)| Some((*self.columns.get(&(flavor, resource))?, amount)))
    }

    /// A `sign` of -1 takes the usage back.
    pub fn charge(&self, ledger: &mut Ledger, node: usize, usage: &Usage, sign: i32) {
        for (column, amount) in self.columns(usage) {
            let mut change = amount * sign;
            for at in self.path(node) {
                let (limits, used) = (self.nodes[at].limits[column], &mut ledger.0[at][column]);
                let before = limits.beyond_guarantee(*used);
                *used += change;
                change = limits.beyond_guarantee(*used) - before;
            }
        }
    }

    /// Each node that `amount` more would reach, with its limits and what it would then use.
    fn reached(
        &self,
        ledger: &Ledger,
        node: usize,
        (column, amount): (usize, Amount),
    ) -> impl Iterator<Item = (usize, Limits, Amount)> {
        self.path(node).scan(amount, move |more, at| {
            let (limits, used) = (self.nodes[at].limits[column], ledger.0[at][column]);
            let total = used + *more;
            (total > used).then(|| {
                *more = limits.beyond_guarantee(total) - limits.beyond_guarantee(used);
                (at, limits, total)
            })
        })
    }

    pub fn has_room(&self, ledger: &Ledger, node: usize, wanted: (usize, Amount)) -> bool {
        self.reached(ledger, node, wanted).all(|(at, limits, total)| match self.nodes[at].parent {
            Some(_) => limits.borrowing.is_none_or(|limit| total <= limits.quota + limit),
            None => total <= limits.quota,
        })
    }

    /// The lowest node, from this one upward, whose own quota would cover `wanted`. Failing that, the root.
    pub fn source(&self, ledger: &Ledger, node: usize, wanted: (usize, Amount)) -> usize {
        let covering = self.reached(ledger, node, wanted).find(|(_, limits, total)| *total <= limits.quota);
        covering.map(|(at, ..)| at).or_else(|| self.path(node).last()).unwrap_or(node)
    }

    /// How far up `wanted` would borrow. Zero means not at all.
    pub fn borrowing_height(&self, ledger: &Ledger, node: usize, wanted: &Usage) -> usize {
        self.columns(wanted).map(|it| self.nodes[self.source(ledger, node, it)].height).max().unwrap_or(0)
    }

    pub fn height(&self, node: usize) -> usize {
        self.nodes[node].height
    }

    pub fn is_root(&self, node: usize) -> bool {
        self.nodes[node].parent.is_none()
    }

    pub fn quota(&self, node: usize, column: usize) -> Amount {
        self.nodes[node].limits[column].quota
    }

    /// What is left of the node's quota. It is negative while the node borrows.
    pub fn unused(&self, ledger: &Ledger, node: usize, column: usize) -> Amount {
        self.quota(node, column) - ledger.0[node][column]
    }

    /// The most that the node could use, if nobody else used anything.
    pub fn capacity(&self, node: usize, flavor: &str, resource: &str) -> Amount {
        let Some(&column) = self.columns.get(&(flavor, resource)) else { return Amount::ZERO };
        let limits = self.nodes[node].limits[column];
        let Some(parent) = self.nodes[node].parent else { return limits.quota };
        let reachable = limits.quota - limits.lent() + self.capacity(parent, flavor, resource);
        limits.borrowing.map_or(reachable, |limit| reachable.min(limits.quota + limit))
    }

    /// Of the resource of which it borrows the greatest part, over all flavors.
    pub fn share(&self, ledger: &Ledger, node: usize) -> Share {
        let Node { parent: Some(parent), weight, .. } = self.nodes[node] else { return Share::default() };
        let mut by_resource: BTreeMap<&str, (Amount, Amount)> = BTreeMap::new();
        for (&(flavor, resource), &column) in &self.columns {
            let (borrowed, lendable) = by_resource.entry(resource).or_default();
            *borrowed -= self.unused(ledger, node, column).min(Amount::ZERO);
            *lendable += self.capacity(parent, flavor, resource);
        }
        #[expect(clippy::cast_precision_loss, reason = "shares are only compared")]
        let float = |amount: Amount| amount.as_millis() as f64;
        let parts = by_resource.into_values().filter(|(_, lendable)| !lendable.is_zero());
        let part =
            parts.map(|(borrowed, lendable)| 1000.0 * float(borrowed) / float(lendable)).fold(0.0, f64::max);
        if weight.is_zero() {
            return Share { is_weightless: part > 0.0, thousandths: part };
        }
        Share { is_weightless: false, thousandths: part * 1000.0 / float(weight) }
    }
}
