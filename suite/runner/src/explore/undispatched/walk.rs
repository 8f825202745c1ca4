//! The steps follow from the seed alone.

use std::fmt::{self, Display};

use fastrand::Rng;
use harness::Phase;

pub(super) const QUEUES: [&str; 2] = ["left", "right"];
/// Two racks, of two nodes and of one.
pub(super) const NODES: [&str; 3] = ["a11", "a12", "a21"];
/// Of a job, a queue's quota and the Deployment. The larger rack holds as many.
pub(super) const MOST_PODS: i32 = 4;
const RECENT_JOBS: usize = 4;

/// Jobs are numbered from 0 in the order of their submission. Queues and nodes go by their position above.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Action {
    Submit { job: usize, queue: usize, pods: i32 },
    Delete { job: usize },
    SetActive { job: usize, active: bool },
    EndPod { outcome: Phase },
    Scale { replicas: i32 },
    SetQuota { queue: usize, pods: i32 },
    SetCordon { node: usize, cordoned: bool },
}

/// Endless. It has a generator of its own, so that it takes no numbers from the other half.
pub(crate) fn plan(seed: u64) -> impl Iterator<Item = Action> {
    let (mut rng, mut submitted) = (Rng::with_seed(seed).fork(), 0_usize);
    std::iter::repeat_with(move || {
        let queue = rng.usize(..QUEUES.len());
        let recent = rng.choice(submitted.saturating_sub(RECENT_JOBS)..submitted);
        match (rng.u8(..100), recent) {
            (_, None) | (0..18, _) => {
                submitted += 1;
                Action::Submit { job: submitted - 1, queue, pods: rng.i32(1..MOST_PODS) }
            }
            (18..26, Some(job)) => Action::Delete { job },
            (26..34, Some(job)) => Action::SetActive { job, active: rng.bool() },
            (34..44, _) => Action::Scale { replicas: rng.i32(0..MOST_PODS) },
            (44..52, _) => Action::SetQuota { queue, pods: rng.i32(0..=MOST_PODS) },
            (52..60, _) => Action::SetCordon { node: rng.usize(..NODES.len()), cordoned: rng.u8(..3) == 0 },
            (60..65, _) => Action::EndPod { outcome: Phase::Failed },
            _ => Action::EndPod { outcome: Phase::Succeeded },
        }
    })
}

impl Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Submit { job, queue, pods } => {
                write!(f, "submit gang{job} of {pods} Pods to {}", QUEUES[queue])
            }
            Self::Delete { job } => write!(f, "delete gang{job}"),
            Self::SetActive { job, active: false } => write!(f, "deactivate gang{job}"),
            Self::SetActive { job, active: true } => write!(f, "reactivate gang{job}"),
            Self::EndPod { outcome } => write!(f, "end the oldest Pod of a gang as {outcome}"),
            Self::Scale { replicas } => write!(f, "scale the Deployment to {replicas}"),
            Self::SetQuota { queue, pods } => write!(f, "give {} quota for {pods} Pods", QUEUES[queue]),
            Self::SetCordon { node, cordoned: true } => write!(f, "cordon {}", NODES[node]),
            Self::SetCordon { node, cordoned: false } => write!(f, "uncordon {}", NODES[node]),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn a_seed_decides_the_steps() {
        assert!(plan(1).take(50).eq(plan(1).take(50)));
        assert!(plan(1).take(50).ne(plan(2).take(50)));
    }

    #[test]
    fn a_hundred_steps_are_of_every_kind() {
        let kinds: HashSet<_> = plan(1).take(100).map(|action| std::mem::discriminant(&action)).collect();
        assert_eq!(kinds.len(), 7);
    }
}
