//! `multiKueue.gcInterval` and `multiKueue.origin`.

use objects::kueue::names::{MULTIKUEUE_ORIGIN_LABEL, PREBUILT_WORKLOAD_NAME};

use crate::prelude::*;

/// With an interval of zero no orphan is collected, not even on reconnection. Ordinary cleanup goes on.
#[rstest]
#[test_attr(scenario(proves = ["GC-12"], needs = [MultiKueue], profile = CollectionOff))]
async fn zero_interval_turns_only_collection_off(cx: Scenario) -> Result {
    let usual_interval = cx.short_gc_interval()?;
    let orphan = cx.worker1.plant("orphan", cx.origin()).await?;
    let queue = cx.one_worker().await?;
    queue.connections[0].interrupt().await?;
    queue.connections[0].reconnect().await?;

    let jobs = cx.together(["ending", "evicted"].map(|name| queue.dispatch(Kind::Job.build(name)))).await?;
    jobs[1].workload.set_active(false).await?;
    jobs[0].complete().await?;
    cx.together(jobs.iter().map(Dispatched::copies_go)).await?;

    // No event shows that a sweep has not run.
    cx.outlast(2 * usual_interval).await;
    orphan.never_deleted().await?;
    Ok(())
}

/// Copies carry the configured origin, and only orphans of that origin are collected.
#[rstest]
#[test_attr(scenario(proves = ["GC-13"], needs = [MultiKueue], profile = CustomOrigin))]
async fn custom_origin_marks_copies_and_orphans(cx: Scenario) -> Result {
    let queue = cx.one_worker().await?;
    let default_origin = cx.worker1.plant("default-origin", "multikueue").await?;
    let ours = cx.worker1.plant("ours", "east").await?;

    let train = queue.run(Kind::Job.build("train")).await?;
    train.remote_job.always(has_label(MULTIKUEUE_ORIGIN_LABEL, "east")).await?;
    train.remote_workload.always(has_label(MULTIKUEUE_ORIGIN_LABEL, "east")).await?;
    let mut copy = train.remote_job.first(exists()).await?;
    // The name of its Workload may be a label or an annotation.
    copy.set_label(PREBUILT_WORKLOAD_NAME, None);
    copy.meta_mut().annotations = None;
    assert_snapshot!(marks_of(copy.meta()), @r"
    labels:
      multikueue-origin: east
      queue-name: main
    ");

    ours.gone().await?;
    cx.await_collection(&cx.worker1).await?;
    default_origin.never_deleted().await?;
    train.is_undisturbed().await?;
    Ok(())
}

/// The controller does not start with a negative interval.
#[rstest]
#[test_attr(scenario(proves = ["GC-12"], needs = [MultiKueue], alone = [Controller]))]
async fn negative_interval_is_refused(cx: Scenario) -> Result {
    cx.controller().refuses_to_start("NegativeGcInterval", "gcInterval").await?;
    Ok(())
}

/// The controller does not start with an origin that is no label value.
#[rstest]
#[test_attr(scenario(proves = ["GC-13"], needs = [MultiKueue], alone = [Controller]))]
async fn invalid_origin_is_refused(cx: Scenario) -> Result {
    cx.controller().refuses_to_start("InvalidOrigin", "origin").await?;
    Ok(())
}
