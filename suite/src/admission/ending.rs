//! Jobs that finish, and jobs and Workloads that are deleted.

use objects::kueue::StopPolicy;

use super::{inadmissible, stop_cluster_queue};
use crate::prelude::*;

/// A job that finishes gives its quota to the next, and never gets another Workload.
#[rstest]
#[case::succeeds(Reason::Succeeded)]
#[case::fails(Reason::Failed)]
#[test_attr(scenario(proves = ["ADM-04", "ADM-16"], kinds = |kind| kind.is_job() && kind.ends()))]
async fn finished_job_frees_its_quota(cx: Scenario, kind: Kind, #[case] outcome: Reason) -> Result {
    let pods = kind.build("a").pod_count();
    let queue = cx.manager.queue().millicpu(pods).create().await?;
    let job = cx.manager.start(kind.build("a").queue(&queue)).await?;
    let next = cx.manager.create(Kind::Job.build("next").millicpu(pods).queue(&queue)).await?;
    next.workload().eventually(waiting()).await?;

    if outcome == Reason::Succeeded {
        job.succeed().await?
    } else {
        job.fail().await?
    }

    let let_go = not(has_finalizer(names::RESOURCE_IN_USE_FINALIZER));
    let finished =
        job.workload().eventually(true_because(ConditionType::Finished, outcome).and(let_go)).await?;
    assert_snapshot!(conditions_of(&finished).replace(outcome.as_ref(), "[outcome]"), @r"
    Admitted: True/Admitted
    Finished: True/[outcome]
    QuotaReserved: True/QuotaReserved
    ");
    next.workload().eventually(admitted()).await?;

    job.workload().delete().await?;

    job.set_label("example.com/touched", "true").await?;
    cx.manager.await_job_controller(kind).await?;
    job.owned::<Workload>().ever_created().await?.should(count(1))?;
    Ok(())
}

/// The Workload of a finished job loses its finalizer even if that write is refused at first.
#[rstest]
#[test_attr(scenario(proves = ["ADM-16"], kinds = |kind| kind.is_job() && kind.ends()))]
async fn refused_release_is_tried_again(cx: Scenario, kind: Kind) -> Result {
    let queue = cx.manager.queue().create().await?;
    let job = cx.manager.start(kind.build("a").queue(&queue)).await?;
    let held = has_finalizer(names::RESOURCE_IN_USE_FINALIZER);
    let release =
        cx.manager.block(Write::update(Resource::Workload).named(job.workload().pin().await?.name())).await?;

    job.succeed().await?;
    job.workload().eventually(is_true(ConditionType::Finished).and(held.clone())).await?;
    release.release().await?;

    job.workload().eventually(not(held)).await?;
    Ok(())
}

/// A deleted job's Workload disappears, and its quota goes to a new job of the same name.
#[rstest]
#[test_attr(scenario(proves = ["ADM-18"], kinds = Kind::is_job))]
async fn deleted_job_frees_its_quota(cx: Scenario, kind: Kind) -> Result {
    let queue = cx.manager.queue().millicpu(kind.build("a").pod_count()).create().await?;
    let job = cx.manager.start(kind.build("a").queue(&queue)).await?;
    let workload = job.workload().pin().await?;
    // A Job that is deleted while its Pods are being made stalls its namesake (kubernetes#131917).
    if !kind.is_played() {
        job.await_pods().await?;
    }

    job.delete().await?;
    job.gone().await?;
    let namesake = cx.manager.create(kind.build("a").queue(&queue)).await?;

    workload.gone().await?;
    namesake.workload().eventually(admitted()).await?;
    namesake.eventually(started()).await?;
    Ok(())
}

/// A Workload that its deleted job has left as an orphan gives its quota back, and can be deleted.
#[rstest]
#[test_attr(scenario(proves = ["ADM-18"]))]
async fn orphaned_workload_frees_its_quota(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(1).create().await?;
    let job = cx.manager.start(Kind::Job.build("a").queue(&queue)).await?;
    let workload = job.workload().pin().await?;
    // Kubernetes orphans only the dependents that its garbage collector has seen.
    let sentinel = cx.manager.create(Kind::Job.build("sentinel").queue("nowhere")).await?;
    let later = sentinel.workload().pin().await?;
    sentinel.delete().await?;
    later.gone().await?;

    job.delete_leaving_orphans().await?;

    cx.manager.start(Kind::Job.build("next").queue(&queue)).await?;
    workload.eventually(true_because(ConditionType::Finished, Reason::OwnerNotFound)).await?;
    workload.delete().await?;
    workload.gone().await?;
    Ok(())
}

/// The new Workload could be admitted elsewhere, while the old Pod runs where nothing pays for it.
#[rstest]
#[test_attr(scenario(proves = ["ADM-18"]))]
async fn job_gets_a_new_workload_only_once_its_pods_have_stopped(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    let job = cx.manager.start(Kind::Job.build("a").queue(&queue)).await?;
    job.run().await?;
    job.eventually(shows_running()).await?;
    let workload = job.workload().pin().await?;
    let stop = cx.manager.block(Write::delete(Resource::Pod).by_anyone()).await?;

    workload.delete().await?;

    workload.gone().await?;
    cx.manager.await_job_controller(Kind::Job).await?;
    cx.manager.all::<Workload>().ever_created().await?.should(exactly(1, owned_by("a")))?;
    job.is(suspended()).await?;
    stop.release().await?;
    job.eventually(started()).await?;
    Ok(())
}

/// The Workload of a deleted job disappears too if it was still waiting.
#[rstest]
#[test_attr(scenario(proves = ["ADM-18"], kinds = Kind::is_job))]
async fn deleted_waiting_job_leaves_no_workload(cx: Scenario, kind: Kind) -> Result {
    let job = cx.manager.create(kind.build("a").queue("nowhere")).await?;
    job.workload().eventually(inadmissible()).await?;

    job.delete_in_foreground().await?;

    job.gone().await?;
    cx.manager.all::<Workload>().eventually(count(0)).await?;
    Ok(())
}

/// Jobs that are deleted just as they are admitted leave no quota held, and no Workload comes back to life.
#[rstest]
#[test_attr(scenario(proves = ["STR-14"], alone = [Controller]))]
async fn admission_does_not_undo_a_deletion(cx: Scenario) -> Result {
    const JOBS: u8 = 16;
    let queue = cx.manager.queue().millicpu(JOBS.into()).create().await?;
    let admission = cx.manager.block(Write::update_status(Resource::Workload)).await?;
    let job =
        |number| Kind::Job.build(&format!("job{number}")).managed_by("example.com/scenario").queue(&queue);
    let jobs = cx.together((0..JOBS).map(|number| cx.manager.create(job(number)))).await?;
    cx.manager.all::<Workload>().at_least(jobs.len(), exists()).await?;
    cx.together(jobs.iter().map(Handle::hold)).await?;

    // No fault can delay a write, so the controller starts with many Workloads both to admit and to end.
    cx.controller().stop().await?;
    cx.together(jobs.iter().map(Handle::delete)).await?;
    admission.release().await?;
    cx.controller().start().await?;

    cx.manager.start(Kind::Job.build("whole").millicpu(JOBS.into()).queue(&queue)).await.under_test()?;
    for job in &jobs {
        let versions = job.workload().history().await?;
        for later in versions.iter().skip_while(|workload| !workload.is_finished()) {
            later.should(is_true(ConditionType::Finished))?;
        }
    }
    cx.together(jobs.iter().map(Handle::release)).await?;
    cx.manager.all::<Workload>().eventually(count(1)).await?;
    Ok(())
}

/// A running job that loses its Workload is suspended until a new one is admitted.
#[rstest]
#[test_attr(scenario(proves = ["ADM-18"], kinds = Kind::is_job))]
async fn job_whose_workload_is_deleted_is_queued_anew(cx: Scenario, kind: Kind) -> Result {
    let queue = cx.manager.queue().create().await?;
    let job = cx.manager.start(kind.build("a").queue(&queue)).await?;
    let old = job.workload().pin().await?;
    stop_cluster_queue(&queue, StopPolicy::Hold).await?;

    old.delete().await?;

    old.gone().await?;
    job.workload().eventually(inadmissible()).await?;
    job.is(suspended()).await?;

    stop_cluster_queue(&queue, StopPolicy::None).await?;

    job.workload().eventually(admitted()).await?;
    job.eventually(started()).await?;
    Ok(())
}

/// The Job controller writes the three as a single index and a range.
#[rstest]
#[test_attr(scenario(proves = ["ADM-17"]))]
async fn indexes_that_failed_for_good_are_reclaimed(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(5).create().await?;
    let job = Kind::Job.build("a").pods(5).queue(&queue).job_spec(|spec| {
        spec.completion_mode = Some("Indexed".to_owned());
        (spec.backoff_limit, spec.backoff_limit_per_index) = (None, Some(0));
    });
    let job = cx.manager.start(job).await?;
    let index =
        async |index| job.pods().one(has_label("batch.kubernetes.io/job-completion-index", index)).await;

    index("1").await?.succeed().await?;
    for failing in ["0", "2", "3"] {
        index(failing).await?.fail().await?;
    }

    let spare = |it: &Workload| it.status().reclaimable_pods.first().and_then(|pods| pods.count);
    job.workload().eventually(has("reclaimable Pods", spare, Some(4))).await?;
    cx.manager.start(Kind::Job.build("next").pods(4).queue(&queue)).await.under_test()?;
    Ok(())
}
