//! The `podSetUpdates` of admission checks. The scenario is the checks' controller.

use objects::kueue::{AdmissionCheck, CheckState::Ready, PodSetUpdate};

use super::directives::{
    Directives, directed_like, full_update, last_pod_set, several_pod_sets, strings, with_own_directives,
};
use crate::prelude::*;

/// A queue whose flavor has the label `POOL`, with two checks.
async fn checked_queue(cx: &Scenario) -> Step<(Queue, [Handle<AdmissionCheck>; 2])> {
    let checks = [cx.manager.admission_check("first").await?, cx.manager.admission_check("second").await?];
    let queue = cx.manager.queue().flavor(Flavor::new("pool").node_label(POOL));
    Ok((queue.check(checks[0].name()).check(checks[1].name()).create().await?, checks))
}

/// Updates reach the pod set that they name and no other. What two checks agree on appears once.
#[rstest]
#[test_attr(scenario(proves = ["DIR-18"], kinds = Kind::is_job_or_pod))]
async fn updates_of_checks_reach_their_pod_set(cx: Scenario, kind: Kind) -> Result {
    let (queue, [first, second]) = checked_queue(&cx).await?;
    let job = cx.manager.create(several_pod_sets(kind).queue(&queue)).await?;
    let mut update = full_update(&last_pod_set(job.reply()));
    job.workload().set_check_with(&first, Ready, &[update.clone()]).await?;
    update.labels.extend(strings(&[("second", "label")]));
    job.workload().set_check_with(&second, Ready, &[update]).await?;

    let directives = Directives::of_each(&job.first(started()).await?);

    let mut last_first = directives.into_iter().map(Directives::without_bookkeeping).rev();
    assert_snapshot!(yaml(&last_first.next()), @r"
    annotations:
      checked: annotation
    labels:
      checked: label
      second: label
    nodeSelector:
      batch-conformance/pool: a
      batch-conformance/zone: a
    tolerations:
    - checked
    ");
    for other in last_first {
        assert_snapshot!(yaml(&other), @r"
        nodeSelector:
          batch-conformance/pool: a
        ");
    }
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["DIR-18"]))]
async fn bad_updates_of_checks_are_refused(cx: Scenario) -> Result {
    let (queue, [check, _unanswered]) = checked_queue(&cx).await?;
    let workload = cx.manager.create(Kind::Job.build("train").queue(&queue)).await?.workload();

    workload.set_check_with(&check, Ready, &[full_update("unknown")]).await.refused_for("podSetUpdates")?;

    workload.set_check_with(&check, Ready, &[full_update("main")]).await?;
    let changed = PodSetUpdate { node_selector: strings(&[TIER]), ..full_update("main") };
    workload.set_check_with(&check, Ready, &[changed]).await.refused_for("podSetUpdates")?;
    Ok(())
}

/// Updates that contradict the job's own directives, the flavor, or [`full_update`] from another check.
fn contradictions() -> [(&'static str, PodSetUpdate); 7] {
    let none = || PodSetUpdate { name: "main".to_owned(), ..PodSetUpdate::default() };
    let other = |key| strings(&[(key, "other")]);
    [
        ("own-selector", PodSetUpdate { node_selector: other(TIER.0), ..none() }),
        ("own-label", PodSetUpdate { labels: other("own"), ..none() }),
        ("own-annotation", PodSetUpdate { annotations: other("own"), ..none() }),
        ("flavors-selector", PodSetUpdate { node_selector: other(POOL.0), ..none() }),
        ("checks-selector", PodSetUpdate { node_selector: other(ZONE.0), ..none() }),
        ("checks-label", PodSetUpdate { labels: other("checked"), ..none() }),
        ("checks-annotation", PodSetUpdate { annotations: other("checked"), ..none() }),
    ]
}

#[rstest]
#[case::job(Kind::Job)]
#[case::pod(Kind::Pod)]
#[test_attr(scenario(proves = ["DIR-19"]))]
async fn contradicting_check_fails_the_start(cx: Scenario, #[case] kind: Kind) -> Result {
    let (queue, [first, second]) = checked_queue(&cx).await?;
    for (contradicted, update) in contradictions() {
        let job = cx.manager.create(with_own_directives(kind.build(contradicted)).queue(&queue)).await?;
        let workload = job.workload();

        workload.set_check_with(&first, Ready, &[full_update("main")]).await?;
        workload.set_check_with(&second, Ready, &[update]).await?;

        let finished =
            workload.eventually(true_because(ConditionType::Finished, Reason::FailedToStart)).await?;
        assert_snapshot!(conditions_of(&finished), @r"
        Admitted: True/Admitted
        Finished: True/FailedToStart
        QuotaReserved: True/QuotaReserved
        ");
        job.always(suspended().and(directed_like(job.reply()))).await?;
    }
    Ok(())
}

/// A replacement that contradicts a check cannot start, but that does not end the group that runs.
#[rstest]
#[test_attr(scenario(proves = ["STR-15"]))]
async fn contradicting_replacement_does_not_end_its_group(cx: Scenario) -> Result {
    let (queue, [first, second]) = checked_queue(&cx).await?;
    let group = cx.manager.pod_group("train", 3, &queue).create().await?;
    let workload = group.workload().pin().await?;
    let updates: Vec<_> =
        workload.get().await?.spec.pod_sets.iter().map(|role| full_update(&role.name)).collect();
    workload.set_check_with(&first, Ready, &updates).await?;
    workload.set_check(&second, Ready).await?;
    group.pods().at_least(3, ungated()).await?;
    group.pod(0).fail().await?;
    workload.eventually(is_true(ConditionType::WaitingForReplacementPods)).await?;

    let contradicting = cx.manager.create(group.draft(3).label("checked", "other")).await?;

    let finished = is_true(ConditionType::Finished);
    workload.eventually(is_false(ConditionType::WaitingForReplacementPods).or(finished.clone())).await?;
    cx.manager.await_job_controller(Kind::Pod).await?;
    // A later change of the group shows that the attempt to start the replacement is over.
    group.pod(1).succeed().await?;
    let counted = has("reclaimable roles", |it: &Workload| it.status().reclaimable_pods.len(), 1);
    workload.eventually(counted.or(finished.clone())).await?;
    workload.never(finished).await?;
    contradicting.always(suspended()).await?;

    contradicting.set_label("checked", "label").await?;
    contradicting.eventually(started()).await?;
    Ok(())
}

/// The check makes no demand of the second Workload.
#[rstest]
#[test_attr(scenario(proves = ["DIR-19"]))]
async fn job_that_failed_to_start_is_queued_again_once_it_is_edited(cx: Scenario) -> Result {
    let check = cx.manager.admission_check("check").await?;
    let queue = cx.manager.queue().check(check.name()).create().await?;
    let job = cx.manager.create(Kind::Job.build("train").pods(2).node_selector(TIER).queue(&queue)).await?;
    let failed = job.workload().pin().await?;
    let update = PodSetUpdate { node_selector: strings(&[(TIER.0, "other")]), ..full_update("main") };
    failed.set_check_with(&check, Ready, &[update]).await?;
    failed.eventually(true_because(ConditionType::Finished, Reason::FailedToStart)).await?;

    job.cast::<Job>().edit(|job| job.spec.get_or_insert_default().parallelism = Some(1)).await?;

    failed.gone().await?;
    job.workload().set_check(&check, Ready).await?;
    job.eventually(started()).await?;
    Ok(())
}
