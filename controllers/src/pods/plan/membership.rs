//! Which Pods fill the places that a group's Workload provides.

use std::collections::HashSet;

use batch_api::kueue::{ReclaimablePod, Workload};
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;

use super::lifecycle::awaits_its_parent;
use crate::pods::ext::PodExt;

#[derive(Debug, Default)]
pub(super) struct Membership<'a> {
    /// Those that have a place, the succeeded included.
    pub placed: Vec<&'a Pod>,
    /// Those that came to a full role.
    pub excess: Vec<&'a Pod>,
    /// Those whose role the Workload lacks.
    pub unmatched: Vec<&'a Pod>,
    /// Lost, and held until a replacement comes.
    pub awaited: Vec<&'a Pod>,
    /// Lost, and no longer waited for.
    pub replaced: Vec<&'a Pod>,
    pub absent: usize,
    pub successes: Vec<ReclaimablePod>,
}

/// The uids of a Workload's owners.
pub(super) struct Owners<'a>(HashSet<&'a str>);

impl<'a> Owners<'a> {
    pub fn of(workload: &'a Workload) -> Self {
        Self(workload.owner_references().iter().map(|owner| owner.uid.as_str()).collect())
    }

    pub fn include(&self, pod: &Pod) -> bool {
        pod.metadata.uid.as_deref().is_some_and(|uid| self.0.contains(uid))
    }
}

impl<'a> Membership<'a> {
    pub fn new(members: &[&'a Pod], workload: &Workload, owners: &Owners) -> Self {
        // Who has a place keeps it, whatever the clock says: creation times are whole seconds.
        let mut members = members.to_vec();
        members.sort_by_key(|pod| (!owners.include(pod), !pod.has_succeeded(), creation_order(pod)));

        let mut membership = Self::default();
        for pod_set in &workload.spec.pod_sets {
            let of_role =
                members.iter().copied().filter(|pod| pod.role().eq_ignore_ascii_case(&pod_set.name));
            let (lost, mut fit): (Vec<_>, Vec<_>) = of_role.partition(|pod| pod.is_lost());

            // A success stays on record even if its Pod is taken away.
            let recorded = usize::try_from(workload.reclaimable(&pod_set.name)).unwrap_or(0);
            let vanished = recorded.saturating_sub(fit.iter().filter(|pod| pod.has_succeeded()).count());
            let places = usize::try_from(pod_set.count).unwrap_or(0).saturating_sub(vanished);
            membership.excess.extend(fit.split_off(places.min(fit.len())));

            let successes = vanished + fit.iter().filter(|pod| pod.has_succeeded()).count();
            let count = i32::try_from(successes).unwrap_or(pod_set.count);
            membership.successes.push(ReclaimablePod { name: pod_set.name.clone(), count });
            membership.note_losses(lost, places - fit.len(), owners);
            membership.placed.extend(fit);
        }

        let has_role = |pod: &Pod| workload.pod_set(&pod.role().to_ascii_lowercase()).is_some();
        for pod in members.into_iter().filter(|pod| !has_role(pod)) {
            if pod.is_lost() { &mut membership.replaced } else { &mut membership.unmatched }.push(pod);
        }
        membership
    }

    /// Keeps one lost Pod for each vacancy: the newest of those that had a place.
    fn note_losses(&mut self, lost: Vec<&'a Pod>, absent: usize, owners: &Owners) {
        let (mut replaced, others): (Vec<_>, Vec<_>) =
            lost.into_iter().partition(|pod| pod.has_finalizer() && owners.include(pod));
        self.awaited.extend(replaced.split_off(replaced.len().saturating_sub(absent)));
        self.replaced.extend(replaced.into_iter().chain(others));
        self.absent += absent;
    }

    /// The excess Pods that are still to be deleted.
    pub fn to_delete(&self) -> impl Iterator<Item = &'a Pod> {
        self.excess.iter().copied().filter(|pod| !pod.is_terminating() && !awaits_its_parent(pod))
    }

    pub fn success_count(&self) -> i64 {
        self.successes.iter().map(|role| i64::from(role.count)).sum()
    }
}

/// Sorts the oldest Pod first.
pub(super) fn creation_order(pod: &Pod) -> impl Ord + use<'_> {
    (&pod.metadata.creation_timestamp, &pod.metadata.name)
}
