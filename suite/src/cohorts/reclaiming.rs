//! Preemption across the queues of a cohort.

use objects::kueue::ConditionType::Evicted;
use objects::kueue::PreemptionPolicy::{self, Any, LowerPriority, Never};

use super::{displacing, job, member, preempted, ranked, submit};
use crate::prelude::*;

#[rstest]
#[test_attr(scenario(proves = ["COH-04"], kinds = Kind::is_job, needs = [Cohorts]))]
async fn borrower_is_stopped_and_runs_again(cx: Scenario, kind: Kind) -> Result {
    let draft = kind.build("borrower");
    let lender = member(&cx, "lender", Flavor::pool(draft.pod_count())).reclaiming(Any).create().await?;
    let a = member(&cx, "a", Flavor::pool(0)).create().await?;
    let borrower = cx.manager.start(draft.queue(&a)).await?;

    let owner = cx.manager.start(job("owner", &lender, 1)).await.under_test()?;
    borrower.workload().is(preempted(Reason::InCohortReclamation).and(not(admitted()))).await?;
    borrower.is(suspended()).await?;

    owner.succeed().await?;
    borrower.eventually(started()).await?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["COH-04"], needs = [Cohorts]))]
async fn borrowing_group_awaits_replacements(cx: Scenario) -> Result {
    let lender = member(&cx, "lender", Flavor::pool(1)).reclaiming(Any).create().await?;
    let a = member(&cx, "a", Flavor::pool(1)).create().await?;
    let group = cx.manager.pod_group("train", 2, &a).start().await?;

    submit(&cx, job("owner", &lender, 1), admitted()).await?;

    let awaits = true_because(ConditionType::WaitingForReplacementPods, Reason::Preempted);
    group.workload().eventually(awaits.and(preempted(Reason::InCohortReclamation))).await?;
    Ok(())
}

/// The borrower has priority 5.
#[rstest]
#[case::never(Never, 9, false)]
#[case::lower(LowerPriority, 6, true)]
#[case::equal(LowerPriority, 5, false)]
#[case::any(Any, 1, true)]
#[test_attr(scenario(proves = ["COH-04"], needs = [Cohorts]))]
async fn policy_says_who_is_reclaimed_from(
    cx: Scenario,
    #[case] policy: PreemptionPolicy,
    #[case] priority: i32,
    #[case] reclaims: bool,
) -> Result {
    let lender = member(&cx, "lender", Flavor::pool(2)).reclaiming(policy).preempting().create().await?;
    let a = member(&cx, "a", Flavor::pool(0)).create().await?;
    let borrower = submit(&cx, ranked(&cx, job("borrower", &a, 2), 5).await?, admitted()).await?;

    submit(
        &cx,
        ranked(&cx, job("owner", &lender, 1), priority).await?,
        if reclaims { admitted() } else { waiting() },
    )
    .await?;

    borrower.is(if reclaims { preempted(Reason::InCohortReclamation) } else { lacks(Evicted) }).await?;
    Ok(())
}

/// The jobs that must be spared have the lowest priorities.
#[rstest]
#[test_attr(scenario(proves = ["COH-05"], needs = [Cohorts]))]
async fn only_the_borrowed_part_is_reclaimed(cx: Scenario) -> Result {
    let lender = member(&cx, "lender", Flavor::pool(3)).reclaiming(Any).preempting().create().await?;
    let modest = member(&cx, "modest", Flavor::pool(1)).create().await?;
    let a = member(&cx, "a", Flavor::pool(1)).create().await?;
    let b = member(&cx, "b", Flavor::pool(0)).create().await?;
    let mut workloads = Vec::new();
    for (name, queue, priority) in
        [("own", &lender, 0), ("modest", &modest, 0), ("a2", &a, 2), ("a1", &a, 1), ("b3", &b, 3)]
    {
        workloads.push(submit(&cx, ranked(&cx, job(name, queue, 1), priority).await?, admitted()).await?);
    }

    submit(&cx, ranked(&cx, job("owner", &lender, 2), 9).await?, admitted()).await?;

    let (spared, victims) = workloads.split_at(3);
    cx.together(spared.iter().map(|it| it.never(is_true(Evicted)))).await?;
    cx.together(victims.iter().map(|it| it.first(preempted(Reason::InCohortReclamation)))).await?;
    Ok(())
}

/// The lender's first two millicores were never lent, so one victim is enough.
#[rstest]
#[test_attr(scenario(proves = ["COH-02", "COH-05"], needs = [Cohorts]))]
async fn quota_that_was_never_lent_needs_no_victim(cx: Scenario) -> Result {
    let lender = member(&cx, "lender", Flavor::pool(4).lending_limit(2)).reclaiming(Any).create().await?;
    let a = member(&cx, "a", Flavor::pool(0)).create().await?;
    let spared = submit(&cx, ranked(&cx, job("spared", &a, 1), 5).await?, admitted()).await?;
    let victim = submit(&cx, job("victim", &a, 1), admitted()).await?;

    submit(&cx, job("owner", &lender, 3), admitted()).await?;

    victim.first(preempted(Reason::InCohortReclamation)).await?;
    spared.never(is_true(Evicted)).await?;
    Ok(())
}

/// The preemptor asks for two millicores, and its queue runs two jobs of one. The lender has two.
#[rstest]
#[case::queue_at_its_quota(2, 1, false)]
#[case::queue_below_its_quota(3, 3, true)]
#[test_attr(scenario(proves = ["COH-16"], needs = [Cohorts]))]
async fn preemptor_reclaims_only_if_its_queue_has_quota_left(
    cx: Scenario,
    #[case] quota: i64,
    #[case] borrowed: i64,
    #[case] reclaims: bool,
) -> Result {
    let home = member(&cx, "home", Flavor::pool(quota)).reclaiming(Any).preempting().create().await?;
    member(&cx, "lender", Flavor::pool(2)).create().await?;
    let a = member(&cx, "a", Flavor::pool(0)).create().await?;
    let spared = submit(&cx, ranked(&cx, job("spared", &home, 1), 5).await?, admitted()).await?;
    let victim = submit(&cx, job("victim", &home, 1), admitted()).await?;
    let borrower = submit(&cx, job("borrower", &a, borrowed), admitted()).await?;

    submit(&cx, ranked(&cx, job("preemptor", &home, 2), 9).await?, admitted()).await?;

    spared.never(is_true(Evicted)).await?;
    victim.first(preempted(Reason::InClusterQueue)).await?;
    borrower.is(if reclaims { preempted(Reason::InCohortReclamation) } else { lacks(Evicted) }).await?;
    Ok(())
}

/// The older job would borrow too, and the victim outranks it.
#[rstest]
#[test_attr(scenario(proves = ["COH-15"], needs = [Cohorts]))]
async fn preemptor_gets_the_quota_though_it_is_not_first_in_its_queue(cx: Scenario) -> Result {
    let lender = member(&cx, "lender", Flavor::pool(1)).reclaiming(Any).create().await?;
    let a = member(&cx, "a", Flavor::pool(1)).create().await?;
    let victim = submit(&cx, ranked(&cx, job("victim", &a, 2), 9).await?, admitted()).await?;
    submit(&cx, ranked(&cx, job("older", &lender, 2), 5).await?, waiting()).await?;

    submit(&cx, job("owner", &lender, 1), admitted()).await?;

    victim.is(preempted(Reason::InCohortReclamation)).await?;
    Ok(())
}

/// The holder has priority 5.
#[rstest]
#[case::never(Never, None, 9, false)]
#[case::lower(LowerPriority, None, 6, true)]
#[case::equal(LowerPriority, None, 5, false)]
#[case::at_the_threshold(LowerPriority, Some(5), 9, true)]
#[case::above_the_threshold(LowerPriority, Some(4), 9, false)]
#[test_attr(scenario(proves = ["COH-06"], needs = [Cohorts]))]
async fn borrower_displaces_another_by_policy(
    cx: Scenario,
    #[case] policy: PreemptionPolicy,
    #[case] max_priority_threshold: Option<i32>,
    #[case] priority: i32,
    #[case] displaces: bool,
) -> Result {
    let a = member(&cx, "a", Flavor::pool(1)).reclaiming(Any);
    let a = displacing(a, policy, max_priority_threshold).create().await?;
    let b = member(&cx, "b", Flavor::pool(1)).create().await?;
    let holder = submit(&cx, ranked(&cx, job("holder", &b, 2), 5).await?, admitted()).await?;

    submit(
        &cx,
        ranked(&cx, job("newcomer", &a, 2), priority).await?,
        if displaces { admitted() } else { waiting() },
    )
    .await?;

    holder
        .is(if displaces { preempted(Reason::InCohortReclaimWhileBorrowing) } else { lacks(Evicted) })
        .await?;
    Ok(())
}

/// The preemptor needs the millicore that its queue's job holds, and the lender's.
#[rstest]
#[case::by_default(Never, false)]
#[case::by_policy(LowerPriority, true)]
#[test_attr(scenario(proves = ["COH-17"], needs = [Cohorts]))]
async fn job_beyond_its_queues_quota_preempts_at_home_only_by_policy(
    cx: Scenario,
    #[case] policy: PreemptionPolicy,
    #[case] preempts: bool,
) -> Result {
    let home = member(&cx, "home", Flavor::pool(1)).reclaiming(Any).preempting();
    let home = displacing(home, policy, None).create().await?;
    member(&cx, "lender", Flavor::pool(1)).create().await?;
    let holder = submit(&cx, job("holder", &home, 1), admitted()).await?;

    let large = ranked(&cx, job("large", &home, 2), 9).await?;
    submit(&cx, large, if preempts { admitted() } else { waiting() }).await?;

    holder.is(if preempts { preempted(Reason::InClusterQueue) } else { lacks(Evicted) }).await?;
    Ok(())
}

/// The preemptor has priority 9 and asks for two millicores. The borrower has the queue's third, and is above the threshold.
#[rstest]
#[case::own_jobs_suffice(5, false)]
#[case::own_jobs_do_not(15, true)]
#[test_attr(scenario(proves = ["COH-16"], needs = [Cohorts]))]
async fn preemptor_that_may_borrow_reclaims_only_as_a_last_resort(
    cx: Scenario,
    #[case] priority: i32,
    #[case] reclaims: bool,
) -> Result {
    let home = member(&cx, "home", Flavor::pool(3)).reclaiming(LowerPriority).preempting();
    let home = displacing(home, LowerPriority, Some(6)).create().await?;
    let a = member(&cx, "a", Flavor::pool(0)).create().await?;
    submit(&cx, job("victim", &home, 1), admitted()).await?;
    submit(&cx, ranked(&cx, job("other", &home, 1), priority).await?, admitted()).await?;
    let borrower = submit(&cx, ranked(&cx, job("borrower", &a, 1), 7).await?, admitted()).await?;

    submit(&cx, ranked(&cx, job("preemptor", &home, 2), 9).await?, admitted()).await?;

    borrower.is(if reclaims { preempted(Reason::InCohortReclamation) } else { lacks(Evicted) }).await?;
    Ok(())
}

#[rstest]
#[case::job(Kind::Job)]
#[case::job_set(Kind::JobSet)]
#[test_attr(scenario(proves = ["COH-14"], needs = [Cohorts, MultiKueue]))]
async fn reclaimed_job_leaves_its_worker(cx: Scenario, #[case] of: Kind) -> Result {
    let lender = member(&cx, "lender", Flavor::pool(1)).reclaiming(Any).create().await?;
    let queue = cx
        .federation()
        .manager(member(&cx, "main", Flavor::pool(0)))
        .worker(cx.worker1.queue())
        .create()
        .await?;
    let borrower = queue.run(of.build("borrower")).await?;
    borrower.await_rest().await?;

    submit(&cx, job("owner", &lender, 1), admitted()).await?;

    borrower.workload.is(preempted(Reason::InCohortReclamation)).await?;
    borrower.copies_go().await?;
    Ok(())
}
