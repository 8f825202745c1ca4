//! Offering a Workload to the workers, and choosing one.

use objects::kueue::CheckState;
use objects::kueue::ConditionType::QuotaReserved;
use objects::kueue::names::MULTIKUEUE_ORIGIN_LABEL;

use crate::prelude::*;

/// No worker hears of a Workload that lacks quota on the manager, or that another check still holds.
#[rstest]
#[test_attr(scenario(proves = ["MK-06"], needs = [MultiKueue]))]
async fn nothing_is_sent_before_quota_and_other_checks(cx: Scenario) -> Result {
    let budget = cx.manager.admission_check("budget").await?;
    let manager = cx.manager.queue().millicpu(2).check(budget.name());
    let queue = cx.federation().manager(manager).worker(cx.worker1.queue()).create().await?;
    let too_big = queue.submit(Kind::Job.build("too-big").millicpu(3)).await?.workload();
    too_big.eventually(waiting()).await?;
    let held = queue.submit(Kind::Job.build("held")).await?;
    held.workload()
        .eventually(is_true(QuotaReserved).and(check_is(budget.name(), CheckState::Pending)))
        .await?;

    let cleared = queue.submit(Kind::Job.build("cleared")).await?;
    cleared.workload().set_check(&budget, CheckState::Ready).await?;
    queue.started_on(0, &cleared).await?;
    cx.worker1.all::<Workload>().ever_created().await?.should(count(1))?;

    held.workload().set_check(&budget, CheckState::Ready).await?;
    queue.started_on(0, &held).await?;
    too_big.on(&cx.worker1).await?.never_exists().await?;
    Ok(())
}

/// A Workload that no job owns is rejected, since there is nothing to send.
#[rstest]
#[test_attr(scenario(proves = ["MK-06"], needs = [MultiKueue]))]
async fn workload_without_a_job_is_rejected(cx: Scenario) -> Result {
    let queue = cx.one_worker().await?;
    let workload = cx.manager.bare_workload("bare", queue.as_ref()).await?;

    workload.first(check_is(queue.check.name(), CheckState::Rejected)).await?;
    cx.worker1.all::<Workload>().never_exists().await?;
    Ok(())
}

/// Every worker is offered the Workload. A reservation there decides nothing: only an admission does.
#[rstest]
#[test_attr(scenario(proves = ["MK-07", "MK-16"], needs = [MultiKueue]))]
async fn every_worker_keeps_its_offer_until_one_admits(cx: Scenario) -> Result {
    let undecided = cx.worker1.admission_check("undecided").await?;
    let (reserving, full) = (cx.worker1.queue().check(undecided.name()), cx.worker2.queue().millicpu(0));
    let queue = cx.federation().worker(reserving).worker(full).create().await?;
    let job = queue.submit(Kind::Job.build("train")).await?;
    let workload = job.workload().eventually(nominates(&queue.connections)).await?;

    let (first, second) = (job.workload().on(&cx.worker1).await?, job.workload().on(&cx.worker2).await?);
    let is_copy = has("spec", |copy: &Workload| copy.spec.clone(), workload.spec)
        .and(has_label(MULTIKUEUE_ORIGIN_LABEL, cx.origin()))
        .and(has("owners", |copy: &Workload| copy.metadata.owner_references.clone(), None));
    first.eventually(is_true(QuotaReserved)).await?.should(is_copy.clone())?;
    second.eventually(waiting()).await?.should(is_copy)?;

    // The offer that takes the place of a deleted one also shows that the manager has looked again.
    let deleted = second.pin().await?;
    deleted.delete().await?;
    deleted.gone().await?;
    second.eventually(waiting()).await?;
    first.never_deleted().await?;
    job.workload().is(check_is(queue.check.name(), CheckState::Pending).and(runs_nowhere())).await?;

    queue.make_room(1).await?;
    queue.started_on(1, &job).await?;
    job.on(&cx.worker1).await?.never_exists().await?;
    Ok(())
}

/// An offer that waits on a worker follows a change of the Workload's priority.
#[rstest]
#[test_attr(scenario(proves = ["MK-07"], needs = [MultiKueue]))]
async fn waiting_offer_follows_its_workload(cx: Scenario) -> Result {
    let queue = cx.federation().worker(cx.worker1.queue().millicpu(0)).create().await?;
    let job = queue.submit(Kind::Job.build("train")).await?;
    let offer = job.workload().on(&cx.worker1).await?;
    offer.eventually(waiting()).await?;

    job.workload().edit(|workload| workload.spec.priority = Some(7)).await?;

    offer.eventually(has("priority", Workload::priority, 7)).await?;
    queue.make_room(0).await?;
    queue.started_on(0, &job).await?;
    Ok(())
}

/// The worker that admits the Workload gets the job, and the others lose their offers.
#[rstest]
#[test_attr(scenario(proves = ["MK-08"], needs = [MultiKueue]))]
async fn admitting_worker_wins(cx: Scenario) -> Result {
    let (full, free) = (cx.worker1.queue().millicpu(0), cx.worker2.queue().millicpu(0));
    let queue = cx.federation().worker(full).worker(free).create().await?;
    let job = queue.submit(Kind::Job.build("train")).await?;
    let losing_offer = job.workload().on(&cx.worker1).await?.pin().await?;

    queue.make_room(1).await?;
    let train = queue.started_on(1, &job).await?;

    assert_snapshot!(train.workload.is(nominates(&[])).await?.contract(), @r"
    admission:
      clusterQueue: main
      podSetAssignments:
      - count: 1
        flavors:
          cpu: main
        name: main
        resourceUsage:
          cpu: 1m
    checks:
      multikueue: Ready
    clusterName: worker2
    conditions:
      Admitted: True/Admitted
      QuotaReserved: True/QuotaReserved
    ");
    losing_offer.gone().await?;
    job.on(&cx.worker1).await?.never_exists().await?;
    Ok(())
}

/// When both workers admit at once, only the one in `clusterName` ever gets the job.
#[rstest]
#[test_attr(scenario(proves = ["MK-08"], needs = [MultiKueue]))]
async fn only_one_of_two_admitting_workers_gets_the_job(cx: Scenario) -> Result {
    let queue = cx.federation().worker(cx.worker1.queue()).worker(cx.worker2.queue()).create().await?;
    let job = queue.submit(Kind::Job.build("train")).await?;

    let first_won = runs_on(&queue.connections[0]).holds(&job.workload().eventually(admitted()).await?);
    let (winner, loser) = if first_won { (0, &cx.worker2) } else { (1, &cx.worker1) };

    queue.started_on(winner, &job).await?.run().await?;
    loser.all::<Workload>().eventually(count(0)).await?;
    job.on(loser).await?.never_exists().await?;
    Ok(())
}

/// A worker that lacks the namespace does not keep the job from one that has it.
#[rstest]
#[test_attr(scenario(proves = ["MK-20"], needs = [MultiKueue]))]
async fn worker_without_the_namespace_is_passed_over(cx: Scenario) -> Result {
    let lacking = cx.connect(&cx.worker1).await?;
    let queue = cx.federation().worker(cx.worker2.queue()).create().await?;
    queue.list(&[lacking.name(), queue.connections[0].name()]).await?;

    queue.dispatch(Kind::Job.build("train")).await.under_test()?.complete().await?;
    Ok(())
}

/// A worker's own Job of the same name is never changed, deleted or taken for the copy.
#[rstest]
#[test_attr(scenario(proves = ["MK-20"], needs = [MultiKueue]))]
async fn namesake_on_the_worker_is_left_alone(cx: Scenario) -> Result {
    let queue = cx.one_worker().await?;
    let namesake = cx.worker1.create(Kind::Job.build("train")).await?;
    namesake.run().await?;

    let job = queue.submit(Kind::Job.build("train")).await?;
    let (workload, offer) = (job.workload(), job.workload().on(&cx.worker1).await?.pin().await?);
    offer.first(admitted()).await?;
    queue.await_dispatcher(0).await?;
    workload.never(check_is(queue.check.name(), CheckState::Ready)).await?;
    job.always(suspended().and(shows_idle())).await?;

    job.delete().await?;
    offer.gone().await?;
    namesake.never_deleted().await?;
    namesake.always(started().and(lacks_label(MULTIKUEUE_ORIGIN_LABEL))).await?;
    Ok(())
}

/// A worker that returns is offered what has been waiting, with no other event.
#[rstest]
#[test_attr(scenario(proves = ["STR-08"], needs = [MultiKueue], alone = [Worker1, Worker2]))]
async fn returning_worker_is_offered_what_waits(cx: Scenario) -> Result {
    let queue = cx.two_workers().await?;
    queue.connections[0].interrupt().await?;
    let job = queue.submit(Kind::Job.build("train")).await?;
    job.workload().on(&cx.worker2).await?.eventually(waiting()).await?;
    // Events that are still under way would wake the Workload by chance.
    let sentinel = queue.submit(Kind::Job.build("sentinel").millicpu(0)).await?;
    queue.started_on(1, &sentinel).await?;

    queue.connections[0].reconnect().await?;
    queue.started_on(0, &job).await?;
    Ok(())
}
