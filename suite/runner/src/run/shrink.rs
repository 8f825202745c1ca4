//! From a generated case that fails to the smallest input that fails too.

use std::sync::Arc;

use harness::driver::Case;
use report::{Outcome, ScenarioResult};

use super::Runner;

/// Each step down waits out a time-out, and further failures mostly have the same cause.
const MOST_SHRUNK: usize = 3;

impl Runner {
    /// Adds the results of the smaller inputs that it tries, and notes the smallest in the failure that it began with.
    pub(crate) async fn shrink(&self, cases: &[Arc<Case>], results: &mut Vec<ScenarioResult>) {
        let failed: Vec<_> =
            cases.iter().filter(|case| has_failed(case, results)).take(MOST_SHRUNK).collect();
        for original in failed {
            let mut smallest = Arc::clone(original);
            loop {
                let smaller = smallest.smaller();
                let is_new = |case: &&Arc<Case>| results.iter().all(|it| it.scenario.id != case.info.id);
                let untried: Vec<_> = smaller.iter().filter(is_new).cloned().collect();
                results.extend(self.round(1, &untried).await);
                let Some(next) = smaller.into_iter().find(|case| has_failed(case, results)) else { break };
                smallest = next;
            }
            let result = results.iter_mut().find(|it| it.scenario.id == original.info.id);
            if let Some(failure) =
                result.and_then(|it| it.failure.as_mut()).filter(|_| !original.smaller().is_empty())
            {
                let note = format!("The smallest input that fails is that of {}", smallest.info.id);
                anstream::println!("\n  {note}");
                failure.message = format!("{}\n{note}", failure.message);
            }
        }
    }
}

fn has_failed(case: &Case, results: &[ScenarioResult]) -> bool {
    results.iter().any(|it| it.scenario.id == case.info.id && it.outcome == Outcome::Failed)
}
