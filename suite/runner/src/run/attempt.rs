//! One run of one scenario, and what came of it.

use std::borrow::Borrow;
use std::sync::Arc;
use std::time::SystemTime;

use clusters::{Fault, Injection, Traffic};
use harness::driver::Case;
use report::{Event, Outcome, ScenarioResult};

pub(super) struct Attempt {
    pub case: Arc<Case>,
    /// With one, it is a replay.
    pub injection: Option<Injection>,
}

pub(super) struct Conclusion {
    pub attempt: Arc<Attempt>,
    pub result: ScenarioResult,
    /// Up to the scenario's last step. There is none without the proxy.
    pub traffic: Traffic,
    /// Its steps follow from the seed.
    pub is_seeded: bool,
    /// If it has a digest: the name of its scope, and when that was taken.
    pub digested: Option<(String, SystemTime)>,
}

impl Attempt {
    pub(super) fn plain(case: &Arc<Case>) -> Arc<Self> {
        Arc::new(Self { case: Arc::clone(case), injection: None })
    }

    pub(super) fn replay(case: &Arc<Case>, injection: Injection) -> Arc<Self> {
        Arc::new(Self { case: Arc::clone(case), injection: Some(injection) })
    }

    pub(super) fn crashes_often(&self) -> bool {
        self.injection.as_ref().is_some_and(|it| it.fault == Fault::Crash && it.at.len() > 1)
    }
}

impl Borrow<Case> for Attempt {
    fn borrow(&self) -> &Case {
        &self.case
    }
}

impl Conclusion {
    pub(super) fn is_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.attempt.case, &other.attempt.case)
    }

    /// A failure without a fault before it is none of the fault's doing.
    pub(super) fn has_failed(&self) -> bool {
        self.result.outcome == Outcome::Failed && !self.traffic.hit.is_empty()
    }

    pub(super) fn event(&self) -> Event<'_> {
        match self.attempt.injection {
            Some(_) => Event::ReplayFinished(&self.result),
            None => Event::ScenarioFinished(&self.result),
        }
    }
}
