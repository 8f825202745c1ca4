//! Takes Workloads away, on paper, until a request fits.

use batch_api::kueue::Reason;
use batch_api::quantity::Amount;

use crate::queueing::cache::Reservation;
use crate::queueing::occupancy::{Member, Occupancy, Request};

/// A Workload that the policies allow to be preempted, and the node of its ClusterQueue.
pub(super) type Candidate<'a> = (usize, &'a Reservation);

#[derive(Clone, Copy)]
pub struct Victim<'a> {
    pub node: usize,
    pub reservation: &'a Reservation,
    pub reason: Reason,
}

#[derive(Clone)]
pub(super) struct Search<'s, 'a> {
    pub home: &'a Member<'a>,
    pub request: &'s Request<'s>,
    pub occupancy: Occupancy<'a>,
    /// The columns in which room must be made.
    scarce: Vec<usize>,
    victims: Vec<Victim<'a>>,
}

impl<'s, 'a> Search<'s, 'a> {
    pub fn new(home: &'a Member<'a>, occupancy: &Occupancy<'a>, request: &'s Request<'s>) -> Self {
        let Occupancy { tree, ledger, .. } = occupancy;
        // Where quota is not what lacks, it is room on the nodes, which any user of the flavor may hold.
        let has_quota = occupancy.has_quota(home.node, request);
        let scarce =
            tree.columns(&request.quota).filter(|it| has_quota || !tree.has_room(ledger, home.node, *it));
        let scarce = scarce.map(|(column, _)| column).collect();
        Self { home, request, occupancy: occupancy.clone(), scarce, victims: Vec::new() }
    }

    pub fn is_in_the_way(&self, reservation: &Reservation) -> bool {
        self.occupancy.tree.columns(&reservation.usage).any(|(column, _)| self.scarce.contains(&column))
    }

    fn unused(&self, node: usize) -> impl Iterator<Item = Amount> {
        self.scarce
            .iter()
            .map(move |&column| self.occupancy.tree.unused(&self.occupancy.ledger, node, column))
    }

    pub fn is_borrowing(&self, node: usize) -> bool {
        self.unused(node).any(|amount| amount < Amount::ZERO)
    }

    pub fn has_unused_quota(&self) -> bool {
        self.unused(self.home.node).all(|amount| amount > Amount::ZERO)
    }

    /// Nobody loses what its own queue, or a cohort that does not hold the preemptor, has the quota for.
    pub fn can_take_from(&self, node: usize) -> bool {
        self.occupancy.tree.branch(node, self.home.node).all(|at| self.is_borrowing(at))
    }

    pub fn fits(&self, may_borrow: bool) -> bool {
        (may_borrow || self.occupancy.borrowing_height(self.home.node, self.request) == 0)
            && self.occupancy.fit(self.home.node, self.request).is_some()
    }

    pub fn take(&mut self, (node, reservation): Candidate<'a>, reason: Reason) {
        self.occupancy.remove(node, reservation);
        self.victims.push(Victim { node, reservation, reason });
    }

    /// Spares the victims that turn out not to be needed.
    pub fn finish(mut self, may_borrow: bool) -> (Vec<Victim<'a>>, Occupancy<'a>) {
        let mut victims = std::mem::take(&mut self.victims);
        victims.reverse();
        victims.retain(|victim| {
            self.occupancy.restore(victim.node, victim.reservation);
            let is_needed = !self.fits(may_borrow);
            if is_needed {
                self.occupancy.remove(victim.node, victim.reservation);
            }
            is_needed
        });
        (victims, self.occupancy)
    }
}
