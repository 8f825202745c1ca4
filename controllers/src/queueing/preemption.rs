//! Choosing the Workloads that must make room.

use batch_api::kueue::PreemptionPolicy;

use super::{
    assignment::Quota,
    ledger::{Book, Holder, Position},
    usage::Usage,
};

/// Those that `waiting` may preempt, the most expendable first.
pub(super) fn candidates<'a>(
    book: &'a Book,
    policy: PreemptionPolicy,
    waiting: &Position,
) -> Vec<&'a Holder> {
    let priority = waiting.priority();
    let holders = book.holders.values().map(AsRef::<Holder>::as_ref);
    let mut candidates: Vec<_> = match policy {
        PreemptionPolicy::Never | PreemptionPolicy::Any => return Vec::new(),
        PreemptionPolicy::LowerPriority => {
            holders.take_while(|it| it.position.priority() < priority).collect()
        }
        PreemptionPolicy::LowerOrNewerEqualPriority => holders
            .take_while(|it| it.position.priority() <= priority)
            .filter(|it| it.position.priority() < priority || it.position.since > waiting.since)
            .collect(),
    };
    // Those that are leaving anyway cost nothing. The sort is stable.
    candidates.sort_by_key(|holder| !holder.evicted);
    candidates
}

/// The first candidates that together make room for `wanted`, less any that turn out not to be needed.
pub(super) fn victims<'a>(
    quota: Quota,
    wanted: &Usage,
    used: &Usage,
    candidates: &[&'a Holder],
) -> Vec<&'a Holder> {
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
    chosen.retain(|holder| {
        used.add(&holder.usage);
        let needed = !quota.has_room(wanted, &used);
        if needed {
            used.subtract(&holder.usage);
        }
        needed
    });
    chosen
}
