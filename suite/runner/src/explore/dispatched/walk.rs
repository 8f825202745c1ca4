//! The steps follow from the seed, the duration and the claimed kinds alone.

use std::fmt::{self, Display};
use std::time::Duration;

use fastrand::Rng;

use harness::{Kind, Phase};

const LONGEST_PAUSE_MS: u64 = 600;

/// Steps act on recent jobs, which are the ones still under way.
const RECENT_JOBS: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Worker {
    Worker1,
    Worker2,
}

impl Worker {
    pub const BOTH: [Self; 2] = [Self::Worker1, Self::Worker2];
}

/// Jobs are numbered from 0 in the order of their submission.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Action {
    Submit { job: usize, kind: Kind, urgent: bool },
    Delete { job: usize },
    SetActive { job: usize, active: bool },
    EndPod { worker: Worker, outcome: Phase },
    Drain(Worker),
    Resume(Worker),
    Cut(Worker),
    Freeze(Worker),
    Heal(Worker),
    KillController,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct WalkStep {
    pub action: Action,
    /// Varies how far the controllers get before the next step.
    pub pause: Duration,
}

/// Steps whose pauses add up to `duration`. A longer walk with the same seed starts with the same steps.
pub(crate) fn plan(seed: u64, duration: Duration, kinds: &[Kind]) -> Vec<WalkStep> {
    let mut planner = Planner { rng: Rng::with_seed(seed), kinds, submitted: 0, undo: Vec::new() };
    let mut elapsed = Duration::ZERO;
    std::iter::from_fn(|| {
        (elapsed < duration).then(|| {
            let step = WalkStep { action: planner.next(), pause: planner.pause() };
            elapsed += step.pause;
            step
        })
    })
    .collect()
}

struct Planner<'a> {
    rng: Rng,
    kinds: &'a [Kind],
    submitted: usize,
    /// What ends each fault that is in force.
    undo: Vec<Action>,
}

impl Planner<'_> {
    fn next(&mut self) -> Action {
        let worker = Worker::BOTH[usize::from(self.rng.bool())];
        let recent = self.rng.choice(self.submitted.saturating_sub(RECENT_JOBS)..self.submitted);
        match (self.rng.u8(..100), recent) {
            (_, None) | (0..18, _) => self.submit(),
            (18..25, Some(job)) => Action::Delete { job },
            (25..30, Some(job)) => {
                self.fault(Action::SetActive { job, active: false }, Action::SetActive { job, active: true })
            }
            (30..32, _) => self.fault(Action::Drain(worker), Action::Resume(worker)),
            (32..36, _) => self.fault(Action::Cut(worker), Action::Heal(worker)),
            (36..38, _) => self.fault(Action::Freeze(worker), Action::Heal(worker)),
            (38..41, _) => Action::KillController,
            (41..55, _) if !self.undo.is_empty() => self.undo.swap_remove(self.rng.usize(..self.undo.len())),
            (55..60, _) => Action::EndPod { worker, outcome: Phase::Failed },
            _ => Action::EndPod { worker, outcome: Phase::Succeeded },
        }
    }

    fn submit(&mut self) -> Action {
        let kind = self.rng.choice(self.kinds).copied().unwrap_or(Kind::Job);
        self.submitted += 1;
        Action::Submit { job: self.submitted - 1, kind, urgent: self.rng.u8(..5) == 0 }
    }

    fn fault(&mut self, fault: Action, undo: Action) -> Action {
        if !self.undo.contains(&undo) {
            self.undo.push(undo);
        }
        fault
    }

    /// One step in three follows at once, to land inside what the last one set off.
    fn pause(&mut self) -> Duration {
        Duration::from_millis(if self.rng.u8(..3) == 0 { 0 } else { self.rng.u64(..LONGEST_PAUSE_MS) })
    }
}

impl Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Submit { job, kind, urgent: false } => write!(f, "submit {kind} job{job}"),
            Self::Submit { job, kind, urgent: true } => {
                write!(f, "submit {kind} job{job} with high priority")
            }
            Self::Delete { job } => write!(f, "delete job{job}"),
            Self::SetActive { job, active: false } => write!(f, "deactivate job{job}"),
            Self::SetActive { job, active: true } => write!(f, "reactivate job{job}"),
            Self::EndPod { worker, outcome } => write!(f, "end the oldest Pod on {worker} as {outcome}"),
            Self::Drain(worker) => write!(f, "drain the queue on {worker}"),
            Self::Resume(worker) => write!(f, "resume the queue on {worker}"),
            Self::Cut(worker) => write!(f, "cut the link to {worker}"),
            Self::Freeze(worker) => write!(f, "freeze the link to {worker}"),
            Self::Heal(worker) => write!(f, "heal the link to {worker}"),
            Self::KillController => write!(f, "kill and start the manager's controller"),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn walk(seed: u64, seconds: u64) -> Vec<WalkStep> {
        plan(seed, Duration::from_secs(seconds), &[Kind::Job, Kind::Pod])
    }

    #[test]
    fn a_seed_decides_the_steps_whatever_the_duration() {
        assert!(walk(1, 60).starts_with(&walk(1, 10)));
        assert_ne!(walk(1, 10), walk(2, 10));
    }

    #[test]
    fn a_minute_takes_every_kind_of_step() {
        let kinds: HashSet<_> = walk(1, 60).iter().map(|step| std::mem::discriminant(&step.action)).collect();
        assert_eq!(kinds.len(), 10);
    }

    #[test]
    fn steps_name_only_jobs_that_were_submitted() {
        for seed in 0..50 {
            let mut submitted = 0;
            for step in walk(seed, 30) {
                match step.action {
                    Action::Submit { .. } => submitted += 1,
                    Action::Delete { job } | Action::SetActive { job, .. } => assert!(job < submitted),
                    _ => {}
                }
            }
        }
    }
}
