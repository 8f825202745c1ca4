//! `batch-conformance explore`: a seeded random walk over three clusters, which must end in good order.

mod settle;
mod walk;
mod world;

use std::time::Duration;

use harness::driver::Case;
use harness::{Result, Scenario};
use world::World;

/// Checking replays the whole history, and misses nothing by coming a few steps late.
const STEPS_PER_CHECK: usize = 25;

pub(crate) fn case(duration: Duration) -> Case {
    Case::of_the_suite("explore", move || Box::pin(explore(Scenario::current(), duration)))
}

async fn explore(cx: Scenario, duration: Duration) -> Result {
    let mut world = World::create(&cx).await?;
    for (taken, step) in walk::plan(cx.seed(), duration, &world.kinds).into_iter().enumerate() {
        cx.note(step.action.to_string());
        world.apply(step.action).await?;
        tokio::time::sleep(step.pause).await;
        if taken % STEPS_PER_CHECK == STEPS_PER_CHECK - 1 {
            cx.check_invariants().await?;
        }
    }
    cx.note("heal, resume and reactivate everything, and let every Pod succeed".to_owned());
    world.settle().await
}
