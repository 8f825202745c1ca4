//! A job that is stopped gets its templates back, so that the next admission starts clean.

use objects::kueue::{CheckState::Ready, ResourceFlavor};

use super::directives::{
    Directives, directed_like, full_update, last_pod_set, selects_only, strings, tolerates_only,
    with_own_directives,
};
use super::templates::has_start_time;
use crate::prelude::*;

fn spot() -> Flavor {
    Flavor::new("spot").node_label(POOL).toleration("spot")
}

/// Nothing of the flavor, the checks or the queues stays behind. The reply holds the API server's labels too.
#[rstest]
#[test_attr(scenario(proves = ["DIR-20"], kinds = Kind::is_job))]
async fn evicted_job_is_as_submitted(cx: Scenario, kind: Kind) -> Result {
    let check = cx.manager.admission_check("check").await?;
    let queue = cx.manager.queue().flavor(spot()).check(check.name()).create().await?;
    let job = cx.manager.create(with_own_directives(kind.build("train")).queue(&queue)).await?;
    job.workload().set_check_with(&check, Ready, &[full_update(&last_pod_set(job.reply()))]).await?;
    job.eventually(started().and(selects(POOL))).await?;
    if kind == Kind::Job {
        job.cast().eventually(has_start_time(true)).await?;
    }

    job.workload().set_active(false).await?;

    let restored = job.eventually(suspended().and(directed_like(job.reply()))).await?;
    for directives in Directives::of_each(&restored).into_iter().filter(|_| kind.holds_templates()) {
        let directives = Directives { node_affinity: None, ..directives.without_bookkeeping() };
        assert_snapshot!(yaml(&directives), @r"
        annotations:
          own: annotation
        labels:
          own: label
        nodeSelector:
          batch-conformance/tier: a
        tolerations:
        - own
        ");
    }
    if kind == Kind::Job {
        job.cast().is(has_start_time(false)).await?;
    }
    Ok(())
}

/// Stopping a Job takes several writes, and carries on after one of the later ones has failed.
#[rstest]
#[case::start_time(Write::update_status(Resource::Job))]
#[case::template(Write::update(Resource::Job).when("oldObject.spec.suspend"))]
#[test_attr(scenario(proves = ["DIR-20"]))]
async fn interrupted_stop_is_completed(cx: Scenario, #[case] later_write: Write) -> Result {
    let queue = cx.manager.queue().flavor(spot()).create().await?;
    let job = cx.manager.start(Kind::Job.build("train").queue(&queue)).await?;
    job.cast().eventually(has_start_time(true)).await?;
    let block = cx.manager.block(later_write).await?;

    job.workload().set_active(false).await?;
    job.eventually(suspended().and(is_true("Suspended"))).await?;
    block.release().await?;

    job.eventually(suspended().and(directed_like(job.reply()))).await?;
    job.cast().is(has_start_time(false)).await?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["DIR-21"], kinds = Kind::is_job))]
async fn second_admission_has_only_the_new_flavor(cx: Scenario, kind: Kind) -> Result {
    let job = with_own_directives(kind.build("train"));
    let pods = job.pod_count();
    let spare = Flavor::new("spare").node_label(ZONE).toleration("spare").millicpu(pods);
    let queue = cx.manager.queue().flavor(spot().millicpu(pods + 1)).flavor(spare).create().await?;
    let job = cx.manager.start(job.queue(&queue)).await?;
    job.is(selects(POOL)).await?;

    job.workload().set_active(false).await?;
    job.eventually(suspended()).await?;
    job.workload().eventually(is_false(ConditionType::QuotaReserved)).await?;
    // It fits only the first flavor, and fills it.
    cx.manager.start(Kind::Job.build("filler").millicpu(pods + 1).queue(&queue)).await?;
    job.workload().set_active(true).await?;

    let moved = job.eventually(started()).await?;
    if !kind.holds_templates() {
        return Ok(moved.should(selects_only(&[ZONE]).and(tolerates_only(&["spare"])))?);
    }
    moved.should(selects_only(&[TIER, ZONE]).and(tolerates_only(&["own", "spare"])))?;
    for Directives { node_selector, tolerations, .. } in Directives::of_each(&moved) {
        assert_snapshot!(yaml(&(node_selector, tolerations)), @r"
        - batch-conformance/tier: a
          batch-conformance/zone: a
        - - own
          - spare
        ");
    }
    Ok(())
}

/// A flavor's new labels reach a running Job only by way of a new admission.
#[rstest]
#[test_attr(scenario(proves = ["DIR-22"]))]
async fn changed_flavor_applies_from_the_next_admission(cx: Scenario) -> Result {
    let queue = cx.manager.queue().flavor(spot()).create().await?;
    let job = cx.manager.start(Kind::Job.build("train").queue(&queue)).await?;
    let running = job.from_here().await?;

    queue.flavors[0].edit(|flavor: &mut ResourceFlavor| flavor.spec.node_labels = strings(&[ZONE])).await?;
    job.set_label("touched", "yes").await?;
    cx.manager.start(Kind::Job.build("later").queue(&queue)).await?.is(selects_only(&[ZONE])).await?;
    running.always(started().and(selects_only(&[POOL]))).await?;

    job.workload().delete().await?;

    running.first(suspended().and(directed_like(job.reply()))).await?;
    job.eventually(started()).await?.should(selects_only(&[ZONE]))?;
    Ok(())
}
