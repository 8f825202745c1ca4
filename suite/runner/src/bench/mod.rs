//! `batch-conformance bench`: what an implementation costs, measured from outside. `docs/performance.md` has the method.

mod drain;
mod figures;
mod latency;
mod meters;
mod queues;

use std::sync::Arc;

use clusters::{Environment, Feature};
pub(crate) use figures::{Figure, Figures};
use harness::driver::{Scope, Session};
use harness::{Draft, Kind, Scenario, Step};
pub(crate) use queues::Drain;

/// How many objects are created at a time.
const CLIENTS: usize = 8;

/// A controller that does not exist, so that the Job controller spends nothing on the benchmark's Jobs.
const NOBODY: &str = "batch-conformance.x-k8s.io/nobody";

pub(crate) async fn measure(
    session: &Arc<Session>,
    scope: &Arc<Scope>,
    kind: Drain,
    size: u16,
) -> Step<Figures> {
    let (cx, environment) = (&Scenario::new(session, scope), &session.environment);
    let mut figures = Figures::new(environment, kind, size.into());
    if kind == Drain::Plain {
        latencies(cx, environment, &mut figures).await?;
    }
    announce(&format!("the drain of {size} Jobs"));
    drain::drain(cx, session, scope, (kind, size), &mut figures).await?;
    Ok(figures)
}

async fn latencies(cx: &Scenario, environment: &Environment, figures: &mut Figures) -> Step {
    if environment.can_inject_faults() {
        announce("time to ready");
        latency::restart(cx, figures).await?;
    }
    announce("latencies on an idle queue");
    latency::idle_queue(cx, figures).await?;
    if cx.needs(Feature::MULTIKUEUE).is_ok()
        && environment.reachable_workers() == clusters::ClusterName::WORKERS
    {
        announce("dispatch and collection");
        latency::multikueue(cx, figures).await?;
    }
    Ok(())
}

fn announce(what: &str) {
    anstream::eprintln!("Measuring {what}");
}

fn idle_job(name: &str, queue: impl AsRef<str>) -> Draft {
    Kind::Job.build(name).queue(queue).managed_by(NOBODY)
}
