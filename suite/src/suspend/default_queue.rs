//! The LocalQueue named `default`.

use super::NOWHERE;
use crate::prelude::*;
use objects::kueue::names::QUEUE_NAME_LABEL;

fn in_default_queue() -> Expect<AnyJob> {
    has_label(QUEUE_NAME_LABEL, "default")
}

/// What names no queue goes to the default one of its own namespace.
#[rstest]
#[test_attr(scenario(proves = ["SUS-06"], kinds = Kind::is_job_or_pod))]
async fn unlabelled_job_gets_the_default_queue(cx: Scenario, kind: Kind) -> Result {
    // First, so that the scenario is skipped where this kind cannot be queued.
    let named = kind.build("named").queue(NOWHERE);
    cx.manager.dry_run(named.clone()).await?;
    cx.manager.queue().named("default").millicpu(0).create().await?;
    cx.manager.dry_run_until(kind.build("probe"), in_default_queue()).await?;

    let job = cx.manager.create(kind.build("plain").suspend(false)).await?;
    job.reply().should(in_default_queue().and(suspended()))?;
    if kind == Kind::Pod {
        assert_snapshot!(job.reply().contract(), @r"
        gates:
        - kueue.x-k8s.io/admission
        queue: default
        ");
    } else {
        assert_snapshot!(job.reply().contract(), @r"
        queue: default
        suspend: true
        ");
    }
    job.workload().eventually(waiting()).await?;

    cx.manager.dry_run(named).await?.should(has_label(QUEUE_NAME_LABEL, NOWHERE))?;
    let elsewhere = cx.manager.other_namespace("elsewhere").dry_run(kind.build("plain")).await?;
    elsewhere.should(lacks_label(QUEUE_NAME_LABEL).and(started()))?;
    Ok(())
}

/// The default is applied at creation only, and only while the queue exists.
#[rstest]
#[test_attr(scenario(proves = ["SUS-07"]))]
async fn default_queue_applies_only_at_creation(cx: Scenario) -> Result {
    let older = cx.manager.create(Kind::Job.build("older").suspend(true)).await?;
    let queue = cx.manager.queue().named("default").millicpu(0).create().await?;
    cx.manager.dry_run_until(Kind::Job.build("probe"), in_default_queue()).await?;

    older.set_label("touched", "yes").await?;
    let newer = cx.manager.create(Kind::Job.build("newer")).await?;
    newer.workload().eventually(exists()).await?;
    older.always(lacks_label(QUEUE_NAME_LABEL)).await?;
    assert_snapshot!(older.get().await?.contract(), @"suspend: true");
    older.workload().never_exists().await?;

    let withdraw = |job: &mut AnyJob| job.set_label(QUEUE_NAME_LABEL, None);
    newer.dry_edit(withdraw).await.refused_for(QUEUE_NAME_LABEL)?;

    queue.local_queue.delete().await?;
    cx.manager.dry_run_until(Kind::Job.build("probe"), lacks_label(QUEUE_NAME_LABEL).and(started())).await?;
    newer.dry_edit(withdraw).await?;
    Ok(())
}
