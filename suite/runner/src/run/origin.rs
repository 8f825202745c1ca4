//! Before anything connects an operator's manager to a worker: learns its origin, and refuses what is unsafe.

use std::sync::Arc;

use clusters::{ClusterName, Provider};
use harness::driver::Case;
use harness::{Scenario, Step, Stop};

use super::{Runner, cleanup};

pub(crate) async fn guard_workers(runner: &Runner, chosen: &[Arc<Case>]) -> Step {
    let runnable = chosen.iter().filter(|case| runner.obstacle(case).is_none());
    let needed: Vec<_> = runnable.flat_map(|case| case.workers()).collect();
    if needed.is_empty() || runner.session.environment.provider() != Provider::Existing {
        return Ok(());
    }
    for worker in ClusterName::WORKERS {
        // A worker that passes now holds nothing that a manager of any origin would delete.
        if runner.session.guard_worker(worker).await.is_ok() {
            observe(runner, worker).await?;
            break;
        }
    }
    for worker in ClusterName::WORKERS.into_iter().filter(|worker| needed.contains(worker)) {
        runner.session.guard_worker(worker).await?;
    }
    Ok(())
}

/// If the implementation makes no copy, the origin stays unobserved, and the scenarios will tell why.
async fn observe(runner: &Runner, worker: ClusterName) -> Step {
    let probe = Case::of_the_suite("origin", move || {
        Box::pin(async move {
            let cx = Scenario::current();
            cx.observe_origin(cx.cluster(worker)).await?;
            let (observed, stated) = (cx.origin(), &cx.settings().origin);
            if observed != stated {
                anstream::eprintln!(
                    "The manager's origin is {observed:?}, and not {stated:?} as its file says"
                );
            }
            Ok(())
        })
    });
    let scope = runner.session.open_scope(Arc::new(probe));
    let outcome = runner.on_own_thread(&scope).await;
    cleanup::after_scenario(&runner.session, &scope, false).await?;
    runner.session.close_scope(&scope);
    match outcome.map_err(|error| error.stop) {
        Err(stop @ Stop::Inconclusive(_)) => Err(stop),
        _ => Ok(()),
    }
}
