//! Before any scenario runs on an operator's clusters: refuses what is unsafe, or could only raise false alarms.

use std::sync::Arc;

use clusters::{ClusterName, Provider};
use harness::driver::Case;
use harness::{Scenario, Step, Stop};

use super::{Runner, cleanup, obstacle};

pub(crate) async fn check_pods_are_left_alone(runner: &Runner) -> Step {
    if runner.session.environment.provider() != Provider::Existing {
        return Ok(());
    }
    let check =
        || Box::pin(async { Ok(Scenario::current().manager.check_pods_are_left_alone().await?) }) as _;
    match probe(runner, Case::of_the_suite("pods", check)).await? {
        Some(stop @ Stop::Inconclusive(_)) => Err(stop),
        // A webhook that refuses the Pod may be the implementation's, which is for the scenarios to say.
        _ => Ok(()),
    }
}

/// Learns the manager's origin before anything connects it to a worker that holds others' jobs.
pub(crate) async fn guard_workers(runner: &Runner, chosen: &[Arc<Case>]) -> Step {
    let environment = &runner.session.environment;
    let runnable = chosen.iter().filter(|case| obstacle(environment, case).is_none());
    let needed: Vec<_> = runnable.flat_map(|case| case.workers()).collect();
    if needed.is_empty() || environment.provider() != Provider::Existing {
        return Ok(());
    }
    let mut is_observed = false;
    for worker in environment.reachable_workers() {
        // A worker that passes now holds nothing that a manager of this origin, or as yet of any, would delete.
        let is_wanted = !is_observed || environment.makes_account_on(worker);
        if is_wanted && runner.session.guard_worker(worker).await.is_ok() {
            observe(runner, worker).await?;
            is_observed = true;
        }
    }
    for worker in environment.reachable_workers().into_iter().filter(|worker| needed.contains(worker)) {
        runner.session.guard_worker(worker).await?;
    }
    Ok(())
}

/// If the implementation makes no copy, the origin stays unobserved, and the scenarios will tell why.
async fn observe(runner: &Runner, worker: ClusterName) -> Step {
    let case = Case::of_the_suite("origin", move || {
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
    match probe(runner, case).await? {
        Some(stop @ Stop::Inconclusive(_)) => Err(stop),
        // The address in the user's kubeconfig may lead nowhere from inside the manager, or the worker may lack a CRD.
        Some(Stop::SetUp { relies_on: "MK-01", cause })
            if runner.session.environment.makes_account_on(worker) =>
        {
            let state = match *cause {
                Stop::Failed { actual: Some(actual), .. } => actual,
                other => other.to_string(),
            };
            Err(Stop::Inconclusive(format!(
                "the manager does not connect to {worker}: {}\n\
         Kueue needs each kind of its `integrations.frameworks` on the worker. If it needs another address \
         than the one in your kubeconfig, give internal kubeconfigs with --dir",
                state.replace(char::is_control, " ")
            )))
        }
        _ => Ok(()),
    }
}

/// Runs a case that is in no report, and returns what stopped it.
async fn probe(runner: &Runner, case: Case) -> Step<Option<Stop>> {
    let scope = runner.session.open_scope(Arc::new(case));
    let outcome = runner.on_own_thread(&scope).await;
    cleanup::after_scenario(&runner.session, &scope, cleanup::Removal::usual(&runner.session, false)).await?;
    runner.session.close_scope(&scope);
    Ok(outcome.err().map(|error| error.stop))
}
