//! Queues many Jobs behind a held ClusterQueue, and releases it.

use std::collections::HashSet;
use std::time::Instant;

use futures::{StreamExt, TryStreamExt, stream};
use objects::kueue::{ClusterQueue, ConditionType, StopPolicy};

use super::meters::Reading;
use super::{Figure, Figures, idle_job};
use harness::driver::{Persist, Scope, Session, Version, untyped};
use harness::{Creatable, Resource, Scenario, Step, Stop, has};

const CLIENTS: usize = 8;

pub(super) async fn drain(
    cx: &Scenario,
    session: &Session,
    scope: &Scope,
    size: usize,
    figures: &mut Figures,
) -> Step {
    let cluster = cx.manager.other_namespace("drain");
    let room = i64::try_from(size).map_err(Stop::misuse)?;
    let held =
        cluster.queue().named("drain").millicpu(room).edit(|spec| spec.stop_policy = Some(StopPolicy::Hold));
    let queue = held.create_without_waiting().await?;
    let before = Reading::take(session).await?;

    let all = Jobs { session, scope, namespace: cluster.namespace(), size };
    let began = Instant::now();
    // Straight to the API: the harness's own writes each wait for the history, which would be measured too.
    let mut job = untyped(
        &idle_job("job", &queue).generate_name().into_objects(session.environment.workload_image()).0,
    )?;
    job["metadata"]["namespace"] = cluster.namespace().into();
    let rest = session.rest(cluster.name())?;
    let creations = stream::iter(0..size).map(|_| rest.create(Resource::Job, &job, Persist::Yes));
    creations.buffer_unordered(CLIENTS).try_for_each(|_| async { Ok(()) }).await?;
    all.await_version("have a Workload", |seen| seen.resource == Resource::Workload).await?;
    figures.set(Figure::QueueSeconds, began.elapsed().as_secs_f64());

    let released = Instant::now();
    queue.cluster_queue.edit(|queue| queue.spec.stop_policy = Some(StopPolicy::None)).await?;
    all.await_version("are admitted", is_admitted).await?;
    figures.set(Figure::AdmissionsPerSecond, figures.per_job(1.0).recip() / released.elapsed().as_secs_f64());
    let has_started =
        |seen: &Version| seen.resource == Resource::Job && seen.json["spec"]["suspend"] == false;
    all.await_version("have started", has_started).await?;
    figures.set(Figure::DrainSeconds, released.elapsed().as_secs_f64());

    let admitted = |queue: &ClusterQueue| queue.status.as_ref()?.admitted_workloads.map(i64::from);
    queue.cluster_queue.eventually(has("admittedWorkloads", admitted, Some(room))).await?;
    Reading::take(session).await?.record_since(&before, figures);
    Ok(())
}

fn is_admitted(seen: &Version) -> bool {
    let mut conditions = seen.json["status"]["conditions"].as_array().into_iter().flatten();
    seen.resource == Resource::Workload
        && conditions.any(|it| it["type"] == ConditionType::Admitted.as_ref() && it["status"] == "True")
}

/// The Jobs of the drain, and their Workloads.
struct Jobs<'a> {
    session: &'a Session,
    scope: &'a Scope,
    namespace: &'a str,
    size: usize,
}

impl Jobs<'_> {
    /// Waits until each has had such a version, for as long as their number keeps rising.
    async fn await_version(&self, state: &str, is_so: impl Fn(&Version) -> bool) -> Step {
        let Self { session, scope, namespace, size } = *self;
        let (mut found, mut read, mut deadline) = (HashSet::new(), 0, session.deadline());
        while found.len() < size {
            let Some(versions) = scope.journal.after(read, deadline).await else {
                return Err(Stop::failed(format!("only {} of {size} Jobs {state}", found.len())));
            };
            read += versions.len();
            for seen in versions.iter().filter(|seen| seen.meta.namespace.as_deref() == Some(namespace)) {
                if is_so(seen) && found.insert(seen.uid().to_owned()) {
                    deadline = session.deadline();
                }
            }
        }
        Ok(())
    }
}
