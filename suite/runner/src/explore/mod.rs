//! `batch-conformance explore`: a seeded random walk over three clusters, which must end in good order.

mod dispatched;
mod settle;
mod steering;
mod undispatched;

use std::time::Duration;

use harness::driver::Case;
use harness::{Result, Scenario};

/// Checking replays the whole history, and misses nothing by coming a few steps late.
const STEPS_PER_CHECK: usize = 25;

pub(crate) fn case(duration: Duration) -> Case {
    Case::of_the_suite("explore", move || Box::pin(explore(Scenario::current(), duration)))
}

/// The two halves take turns, so that neither writes while the controller is down.
async fn explore(cx: Scenario, duration: Duration) -> Result {
    let (mut far, mut near) =
        (dispatched::World::create(&cx).await?, undispatched::World::create(&cx).await?);
    let steps =
        dispatched::plan(cx.seed(), duration, &far.kinds).into_iter().zip(undispatched::plan(cx.seed()));
    for (taken, (step, near_action)) in steps.enumerate() {
        cx.note(near_action.to_string());
        near.apply(near_action).await?;
        cx.note(step.action.to_string());
        far.apply(step.action).await?;
        tokio::time::sleep(step.pause).await;
        if taken % STEPS_PER_CHECK == STEPS_PER_CHECK - 1 {
            cx.check_invariants().await?;
        }
    }
    cx.note("heal, resume and reactivate everything, and let every Pod succeed".to_owned());
    far.settle().await?;
    near.settle().await
}
