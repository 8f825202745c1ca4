//! Queues many Jobs behind a held ClusterQueue, and releases it.

use std::collections::HashSet;
use std::time::Instant;

use batch_api::kueue::{ClusterQueue, ConditionType, StopPolicy};
use futures::{StreamExt, TryStreamExt, stream};

use super::meters::Reading;
use super::{Figure, Figures, idle_job};
use crate::api::{Persist, Resource, untyped};
use crate::history::Version;
use crate::{Cluster, Creatable, Scenario, Step, Stop, has};

const CLIENTS: usize = 8;

pub(super) async fn drain(cx: &Scenario, size: usize, figures: &mut Figures) -> Step {
    let cluster = cx.manager.other_namespace("drain");
    let room = i64::try_from(size).map_err(Stop::misuse)?;
    let held = cluster.queue().named("drain").millicpu(room).edit(|spec| spec.stop_policy = StopPolicy::Hold);
    let queue = held.create_without_waiting().await?;
    let before = Reading::take(&cx.manager).await?;

    let began = Instant::now();
    // Straight to the API: the harness's own writes each wait for the history, which would be measured too.
    let mut job = untyped(
        &idle_job("job", &queue).generate_name().into_object(cluster.session.environment.workload_image()),
    )?;
    job["metadata"]["namespace"] = cluster.namespace().into();
    let rest = cluster.rest()?;
    let creations = stream::iter(0..size).map(|_| rest.create(Resource::Job, &job, Persist::Yes));
    creations.buffer_unordered(CLIENTS).try_for_each(|_| async { Ok(()) }).await?;
    await_all(&cluster, size, "have a Workload", |seen| seen.resource == Resource::Workload).await?;
    figures.set(Figure::QueueSeconds, began.elapsed().as_secs_f64());

    let released = Instant::now();
    queue.cluster_queue.edit(|queue| queue.spec.stop_policy = StopPolicy::None).await?;
    await_all(&cluster, size, "are admitted", is_admitted).await?;
    figures.set(Figure::AdmissionsPerSecond, figures.per_job(1.0).recip() / released.elapsed().as_secs_f64());
    let has_started =
        |seen: &Version| seen.resource == Resource::Job && seen.json["spec"]["suspend"] == false;
    await_all(&cluster, size, "have started", has_started).await?;
    figures.set(Figure::DrainSeconds, released.elapsed().as_secs_f64());

    let admitted =
        |queue: &ClusterQueue| queue.status.as_ref().map(|status| i64::from(status.admitted_workloads));
    queue.cluster_queue.eventually(has("admittedWorkloads", admitted, Some(room))).await?;
    Reading::take(&cx.manager).await?.record_since(&before, figures);
    Ok(())
}

fn is_admitted(seen: &Version) -> bool {
    let mut conditions = seen.json["status"]["conditions"].as_array().into_iter().flatten();
    seen.resource == Resource::Workload
        && conditions.any(|it| it["type"] == ConditionType::Admitted.as_ref() && it["status"] == "True")
}

/// Waits until `size` objects have had such a version, for as long as their number keeps rising.
async fn await_all(cluster: &Cluster, size: usize, state: &str, is_so: impl Fn(&Version) -> bool) -> Step {
    let (mut found, mut read, mut deadline) = (HashSet::new(), 0, cluster.deadline());
    while found.len() < size {
        let Some(versions) = cluster.scope.journal.after(read, deadline).await else {
            return Err(Stop::failed(format!("only {} of {size} Jobs {state}", found.len())));
        };
        read += versions.len();
        for seen in versions.iter().filter(|seen| seen.meta.namespace.as_deref() == Some(cluster.namespace()))
        {
            if is_so(seen) && found.insert(seen.uid().to_owned()) {
                deadline = cluster.deadline();
            }
        }
    }
    Ok(())
}
