//! The most that the ClusterQueues and cohorts of a history could ever use of one flavor's resource.

use std::collections::{BTreeMap, BTreeSet};

use objects::kueue::ResourceQuota;
use objects::quantity::Amount;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub(super) enum Holder {
    #[strum(to_string = "ClusterQueue {0}")]
    ClusterQueue(String),
    #[strum(to_string = "cohort {0}")]
    Cohort(String),
    /// Stands above all once any has moved, since watches do not tell what was admitted before the move.
    #[strum(to_string = "the scenario")]
    All,
}

/// The most generous of all versions. An absent limit is the most generous.
#[derive(Clone, Copy)]
struct Highest {
    nominal: Amount,
    borrowing: Option<Amount>,
    lending: Option<Amount>,
}

#[derive(Default)]
pub(super) struct Quotas {
    parents: BTreeMap<Holder, BTreeSet<Option<String>>>,
    highest: BTreeMap<Holder, Highest>,
}

pub(super) struct Overdraft {
    pub holder: Holder,
    pub used: Amount,
    pub quota: Amount,
}

impl Quotas {
    pub(super) fn add_version(
        &mut self,
        holder: &Holder,
        parent: Option<&String>,
        quota: Option<&ResourceQuota>,
    ) {
        self.parents.entry(holder.clone()).or_default().insert(parent.cloned());
        if let Some(parent) = parent {
            self.parents.entry(Holder::Cohort(parent.clone())).or_default();
        }
        let Some(quota) = quota else { return };
        let nominal = quota.nominal_quota.unwrap_or_default();
        let new = Highest { nominal, borrowing: quota.borrowing_limit, lending: quota.lending_limit };
        let looser = |a: Option<Amount>, b: Option<Amount>| Some(a?.max(b?));
        let old = self.highest.entry(holder.clone()).or_insert(new);
        *old = Highest {
            nominal: old.nominal.max(nominal),
            borrowing: looser(old.borrowing, new.borrowing),
            lending: looser(old.lending, new.lending),
        };
    }

    /// `used` is by ClusterQueue. One that does not exist has no quota.
    pub(super) fn check(&self, used: &BTreeMap<Holder, Amount>) -> Result<(), Overdraft> {
        let holders: BTreeSet<_> = self.parents.keys().chain(used.keys()).chain([&Holder::All]).collect();
        let mut roots = holders.into_iter().filter(|holder| self.parent(holder).is_none());
        roots.try_for_each(|root| self.visit(root, used).map(drop))
    }

    fn parent(&self, holder: &Holder) -> Option<Holder> {
        let parents = self.parents.get(holder)?;
        let shares = matches!(holder, Holder::Cohort(_)) || parents.iter().any(Option::is_some);
        if shares && self.parents.values().any(|parents| parents.len() > 1) {
            return Some(Holder::All);
        }
        parents.first()?.clone().map(Holder::Cohort)
    }

    /// What the holder lends to its parent, and what it takes of the parent's.
    fn visit(
        &self,
        holder: &Holder,
        usage: &BTreeMap<Holder, Amount>,
    ) -> Result<(Amount, Amount), Overdraft> {
        let (own, parent) = (self.highest.get(holder), self.parent(holder));
        let (mut quota, mut used) =
            (own.map(|it| it.nominal).unwrap_or_default(), usage.get(holder).copied().unwrap_or_default());
        for child in self.parents.keys().filter(|child| self.parent(child).as_ref() == Some(holder)) {
            let (lent, taken) = self.visit(child, usage)?;
            (quota, used) = (quota + lent, used + taken);
        }
        let borrowing =
            if parent.is_some() { own.and_then(|it| it.borrowing) } else { Some(Amount::default()) };
        if let Some(quota) = borrowing.map(|limit| quota + limit).filter(|quota| used > *quota) {
            return Err(Overdraft { holder: holder.clone(), used, quota });
        }
        let lent = own.and_then(|it| it.lending).map_or(quota, |limit| limit.min(quota));
        Ok((lent, (used + lent).max(quota) - quota))
    }
}
