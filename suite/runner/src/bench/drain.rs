//! Queues many Jobs behind held ClusterQueues, and releases those.

use std::collections::HashSet;
use std::time::Instant;

use futures::{StreamExt, TryStreamExt, stream};
use objects::kueue::{ClusterQueue, ConditionType, StopPolicy};

use super::meters::Reading;
use super::queues::Drain;
use super::{CLIENTS, Figure, Figures};
use harness::driver::{Persist, Scope, Session, Version, untyped};
use harness::{Creatable, Resource, Scenario, Step, Stop, has};

pub(super) async fn drain(
    cx: &Scenario,
    session: &Session,
    scope: &Scope,
    (drain, size): (Drain, u16),
    figures: &mut Figures,
) -> Step {
    let cluster = cx.manager.other_namespace("drain");
    let waves = drain.prepare(&cluster, size).await?;
    let before = Reading::take(session).await?;

    let jobs = |size| Jobs { session, scope, namespace: cluster.namespace(), size };
    let (began, rest) = (Instant::now(), session.rest(cluster.name())?);
    for wave in &waves {
        // Straight to the API: the harness's own writes each wait for the history, which would be measured too.
        let mut manifests = Vec::new();
        for queue in &wave.queues {
            let mut job = untyped(&drain.job(queue).into_objects(session.environment.workload_image()).0)?;
            job["metadata"]["namespace"] = cluster.namespace().into();
            manifests.push(job);
        }
        let creations = stream::iter(manifests.iter().cycle().take(wave.jobs.into()));
        let creations = creations.map(|job| rest.create(Resource::Job, job, Persist::Yes));
        creations.buffer_unordered(CLIENTS).try_for_each(|_| async { Ok(()) }).await?;
    }
    jobs(size.into()).await_version("have a Workload", |seen| seen.resource == Resource::Workload).await?;
    figures.set(Figure::QueueSeconds, began.elapsed().as_secs_f64());

    let has_started =
        |seen: &Version| seen.resource == Resource::Job && seen.json["spec"]["suspend"] == false;
    let (released, mut due) = (Instant::now(), 0);
    for wave in &waves {
        let edits = wave
            .queues
            .iter()
            .map(|it| it.cluster_queue.edit(|it| it.spec.stop_policy = Some(StopPolicy::None)));
        cx.together(edits).await?;
        due += usize::from(wave.jobs);
        jobs(due).await_version("are admitted", is_admitted).await?;
        figures.set(
            Figure::AdmissionsPerSecond,
            figures.per_job(1.0).recip() / released.elapsed().as_secs_f64(),
        );
        jobs(due).await_version("have started", has_started).await?;
    }
    figures.set(Figure::DrainSeconds, released.elapsed().as_secs_f64());

    let pending = |queue: &ClusterQueue| queue.status.as_ref()?.pending_workloads;
    for queue in waves.last().iter().flat_map(|wave| &wave.queues) {
        queue.cluster_queue.eventually(has("pendingWorkloads", pending, Some(0))).await?;
    }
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
