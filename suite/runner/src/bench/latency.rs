//! How long single things take while nothing else happens.

use std::time::{Duration, Instant};

use futures::future::try_join_all;
use objects::kueue::names::{MAIN_POD_SET, MULTIKUEUE_ORIGIN_LABEL};
use objects::kueue::{PodSet, Workload, WorkloadSpec};

use super::{Figure, Figures, idle_job};
use harness::{Kind, Scenario, Step, count, exists, pod_template, started};

const DRY_RUNS: usize = 1000;
const JOBS: usize = 20;
const ORPHANS: usize = 40;

pub(super) async fn restart(cx: &Scenario, figures: &mut Figures) -> Step {
    cx.controller().stop().await?;
    let began = Instant::now();
    cx.controller().start().await?;
    figures.set(Figure::ReadySeconds, began.elapsed().as_secs_f64());
    Ok(())
}

pub(super) async fn idle_queue(cx: &Scenario, figures: &mut Figures) -> Step {
    let queue = cx.manager.queue().named("idle").create().await?;
    let dry_runs =
        timed(DRY_RUNS, async |name| cx.manager.dry_run(idle_job(&name, &queue)).await.map(drop)).await?;
    figures.set(Figure::WebhookP50Ms, percentile_ms(&dry_runs, 50));
    figures.set(Figure::WebhookP99Ms, percentile_ms(&dry_runs, 99));

    let start = async |name: String| {
        cx.manager
            .create(idle_job(&format!("idle-{name}"), &queue))
            .await?
            .eventually(started())
            .await
            .map(drop)
    };
    figures.set(Figure::StartP50Ms, percentile_ms(&timed(JOBS, start).await?, 50));
    Ok(())
}

pub(super) async fn multikueue(cx: &Scenario, figures: &mut Figures) -> Step {
    let queue = cx.federation().worker(cx.worker1.queue()).create().await?;
    let dispatch = async |name: String| {
        let job = cx.manager.create(Kind::Job.build(&format!("dispatched-{name}")).queue(&queue)).await?;
        job.on(&cx.worker1).await?.eventually(exists()).await.map(drop)
    };
    figures.set(Figure::DispatchP50Ms, percentile_ms(&timed(JOBS, dispatch).await?, 50));

    let (worker, origin) = (cx.worker1.other_namespace("orphans"), cx.origin());
    let began = Instant::now();
    try_join_all((0..ORPHANS).map(|number| {
        let pod_sets = vec![PodSet::new(MAIN_POD_SET, 1, pod_template())];
        let mut orphan =
            Workload::new(&format!("orphan-{number}"), WorkloadSpec { pod_sets, ..WorkloadSpec::default() });
        orphan.metadata.labels = Some([(MULTIKUEUE_ORIGIN_LABEL.to_owned(), origin.to_owned())].into());
        worker.create(orphan)
    }))
    .await?;
    worker.all::<Workload>().eventually(count(0)).await?;
    figures.set(Figure::CollectSeconds, began.elapsed().as_secs_f64());

    // The drain is to be measured without a connection that keeps collecting, or jobs that have lost it.
    for number in 0..JOBS {
        cx.manager.job(Kind::Job, &format!("dispatched-{number}")).delete().await?;
    }
    cx.worker1.all::<Workload>().eventually(count(0)).await?;
    queue.connections[0].cluster.delete().await
}

/// Sorted times of `action`, done one after another under the names 0, 1 and so on.
async fn timed(times: usize, action: impl AsyncFn(String) -> Step) -> Step<Vec<Duration>> {
    let mut durations = Vec::new();
    for number in 0..times {
        let began = Instant::now();
        action(number.to_string()).await?;
        durations.push(began.elapsed());
    }
    durations.sort();
    Ok(durations)
}

/// By nearest rank.
fn percentile_ms(sorted: &[Duration], percent: usize) -> f64 {
    sorted[(sorted.len() * percent).div_ceil(100) - 1].as_secs_f64() * 1000.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_go_by_nearest_rank() {
        let sorted: Vec<_> = (1..=20).map(Duration::from_secs).collect();
        assert_eq!([50, 99].map(|percent| percentile_ms(&sorted, percent).to_string()), ["10000", "20000"]);
    }
}
