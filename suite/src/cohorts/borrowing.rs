//! Borrowing, its limits, and who goes first.

use objects::kueue::{ClusterQueue, PreemptionPolicy, QueueingStrategy};
use objects::quantity::Amount;

use super::{displacing, job, member, ranked, submit};
use crate::prelude::*;

fn borrows(millis: i64) -> Expect<ClusterQueue> {
    let read =
        |queue: &ClusterQueue| queue.status.as_ref()?.flavors_usage.first()?.resources.first()?.borrowed;
    has("borrowed", read, Some(Amount::millis(millis)))
}

#[rstest]
#[test_attr(scenario(proves = ["COH-01"], needs = [Cohorts]))]
async fn unused_quota_is_lent_until_it_is_all_used(cx: Scenario) -> Result {
    let a = member(&cx, "a", Flavor::pool(2)).create().await?;
    let b = member(&cx, "b", Flavor::pool(2)).create().await?;
    cx.manager.queue().named("outsider").flavor(Flavor::pool(9)).create().await?;

    let borrower = cx.manager.start(job("borrower", &a, 3)).await.under_test()?;
    let status = a.cluster_queue.eventually(borrows(1)).await?.status.unwrap_or_default();
    assert_snapshot!(yaml(&status.flavors_usage), @r"
    - name: pool
      resources:
      - borrowed: 1m
        name: cpu
        total: 3m
    ");
    let owner = submit(&cx, job("owner", &b, 2), waiting()).await?;

    borrower.succeed().await?;
    owner.eventually(admitted()).await?;
    a.cluster_queue.eventually(borrows(0)).await?;
    Ok(())
}

#[rstest]
#[case::borrowing(Flavor::pool(1).borrowing_limit(2), Flavor::pool(5))]
#[case::lending(Flavor::pool(1), Flavor::pool(5).lending_limit(2))]
#[case::no_borrowing(Flavor::pool(3).borrowing_limit(0), Flavor::pool(3))]
#[case::no_lending(Flavor::pool(3), Flavor::pool(3).lending_limit(0))]
#[test_attr(scenario(proves = ["COH-02"], needs = [Cohorts]))]
async fn limit_is_reached_and_not_passed(
    cx: Scenario,
    #[case] ours: Flavor,
    #[case] theirs: Flavor,
) -> Result {
    let (a, b) = (member(&cx, "a", ours).create().await?, member(&cx, "b", theirs).create().await?);

    submit(&cx, job("first", &a, 3), admitted()).await?;
    let beyond = submit(&cx, job("beyond", &a, 1), waiting().or(admitted())).await?;

    submit(&cx, job("rest", &b, 3), admitted().or(waiting())).await?.eventually(admitted()).await?;
    beyond.never(admitted()).await?;
    Ok(())
}

#[derive(Clone, Copy)]
enum Loss {
    Deleted,
    Left,
    Lowered,
}

#[rstest]
#[case::deleted(Loss::Deleted)]
#[case::left(Loss::Left)]
#[case::lowered(Loss::Lowered)]
#[test_attr(scenario(proves = ["COH-03"], needs = [Cohorts]))]
async fn lost_quota_is_not_lent(cx: Scenario, #[case] loss: Loss) -> Result {
    let a = member(&cx, "a", Flavor::pool(1)).create().await?;
    let lender = member(&cx, "lender", Flavor::pool(9)).create().await?;
    submit(&cx, job("before", &a, 2), admitted()).await?;

    match loss {
        Loss::Deleted => {
            lender.cluster_queue.delete().await?;
            lender.cluster_queue.gone().await?;
        }
        Loss::Left => drop(lender.cluster_queue.edit(|queue| queue.spec.cohort_name = None).await?),
        Loss::Lowered => lender.set_millicpu(0, 1).await?,
    }
    // The barrier: a later ClusterQueue has been seen.
    cx.manager.queue().named("later").create().await?;

    submit(&cx, job("after", &a, 1), waiting().or(admitted())).await?.never(admitted()).await?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["COH-03"], needs = [Cohorts]))]
async fn usage_counts_after_its_quota_has_gone(cx: Scenario) -> Result {
    let a = member(&cx, "a", Flavor::pool(0)).create().await?;
    let b = member(&cx, "b", Flavor::pool(2)).create().await?;
    submit(&cx, job("borrower", &a, 2), admitted()).await?;

    a.cluster_queue.edit(|queue| queue.spec.resource_groups.clear()).await?;
    cx.manager.queue().named("later").create().await?;

    submit(&cx, job("owner", &b, 1), waiting().or(admitted())).await?.never(admitted()).await?;
    Ok(())
}

/// Queue `a` has quota for its job or not, and `b` has none. The older job is the loser.
#[rstest]
#[case::own_quota_before_priority(2, 1)]
#[case::priority_among_borrowers(0, 9)]
#[test_attr(scenario(proves = ["COH-07"], needs = [Cohorts]))]
async fn freed_quota_goes_to_the_best_claim(cx: Scenario, #[case] own: i64, #[case] priority: i32) -> Result {
    let a = member(&cx, "a", Flavor::pool(own)).create().await?;
    let b = member(&cx, "b", Flavor::pool(0)).create().await?;
    let c = member(&cx, "c", Flavor::pool(2 - own)).create().await?;
    let holder = cx.manager.start(job("holder", &c, 2)).await?;
    let loser = submit(&cx, ranked(&cx, job("loser", &b, 2), 5).await?, waiting()).await?;
    let winner = submit(&cx, ranked(&cx, job("winner", &a, 2), priority).await?, waiting()).await?;

    holder.succeed().await?;

    winner.eventually(admitted()).await?;
    loser.never(admitted()).await?;
    Ok(())
}

#[rstest]
#[case::borrowing_alone(Flavor::pool(1).borrowing_limit(1), false, "borrowingLimit")]
#[case::lending_alone(Flavor::pool(1).lending_limit(1), false, "lendingLimit")]
#[case::negative(Flavor::pool(1).borrowing_limit(-1), true, "borrowingLimit")]
#[case::lending_too_much(Flavor::pool(1).lending_limit(2), true, "lendingLimit")]
#[test_attr(scenario(proves = ["COH-10"], needs = [Cohorts]))]
async fn senseless_limit_is_refused(
    cx: Scenario,
    #[case] flavor: Flavor,
    #[case] in_cohort: bool,
    #[case] field: &str,
) -> Result {
    let queue = cx.manager.queue().flavor(flavor);

    let queue = if in_cohort { queue.cohort("all") } else { queue };

    queue.create_without_waiting().await.map(drop).refused_for(field)?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["COH-10"], needs = [Cohorts]))]
async fn root_has_no_limits_and_borrowing_by_force_needs_reclaiming(cx: Scenario) -> Result {
    let limited = |parent| cx.manager.cohort("all", parent, &[Flavor::pool(1).borrowing_limit(1)]);
    let forceful = displacing(member(&cx, "a", Flavor::pool(1)), PreemptionPolicy::LowerPriority, None);

    cx.manager.dry_run(limited(Some("root"))).await?;
    cx.manager.dry_run(limited(None)).await.refused_for("borrowingLimit")?;
    forceful.create_without_waiting().await.map(drop).refused_for("preemption")?;
    Ok(())
}

/// One of the lender's two millicores is borrowed, and its head needs both.
#[rstest]
#[case::strict(QueueingStrategy::StrictFifo, false)]
#[case::best_effort(QueueingStrategy::BestEffortFifo, true)]
#[test_attr(scenario(proves = ["COH-18"], needs = [Cohorts]))]
async fn waiting_head_keeps_its_own_quota_only_in_a_strict_queue(
    cx: Scenario,
    #[case] strategy: QueueingStrategy,
    #[case] lends: bool,
) -> Result {
    let lender = member(&cx, "lender", Flavor::pool(2)).edit(move |it| it.queueing_strategy = Some(strategy));
    let (lender, a) = (lender.create().await?, member(&cx, "a", Flavor::pool(0)).create().await?);
    let first = cx.manager.start(job("first", &a, 1)).await?;
    let head = submit(&cx, job("head", &lender, 2), waiting()).await?;

    let second = submit(&cx, job("second", &a, 1), if lends { admitted() } else { waiting() }).await?;

    if !lends {
        first.succeed().await?;
        head.eventually(admitted()).await?;
        second.never(admitted()).await?;
    }
    Ok(())
}
