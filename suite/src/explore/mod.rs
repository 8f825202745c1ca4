//! `batch-conformance explore`: a seeded random walk over three clusters, which must end in good order.

mod settle;
mod world;

use world::World;

use crate::prelude::*;

/// Checking replays the whole history, and misses nothing by coming a few steps late.
const STEPS_PER_CHECK: usize = 25;

pub(crate) static EXPLORE: Definition = Definition {
    module: "suite::multikueue",
    function: "explore",
    file: file!(),
    line: line!(),
    proves: &[],
    needs: &["MultiKueue"],
    alone: &[Alone::Controller],
    profile: "Default",
    waives: &[],
    run: || Box::pin(explore(Scenario::current())),
};

async fn explore(cx: Scenario) -> Result {
    let mut world = World::create(&cx).await?;
    for (taken, step) in cx.walk().into_iter().enumerate() {
        cx.note(step.action.to_string());
        world.apply(step.action).await?;
        cx.outlast(step.pause).await;
        if taken % STEPS_PER_CHECK == STEPS_PER_CHECK - 1 {
            cx.check_invariants().await?;
        }
    }
    cx.note("heal, resume and reactivate everything, and let every Pod succeed".to_owned());
    world.settle().await
}
