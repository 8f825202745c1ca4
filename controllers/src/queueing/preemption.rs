//! Choosing the Workloads that must make room.

use batch_api::kueue::PreemptionPolicy;

use super::{
    assignment::Quota,
    cache::{ClusterQueueState, Position, Reservation},
    usage::Usage,
};

/// Those that `waiting` may preempt, the most expendable first.
pub(super) fn candidates<'a>(
    state: &'a ClusterQueueState,
    policy: PreemptionPolicy,
    waiting: &Position,
) -> Vec<&'a Reservation> {
    let priority = waiting.priority();
    let reservations = state.reservations.values().map(AsRef::<Reservation>::as_ref);
    let mut candidates: Vec<_> = match policy {
        PreemptionPolicy::Never | PreemptionPolicy::Any => return Vec::new(),
        PreemptionPolicy::LowerPriority => {
            reservations.take_while(|it| it.position.priority() < priority).collect()
        }
        PreemptionPolicy::LowerOrNewerEqualPriority => reservations
            .take_while(|it| it.position.priority() <= priority)
            .filter(|it| it.position.priority() < priority || it.position.since > waiting.since)
            .collect(),
    };
    // Those that are leaving anyway cost nothing. The sort is stable.
    candidates.sort_by_key(|reservation| !reservation.evicted);
    candidates
}

/// The first candidates that together make room for `wanted`, less any that turn out not to be needed.
pub(super) fn victims<'a>(
    quota: Quota,
    wanted: &Usage,
    used: &Usage,
    candidates: &[&'a Reservation],
) -> Vec<&'a Reservation> {
    let mut used = used.clone();
    let mut chosen = Vec::new();
    for &candidate in candidates {
        if quota.has_room(wanted, &used) {
            break;
        }
        used.subtract(&candidate.usage);
        chosen.push(candidate);
    }
    chosen.reverse();
    chosen.retain(|reservation| {
        used.add(&reservation.usage);
        let needed = !quota.has_room(wanted, &used);
        if needed {
            used.subtract(&reservation.usage);
        }
        needed
    });
    chosen
}
